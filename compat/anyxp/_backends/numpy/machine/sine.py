"""The sine and the cosine of vectors of doubles, in LLVM's language. NumPy takes them one by one."""

from __future__ import annotations

import math
import struct

_QUARTER_TURN = [
    float.fromhex(x)
    for x in (
        "0x1.921fb54400000p+0",
        "0x1.0b4611a600000p-34",
        "0x1.3198a2e000000p-69",
        "0x1.b839a252049c1p-104",
    )
]
"""Pi / 2 as a sum. The first three have 33 bits, so their products with under 2 ** 20 turns are exact."""
_LARGEST = 1e6
_ROUNDING = 1.5 * 2**52
"""Adding it leaves the nearest integer in the last bits."""


def sine(result: str, x: str, lanes: int, is_cosine: bool) -> tuple[list[str], str]:
    """Return the lines, which are good to a unit in the last place, and the test for too large a number."""
    lines, floats, words, bools = list[str](), *[f"<{lanes} x {one}>" for one in ("double", "i64", "i1")]

    def new(text: str) -> str:
        lines.append(f"{result}.{len(lines)} = {text}")
        return f"{result}.{len(lines) - 1}"

    def operand(a: str | float) -> str:
        return a if isinstance(a, str) else f"splat (double 0x{struct.pack('>d', a).hex()})"

    def do(operation: str, a: str | float, b: str | float) -> str:
        return new(f"{operation} {floats} {operand(a)}, {operand(b)}")

    def series(first: int, sign: int, square: str) -> str:
        """Sum Taylor's terms from this power on, divided by it."""
        total: str | float = -sign / math.factorial(first + 14)
        for i in reversed(range(7)):
            total = do("fadd", do("fmul", total, square), sign * (-1) ** i / math.factorial(first + 2 * i))
        return str(total)

    shifted = do("fadd", do("fmul", x, 2 / math.pi), _ROUNDING)
    turns = do("fsub", shifted, _ROUNDING)
    rest, lost = do("fsub", x, do("fmul", turns, _QUARTER_TURN[0])), do("fmul", turns, -_QUARTER_TURN[3])
    for part in _QUARTER_TURN[1:3]:  # `lost` gathers what the roundings drop
        before, taken = rest, do("fmul", turns, part)
        rest = do("fsub", before, taken)
        lost = do("fadd", lost, do("fsub", do("fsub", before, rest), taken))
    high = do("fadd", rest, lost)
    low, square = do("fadd", do("fsub", rest, high), lost), do("fmul", high, high)

    half = do("fmul", square, 0.5)
    near = do("fsub", 1.0, half)
    odd = do("fadd", do("fmul", do("fmul", high, square), series(3, -1, square)), do("fmul", low, near))
    even = do("fsub", do("fmul", do("fmul", square, square), series(4, 1, square)), do("fmul", high, low))
    odd, even = (
        do("fadd", high, odd),
        do("fadd", near, do("fadd", do("fsub", do("fsub", 1.0, near), half), even)),
    )

    quadrant = new(
        f"add {words} {new(f'bitcast {floats} {shifted} to {words}')}, splat (i64 {int(is_cosine)})"
    )
    chosen = new(
        f"select {bools} {new(f'trunc {words} {quadrant} to {bools}')}, {floats} {even}, {floats} {odd}"
    )
    is_negative = new(f"icmp ne {words} {new(f'and {words} {quadrant}, splat (i64 2)')}, zeroinitializer")
    found = new(f"select {bools} {is_negative}, {floats} {new(f'fneg {floats} {chosen}')}, {floats} {chosen}")
    is_zero = do("fcmp oeq", x, math.nan if is_cosine else 0.0)  # whose sine has its sign
    is_large = do("fcmp ogt", new(f"call {floats} @llvm.fabs.v{lanes}f64({floats} {x})"), _LARGEST)
    return [*lines, f"{result} = select {bools} {is_zero}, {floats} {x}, {floats} {found}"], is_large
