"""Train at the limit of one machine, and past it.

    python -m benchmarks.scale memory
    systemd-run --user --scope -p MemoryMax=1G python -m benchmarks.scale disk
    python -m benchmarks.scale optimum
    python -m benchmarks.scale indices

They need Linux. `memory` takes 6 GB of memory; `disk` takes 11 times its cap in disk space, and
`indices` 18 GB. All but the last rewrite their figures in docs/.
"""

import argparse
import os
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.special import expit

import fastmaxent as fm
from fastmaxent import core
from fastmaxent.data.machine import memory

from . import report
from .timing import fastest, objective
from .workloads import CACHE, Workload

_ROW = 20  # entries


def zipf_rows(n: int, d: int, seed: int = 0) -> tuple[csr_array, np.ndarray]:
    """Generate rows of real values, in columns whose frequencies fall as 1 / rank.

    Each entry of a row has its own twentieth of the columns, in a scrambled order.
    """
    random, width = np.random.default_rng(seed), d // _ROW
    indices, data, y = np.empty((n, _ROW), np.int32), np.empty((n, _ROW)), np.empty(n, int)
    for first in range(0, n, 100_000):
        rows = slice(first, first + 100_000)
        ranks = (width ** random.random(indices[rows].shape)).astype(np.int64)
        indices[rows] = ranks * 2_654_435_761 % width + np.arange(_ROW) * width
        data[rows] = random.integers(1, 10, ranks.shape) / 10
        truth = indices[rows] * 0.6180339887498949 % 1 - 0.5
        y[rows] = random.random(len(ranks)) < expit(4 * (truth * data[rows]).sum(axis=1))
    starts = np.arange(0, indices.size + 1, _ROW, dtype=np.int32)
    return csr_array((data.ravel(), indices.ravel(), starts), (n, d)), y


def in_memory() -> None:
    """Time 10 million rows against a tenth of the size, each to a certified gap of 1e-4."""
    rows, times = [], []
    for n in 10**6, 10**7:
        X, y = zipf_rows(n, 3 * n)
        size = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes
        fit = partial(fm.LogisticRegression(tol=1e-4).fit, X, y)
        tracemalloc.start()
        result, peak = fit().result_, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert result.certified
        times.append(fastest(fit, 2)[0])
        rows.append([
            f"{n:,} × {3 * n:,}", f"{size / 1e9:.2f} GB", f"{times[-1]:.3g} s",
            f"{times[-1] / times[0]:.1f}x", f"{result.gap:.0e}", f"{peak / size:.0%}",
        ])  # fmt: skip
    header = "rows × columns", "input", "time", "against a tenth", "gap", "peak beyond the input"
    print(text := report.table(header, rows))
    report.write_section("memory", text)


def _write_parts(folder: Path, n_parts: int, n: int, d: int) -> None:
    """Write SVMlight files by filling in a line of fixed width, which is fast enough."""
    for part in range(n_parts):
        X, y = zipf_rows(n, d, seed=part)
        entries = np.full((n, _ROW, 11), list(b" 0000000:.0"), np.uint8)
        for digit in range(7):
            entries[:, :, 7 - digit] += (X.indices // 10**digit % 10).astype("u1").reshape(n, -1)
        entries[:, :, 10] += (10 * X.data).round().astype("u1").reshape(n, -1)
        lines = np.column_stack(
            [(y + 48).astype("u1"), entries.reshape(n, -1), np.full(n, 10, "u1")]
        )
        lines.tofile(folder / f"part-{part:03}.svm")


def _bytes_read() -> int:
    lines = Path("/proc/self/io").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("read_bytes"))


def _bandwidth(files: list[Path]) -> float:
    """Read files that are not in the system's cache, and return the bytes a second."""
    buffer, before, began = bytearray(2**23), _bytes_read(), perf_counter()
    for path in files:
        with path.open("rb", buffering=0) as stream:
            while stream.readinto(buffer):
                pass
    return (_bytes_read() - before) / (perf_counter() - began)


