"""The part of the report that says what the machine has."""

from __future__ import annotations

import platform
import subprocess

import anyxp as xp

from .. import info
from .sections import Section, verbatim

_QUERY = ["nvidia-smi", "--query-gpu=name,driver_version,memory.total", "--format=csv"]


def _nvidia_gpus() -> str:
    try:
        done = subprocess.run(_QUERY, capture_output=True, text=True, errors="replace", timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return "nvidia-smi is absent, or does not answer."
    return done.stdout + done.stderr


def describe() -> Section:
    summary = f"anyxp {xp.__version__}, Python {platform.python_version()}, {platform.platform()}"
    return Section("Machine", summary, verbatim(f"{info.as_text()}\n\n{_nvidia_gpus()}"))
