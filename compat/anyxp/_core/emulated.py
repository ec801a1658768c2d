"""What stands in an `Array` for a view that its library cannot give, and how kernels read one."""

from __future__ import annotations

from .._rules.declaring import Handle, Kernel
from .._rules.traits import Argument


class EmulatedView:
    """Stands for the values that a view has whenever it is used. `views.py` has the kinds."""

    def current(self) -> Handle:
        """Return those values."""
        raise NotImplementedError


def current(x: Argument) -> Argument:
    """Return a kernel's argument with its present values for each view in it."""
    if type(x) is list or type(x) is tuple:
        return type(x)([part.current() if isinstance(part, EmulatedView) else part for part in x])
    return x.current() if isinstance(x, EmulatedView) else x


_MAY_HOLD_VIEWS = (EmulatedView, list, tuple)


def with_fresh_views(kernel: Kernel) -> Kernel:
    """Return a kernel that also takes emulated views."""

    def call(*args: Argument, **options: Argument) -> Argument:
        for x in (*args, *options.values()) if options else args:
            if isinstance(x, _MAY_HOLD_VIEWS):
                return kernel(*map(current, args), **{name: current(one) for name, one in options.items()})
        return kernel(*args, **options)

    return call
