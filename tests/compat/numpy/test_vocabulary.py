"""NumPy's names are all here, and a typical call of each gives NumPy's result."""

import inspect
import re
import warnings

import numpy as np
import pytest

import anyxp as xp
import recent_numpy
from support import assert_same, few
from vocabulary import CALLS, evaluated, leaves, operands, oracle, scope

NOT_UNIQUE = {
    "partition": lambda r: [r[0][8]],
    "argpartition": lambda r: [r[0][8]],
    "empty": lambda r: [r[0][:0]],
    "empty_like": lambda r: [r[0][:0]],
    "unique_values": lambda r: [np.sort(r[0])],
    "roots": lambda r: [np.sort(r[0])],
    "linalg.eig": lambda r: [np.sort(r[0]).astype(complex)],
    "linalg.eigvals": lambda r: [np.sort(r[0]).astype(complex)],
    **dict.fromkeys(("linalg.eigh", "linalg.qr", "linalg.svd"), lambda r: [abs(part) for part in r]),
}
"""What is compared of a result that NumPy does not define in full."""
OTHER_ORDER = ("load", "size")
"""Their first parameters are anyxp's and array-api-compat's."""
OWN = ("asfloat", "ascontiguous", "stop_gradient")


def functions(module):
    return {name: thing for name in module.__all__ if inspect.isfunction(thing := getattr(module, name))}


def test_the_list_of_calls_is_whole():
    called = {id(eval(f"xp.{path}")) for path in CALLS}
    found = {
        prefix + name
        for prefix, module in (("", xp), ("linalg.", xp.linalg), ("fft.", xp.fft), ("special.", xp.special))
        for name, function in functions(module).items()
        if re.search(r"^(tuple\[|\w+Result\[)?Array\b", str(function.__annotations__.get("return")))
        and id(function) not in called
    }
    assert found == set()


@pytest.mark.parametrize("name", ["linalg", "fft"])
def test_a_submodule_has_all_of_numpys_names(name):
    assert set(getattr(np, name).__all__) <= set(getattr(xp, name).__all__)


def is_dropped(name, key):
    """These were deprecated, and are gone in NumPy 2.4."""
    everywhere = ("fix_imports", "interpolation", "newshape")
    return key in everywhere or (name == "corrcoef" and key in ("bias", "ddof"))


def test_numpys_parameter_names_and_positions_work():
    for ours, theirs in ((xp, np), (xp.linalg, np.linalg), (xp.fft, np.fft)):
        for name, function in functions(ours).items():
            if name not in OTHER_ORDER and not isinstance(getattr(theirs, name, np.add), np.ufunc):
                if recent_numpy.RELEASE < (2, 4) and inspect.isbuiltin(inspect.unwrap(getattr(theirs, name))):
                    continue  # NumPy's functions in C had no signatures yet
                own, wanted = (inspect.signature(f).parameters for f in (function, getattr(theirs, name)))
                if any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in own.values()):
                    continue
                wanted = {key: p for key, p in wanted.items() if not is_dropped(name, key)}
                named = {
                    key for key, p in wanted.items() if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
                }
                assert named <= set(own), name
                for mine, other in zip(own.values(), wanted.values(), strict=False):
                    assert other.kind is not other.POSITIONAL_OR_KEYWORD or mine.name == other.name, name


@pytest.mark.parametrize("start", range(0, len(CALLS), 16))
def test_a_typical_call_gives_numpys_result(start, device):
    for path in few(device, [path for path in list(CALLS)[start : start + 16] if path not in OWN], 1):
        with warnings.catch_warnings(action="ignore"):
            expected = leaves(evaluated(path, operands(4) | {"xp": oracle()}))
        with xp.using_device(device):
            results = leaves(evaluated(path, scope(xp, device, 4)))
        assert all(type(x) is bool or x.device is device for x in results), path
        results = [x if type(x) is bool else xp.to_numpy(x) for x in results]
        for result, wanted in zip(*map(NOT_UNIQUE.get(path, list), (results, expected)), strict=True):
            try:
                assert_same(xp.asarray(result), wanted, ulps=1024, scale=1)
            except AssertionError as error:
                raise AssertionError(path) from error
