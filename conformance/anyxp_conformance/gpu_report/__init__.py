"""`anyxp gpu-report`: a benchmark, the offline check and the tests on every GPU, in one Markdown file.

Each part runs in other processes and within a time limit, so that a crash or a hang costs that part alone.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import anyxp as xp

from ..errors import CannotRun
from . import machine, project_tests
from .sections import Section, as_markdown
from .worker import in_another_process

_SHARE_OF_BENCHMARKS, _SHARE_OF_CHECKS = 0.1, 0.3  # of the time; the tests get all that is left


def _gpus() -> list[xp.Device]:
    gpus = [device for device in xp.available_devices() if device.kind != "cpu"]
    if not gpus:
        reasons = "; ".join(
            f"{backend.name}: {backend.find(kind)[1]}"
            for backend in xp.backends()
            for kind in backend.kinds
            if kind in ("cuda", "mps")
        )
        raise CannotRun(f"no GPU works here ({reasons}). Name another device with --device.")
    return gpus


def _sections(devices: list[xp.Device], tests: Path | None, seconds: float, jobs: int) -> Iterator[Section]:
    end = time.monotonic() + seconds
    yield machine.describe()
    for part, share in (("benchmark", _SHARE_OF_BENCHMARKS), ("check", _SHARE_OF_CHECKS)):
        for device in devices:
            yield in_another_process(part, device, seconds * share / len(devices))
    yield project_tests.run(tests, devices, max(end - time.monotonic(), seconds / 2), jobs)


def run(specs: Sequence[str], output: Path, tests: Path | None, seconds: float, jobs: int | None) -> int:
    """Write the report, anew after each part. Return the exit status."""
    devices = list(dict.fromkeys(map(xp.get_device, specs))) or _gpus()
    tests = project_tests.find(tests)
    sections: list[Section] = []
    for section in _sections(devices, tests, seconds, jobs or min(xp.cpu_count(), 4)):
        sections.append(section)
        output.write_text(as_markdown(sections, is_whole=False), encoding="utf-8")
        print(f"{section.title}: {section.summary}", flush=True)
        for omission in section.left_out:
            print(f"  left out: {omission}", flush=True)
    output.write_text(as_markdown(sections, is_whole=True), encoding="utf-8")
    print(f"The report is in {output}.")
    return int(any(section.has_failed for section in sections))
