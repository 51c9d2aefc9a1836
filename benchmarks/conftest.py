"""After a run of all the kernel benchmarks, rewrites their table in docs/."""

from collections import defaultdict
from typing import Any

from . import report


def pytest_sessionfinish(session: Any) -> None:
    """Pair each kernel's best time with its baseline's."""
    times: dict[str, dict[str, float]] = defaultdict(dict)
    for run in session.config._benchmarksession.benchmarks:
        if "who" in (run.params or {}):
            times[run.group.removeprefix("test_").replace("_", " ")][run.params["who"]] = (
                run.stats.min
            )
    if times and not (session.testsfailed or session.config.option.keyword):
        lines = [(name, best["fastmaxent"], "NumPy", best["numpy"]) for name, best in times.items()]
        report.publish_ratios("kernels", lines)
