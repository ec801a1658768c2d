"""The report of a run: a few lines of text, and all of it as JSON."""

from __future__ import annotations

import dataclasses
import os
import re
from typing import Any

from ._tally import Line

FORMAT = 1
_TOTALS = ("calls", "fallbacks", "to_device", "to_host")
_MOST_LINES = 3


def as_data(device: str, lines: list[Line], was_checked: bool) -> dict[str, Any]:
    """Return what the JSON report holds."""
    totals = {name: sum(getattr(line, name) for line in lines) for name in _TOTALS}
    rows = [dataclasses.asdict(line) for line in lines]
    for row in rows if not was_checked else ():
        del row["difference"]
    return {"format": FORMAT, "device": device, **totals, "lines": rows}


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _size(nbytes: int) -> str:
    for unit, size in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if nbytes >= size:
            return f"{nbytes / size:.1f} {unit}"
    return _counted(nbytes, "byte")


def _place(line: Line, folder: str) -> str:
    return f"{line.file.removeprefix(folder + os.sep)}:{line.line}"


def _worst(lines: list[Line], count: str) -> list[Line]:
    chosen = [line for line in lines if getattr(line, count)]
    return sorted(chosen, key=lambda line: -getattr(line, count))[:_MOST_LINES]


def as_text(device: str, lines: list[Line], was_checked: bool, folder: str) -> str:
    """Return the closing report. Files within `folder` are named from there."""
    total = {name: sum(getattr(line, name) for line in lines) for name in (*_TOTALS, "bytes")}
    if device == "numpy:cpu" and not any(total.values()):
        return "anyxp: all calls ran on numpy:cpu, which is NumPy itself, so none was counted."
    calls = _counted(total["calls"], "call")
    text = [f"anyxp: {calls} ran on {device}, and {total['fallbacks']:,} fell back to NumPy."]
    for line in _worst(lines, "fallbacks"):
        text.append(f"  {_place(line, folder)}: {_counted(line.fallbacks, 'fall-back')}. {line.reason}.")
    if total["bytes"] or total["to_device"] or total["to_host"]:
        moves = (
            f"{_counted(total['to_device'], 'transfer')} to the device and {total['to_host']:,} to the host"
        )
        text.append(f"anyxp: {moves} moved {_size(total['bytes'])}.")
    for line in _worst(lines, "bytes"):
        count = _counted(line.to_device + line.to_host, "transfer")
        text.append(f"  {_place(line, folder)}: {_size(line.bytes)} in {count}.")
    if was_checked:
        differing = [line for line in lines if line.difference]
        text.append(f"anyxp: {_counted(len(differing), 'line')} gave another result than NumPy.")
        text += [f"  {_place(line, folder)}: {line.difference}." for line in differing]
    return "\n".join([re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", one) for one in text])  # no terminal codes
