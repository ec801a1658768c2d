"""The errors about devices, and the wording that they share."""

from collections.abc import Iterable


class DeviceError(ValueError):
    """A device spec is not understood."""


class DeviceUnavailableError(DeviceError):
    """A device spec is well formed, but this machine has no such device."""


class DeviceMismatchError(DeviceError):
    """The arrays of one operation live on different devices."""


def suggestion(text: str, choices: Iterable[str]) -> str:
    """Return a sentence that proposes the choice nearest to `text`, or "" if none is near."""
    import difflib

    nearest = difflib.get_close_matches(text, list(choices), n=1, cutoff=0.55)
    return f' Did you mean "{nearest[0]}"?' if nearest else ""
