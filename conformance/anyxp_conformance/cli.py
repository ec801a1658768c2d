"""The command line. Exit status: 0 when all holds, 1 on failures, 2 when the command could not run.

Once `anyxp run` has started a program, the status is that program's.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import anyxp as xp

from .errors import CannotRun


def _positive(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def _minutes(text: str) -> float:
    if not re.fullmatch(r"\d{1,4}|\d{0,4}\.\d+", text) or not float(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of minutes between 0 and 10,000")
    return float(text)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="anyxp", description="Run NumPy programs on any device, and test anyxp."
    )
    parser.add_argument("--version", action="version", version=f"anyxp {xp.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    info = commands.add_parser("info", help="list backends, devices and settings")
    info.add_argument("--json", action="store_true", help="print JSON")

    run = commands.add_parser(
        "run",
        help="run a NumPy program, unchanged, on a device",
        usage="anyxp run [options] (SCRIPT | -m MODULE) [ARGUMENT]...",
        allow_abbrev=False,
    )
    add = run.add_argument
    add("--device", metavar="SPEC", help="where its arrays go (default: ANYXP_DEVICE, else the CPU)")
    add("--dtype", metavar="D", help="the dtype of its new floating arrays (default: float64)")
    add("--include", action="append", default=[], metavar="PACKAGE", help="an installed package too")
    add("--strict", action="store_true", help="make a fall-back to NumPy an error")
    add("--check", action="store_true", help="repeat each call in NumPy, and name the lines that differ")
    add("--json", type=_path, metavar="FILE", help="write the whole report as JSON")
    add("-m", dest="is_module", action="store_true", help="the program is a module")
    add("program", nargs=argparse.REMAINDER, help="the script or the module, and its arguments")

    check = commands.add_parser("check", help="compare with array-api-strict, offline")
    suite = commands.add_parser("conformance", help="run the official array-api-tests")
    for command in (check, suite):
        add = command.add_argument
        add("--device", action="append", default=[], metavar="SPEC", help="test anyxp here (repeatable)")
        add("--module", action="append", default=[], metavar="NAME", help="test any namespace (repeatable)")
    add = suite.add_argument
    add("--suite", type=_path, metavar="DIR", help="a checkout (default: ARRAY_API_TESTS_DIR, else a clone)")
    add("--examples", type=_positive, default=100, metavar="N", help="examples per test (default: 100)")
    add("--random", action="store_true", help="draw new examples instead of the same ones each run")
    add("--timeout", type=_positive, default=600, metavar="S", help="seconds before a test counts as hung")
    for form in ("json", "html", "markdown"):
        add(f"--{form}", type=_path, metavar="F", help=f"write the report as {form}")

    add = commands.add_parser(
        "gpu-report", help="test and time every GPU, offline, for one report"
    ).add_argument
    add("--device", action="append", default=[], metavar="SPEC", help="instead of every GPU (repeatable)")
    add("--output", type=_path, default="anyxp-report.md", metavar="F", help="(default: anyxp-report.md)")
    add("--tests", type=_path, metavar="PATH", help="a checkout's tests, or some of them (default: all)")
    add("--minutes", type=_minutes, default=30, metavar="M", help="leave out what takes longer (default: 30)")
    add("--jobs", type=_positive, metavar="N", help="processes for the tests (default: the cores, up to 4)")
    return parser


def _require(packages: dict[str, str]) -> None:
    """Check that modules can be imported, given the name to install for each."""
    missing = [package for module, package in packages.items() if importlib.util.find_spec(module) is None]
    if missing:
        raise CannotRun(
            f"this command needs more packages. Install them with: pip install {' '.join(missing)}"
        )


def _require_writable(path: Path) -> None:
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise CannotRun(f"cannot write a report to {path}. Name a file in a folder that exists.")


def _devices(args: argparse.Namespace) -> list[xp.Device]:
    """Return the devices to test: those named, or the default one if nothing is."""
    devices = [xp.get_device(spec) for spec in args.device]
    return list(dict.fromkeys(devices or ([] if args.module else [xp.get_default_device()])))


def _conformance(args: argparse.Namespace) -> int:
    from . import checkout, reports, runner

    _require(
        {name: name for name in ("pytest", "hypothesis", "ndindex")}
        | {"pytest_jsonreport": "pytest-json-report"}
    )
    columns = [runner.Column(str(device), "anyxp", str(device)) for device in _devices(args)]
    columns += [runner.Column(name, name, None) for name in dict.fromkeys(args.module)]
    outputs = {form: path for form in ("json", "html", "markdown") if (path := getattr(args, form))}
    for path in outputs.values():
        _require_writable(path)
    dtype = str(xp.get_default_dtype())
    suite = checkout.find(args.suite)
    runner.run(columns, suite, args.examples, args.random, args.timeout)
    report = reports.build(columns, checkout.commit_of(suite), args.examples, args.random, dtype)
    print(reports.as_text(report))
    for form, path in outputs.items():
        reports.write(report, form, path)
    if any(not column.executed for column in columns):
        return 2
    return int(any(column.error or column.count("failed") for column in columns))


def _test(args: argparse.Namespace) -> int:
    xp.get_default_dtype()  # a bad setting is reported before any work
    if args.command == "conformance":
        return _conformance(args)
    if args.command == "gpu-report":
        from . import gpu_report

        _require_writable(args.output)
        return gpu_report.run(args.device, args.output, args.tests, args.minutes * 60, args.jobs)
    _require({"array_api_strict": "array-api-strict"})
    from .check import run

    return run(_devices(args), args.module)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    args = _parser().parse_args(argv)
    try:
        if args.command == "info":
            from . import info

            print(info.as_json() if args.json else info.as_text())
            return 0
        if args.command != "run":
            return _test(args)
        from .run import prepare

        program = prepare(args)
    except (CannotRun, ValueError, OSError) as error:
        print(f"anyxp {args.command}: {error}", file=sys.stderr)
        return 2
    program.run()
    return 0
