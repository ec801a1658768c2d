"""Run the official suite, one process per column."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import anyxp as xp

_POLL_SECONDS = 0.2


@dataclass
class Column:
    """One namespace under test, and what is known of its run so far."""

    label: str
    module: str
    device: str | None
    total: int = 0
    versions: dict[str, str] = field(default_factory=dict)
    tests: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The outcome and message of each test."""
    running: str | None = None
    finished: bool = False
    error: str | None = None
    """Why the run is incomplete, if it is."""

    def count(self, outcome: str) -> int:
        return sum(found == outcome for found, _ in self.tests.values())

    @property
    def executed(self) -> bool:
        """Whether any test ran. A file that could not be collected is no test."""
        return any("::" in name and outcome != "skipped" for name, (outcome, _) in self.tests.items())

    def take(self, event: dict[str, Any]) -> None:
        if event["event"] == "collected":
            self.total, self.versions = event["total"], event["versions"]
        elif event["event"] == "start":
            self.running = event["id"]
        elif event["event"] == "outcome":
            self.tests[event["id"]] = event["outcome"], event["message"]
            self.running = None
        else:
            self.finished = True


def run(columns: list[Column], suite: Path, examples: int, random: bool, timeout: int) -> None:
    """Run every column to its end, in parallel, and fill in its outcomes."""
    stop = threading.Event()
    options = [f"--anyxp-examples={examples}", *["--anyxp-random"] * random]
    with ThreadPoolExecutor(max(os.cpu_count() or 1, 2)) as pool:
        jobs = [pool.submit(_run_column, column, suite, options, timeout, stop) for column in columns]
        try:
            shown = ""
            while wait(jobs, timeout=_POLL_SECONDS).not_done:
                shown = _show_progress(columns, shown)
            _show_progress(columns, shown)
            print(end="\n" if sys.stderr.isatty() else "", file=sys.stderr)
        finally:
            stop.set()
    for job in jobs:
        job.result()


def _show_progress(columns: list[Column], shown: str) -> str:
    """Redraw the bar on a terminal. In a log, print it when it has grown."""
    expected = max(column.total for column in columns)
    done, total = (
        sum(len(c.tests) for c in columns),
        sum(c.total or (not c.error) * expected for c in columns),
    )
    bar = f"[{'#' * (20 * done // max(total, done, 1)):.<20}]"
    if sys.stderr.isatty():
        print(f"\r{bar} {done}/{total} tests", end="", file=sys.stderr, flush=True)
    elif bar != shown and total:
        print(f"{bar} {done}/{total} tests", file=sys.stderr, flush=True)
    return bar


def _environment(column: Column, scratch: str) -> dict[str, str]:
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PYTEST_", "ARRAY_API_TESTS_"))
    }
    environment |= {
        "ARRAY_API_TESTS_MODULE": column.module,
        "ARRAY_API_TESTS_VERSION": xp.__array_api_version__,
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        # Nothing is written into the checkout.
        "PYTHONDONTWRITEBYTECODE": "1",
        "HYPOTHESIS_STORAGE_DIRECTORY": scratch,
        "OMP_NUM_THREADS": "1",  # the arrays are tiny, and the columns share the cores
    }
    return environment | ({"ANYXP_DEVICE": column.device} if column.device else {})


def _run_column(column: Column, suite: Path, options: list[str], timeout: int, stop: threading.Event) -> None:
    if stop.is_set():
        return
    with tempfile.TemporaryDirectory(prefix="anyxp-") as scratch:
        events, log = Path(scratch, "events"), Path(scratch, "log")
        events.touch()
        command = [
            *(sys.executable, "-m", "pytest", str(suite / "array_api_tests"), f"--rootdir={suite}"),
            *(
                "-p",
                "anyxp_conformance.suite_plugin",
                "-p",
                "pytest_jsonreport.plugin",
                "-p",
                "no:cacheprovider",
            ),
            *("-q", "--tb=short", "--no-summary", "--continue-on-collection-errors", "-W", "ignore"),
            *(f"--anyxp-events={events}", *options),
        ]
        with log.open("wb") as output:
            process = subprocess.Popen(
                command,
                env=_environment(column, scratch),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            hung = follow(process, events, column, timeout, stop)
        finally:
            process.kill()
            process.wait()
        output_text = log.read_text(encoding="utf-8", errors="replace").strip()

    if column.running is not None or (column.total and not column.finished):
        fate = f"hung for {timeout} s" if hung else f"crashed with status {process.returncode}"
        column.error = (
            f"{fate} in {column.running or 'the suite'}, after {len(column.tests)} of {column.total} tests"
        )
        if column.running is not None:
            column.tests[column.running] = "failed", f"The process {fate}.\n{output_text[:4000]}"
    elif not column.executed:
        cause = next((message for _, message in column.tests.values()), output_text)
        column.error = "no test ran: " + (
            f"hung for {timeout} s" if hung else "\n".join(cause.splitlines()[-6:])
        )
    elif len(column.tests) < column.total:
        column.error = f"stopped after {len(column.tests)} of {column.total} tests"


def follow(
    process: subprocess.Popen[bytes], events: Path, column: Column, timeout: int, stop: threading.Event
) -> bool:
    """Read events until the process ends. Return whether it fell silent for too long instead."""
    last_news, pending = time.monotonic(), b""
    with events.open("rb") as stream:
        while True:
            ended = process.poll() is not None
            *lines, pending = (pending + stream.read()).split(b"\n")
            for line in lines:
                column.take(json.loads(line))
                last_news = time.monotonic()
            if ended or stop.wait(_POLL_SECONDS):
                return False
            if time.monotonic() - last_news > timeout:
                return True
