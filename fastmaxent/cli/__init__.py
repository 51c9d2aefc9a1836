"""The `fastmaxent` command. Nothing heavy is imported until the arguments have been parsed."""

import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from .arguments import parser
from .output import complain


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    args = parser().parse_args(argv)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: complain("warning", message)
            import_module(f"{__name__}.{args.command}").run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as when piped into `head`; Python would fail again on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        complain("error", f"{error.filename}: {error.strerror}." if error.filename else error)
    except MemoryError:
        complain("error", "there is not enough memory. Try a higher --min-count.")
    except (ValueError, ImportError) as error:
        complain("error", error)
    else:
        return 0
    return 1
