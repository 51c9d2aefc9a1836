"""The commands' arguments and help."""

from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Callable
from typing import Any

from .. import __version__

SOLVERS = (
    "auto",
    "dual",
    "newton-cg",
    "newton-cholesky",
    "lbfgs",
    "bfgs",
    "dfp",
    "gd",
    "gis",
    "iis",
    "prox-newton",
    "prox-gradient",
)

_EXAMPLES = """examples:
  fastmaxent train train.svm model.fmx --cv 5
  fastmaxent train people.csv model.fmx --label income --l1-ratio 1
  fastmaxent train 'parts/*.svm.gz' model.fmx --memory 4G --save-every 600
  fastmaxent evaluate test.svm model.fmx
  fastmaxent predict new.svm model.fmx --probabilities
  fastmaxent compare train.svm --solvers dual,lbfgs,iis --plot race.png"""


def parser() -> ArgumentParser:
    """Return the parser. Each command is run by the module of its name."""
    top = ArgumentParser(
        "fastmaxent",
        description="Train and use maximum-entropy (logistic regression) models.",
        epilog=_EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"fastmaxent {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for add, summary in (
        (_train, "fit a model to a data file, and save it"),
        (_predict, "write each row's label or probabilities"),
        (_evaluate, "measure a model on a file with labels"),
        (_inspect, "describe a model and its largest weights"),
        (_compare, "race solvers on a data file"),
    ):
        name, description = add.__name__.lstrip("_"), summary.capitalize() + "."
        command = commands.add_parser(name, help=summary, description=description)
        add(command)
        command.add_argument("--json", action="store_true", help="write the result as JSON")
        command.add_argument("-q", "--quiet", action="store_true", help="show no progress")
    return top


def _train(command: ArgumentParser) -> None:
    _data(command, training=True)
    command.add_argument("model", metavar="MODEL", help="the model file to write")
    fit, strength = _fitting(command)
    strength.add_argument(
        "--cv", type=_at_least(2), metavar="FOLDS", help="choose C by cross-validation"
    )
    add = fit.add_argument
    add(
        "--Cs", type=_numbers, metavar="C,C,...", help="the values for --cv (default: a grid of 10)"
    )
    add("--solver", choices=SOLVERS, default="auto", metavar="NAME", help=", ".join(SOLVERS))
    add("--held-out", metavar="FILE", help="report the log loss on this file at each iteration")
    add("--save-every", type=_positive, metavar="SECONDS", help="also save MODEL during the fit")
    add("--start-from", metavar="MODEL", help="start from the weights of a saved model")


def _predict(command: ArgumentParser) -> None:
    _data(command, training=False)
    add = command.add_argument
    add("model", metavar="MODEL", help="a saved model")
    add("-p", "--probabilities", action="store_true", help="write probabilities, not labels")
    add("-o", "--output", metavar="FILE", help="write here, not to standard output")
    add("--no-labels", action="store_true", help="the SVMlight or event lines start with no label")


def _evaluate(command: ArgumentParser) -> None:
    _data(command, training=False)
    command.add_argument("model", metavar="MODEL", help="a saved model")


def _inspect(command: ArgumentParser) -> None:
    add = command.add_argument
    add("model", metavar="MODEL", help="a saved model")
    add("--top", type=_at_least(1), default=20, metavar="N", help="weights to show (default: 20)")
    add("--plot", metavar="FILE", help="draw them in a .png, .svg or .pdf file")


def _compare(command: ArgumentParser) -> None:
    _data(command, training=True)
    _fitting(command)
    add = command.add_argument
    add("--solvers", type=_solvers, metavar="A,B,...", help=f"any of {', '.join(SOLVERS)}")
    add(
        "--time-limit",
        type=_positive,
        default=60.0,
        metavar="SECONDS",
        help="stop each solver after this long (default: 60)",
    )
    add("--plot", metavar="FILE", help="draw the race in a .png, .svg or .pdf file")


