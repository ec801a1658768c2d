"""The one parser of device specs."""

from __future__ import annotations

import numbers
import re
from typing import Any, Protocol, SupportsIndex, TypeAlias

from ._backend import Backend
from ._device import Device
from ._errors import DeviceError, DeviceUnavailableError, suggestion
from ._registry import PREFERRED, backends, get_backend, imported_backends, registered, resolved
from ._tracing import is_tracing, untraced


class _TypedDevice(Protocol):
    @property
    def type(self) -> str: ...


class _NumberedDevice(Protocol):
    @property
    def id(self) -> int: ...


DeviceSpec: TypeAlias = Device | str | SupportsIndex | _TypedDevice | _NumberedDevice | None
"""A string, an integer, a `Device` or a library's own device object."""

_FORMS = (
    '-1 or "cpu"; a GPU as 0, "gpu:0", "cuda:0" or "mps"; "auto"; '
    'or a library and place such as "numpy", "torch", "torch:cuda:0", "cupy:0" or "sim:0"'
)
_CHAINER = {"@numpy": "numpy", "@intel64": "numpy", "native": "numpy", "native:0": "numpy"}
_PLACES = ("cpu", "gpu", "cuda", "mps")
_MOST_CACHED = 256


def get_device(spec: DeviceSpec, /, *, backend: str | None = None) -> Device:
    """Return the device that `spec` names, or raise if this machine lacks it.

    `backend` restricts the answer to one library.

    >>> str(xp.get_device(-1)), str(xp.get_device(" Torch "))
    ('numpy:cpu', 'torch:cpu')
    """
    cls = type(spec)
    if cls is not str and cls is not int and cls is not Device:
        return Device(*_fields(spec, backend)) if is_tracing() else _of_object(spec, backend)
    plain: Any = spec.name if type(spec) is Device else spec
    key, known = plain if backend is None else (plain, backend), resolved.devices
    device = known.get(key)
    if device is None:
        if len(known) >= _MOST_CACHED:
            known.clear()
        device = known[key] = Device(*_fields(plain if is_tracing() else spec, backend))
    return device


def _of_object(spec: DeviceSpec, backend: str | None) -> Device:
    key, known = (type(spec), spec, backend), resolved.devices
    can_keep = type(spec).__hash__ is not None and not isinstance(spec, tuple)
    device = known.get(key) if can_keep else None
    if device is None:
        device = Device(*_fields(spec, backend))
        # One that means "the current GPU" differs from the library's object for any one GPU.
        is_fixed = isinstance(spec, numbers.Integral) or spec == device.native
        if is_fixed and can_keep and len(known) < _MOST_CACHED:
            known[key] = device
    return device


@untraced
def _fields(spec: DeviceSpec, only: str | None) -> tuple[str, str, int | None]:
    device = _resolve(spec, only)
    return device.backend, device.kind, device.index


def _resolve(spec: DeviceSpec, only: str | None) -> Device:
    first = PREFERRED.get()  # a bad variable is reported whatever the spec
    library, place, index = _parse(spec)
    within = None if only is None else get_backend(only)
    if library is not None and within is not None and library is not within:
        raise DeviceError(
            f"device {spec!r} belongs to {library.name}, but this namespace makes {within.name} arrays. "
            f"Name a place of {within.name}, or use the anyxp namespace to cross libraries."
        )
    library = library or within
    preferred = None if library else first
    candidates = [library] if library else [b for b in backends() if b.automatic or b is preferred]
    if place != "auto":
        return _search(spec, candidates, place, index)
    try:
        return _search(spec, [b for b in candidates if b.kinds != ("sim",)], "gpu", 0)
    except DeviceUnavailableError:
        return _search(spec, candidates, "cpu", 0)


