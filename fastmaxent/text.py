"""Users' features and labels as text for a terminal or a plot."""

from typing import Any


def printable(value: Any) -> str:
    """Return a value's text on one line, with control characters spelt out."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def feature_text(feature: Any) -> str:
    """Return a name as it is, and a (name, category) or (name, Bucket) as name=category."""
    pair = isinstance(feature, tuple) and len(feature) == 2
    return "=".join(map(printable, feature if pair else [feature]))