def on_disk() -> None:
    """Train on a matrix four times the process's memory cap; `optimum` then checks the model."""
    cap, n, d = memory(), 200_000, 10**6
    if cap > 2**32:
        sys.exit("Run this under a cap on memory of at most 4 GB; see --help.")
    n_parts = int(4 * cap / (n * (12 * _ROW + 4))) + 1
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        _write_parts(Path(folder), n_parts, n, d)
        os.sync()
        bandwidth = _bandwidth(sorted(Path(folder).iterdir()))
        began = perf_counter()
        X, y = fm.io.read_svmlight(
            f"{folder}/*.svm", first_index=0, n_features=d, memory=cap / 2, scratch=folder
        )
        read, before = perf_counter() - began, _bytes_read()
        model = fm.LogisticRegression().fit(X, y)
        fit, streamed = perf_counter() - began - read, _bytes_read() - before
    np.savez(CACHE / "disk.npz", coef=model.coef_, b=model.intercept_, shape=(n_parts, n, d))
    size = n_parts * n * (12 * _ROW + 4)
    rows = [
        ["the cap, and the matrix", f"{cap / 1e9:.2f} GB, {size / 1e9:.2f} GB in {len(X)} blocks"],
        ["parsing onto disk", f"{read:.3g} s"],
        ["the default fit", f"{fit:.3g} s, to a certified gap of {model.result_.gap:.0e}"],
        [
            "read from disk by the fit",
            f"{streamed / 1e9:.0f} GB, at {streamed / fit / 1e9:.2f} GB/s",
        ],
        ["the disk, read in sequence", f"{bandwidth / 1e9:.2f} GB/s"],
    ]
    print(text := report.table(["out of core", "measured"], rows))
    report.write_section("disk", text)


def optimum() -> None:
    """With no cap, fit the rows of `disk` in memory, and compare the objectives."""
    saved = np.load(CACHE / "disk.npz")
    n_parts, n, d = saved["shape"].tolist()
    parts = [zipf_rows(n, d, seed=part) for part in range(n_parts)]
    task = Workload(
        vstack([X for X, _ in parts], "csr"), np.concatenate([y for _, y in parts]), 1.0
    )
    del parts
    began = perf_counter()
    model = fm.LogisticRegression().fit(task.X, task.y)
    seconds, best = perf_counter() - began, objective(task, (model.coef_, model.intercept_))
    excess = objective(task, (saved["coef"], saved["b"])) / best - 1
    assert abs(excess) < 1e-6
    text = f"In memory the fit takes {seconds:.3g} s. The objectives differ by {abs(excess):.0e}."
    print(text)
    report.write_section("optimum", text)


def indices() -> None:
    """Check the sums of a memory-mapped matrix with over 2³¹ entries against their closed form."""
    length, period = 1024, 4096  # row i is pattern i mod `period`, until the last rows
    n, d = 2**31 // length + period, 2 * length
    random = np.random.default_rng(0)
    pattern, last = (
        (2 * np.arange(length) + random.integers(0, 2, (period, length))).astype(np.int32)
        for _ in range(2)
    )
    values, y = random.random((period, length), np.float32), random.integers(0, 2, period)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        with open(f"{folder}/indices", "wb") as first, open(f"{folder}/data", "wb") as second:
            for repeat in range(n // period, 0, -1):
                first.write((pattern if repeat > 1 else last).data)
                second.write(values.data)
        X = csr_array((n, d), dtype=np.float32)  # set by hand, or SciPy would widen the indices
        X.indices = np.memmap(f"{folder}/indices", np.int32, "r")
        X.data = np.memmap(f"{folder}/data", np.float32, "r")
        X.indptr = np.arange(n + 1) * length
        small = csr_array(
            (
                np.tile(values.ravel(), 2),
                np.append(pattern, last),
                np.arange(2 * period + 1) * length,
            )
        )
        weights = np.repeat([n // period - 1, 1], period)
        w = random.normal(size=d) / 10
        large = core.Problem(X, np.tile(y, n // period))
        errors = weights * (expit(small @ w) - np.tile(y, 2))
        np.testing.assert_allclose(large.loss_and_gradient(w)[1], small.T @ errors, rtol=1e-9)
        np.testing.assert_allclose(large.scores(w)[-period:, 0], (small @ w)[period:], atol=1e-12)
    print(f"{n * length:,} entries: the gradient and the last rows' scores are right.")


def main() -> None:
    """Run one part."""
    parts = {"memory": in_memory, "disk": on_disk, "optimum": optimum, "indices": indices}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    CACHE.mkdir(parents=True, exist_ok=True)
    parts[parser.parse_args().part]()


if __name__ == "__main__":
    main()
