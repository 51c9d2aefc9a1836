"""`fastmaxent evaluate`."""

from argparse import Namespace

from .output import as_json, complain, facts, table
from .reading import Encoding
from .scoring import load_estimator, measure


def run(args: Namespace) -> None:
    """Print how well MODEL predicts DATA."""
    model = load_estimator(args.model, args.threads)
    batches = Encoding.of(model).batches(args.data, args, labelled=True)
    result = measure(model._model(), getattr(model, "classes_", None), batches)
    if unknown := result.get("unknown_labels"):
        complain(
            "warning",
            f"rows with a label that the model lacks, such as {next(iter(unknown))!r}, count as "
            f"wrong and are left out of the log loss. There are {sum(unknown.values()):,}.",
        )
    if args.json:
        print(as_json(result))
        return
    print(facts({name: result[name] for name in ("rows", "accuracy", "log_loss")}))
    if "classes" in result:
        rows = [
            [
                row["label"],
                *(f"{row[key]:.4f}" for key in ("precision", "recall", "f1")),
                row["rows"],
            ]
            for row in result["classes"]
        ]
        print("\n" + table([["label", "precision", "recall", "F1", "rows"], *rows], "<>>>>"))
