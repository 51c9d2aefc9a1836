"""How many threads and how much memory this process may use."""

import os
from contextlib import suppress
from pathlib import Path

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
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
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def require_memory(n_bytes: float, purpose: str, advice: str) -> None:
    """Raise ValueError if that much memory cannot be had."""
    if n_bytes > _SURELY_AVAILABLE and n_bytes > (limit := memory()):
        raise ValueError(
            f"{purpose} needs {n_bytes / 2**30:,.1f} GiB of memory, "
            f"and this machine has {limit / 2**30:,.1f} GiB. {advice}"
        )
