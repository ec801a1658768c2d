"""The gradients of matrix products and `einsum`."""

from __future__ import annotations

import functools
import math
import string
from collections.abc import Callable, Sequence

from .... import _standard as xp
from ...._core.array import Array
from ...._numpy.axes import ALL, iota, lying_along
from ...._numpy.checks import is_batched, is_known_finite
from ...._numpy.einstein import einsum
from ...._rules.shapes import many_axes
from ...._rules.traits import Argument
from ...._standard import linalg
from .table import (
    DIRECT,
    Scattered,
    Zeroing,
    conjugate,
    define,
    define_forward,
    expansion,
    keep,
    named,
    part_of,
    transposed,
)


def _stacked_as(x: Array, g: Array) -> Array:
    return x if g._native.ndim == 2 else xp.broadcast_to(x, g.shape[:-2] + x.shape[-2:])


def _is_shared(x: Array, g: Array) -> bool:
    """Return whether masking would copy a matrix for each example."""
    return is_batched(g) and not (is_batched(x) or is_known_finite(x))


def _where_used(product: Callable[[Array, Array], Array], g: Array, x: Array) -> Array:
    """Return a product in which what is not finite in `x` counts, as NaN, only where it meets no 0 of `g`."""
    is_finite = xp.isfinite(x)
    spoiled = product((g != 0).astype(g.dtype), (~is_finite).astype(g.dtype))
    return xp.where(spoiled != 0, math.nan, product(g, xp.where(is_finite, x, 0)))


def _left(g: Array, zero_where_masked: Zeroing, x2: Array, shape: tuple[int, ...]) -> Array:
    if zero_where_masked is not keep and x2.ndim > 1 and _is_shared(x2, g):
        return _where_used(lambda g, x: _left(g, keep, x, shape), g, x2)
    if len(shape) == 2 == x2._native.ndim:
        return g @ transposed(zero_where_masked(x2, g, (-2,)))
    if x2._native.ndim == 1:
        if g._native.ndim == 1 and (zero_where_masked is keep or is_known_finite(x2)):
            return linalg.outer(g, x2)
        g = part_of(g, ..., None)
        return zero_where_masked(g * x2, g)
    if len(shape) == 1 and x2._native.ndim == 2:
        return zero_where_masked(x2, g) @ g
    g = g[..., None, :] if len(shape) == 1 else g
    result = g @ transposed(zero_where_masked(_stacked_as(x2, g), g, (-2,)))
    return result[..., 0, :] if len(shape) == 1 else result


def _right(g: Array, zero_where_masked: Zeroing, x1: Array, shape: tuple[int, ...]) -> Array:
    if zero_where_masked is not keep and x1.ndim > 1 and _is_shared(x1, g):
        return _where_used(lambda g, x: _right(g, keep, x, shape), g, x1)
    if len(shape) == 2 == x1._native.ndim:
        return transposed(zero_where_masked(x1, g, (-1,))) @ g
    if x1._native.ndim == 1:
        if len(shape) == 2 and (zero_where_masked is keep or is_known_finite(x1)):
            return linalg.outer(x1, g)
        g, x1 = (g, x1) if len(shape) == 1 else (part_of(g, ..., None, ALL), part_of(x1, ALL, None))
        return zero_where_masked(x1 * g, g)
    if len(shape) == 1:
        x1 = x1 if zero_where_masked is keep else zero_where_masked(x1, part_of(g, ..., None))
        return g @ x1 if x1._native.ndim == 2 else (g[..., None, :] @ x1)[..., 0, :]
    if len(shape) == 2 and x1._native.ndim > 2:  # one product, and no stack of them to sum
        rows = math.prod(g.shape[:-1])
        x1, g = xp.reshape(x1, (rows, shape[0])), xp.reshape(g, (rows, shape[1]))
    return transposed(zero_where_masked(_stacked_as(x1, g), g, (-1,))) @ g


def _lines(axis: int, probe: Array, shape: tuple[int, ...], other: Array, _: object) -> Array | None:
    """A row or a column of a factor is used wherever any of that of the product is."""
    if min(len(shape), other.ndim) < 2:
        return None
    return xp.broadcast_to(xp.sum(probe, axis, keepdims=True), (*probe.shape[:-2], *shape[-2:]))


