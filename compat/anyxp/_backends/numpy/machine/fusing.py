"""One loop for several elementwise operations, in LLVM's language, on vectors and with no fast-math.

It has the signature of NumPy's strided loops, and returns 1 if it leaves the work to those.
Its text holds only names from here, and constants are operands.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .sine import sine

DType = np.dtype[np.generic]
ENTRY = "define i32 @entry(ptr %context, ptr %data, ptr %lengths, ptr %strides, ptr %extra) nounwind {"
"""The first line of a loop, which the interpreter calls as it does NumPy's."""
ALONE = ("sin", "cos")
"""Their loops pay even with no other operation."""
_EXTREMES = ("maximum", "minimum")
_LANES = 8
_ON_FLOATS = {
    **{"add": "fadd T A, B", "subtract": "fsub T A, B", "multiply": "fmul T A, B", "divide": "fdiv T A, B"},
    **{"square": "fmul T A, A", "negative": "fneg T A"},
    **{"absolute": "call T @llvm.fabs.S(T A)", "sqrt": "call T @llvm.sqrt.S(T A)"},
}
_BITWISE = {"bitwise_and": "and T A, B", "bitwise_or": "or T A, B", "bitwise_xor": "xor T A, B"}
_ON_INTEGERS = {
    **{"add": "add T A, B", "subtract": "sub T A, B", "multiply": "mul T A, B", "square": "mul T A, A"},
    **{"negative": "sub T zeroinitializer, A", "invert": "xor T A, splat (E -1)", **_BITWISE},
}
_ON_BOOLS = {
    **{name.replace("bitwise", "logical"): text for name, text in _BITWISE.items()},
    **{"invert": "xor T A, splat (E 1)", "logical_not": "xor T A, splat (E 1)", **_BITWISE},
}
_COMPARING = {
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
    "equal": "eq",
    "not_equal": "ne",
}


class Instruction(NamedTuple):
    """Its result is the next value, after the loop's inputs and the results before it."""

    name: str
    operands: tuple[int, ...]
    dtype: DType


def element_type(dtype: DType) -> str:
    """Return what LLVM calls a dtype."""
    return {"f": "float", "d": "double", "?": "i1"}.get(dtype.char, f"i{8 * dtype.itemsize}")


def template(name: str, dtypes: Sequence[DType]) -> str | None:
    """Return the instruction for an operation with these dtypes of operands and result, if there is one."""
    *given, result = dtypes
    kind, last = given[-1].kind, given[-1]
    if any(x.kind not in "biu" and x.char not in "fd" for x in dtypes):
        return None
    if name == "where":
        return "select <N x i1> A, T B, T C"
    if name == "cast":
        if result.kind == "b" and kind != "b":
            return "fcmp une T A, zeroinitializer" if kind == "f" else "icmp ne T A, zeroinitializer"
        if kind == "f" and result.kind != "f":  # whose results out of range are the processor's own
            return None
        if result.kind == "f" and kind != "f":
            return f"{'s' if kind == 'i' else 'u'}itofp T A to R"
        if element_type(last) == element_type(result):
            return "bitcast T A to R"
        widens = kind == "b" or last.itemsize < result.itemsize
        how = ("fptrunc", "fpext") if kind == "f" else ("trunc", "sext" if kind == "i" else "zext")
        return f"{how[widens]} T A to R"
    if name in ALONE:
        return "" if last.char == "d" else None
    if given[0] != last:
        return None
    if name in _EXTREMES and kind != "b":
        return "" if kind == "f" else f"call T @llvm.{'s' if kind == 'i' else 'u'}{name[:3]}.S(T A, T B)"
    if test := _COMPARING.get(name):
        if kind == "f":
            return f"fcmp {'u' if test == 'ne' else 'o'}{test} T A, B"
        return f"icmp {'' if test in ('eq', 'ne') else 's' if kind == 'i' else 'u'}{test} T A, B"
    return {"f": _ON_FLOATS, "b": _ON_BOOLS}.get(kind, _ON_INTEGERS).get(name)


