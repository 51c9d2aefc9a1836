"""Tell the API reference about the names that `fastmaxent` imports on first use."""

from typing import Any

import griffe

import fastmaxent


class LazyExports(griffe.Extension):
    """Griffe reads source without running it, so it cannot see a computed `__all__`."""

    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        pkg.exports = list(fastmaxent.__all__)
        for name in fastmaxent.__all__:
            pkg.members[name].runtime = True
