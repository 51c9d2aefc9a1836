"""The table of SIMD routines in use: the widest that the CPU runs, or FASTMAXENT_SIMD's."""

import os


def supported():
    """Name the tables that this CPU can run, narrowest first."""
    names = []
    while fm_supported(len(names)) != NULL:
        names.append(fm_supported(len(names)).name.decode())
    return names


def selected():
    """Name the table in use."""
    return simd.name.decode()


def padded(Py_ssize_t n):
    """Round a number of floats up to whole vectors."""
    return (n + simd.floats - 1) // simd.floats * simd.floats


def select(name):
    """Use the named table from now on. No kernel may be running."""
    global simd
    names = supported()
    if name not in names:
        raise ValueError(f"FASTMAXENT_SIMD is {name!r}, but this CPU runs only {names}.")
    simd = fm_supported(names.index(name))


select(os.environ.get("FASTMAXENT_SIMD") or supported().pop())