def _data(command: ArgumentParser, training: bool) -> None:
    what = "data files or glob patterns" if training else "a data file"
    command.add_argument(
        "data",
        metavar="DATA",
        nargs="+" if training else None,
        help=f"{what}, perhaps .gz, .bz2 or .xz; - for standard input",
    )
    command.add_argument(
        "--threads", type=_at_least(1), metavar="N", help="the most threads (default: all CPUs)"
    )
    note = None if training else "By default DATA is read as the training file was."
    add = command.add_argument_group("reading DATA", note).add_argument
    formats = "svmlight", "events", "csv", "parquet"
    add("--format", choices=formats, help="if its name does not tell; csv covers TSV")
    add("--skip-lines", type=_at_least(0), default=0, metavar="N", help="ignore the first N lines")
    add("--first-index", type=int, choices=(0, 1), help="SVMlight: the index of the first column")
    add("--max-index", type=_at_least(0), metavar="N", help="SVMlight: the limit (default: 2^24)")
    add("--values", choices=(":", "="), metavar="MARK", help="events: read name:2.5 or name=2.5")
    add("--label", metavar="COLUMN", help="tables: the column to predict")
    add("--decimal", choices=(".", ","), metavar="MARK", help="tables: the decimal mark, . or ,")
    if training:
        repeated: dict[str, Any] = {"action": "append", "metavar": "COLUMN"}
        add("--categorical", **repeated, help="tables: read numbers as categories; repeatable")
        add("--ignore", **repeated, help="tables: leave a column out; repeatable")
        add = command.add_argument_group("large data").add_argument
        add(
            "--memory", metavar="SIZE", help="stream from disk past half of this (default: all RAM)"
        )
        add("--scratch", metavar="FOLDER", help="where to stream from (default: the temporary one)")
        add("--scheduler", metavar="ADDRESS", help="have this Dask cluster read and hold DATA")


def _fitting(command: ArgumentParser) -> tuple[Any, Any]:
    """Add the model's options; return their group, and that of the ways to choose C."""
    fit = command.add_argument_group("the model")
    strength, add = fit.add_mutually_exclusive_group(), fit.add_argument
    strength.add_argument(
        "-C",
        type=_positive,
        default=1.0,
        help="inverse penalty strength; inf for none (default: 1)",
    )
    add("--l1-ratio", type=_share, default=0.0, metavar="R", help="0 for L2 (default), 1 for L1")
    add("--min-count", type=_at_least(1), default=1, metavar="N", help="drop rarer features")
    add("--pairs", choices=("all", "observed"), help="the (feature, label) pairs that get weights")
    add("--bins", type=_at_least(2), metavar="N", help="cut numbers into N quantile buckets")
    add("--no-intercept", action="store_true", help="fit no constant term")
    add("--balanced", action="store_true", help="give each class the same total weight")
    add("--tol", type=_positive, default=1e-6, help="relative gap to the optimum (default: 1e-6)")
    add("--max-iter", type=_at_least(1), metavar="N", help="the most iterations")
    add("--seed", type=_at_least(0), default=0, metavar="N", help="the random seed (default: 0)")
    return fit, strength


def _checked(kind: type, valid: Callable[[Any], bool], expected: str) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            if valid(value := kind(text)):
                return value
        except ValueError:
            pass
        raise ArgumentTypeError(f"expected {expected}, not {text!r}")

    return convert


def _at_least(least: int) -> Callable[[str], Any]:
    return _checked(int, lambda n: n >= least, f"a whole number of {least} or more")


_positive = _checked(float, lambda x: x > 0, "a positive number")
_share = _checked(float, lambda x: 0 <= x <= 1, "a number from 0 to 1")
_solver = _checked(str, SOLVERS.__contains__, f"one of {', '.join(SOLVERS)}")


def _numbers(text: str) -> list[float]:
    return [_positive(part) for part in text.split(",")]


def _solvers(text: str) -> list[str]:
    return list(dict.fromkeys(_solver(part.strip().lower()) for part in text.split(",")))
