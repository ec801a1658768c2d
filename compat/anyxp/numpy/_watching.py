"""What watches the calls: the tally and the options of `anyxp run`, and an `errstate` that raises."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._backends.records import ACTING

if TYPE_CHECKING:
    from ._tally import Tally

is_watched: list[None] = []
"""While this is empty, a quick path need ask nothing else."""


class Watch:
    """The settings of the whole process."""

    tally: Tally | None = None
    is_strict = False
    """Whether a fall-back is an error."""
    checks = False
    """Whether each call is repeated in NumPy."""
    heeds_errstate = False
    """Whether the program has ever asked for more than a warning about floating-point errors."""


def acts_on_errors() -> bool:
    """Return whether a floating-point error is to raise or to be reported, which only NumPy can do."""
    return Watch.heeds_errstate and any(action in ACTING for action in np.geterr().values())


def needs_the_long_way() -> bool:
    """For a quick path: return whether the call must go through `dispatch`, and if not, count it."""
    if Watch.checks or acts_on_errors():
        return True
    if Watch.tally is not None:
        Watch.tally.count_call()
    return False


def _heed(actions: Any) -> None:
    if not Watch.heeds_errstate and any(action in ACTING for action in actions):
        Watch.heeds_errstate = True
        is_watched.append(None)


class errstate(np.errstate):
    """NumPy's `errstate`, which is heeded on every device."""

    def __init__(self, **actions: Any) -> None:
        super().__init__(**actions)
        _heed(actions.values())


def seterr(*args: Any, **actions: Any) -> Any:
    """NumPy's `seterr`, which is heeded on every device."""
    before = np.seterr(*args, **actions)
    _heed(np.geterr().values())
    return before
