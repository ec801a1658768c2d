"""Small calls through the wrapper, against the raw library: every function, dtype and kind of operand.

The calls are generated and not chosen, so a shortcut for some of them hardly moves the figures.
"""

import importlib
import itertools
import re
import timeit
import warnings
from statistics import geometric_mean, median
from typing import NamedTuple

import numpy as np
from timing import interleaved, table

import anyxp as xp
from anyxp._backends.loading import ops_for
from anyxp._core.elementwise import elementwise_dtypes
from anyxp._core.placement import context_of
from anyxp._rules.declaring import PRIMITIVES

DTYPES = ("bool", "uint8", "int32", "int64", "float32", "float64", "complex128")
SCALARS = {
    "3": int,
    "200": int,
    "0.5": float,
    "numpy_int64": int,
    "numpy_float32": float,
    "numpy_float64": float,
}
ARITHMETIC = dict(
    zip(
        "+ - * / // % ** & | ^ << >>".split(),
        """add subtract multiply divide floor_divide remainder pow bitwise_and bitwise_or bitwise_xor
        bitwise_left_shift bitwise_right_shift""".split(),
        strict=True,
    )
)
COMPARING = {
    "==": "equal",
    "!=": "not_equal",
    "<": "less",
    "<=": "less_equal",
    ">": "greater",
    ">=": "greater_equal",
}
KEYS = (
    """2; numpy_int64; 1:5; ::2; None; ...; array_bool; array_int64; array_int32; zero_int64; native_int64"""
)
MATRIX_KEYS = "1, 2; 1, :; :, 1:; ..., 0; numpy_int64, 1; :, array_int64; array_int64, array_int64"
REDUCTIONS = "sum prod mean std var max min argmax argmin any all count_nonzero".split()
TORCHS = {  # its own spellings
    r"\bequal\(": "eq(",
    r"bitwise_invert": "bitwise_not",
    r"\b(max|min)(\(\w+, axis)": r"a\1\2",
    r"\b(std|var)\((.*)\)": r"\1(\2, correction=0)",
    r"cumulative_sum\((\w+)\)": r"cumsum(\1, 0)",
}
RAWS = {r"xp.astype\((\w+), (.*)\)": {"numpy": r"\1.astype(\2)", "torch": r"\1.to(\2, copy=True)"}}
SHOWN, CONFIRMED = 15, 60
MUCH = 5.0


class Call(NamedTuple):
    group: str
    code: str
    primitive: str = ""
    """The elementwise function, if it is one."""
    operands: tuple = ()


def _pairs():
    """Yield the names of two operands, of which at least one is an `Array` for the wrapper."""
    for first, second in itertools.product(DTYPES, repeat=2):
        yield f"array_{first}", f"array_{second}"
    for dtype in DTYPES:
        yield f"zero_{dtype}", f"zero_{dtype}"
        yield from [(f"zero_{dtype}", "3"), ("0.5", f"zero_{dtype}")]
        for other in (f"zero_{dtype}", "zero_float64", f"native_{dtype}", "native_float32", *SCALARS):
            yield from dict.fromkeys([(f"array_{dtype}", other), (other, f"array_{dtype}")])


def calls():
    pairs = list(dict.fromkeys(_pairs()))
    singles = [f"{kind}_{dtype}" for kind in ("array", "zero", "native") for dtype in DTYPES]
    for name, row in [(name, row) for name, row in PRIMITIVES.items() if not row.is_special]:
        if row.arity == 1:
            yield from (Call("functions of one array", f"xp.{name}({x})", name, (x,)) for x in singles)
        elif row.arity == 2:
            yield from (Call("functions of two", f"xp.{name}({a}, {b})", name, (a, b)) for a, b in pairs)
    for (symbol, name), (a, b) in itertools.product((ARITHMETIC | COMPARING).items(), pairs):
        yield Call("operators", f"{a} {symbol} {b}", name, (a, b))
        if symbol in ARITHMETIC and a.startswith("array"):
            yield Call("in-place operators", f"{a.replace('array', 'target')} {symbol}= {b}", name, (a, b))
    for a, b in pairs:
        yield Call("where and clip", f"xp.where(array_bool, {a}, {b})")
        if a.startswith("array"):
            yield Call("where and clip", f"xp.clip({a}, {b}, None)")
            key = "1:" if b in SCALARS or b.startswith("zero") else ":"
            for text in (key, *["2", "array_bool", "array_int64"] * (key == "1:")):
                yield Call("assignment", f"{a.replace('array', 'target')}[{text}] = {b}")
        if a.startswith(("array", "native")) and b.startswith(("array", "native")):
            yield from (Call("joins and products", f"xp.{name}([{a}, {b}])") for name in ("concat", "stack"))
            yield Call("joins and products", f"{a} @ {b}")
    for dtype in DTYPES:
        yield from (Call("keys", f"array_{dtype}[{key}]") for key in KEYS.split("; "))
        yield from (Call("keys", f"matrix_{dtype}[{key}]") for key in MATRIX_KEYS.split("; "))
        yield Call("where and clip", f"xp.clip(array_{dtype}, 1, 2)")
        yield Call("reductions", f"xp.cumulative_sum(array_{dtype})")
        for name in REDUCTIONS:
            yield from (Call("reductions", f"xp.{name}({kind}_{dtype})") for kind in ("array", "native"))
            yield Call("reductions", f"xp.{name}(matrix_{dtype}, axis=1)")
        for code in (
            "zeros(8, dtype=xp.{}, device=place)",
            "ones_like(array_{})",
            "astype(array_{}, xp.float32)",
        ):
            yield Call("creation and casts", f"xp.{code.format(dtype)}")