def source(
    inputs: Sequence[DType], body: Sequence[Instruction], outputs: Sequence[int], strides: Sequence[int]
) -> str:
    """Return the loop. Of the strides of its inputs and outputs it knows just which are 0, or one element."""
    dtypes = [*inputs, *[one.dtype for one in body]]
    operands = [*range(len(inputs)), *outputs]
    lines = [ENTRY, "start:"]
    for i in range(len(operands)):
        lines += [f"%pp{i} = getelementptr i64, ptr %data, i64 {i}", f"%p{i} = load ptr, ptr %pp{i}"]
        lines += [f"%sp{i} = getelementptr i64, ptr %strides, i64 {i}", f"%s{i} = load i64, ptr %sp{i}"]
    lines += [
        "%count = load i64, ptr %lengths",
        f"%whole = and i64 %count, {-_LANES}",
        f"br label %test{_LANES}",
    ]
    for lanes, before, first, end, after in (
        (_LANES, "start", "0", "%whole", "test1"),
        (1, f"test{_LANES}", "%whole", "%count", "done"),
    ):
        lines += [f"test{lanes}:", f"%i{lanes} = phi i64 [{first}, %{before}], [%next{lanes}, %body{lanes}]"]
        declines = "zeroinitializer"
        lines += [
            f"%more{lanes} = icmp slt i64 %i{lanes}, {end}",
            f"br i1 %more{lanes}, label %body{lanes}, label %{after}",
        ]
        lines.append(f"body{lanes}:")
        for i, dtype in enumerate(inputs):
            lines += _moved(i, i, dtype, strides[i], lanes, is_load=True)
        for number, (name, given, dtype) in enumerate(body, len(inputs)):
            if dtype.kind == "f" and name in (*ALONE, *_EXTREMES):
                result, taken = f"%v{number}.{lanes}", [f"%v{i}.{lanes}" for i in given]
                more, is_hard = (
                    sine(result, taken[0], lanes, name == "cos")
                    if name in ALONE
                    else _extreme(result, taken, lanes, dtype, name == "maximum")
                )
                lines += [*more, f"%d{number}.{lanes} = or <{lanes} x i1> {declines}, {is_hard}"]
                declines = f"%d{number}.{lanes}"
                continue
            own = dtypes[given[-1]]
            words = {letter: f"%v{i}.{lanes}" for letter, i in zip("ABC", given, strict=False)}
            words |= {
                "T": f"<{lanes} x {element_type(own)}>",
                "R": f"<{lanes} x {element_type(dtype)}>",
                "E": element_type(own),
            }
            words |= {"N": str(lanes), "S": f"v{lanes}{'f' if own.kind == 'f' else 'i'}{8 * own.itemsize}"}
            if name == "where" and own.kind == "f":  # or what is not chosen would flag no errors
                for letter in "BC":
                    lines.append(
                        f"%f{number}{letter}.{lanes} = call {words['T']} "
                        f"@llvm.arithmetic.fence.{words['S']}({words['T']} {words[letter]})"
                    )
                    words[letter] = f"%f{number}{letter}.{lanes}"
            text = template(name, [*[dtypes[i] for i in given], dtype]) or ""
            lines.append(f"%v{number}.{lanes} = {''.join([words.get(letter, letter) for letter in text])}")
        for i, value in enumerate(outputs, len(inputs)):
            lines += _moved(i, value, dtypes[value], strides[i], lanes, is_load=False)
        lines += [
            f"%next{lanes} = add i64 %i{lanes}, {lanes}",
            f"%stops{lanes} = call i1 @llvm.vector.reduce.or.v{lanes}i1(<{lanes} x i1> {declines})",
            f"br i1 %stops{lanes}, label %declined, label %test{lanes}",
        ]
    return "\n".join([*lines, "done:", "ret i32 0", "declined:", "ret i32 1", "}"])


def _extreme(out: str, operands: list[str], lanes: int, dtype: DType, is_most: bool) -> tuple[list[str], str]:
    """Return the lines, and the test for a NaN or two zeros, between which only NumPy can choose."""
    floats, bits, (a, b) = (
        f"<{lanes} x {element_type(dtype)}>",
        f"<{lanes} x i{8 * dtype.itemsize}>",
        operands,
    )
    lines = []
    for name, x, y in ((out, a, b), (f"{out}.other", b, a)):
        lines += [
            f"{name}.wins = fcmp {'ogt' if is_most else 'olt'} {floats} {x}, {y}",
            f"{name} = select <{lanes} x i1> {name}.wins, {floats} {x}, {floats} {y}",
            f"{name}.bits = bitcast {floats} {name} to {bits}",
        ]
    return [*lines, f"{out}.differs = icmp ne {bits} {out}.bits, {out}.other.bits"], f"{out}.differs"


def _moved(operand: int, value: int, dtype: DType, stride: int, lanes: int, is_load: bool) -> list[str]:
    """Return the lines that load or store a value. A bool is a byte in memory, and a bit in between."""
    element, own, tag = (
        "i8" if dtype.kind == "b" else element_type(dtype),
        f"%v{value}.{lanes}",
        f"{operand}.{lanes}",
    )
    vector, held = f"<{lanes} x {element}>", f"%m{tag}" if dtype.kind == "b" else own
    lines = [f"{held} = zext <{lanes} x i1> {own} to {vector}"] if held != own and not is_load else []
    if stride == dtype.itemsize:
        lines.append(f"%a{tag} = getelementptr {element}, ptr %p{operand}, i64 %i{lanes}")
        access = f"{held} = load {vector}" if is_load else f"store {vector} {held}"
        lines.append(f"{access}, ptr %a{tag}, align 1")
    elif not stride and is_load:
        lines += [
            f"%e{tag} = load {element}, ptr %p{operand}, align 1",
            f"%w{tag} = insertelement {vector} poison, {element} %e{tag}, i32 0",
        ]
        lines.append(
            f"{held} = shufflevector {vector} %w{tag}, {vector} poison, <{lanes} x i32> zeroinitializer"
        )
    else:
        for lane in range(lanes):
            at, so_far = f"{tag}.{lane}", f"%w{tag}.{lane - 1}" if lane else "poison"
            lines += [f"%k{at} = add i64 %i{lanes}, {lane}", f"%o{at} = mul i64 %k{at}, %s{operand}"]
            lines.append(f"%a{at} = getelementptr i8, ptr %p{operand}, i64 %o{at}")
            if is_load:
                lines.append(f"%e{at} = load {element}, ptr %a{at}, align 1")
                into = held if lane == lanes - 1 else f"%w{at}"
                lines.append(f"{into} = insertelement {vector} {so_far}, {element} %e{at}, i32 {lane}")
            else:
                lines += [
                    f"%e{at} = extractelement {vector} {held}, i32 {lane}",
                    f"store {element} %e{at}, ptr %a{at}, align 1",
                ]
    return [*lines, f"{own} = icmp ne {vector} {held}, zeroinitializer"] if held != own and is_load else lines
