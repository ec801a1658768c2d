"""`anyxp check`: an offline differential check of a namespace against array-api-strict."""

from __future__ import annotations

import importlib
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

import anyxp as xp

from ..errors import CannotRun
from . import oracle
from .calls import Call
from .cases import all_calls
from .compare import NOT_STANDARD, difference, minimal

_SHOWN_PER_NAME = 3


@dataclass
class Findings:
    """The outcome for one namespace."""

    compared: int = 0
    failed: int = 0
    names: set[str] = field(default_factory=set)
    """The functions and operators that were compared."""
    differences: dict[str, list[str]] = field(default_factory=dict)
    """Some minimal calls that differ, by function or operator."""


def check(
    namespace: Any, lacking: frozenset[str] = frozenset(), keep: Callable[[Call], bool] | None = None
) -> Findings:
    """Make every call that passes `keep` in a namespace and in the oracle, unless it is `lacking` a dtype."""
    return _compare_all(filter(keep, all_calls()), namespace, lacking, oracle.expected)


def _compare_all(
    calls: Iterable[Call], namespace: Any, lacking: frozenset[str], reference: oracle.Oracle
) -> Findings:
    findings = Findings()
    compare = partial(difference, namespace=namespace, lacking=lacking, reference=reference)
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for call in calls:
            problem = compare(call)
            if problem is NOT_STANDARD:
                continue
            findings.compared += 1
            findings.names.add(call.name)
            if problem is not None:
                findings.failed += 1
                _note(findings.differences.setdefault(call.name, []), call, compare)
    return findings


def check_device(
    device: xp.Device, calls: Iterable[Call], reference: oracle.Oracle = oracle.expected
) -> Findings:
    """Check anyxp on a device, in the dtypes that it has."""
    present = xp.__array_namespace_info__().dtypes(device=device)
    lacking = frozenset({"float64", "complex128", "int64", "uint64"} - present.keys())
    with xp.using_device(device):
        return _compare_all(calls, xp, lacking, reference)


def _note(shown: list[str], call: Call, compare: Callable[[Call], str | None]) -> None:
    if len(shown) < _SHOWN_PER_NAME:
        call = minimal(call, lambda smaller: compare(smaller) not in (None, NOT_STANDARD))
        text = f"{call}\n    {compare(call)}"
        if text not in shown:
            shown.append(text)


def _import(name: str) -> Any:
    sys.path.append(os.getcwd())
    try:
        return importlib.import_module(name)
    except Exception as error:
        raise CannotRun(f"cannot import {name!r}: {type(error).__name__}: {error}. Check the name.") from None
    finally:
        sys.path.pop()


def _report(label: str, findings: Findings) -> None:
    for texts in findings.differences.values():
        for text in texts:
            print(f"DIFFERS on {label}: {text}")
    print(
        f"{label}: {findings.compared - findings.failed} passed, {findings.failed} failed "
        f"({len(findings.names)} functions and operators, {len(findings.differences)} with a difference)",
        flush=True,
    )


def run(devices: Sequence[xp.Device], modules: Sequence[str]) -> int:
    """Check anyxp on each device, and each module. Return the exit status."""
    namespaces = {name: _import(name) for name in modules}
    failed = 0
    for device in devices:
        findings = check_device(device, all_calls())
        _report(str(device), findings)
        failed += findings.failed
    for name, namespace in namespaces.items():
        findings = check(namespace)
        _report(name, findings)
        failed += findings.failed
    return int(failed > 0)
