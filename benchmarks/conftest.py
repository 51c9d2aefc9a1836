"""After a run of all the kernel benchmarks, rewrites their table in docs/."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np

from fastmaxent._kernels.vectors import dot
from fastmaxent.data.threads import Workers

from . import report
from .report import duration
from .timing import fastest


def _bandwidth(n_threads: int | None) -> float:
    """Measure the gigabytes a second at which that many threads read main memory."""
    array = np.ones(10**8)
    with Workers(n_threads) as workers:
        read = partial(workers.map, lambda a, b: dot(array[a:b], array[a:b]), len(array), 1e8)
        return array.nbytes / fastest(read, 5)[0] / 1e9


def pytest_sessionfinish(session: Any) -> None:
    """Pair each kernel's best time with its baseline's."""
    groups: dict[str, dict[str, Any]] = defaultdict(dict)
    for run in session.config._benchmarksession.benchmarks:
        if "who" in (run.params or {}):
            groups[run.group.removeprefix("test_").replace("_", " ")][run.params["who"]] = run
    if not groups or session.testsfailed or session.config.option.keyword:
        return
    rows = []
    for name, runs in groups.items():
        ours, theirs = runs["fastmaxent"].stats.min, runs["numpy"].stats.min
        rate = runs["fastmaxent"].extra_info["bytes"] / ours / 1e9
        rows.append(
            [name, duration(ours), duration(theirs), f"**{theirs / ours:.1f}x**", f"{rate:.1f}"]
        )
    text = report.table(["kernel", "fastmaxent", "NumPy", "ratio", "GB/s"], rows)
    text += f"\n\nMain memory is read at {_bandwidth(1):.0f} GB/s by one thread, "
    report.write_section("kernels", text + f"and at {_bandwidth(None):.0f} GB/s by all.")
