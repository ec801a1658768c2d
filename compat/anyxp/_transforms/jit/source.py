"""Writing a function that tests some conditions in a straight line, and gives up at the first that fails."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

from ..._runtime.trees import Tree

MISSED = object()
"""What such a function returns when it gives up."""
_MOST_PAIRED = 7


class Source:
    """Its text holds only names and numbers. Whatever comes from the user is a constant in its scope."""

    def __init__(self, parameters: str) -> None:
        self._lines, self._count = [f"def function({parameters}):"], itertools.count()
        self._scope: dict[str, Tree] = {"MISSED": MISSED}

    def constant(self, thing: object) -> str:
        """Return the name for an object."""
        self._scope[name := f"c{id(thing)}"] = thing
        return name

    def call(self, function: object, *arguments: str) -> str:
        """Return the expression that calls a function."""
        return f"{self.constant(function)}({', '.join(arguments)})"

    def add(self, *lines: str) -> None:
        """Add statements."""
        self._lines += [f" {line}" for line in lines]

    def let(self, expression: str) -> str:
        """Compute an expression here, and return the name for its value."""
        self.add(f"{(name := f'v{next(self._count)}')} = {expression}")
        return name

    def unpack(self, expression: str, count: int) -> list[str]:
        """Return names for the items of an expression."""
        names = [f"v{next(self._count)}" for _ in range(count)]
        self.add(f"{as_list(names)} = {expression}")
        return names

    def require(self, *conditions: str) -> None:
        """Give up here, unless these hold."""
        self.add(*[f"if not ({condition}): return MISSED" for condition in conditions])

    def require_distinct(self, names: Sequence[str]) -> None:
        """Give up here, unless no two of these are the same object."""
        if len(names) <= _MOST_PAIRED:
            self.require(*[f"{a} is not {b}" for a, b in itertools.combinations(names, 2)])
        else:
            self.require(f"len({{*map(id, {as_list(names)})}}) == {len(names)}")

    def compiled(self) -> Callable[..., Tree]:
        """Return the function."""
        exec(compile("\n".join(self._lines), "<anyxp.jit>", "exec"), self._scope)
        return self._scope.pop("function")  # type: ignore[no-any-return]


def as_list(expressions: Sequence[str]) -> str:
    """Return the expression for a list of these."""
    return f"[{', '.join(expressions)}]"
