"""`finfo`, `iinfo`, `isdtype` and the inspection API of a native namespace."""

from __future__ import annotations

from typing import Any

from .._backends.base import Kernel, Ops
from .._rules.dtypes import KINDS
from .._rules.policy import POLICY
from ._creation import Creation


class Limits:
    """A library's `finfo` or `iinfo` object, with the field types that the standard asks for."""

    def __init__(self, own: Any, dtypes: dict[str, Any]) -> None:
        self._own = own
        self.dtype = dtypes.get(str(own.dtype), own.dtype)  # Torch gives a name
        if hasattr(own, "eps") and own.bits <= 64:  # NumPy gives its own scalars
            for field in ("eps", "max", "min", "smallest_normal"):
                setattr(self, field, float(getattr(own, field)))

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_own"), name)

    def __repr__(self) -> str:
        return repr(self._own)


def limits(ops: Ops, theirs: Kernel) -> Kernel:
    """Return `finfo` or `iinfo`."""
    dtypes = {dtype.name: native for dtype, native in ops.dtypes().items()}

    def function(type: Any, /) -> Limits:
        """Return the limits of a dtype, or of an array's."""
        return Limits(theirs(type), dtypes)

    return function


def dtype_test(ops: Ops, theirs: Kernel) -> Kernel:
    """Return `isdtype`, which looks the common questions up in a table."""
    natives = ops.dtypes()
    kinds = {
        name: {native: d.kind in letters for d, native in natives.items()} for name, letters in KINDS.items()
    }

    def isdtype(dtype: Any, kind: Any) -> Any:
        """Return whether a dtype is of a kind such as "integral", is a given dtype, or any of several."""
        try:
            return kinds[kind][dtype]
        except (KeyError, TypeError):
            return theirs(dtype, kind)

    return isdtype


def info_class(theirs: Any, creation: Creation) -> type:
    """Return the namespace's inspection class, which knows of device specs and the policy."""

    class Info:
        """What this namespace can do, and with which devices and dtypes."""

        def __init__(self) -> None:
            self._own = theirs()

        def capabilities(self) -> Any:
            return self._own.capabilities()

        def devices(self) -> Any:
            return tuple(self._own.devices())

        def default_device(self) -> Any:
            place = creation.place(None)
            return self._own.default_device() if place is None else place

        def dtypes(self, *, device: Any = None, kind: Any = None) -> Any:
            return self._own.dtypes(device=creation.place(device), kind=kind)

        def default_dtypes(self, *, device: Any = None) -> Any:
            place, policy = creation.place(device), POLICY.get()
            dtypes = dict(self._own.default_dtypes(device=place))
            if policy is not None:
                dtypes["real floating"] = creation.floating(policy, place)
                dtypes["complex floating"] = creation.floating(policy, place, is_complex=True)
            return dtypes

    return Info
