"""Where the inputs of a record come from."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...._rules.declaring import Handle


@dataclass(eq=False)
class Bindings:
    """They are the arguments' arrays, then those from outside, then constants."""

    changed: list[int] = field(default_factory=list)
    """The inputs that must be given their new values, because a write does not reach their memory."""
    outside: list[int] = field(default_factory=list)
    twins: list[tuple[int, int]] = field(default_factory=list)
    raw: list[int] = field(default_factory=list)
    """Among what the guards find: the further inputs, the pairs that must hold the same native array, and
    the native arrays that no write may reach."""
    constants: list[Handle] = field(default_factory=list)
