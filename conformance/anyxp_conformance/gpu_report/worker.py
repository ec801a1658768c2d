"""Running the benchmark or the check of one device in a process of its own."""

from __future__ import annotations

import dataclasses
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import anyxp as xp
import anyxp_devices

from . import benchmark, offline_check
from .sections import Section, verbatim

GRACE_SECONDS = 120
"""How long past its limit a process may take before it counts as hung. Starting a GPU library is slow."""
_PARTS = {"benchmark": benchmark.run, "check": offline_check.run}


def environment() -> dict[str, str]:
    """Return the variables with which a process finds this anyxp, installed or not, and shares the GPU."""
    packages = [Path(xp.__file__).parent, Path(anyxp_devices.__file__).parent, Path(__file__).parent.parent]
    folders = [str(package.parent) for package in packages if not package.parent.name.endswith("-packages")]
    path = os.pathsep.join(filter(None, [*folders, os.environ.get("PYTHONPATH")]))
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    return {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} | kept | {"PYTHONPATH": path}


def in_another_process(part: str, device: xp.Device, seconds: float) -> Section:
    """Return the section of one part, or one that says how its process ended."""
    title = f"{part.capitalize()} on {device}"
    with tempfile.TemporaryDirectory(prefix="anyxp-") as scratch:
        result = Path(scratch, "result")
        code = f"import sys, {__name__} as worker; worker.main(*sys.argv[1:])"
        command = [sys.executable, "-Xfaulthandler", "-c", code, part, title, str(device), str(seconds)]
        limit = seconds + GRACE_SECONDS
        try:
            done = subprocess.run([*command, result], env=environment(), capture_output=True, timeout=limit)
        except subprocess.TimeoutExpired:
            return Section(title, f"hung, and was ended after {limit:.0f} s", has_failed=True)
        if done.returncode:
            output = (done.stdout + done.stderr).decode(errors="replace")[-4000:]
            return Section(title, f"crashed with status {done.returncode}", verbatim(output), has_failed=True)
        return Section(**json.loads(result.read_text(encoding="utf-8")))


def main(part: str, title: str, device: str, seconds: str, result: str) -> None:
    section = _PARTS[part](title, xp.get_device(device), float(seconds))
    Path(result).write_text(json.dumps(dataclasses.asdict(section)), encoding="utf-8")
