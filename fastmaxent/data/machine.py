"""How many threads and how much memory this process may use."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
# Asking the system takes longer than a fit that needs less than this.
_SURELY_AVAILABLE = 2**26


def default_threads() -> int:
    """Count the CPUs that affinity and quotas allow, up to the limit joblib gives its workers."""
    from joblib import cpu_count

    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cpu_count(), int(limit)) if limit.isdecimal() and int(limit) else cpu_count()


def memory() -> float:
    """Return the bytes of memory in the machine or container; infinite if the system won't say."""
    limits = [float("inf")]
    with suppress(AttributeError, ValueError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    if sys.platform == "win32":
        kilobytes = ctypes.c_ulonglong()
        if ctypes.windll.kernel32.GetPhysicallyInstalledSystemMemory(ctypes.byref(kilobytes)):
            limits.append(1024 * kilobytes.value)
    for path in _limit_files():
        with suppress(OSError, ValueError):
            limits.append(int(path.read_text()))
    return min(limits)


def _limit_files() -> Iterator[Path]:
    """Yield the memory limit of this process's control group and of each above it, on Linux."""
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers in ("", "memory"):  # version 2 or 1
                name = "memory.limit_in_bytes" if controllers else "memory.max"
                own = Path(group.lstrip("/"))
                yield from (_CGROUPS / controllers / each / name for each in (own, *own.parents))


def require_memory(n_bytes: float, purpose: str, advice: str) -> None:
    """Raise ValueError if that much memory cannot be had."""
    if n_bytes > _SURELY_AVAILABLE and n_bytes > (limit := memory()):
        raise ValueError(
            f"{purpose} needs {n_bytes / 2**30:,.1f} GiB of memory, "
            f"and this machine has {limit / 2**30:,.1f} GiB. {advice}"
        )
