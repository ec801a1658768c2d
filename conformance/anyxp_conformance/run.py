"""`anyxp run`: a NumPy program, unchanged, on a device."""

from __future__ import annotations

import argparse
import atexit
import json
import os
import sys
from pathlib import Path

import anyxp as xp
from anyxp.numpy import _report
from anyxp.numpy._run import Options, Run

from .errors import CannotRun
from .program import Program, find_module


def _report_path(path: Path, script: str) -> Path:
    """Return a path that stays right if the program changes its folder. Raise if it cannot be written."""
    path, existed = path.absolute(), os.path.lexists(path)
    if path.exists() and os.path.exists(script) and path.samefile(script):
        raise CannotRun(f"the report would overwrite the script {script!r}. Name another file.")
    try:
        path.open("a").close()
    except OSError as error:
        raise CannotRun(
            f"cannot write a report to {str(path)!r} ({error.strerror}). Name a file in a folder that exists."
        ) from None
    if not existed:
        path.unlink()
    return path


def prepare(args: argparse.Namespace) -> Program:
    """Check all that can be checked before the program starts, and then begin the run."""
    words = args.program[args.program[:1] == ["--"] :]
    if not words:
        raise CannotRun("name a script, or a module after -m.")
    program = Program(words[0], words[1:], args.is_module)
    device = xp.get_default_device() if args.device is None else xp.get_device(args.device)
    xp.set_default_dtype(args.dtype)
    if xp.get_default_dtype() is xp.bfloat16:
        raise CannotRun("NumPy has no bfloat16. Use float64, float32 or float16.")
    included = [name.strip() for name in args.include]
    for name in included:
        if find_module(name, [os.getcwd(), *sys.path]) is None:
            raise CannotRun(f"there is no package {name!r} to include. Give the name that is imported.")
    path = None if args.json is None else _report_path(args.json, program.path)

    xp.set_default_device(device)
    os.environ["ANYXP_DEVICE"] = str(device)
    if args.dtype is not None:
        os.environ["ANYXP_DTYPE"] = str(xp.get_default_dtype())
    # Registered first, so it runs after the program's threads, workers and own exit handlers.
    atexit.register(_finish, Run(Options(included, args.strict, args.check)), str(device), path, os.getcwd())
    return program


def _finish(run: Run, device: str, path: Path | None, folder: str) -> None:
    if not run.is_here:
        return
    lines, was_checked = run.lines(), run.options.checks
    run.end()
    text = _report.as_text(device, lines, was_checked, folder)
    if path is not None:
        try:
            path.write_text(json.dumps(_report.as_data(device, lines, was_checked), indent=1) + "\n", "utf-8")
        except OSError as error:
            text += f"\nanyxp: cannot write the report to {str(path)!r} ({error.strerror})."
    if sys.__stdout__ is not None and not sys.__stdout__.closed:
        sys.__stdout__.flush()  # so that the report comes last where both streams go to one place
    if sys.__stderr__ is not None and not sys.__stderr__.closed:
        print(text, file=sys.__stderr__)