def _parse(spec: DeviceSpec) -> tuple[Backend | None, str, int]:
    """Split a spec into its library (if it names one), place and index."""
    if isinstance(spec, str):
        return _parse_text(spec)
    if isinstance(spec, bool) or getattr(getattr(spec, "dtype", None), "kind", None) == "b":
        raise TypeError(
            f"device {spec!r} is a bool, not an index. Use -1 for the CPU or 0 for the first GPU."
        )
    if isinstance(spec, numbers.Integral):
        return _parse_index(int(spec))
    if isinstance(spec, numbers.Number):
        raise TypeError(f"device {spec!r} is not an integer. Use -1 for the CPU or 0 for the first GPU.")
    device: Any = spec
    if not isinstance(spec, Device):
        device = next(filter(None, (b.from_native_device(spec) for b in imported_backends())), None)
    if device is None:
        hint = " For an array's device, pass x.device." if hasattr(spec, "device") else ""
        raise DeviceError(f"a {type(spec).__name__} object is not a device.{hint} Use {_FORMS}.")
    if device.backend not in (backend.name for backend in registered()):
        raise DeviceUnavailableError(
            f"device {device} needs the {device.backend} backend. Install its plug-in."
        )
    return get_backend(device.backend), device.kind, device.index or 0


def _parse_index(index: int) -> tuple[None, str, int]:
    return (None, "cpu", 0) if index < 0 else (None, "gpu", index)


def _parse_text(spec: str) -> tuple[Backend | None, str, int]:
    text = ":".join(part.strip() for part in spec.lower().split(":"))
    text = _CHAINER.get(text, text)
    if re.fullmatch(r"[-+]?[0-9]{1,99}", text):
        return _parse_index(int(text))
    if text == "auto":
        return None, "auto", 0
    words = re.sub(r"^@(?=cupy)", "", text).split(":")
    number = words.pop() if len(words) > 1 and re.fullmatch(r"[0-9]{1,99}", words[-1]) else None
    index = int(number or 0)
    library = next((backend for backend in registered() if backend.name == words[0]), None)
    if library is not None:
        places = (*_PLACES, *library.kinds)
        # A bare number after a library counts its GPUs: "torch:1" is not a CPU.
        words = words[1:] or ["gpu" if number and len(library.kinds) > 1 else library.kinds[0]]
    else:
        places = _PLACES
    if len(words) == 1 and words[0] in places and not (words[0] == "cpu" and index):
        return library, words[0], index
    known = ["auto", *_PLACES]
    for backend in registered():
        known += [backend.name, *(f"{backend.name}:{kind}" for kind in backend.kinds)]
    stem, tail = re.fullmatch(r"(.*?)[:\s]*([0-9]*)", text, re.DOTALL).groups()  # type: ignore[union-attr]
    numbered = [f"{name}:{tail}" for name in known if not name.endswith(("auto", "cpu", "numpy"))]
    nearest = suggestion(f"{stem}:{tail}", numbered) if tail and stem != "cpu" else suggestion(stem, known)
    raise DeviceError(f"unknown device {spec!r}.{nearest} Use {_FORMS}.")


def _search(spec: DeviceSpec, candidates: list[Backend], place: str, index: int) -> Device:
    """Return the first candidate's device at that place, or raise with every candidate's reason."""
    reasons = []
    for backend in candidates:
        kinds = [
            kind
            for kind in backend.kinds
            if kind == place or (place == "gpu" and kind != "cpu") or (place, kind) == ("cuda", "sim")
        ]
        causes = []
        for kind in kinds:
            devices, reason = backend.find(kind)
            if index < len(devices):
                return devices[index]
            causes.append(reason or f"has only {', '.join(map(str, devices))}")
        if causes or len(candidates) == 1:
            cause = ", ".join(dict.fromkeys(causes)) or backend.reason or f"has no {place} devices"
            reasons.append(f"{backend.name}: {cause}")
    shown = spec if isinstance(spec, Device) else repr(spec)
    problem = "does not work here" if place in ("cpu", "sim") else "is a GPU, and no such GPU works here"
    raise DeviceUnavailableError(
        f'device {shown} {problem} ({"; ".join(reasons)}). Use -1 for the CPU, or "auto".'
    )
