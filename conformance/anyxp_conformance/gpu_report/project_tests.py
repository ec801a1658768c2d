"""anyxp's own per-device tests as a part of the report. A test that crashes or hangs costs no other."""

from __future__ import annotations

import importlib.util
import json
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import anyxp as xp

from ..errors import CannotRun
from ..runner import Column, follow
from .sections import Section, verbatim
from .worker import environment

_HUNG_SECONDS = 600
_MOST_SHOWN, _MOST_CHARACTERS = 30, 1500


@dataclass
class _Job:
    """One process's share of the tests."""

    index: int
    count: int
    outcomes: dict[str, tuple[str, str]] = field(default_factory=dict)
    unreached: int | None = None
    """How many tests are left, once they have been collected."""


def _checkout(path: Path) -> Path | None:
    marks = ("tests/conftest.py", "pyproject.toml", "compat/anyxp")
    return next((up for up in (path, *path.parents) if all((up / mark).exists() for mark in marks)), None)


def find(given: Path | None) -> Path | None:
    """Return the tests to run: those given, or those of the checkout that anyxp or the user is in."""
    if given is None:
        root = _checkout(Path(__file__).resolve()) or _checkout(Path.cwd())
        return root and root / "tests"
    if not given.exists() or not _checkout(given.resolve()):
        raise CannotRun(f"{given} is not in a checkout of anyxp. Name its tests folder, or a file in that.")
    return given.resolve()


def _attempt(job: _Job, tests: Path, devices: list[xp.Device], stop: threading.Event) -> bool:
    """Run what is left of a job. Return whether a test ended the process, so that another is needed."""
    column = Column("", "anyxp", None)
    with tempfile.TemporaryDirectory(prefix="anyxp-") as scratch:
        events, log, share = (Path(scratch, name) for name in ("events", "log", "job"))
        events.touch()
        share.write_text(json.dumps({"index": job.index, "count": job.count, "done": [*job.outcomes]}))
        command = [sys.executable, "-m", "pytest", str(tests), *[f"--device={device}" for device in devices]]
        command += ["-p", f"{__package__}.plugin", f"--anyxp-events={events}", f"--anyxp-job={share}"]
        command += "-p no:cacheprovider -qq --tb=short --no-summary --continue-on-collection-errors".split()
        variables = environment() | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OMP_NUM_THREADS": "1"}
        with log.open("wb") as output:
            process = subprocess.Popen(
                command,
                cwd=_checkout(tests),
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            hung = follow(process, events, column, _HUNG_SECONDS, stop)
        finally:
            process.kill()
            process.wait()
        text = log.read_text(encoding="utf-8", errors="replace")

    is_cut_short = not column.finished and not stop.is_set()
    if is_cut_short:
        fate = f"hung for {_HUNG_SECONDS} s" if hung else f"ended with status {process.returncode}"
        start = max(text.find("Fatal Python error"), 0)
        column.tests[column.running or "pytest"] = "failed", f"The process {fate}.\n{text[start:][:1200]}"
    job.outcomes |= column.tests
    if column.total or column.finished:
        job.unreached = column.total - sum("::" in name for name in column.tests)
    return is_cut_short and column.running is not None


def _finish(job: _Job, tests: Path, devices: list[xp.Device], stop: threading.Event) -> None:
    while _attempt(job, tests, devices, stop):
        pass


def _failures(failed: dict[str, str]) -> str:
    names = sorted(failed)
    blocks = [verbatim(f"{name}\n{failed[name][-_MOST_CHARACTERS:]}") for name in names[:_MOST_SHOWN]]
    if names[_MOST_SHOWN:]:
        blocks += ["These failed too:", verbatim("\n".join(names[_MOST_SHOWN:]))]
    return "\n\n".join(blocks)


def _section(jobs: list[_Job]) -> Section:
    outcomes = {name: outcome for job in jobs for name, outcome in job.outcomes.items()}
    failed = {name: message for name, (outcome, message) in outcomes.items() if outcome == "failed"}
    skipped = {
        name: why.removeprefix("Skipped: ") for name, (how, why) in outcomes.items() if how == "skipped"
    }
    reasons = Counter(why for name, why in skipped.items() if "::" in name)
    left_out = [f"{count:,} of the tests ({why})." for why, count in sorted(reasons.items())]
    left_out += [f"{name} ({why})." for name, why in sorted(skipped.items()) if "::" not in name]
    if any(job.unreached is None for job in jobs):
        left_out.append("tests that were never collected, for lack of time or because pytest failed.")
    if unreached := sum(job.unreached or 0 for job in jobs):
        left_out.append(f"{unreached:,} of the tests, for lack of time. Raise --minutes or --jobs.")
    summary = f"{len(outcomes) - len(failed) - len(skipped):,} passed, {len(failed):,} failed"
    return Section("Tests", summary, _failures(failed), bool(failed), left_out)


def run(tests: Path | None, devices: list[xp.Device], seconds: float, count: int) -> Section:
    """Run the tests in `count` processes, until they are done or the time is up."""
    if tests is None:
        return Section(
            "Tests", "did not run", left_out=["all. Run this in a checkout, or name one with --tests."]
        )
    if importlib.util.find_spec("pytest") is None:
        return Section("Tests", "did not run", left_out=["all, because pytest is not installed."])
    jobs, stop = [_Job(index, count) for index in range(count)], threading.Event()
    timer = threading.Timer(seconds, stop.set)
    with ThreadPoolExecutor(count) as pool:
        try:
            timer.start()
            list(pool.map(lambda job: _finish(job, tests, devices, stop), jobs))
        finally:
            timer.cancel()
            stop.set()
    return _section(jobs)
