"""`anyxp info`: what this machine has, and which settings are in force."""

from __future__ import annotations

import json
import platform
from typing import Any

import anyxp as xp

FORMAT_VERSION = 1


def collect() -> dict[str, Any]:
    """Return the facts as plain data."""
    return {
        "format_version": FORMAT_VERSION,
        "anyxp": xp.__version__,
        "standard": xp.__array_api_version__,
        "python": platform.python_version(),
        "backends": [
            {
                field: getattr(backend, field)
                for field in ("name", "priority", "available", "version", "reason")
            }
            | {"devices": [str(device) for device in backend.devices]}
            for backend in xp.backends()
        ],
        "devices": [str(device) for device in xp.available_devices()],
        "default_device": str(xp.get_default_device()),
        "default_dtype": str(xp.get_default_dtype()),
        "threads": xp.get_num_threads(),
        "cpu_count": xp.cpu_count(),
    }


def as_json() -> str:
    return json.dumps(collect(), indent=2)


def as_text() -> str:
    facts = collect()
    lines = [
        f"anyxp {facts['anyxp']} (Array API {facts['standard']}) on Python {facts['python']}",
        "",
        "Backends",
    ]
    width = max(len(backend["name"]) for backend in facts["backends"])
    for backend in facts["backends"]:
        state = ", ".join(backend["devices"]) or f"unavailable: {backend['reason']}"
        version = backend["version"] or "-"
        lines.append(f"  {backend['name']:{width}}  priority {backend['priority']:<3} {version:12} {state}")
    lines += [
        "",
        f"Devices         {', '.join(facts['devices'])}",
        f"Default device  {facts['default_device']}",
        f"Default dtype   {facts['default_dtype']}",
        f"Threads         {facts['threads']} (usable cores: {facts['cpu_count']})",
    ]
    return "\n".join(lines)
