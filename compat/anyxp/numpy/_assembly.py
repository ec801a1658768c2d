"""What is set up once: the members of the arrays, the functions of `Proxy`, and the care for forks."""

from __future__ import annotations

from anyxp_devices import after_a_fork, get_backend

from .._core.placement import backends_in_use
from .._core.proxies import Proxy
from . import _operators
from ._array import DeviceArray, TracedScalar, around, present
from ._callers import is_imported_by
from ._members import Members, methods
from ._protocols import Protocols, ScalarProtocols

_OF_A_CLASS = "__module__ __doc__ __slots__ __annotations__ __firstlineno__ __static_attributes__".split()


def _leave_thread_pools() -> None:
    """NumPy's programs fork freely, but a child would wait for ever for the threads of Torch's pool."""
    for name in backends_in_use:
        get_backend(name).set_num_threads(1)


def attach() -> None:
    """Set it all up."""
    after_a_fork(_leave_thread_pools)
    of_arrays = {**methods(), **_operators.members(), **vars(Members), **vars(Protocols)}
    for cls, members in ((DeviceArray, of_arrays), (TracedScalar, vars(ScalarProtocols))):
        for name in members.keys() - _OF_A_CLASS:
            setattr(cls, name, members[name])
    Proxy.around, Proxy.present, Proxy.is_imported_by = around, present, is_imported_by
