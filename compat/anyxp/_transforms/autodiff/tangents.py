"""What forward mode carries beside a value.

A tangent has a support, outside which it is 0 because nothing leads there: a selection, a constant or another
column's seed. There it stays 0 even at an infinite slope, as a cotangent does behind a mask.
"""

from __future__ import annotations

import functools
import string
from typing import NamedTuple

from ... import _standard as xp
from ..._core.array import Array, with_buffer
from ..._core.context import Context
from ..._core.emulated import current
from ..._numpy.checks import is_known_finite
from ..._numpy.einstein import einsum
from ..._rules.shapes import Axes, many_axes
from ..._rules.traits import Argument
from ..functionalize import Buffer
from ..opening import as_array
from .masks import zero_where_masked


class Term(NamedTuple):
    """A tangent times a slope, or times one for None."""

    values: Argument
    support: Argument
    slope: Array | None


class Tangent:
    """The payload of a tracer in forward mode. It holds handles from below.

    A batch of tangents is much larger than its slopes. So elementwise primitives multiply only those, and the
    terms are added up when the values are first asked for, which must be below the interpreter.
    """

    __slots__ = ("_form", "_support", "_values", "buffer", "of_square", "terms")

    _form: tuple[tuple[int, ...], Context]

    def __init__(self, values: Argument, support: Argument = None) -> None:
        self._values, self._support = values, support
        self.terms: list[Term] = [Term(values, support, None)]
        self.buffer: Buffer | None = None
        """That of the tracer, if both were made for writes to it alone."""
        self.of_square: Argument = None
        """For a length, what gives the tangent of its square."""

    @classmethod
    def deferred(cls, terms: list[Term], shape: tuple[int, ...], ctx: Context) -> Tangent:
        """Return the sum of some terms, without computing it."""
        tangent = cls(None)
        tangent.terms, tangent._form = terms, (shape, ctx)
        return tangent

    @property
    def values(self) -> Argument:
        """They have the shape of their tracer."""
        return self.add_up()._values

    @property
    def support(self) -> Argument:
        """Bools that broadcast to the values, or None for all."""
        return self.add_up()._support

    def summed(self, axis: Axes, keepdims: bool) -> Tangent | None:
        """Return the sum of terms that are not added up yet, as contractions, or None if that cannot be."""
        if self._values is not None:
            return None
        (shape, ctx), parts, supports = self._form, [], []
        axes = range(len(shape)) if axis is None else many_axes(axis, len(shape))
        whole = string.ascii_letters[: len(shape)]
        left = "".join([letter for i, letter in enumerate(whole) if i not in axes])
        if any(x.slope is None or not (x.support is None or is_known_finite(x.slope)) for x in self.terms):
            return None
        for values, support, slope in self.terms:
            own = {
                letter: n
                for letter, n in zip(whole[len(shape) - values.ndim :], values.shape, strict=True)
                if n != 1
            }
            values = as_array(ctx.traced.ops.reshape(values, (*own.values(),)), ctx)
            slope = as_array(spread(slope, shape), ctx)  # type: ignore[arg-type]
            parts.append(
                einsum(f"{''.join(own)},{whole}->{left}", values, slope, optimize=len(own) < len(whole))
            )
            if support is not None:
                support = as_array(
                    ctx.traced.ops.reshape(
                        support, (1,) * (len(shape) - support.ndim) + tuple(support.shape)
                    ),
                    ctx,
                )
            supports.append(None if support is None else xp.any(support, axis, keepdims=keepdims))
        total = functools.reduce(xp.add, parts)
        return Tangent(handle_of(xp.expand_dims(total, tuple(axes)) if keepdims else total), union(supports))

    def add_up(self) -> Tangent:
        """Compute the values, if they are still deferred."""
        if self._values is None:
            (shape, ctx), parts, supports = self._form, [], []
            for values, support, slope in self.terms:
                part, support = as_array(values, ctx), as_array(support, ctx)
                part = part if slope is None else part * slope
                is_tame = support is None or slope is None or is_known_finite(slope)
                parts.append(part if is_tame else zero_where_masked(part, support))
                supports.append(support)
            self._values, self._support = spread(functools.reduce(xp.add, parts), shape), union(supports)
            self.terms = [Term(self._values, self._support, None)]
        return self


def spread(x: Array, shape: tuple[int, ...]) -> Argument:
    """Return the handle of an array, broadcast to a shape."""
    values = handle_of(x)
    return values if values.shape == shape else x._ctx.ops.broadcast_to(values, tuple(shape))


def union(supports: list[Array | None]) -> Argument:
    """Return the handle of the support of a sum."""
    if any(x is None for x in supports):
        return None
    return handle_of(functools.reduce(lambda a, b: a if a._native is b._native else a | b, supports))  # type: ignore[arg-type, union-attr, operator]


def handle_of(x: Array) -> Argument:
    """Return what an array holds now."""
    return current(x._native) if x._link else with_buffer(x)
