"""Optional dependencies."""

from importlib.util import find_spec


def require(package: str, extra: str) -> None:
    """Raise ImportError, with the command that mends it, if a package is not installed."""
    if find_spec(package) is None:
        raise ImportError(f"This needs {package}: pip install 'fastmaxent[{extra}]'")