def _scopes(device):
    """Return the names that a call sees: for the raw library, and for the wrapper."""
    shared = {f"numpy_{name}": np.dtype(name).type(3) for name in ("int64", "float32", "float64")}
    arrays = {}
    for dtype in DTYPES:
        values = np.array([1, 2, 3, 2, 1, 3, 1, 2]).astype(dtype)
        for kind, host in (
            ("array", values),
            ("zero", values[1, ...]),
            ("matrix", np.resize(values, (4, 4))),
        ):
            arrays[f"{kind}_{dtype}"] = xp.asarray(host, device=device, copy=True)
        shared[f"native_{dtype}"] = xp.asarray(values, device=device, copy=True).native
    raw = {
        "xp": importlib.import_module(device.backend),
        "place": device.native,
        **shared,
        **xp.to_native(arrays),
    }
    return raw, {"xp": xp, "place": device, **shared, **arrays}


def _timers(call, device, scopes):
    """Return both rivals' timers, or None if either refuses the call."""
    raw = call.code
    for pattern, spellings in RAWS.items():
        raw = re.sub(pattern, spellings.get(device.backend, spellings["numpy"]), raw)
    for pattern, spelling in TORCHS.items() if device.backend == "torch" else ():
        raw = re.sub(pattern, spelling, raw)
    target = re.match(r"target_(\w+)", raw)  # fresh for each turn, or its values would run away
    timers = {}
    for rival, code, scope in (("raw", raw, scopes[0]), ("wrapper", call.code, scopes[1])):
        setup = f"{target[0]} = xp.ones_like(array_{target[1]})" if target else "pass"
        timers[rival] = timeit.Timer(code, setup, globals=scope)
        try:
            timers[rival].timeit(1)
        except (TypeError, ValueError, RuntimeError, OverflowError, IndexError):
            return None
    return timers


def _is_corrected(call, device):
    """Return whether the library's own function is wrong for this call, so that more must be computed."""
    if not call.primitive:
        return False
    kinds = [SCALARS.get(name) or getattr(xp, name.partition("_")[2]) for name in call.operands]
    work = elementwise_dtypes(PRIMITIVES[call.primitive], kinds, context_of(device).defaults)[0]
    return work in ops_for(device.backend).corrections.get(call.primitive, ())


def run(device, only=""):
    """Print the tables, and return the geometric mean."""
    scopes = _scopes(device)
    unit = timeit.Timer("a + b", globals={"a": np.ones(8), "b": np.ones(8)})

    def measured(timers, rounds):
        seconds = interleaved({"unit": unit, **timers}, device, rounds, round_seconds=0.00005)
        return seconds["wrapper"] / seconds["raw"], (seconds["wrapper"] - seconds["raw"]) / seconds["unit"]

    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        timers = {call: _timers(call, device, scopes) for call in calls() if re.search(only, call.code)}
        found = {call: measured(both, 5) for call, both in timers.items() if both}
        corrected = {call for call in found if _is_corrected(call, device)}
        plain = found.keys() - corrected
        # Among thousands of short timings some are unlucky, so the slowest are timed again, at length.
        for group in (plain, corrected):
            confirmed = set()
            while doubtful := set(sorted(group, key=lambda call: -found[call][1])[:CONFIRMED]) - confirmed:
                found |= {call: measured(timers[call], 61) for call in doubtful}
                confirmed |= doubtful
    _print(device, found, plain, corrected)
    return geometric_mean(ratio for ratio, _ in found.values())


def _print(device, found, plain, corrected):
    def summary(name, some):
        ratios, added = zip(*[found[call] for call in some], strict=True)
        return [name, len(some), geometric_mean(ratios), median(added), sum(a > MUCH for a in added)]

    groups = {call.group: [] for call in found}
    for call in found:
        groups[call.group].append(call)
    table(
        f"Small calls on {device}, against the raw library",
        ["Calls", "Number", "Geometric mean", "Median added, in `a + b`", f"Adding over {MUCH:.0f}"],
        [summary(name, some) for name, some in (*groups.items(), ("all", found))],
    )
    for title, some in (("Those that add most", plain), ("The same, of those that are corrected", corrected)):
        slowest = sorted(some, key=lambda call: -found[call][1])[:SHOWN]
        table(
            f"{title} ({len(some)} calls), on {device}",
            ["Call", "Against raw", "Added, in `a + b`"],
            [["`" + call.code.replace("|", r"\|") + "`", *found[call]] for call in slowest],
        )