define("matmul", _left, _right, is_new=True)
define_forward("matmul", lambda t, x2: t @ x2, lambda t, x1: x1 @ t)
for _rule, _axis in zip(DIRECT[named("matmul")], (-1, -2), strict=True):
    _rule.reach = functools.partial(_lines, _axis)


@expansion
def _vecdot(x1: Array, x2: Array, *, axis: int = -1) -> Array:
    return xp.sum(conjugate(xp.moveaxis(x1, axis, -1)) * xp.moveaxis(x2, axis, -1), -1)


@expansion
def _tensordot(x1: Array, x2: Array, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2) -> Array:
    left, right = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    a = xp.moveaxis(x1, many_axes(left, x1.ndim), tuple(range(-len(left), 0)))
    b = xp.moveaxis(x2, many_axes(right, x2.ndim), tuple(range(len(right))))
    rows, inner, columns = a.shape[: a.ndim - len(left)], b.shape[: len(right)], b.shape[len(right) :]
    if a.shape[len(rows) :] != inner:
        raise ValueError(f"tensordot() of shapes {x1.shape} and {x2.shape}: the axes differ.")
    a, b = (
        xp.reshape(a, (math.prod(rows), math.prod(inner))),
        xp.reshape(b, (math.prod(inner), math.prod(columns))),
    )
    return xp.reshape(a @ b, rows + columns)


@expansion
def _cross(x1: Array, x2: Array, *, axis: int = -1) -> Array:
    a, b = xp.moveaxis(x1, axis, -1), xp.moveaxis(x2, axis, -1)
    return xp.moveaxis(xp.roll(a * xp.roll(b, -1, -1) - xp.roll(a, -1, -1) * b, -1, -1), -1, axis)


@expansion
def _matrix_power(x: Array, n: int) -> Array:
    if not n:
        return xp.broadcast_to(xp.eye(x.shape[-1], dtype=x.dtype, device=x.device), x.shape).copy()
    result = base = x if n > 0 else linalg.inv(x)
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result @ base if bit == "1" else result @ result
    return result


def _einsum(g: Array, zero_where_masked: Zeroing, operands: list[Argument], place: int) -> Array | Scattered:
    subscripts, *arrays = operands
    unused = "".join([letter for letter in string.ascii_letters if letter not in subscripts])

    def spelled(term: str, x: Array) -> str:
        return term.replace("...", unused[: x.ndim - len(term) + 3][::-1])

    inputs, _, output = subscripts.partition("->")
    terms, output = list(map(spelled, inputs.split(","), arrays)), spelled(output, g)
    own, shape = terms.pop(place - 1), arrays.pop(place - 1).shape
    for i, (term, x) in enumerate(zip(terms, arrays, strict=True)):
        if len(set(term)) == len(term) and zero_where_masked is not keep:
            met = "".join(
                [letter for letter, n in zip(term, x.shape, strict=True) if letter in output and n != 1]
            )
            key = tuple([slice(None) if letter in met else None for letter in term])
            arrays[i] = zero_where_masked(x, einsum(f"{output}->{met}", abs(g))[(*key, ...)])
    lengths = dict(zip(own, shape, strict=True))
    kept = [letter for letter, n in lengths.items() if n != 1 and letter in "".join([output, *terms])]
    found = einsum(f"{','.join([output, *terms])}->{''.join(kept)}", g, *arrays, optimize=g.size > 4096)
    found = found[(*[slice(None) if letter in kept else None for letter in lengths], ...)]
    found = xp.broadcast_to(found, tuple(lengths.values()))
    if len(lengths) == len(own):
        return found
    places = {
        letter: lying_along(iota(n, g), i, len(lengths)) for i, (letter, n) in enumerate(lengths.items())
    }
    return Scattered(tuple([places[letter] for letter in own]), found, False)


define("einsum", None, _einsum)
define_forward(
    "einsum",
    None,
    lambda t, operands, place: einsum(*operands[:place], t, *operands[place + 1 :], optimize=t.size > 4096),
)
