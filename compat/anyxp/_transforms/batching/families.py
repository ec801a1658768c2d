"""The batching rules of the families of primitives, and of the few that differ from their family."""

from __future__ import annotations

import math

from ..._core.moves import TRANSFER
from ..._rules.declaring import Kernel, Primitive
from ..._rules.shapes import integers
from ..._rules.traits import Argument, Family
from ..autodiff.masks import ZERO_WHERE_MASKED
from ..functionalize import arrays_in, is_handle
from .calls import ALL, RULES, Call, rule


def of_family(primitive: Primitive) -> Kernel | None:
    """Return the rule that follows from a primitive's family and parameters, if any does."""
    if primitive.family is Family.ELEMENTWISE:
        return elementwise
    has_axis = any("axis" in group for group in primitive.parameters)
    is_arranged = primitive.family in (Family.REDUCTION, Family.VIEW, Family.GATHER)
    return along_axes if has_axis and is_arranged and not primitive.writes else None


@rule("asarray")
def elementwise(call: Call, *args: Argument, **options: Argument) -> Argument:
    """The operands get the same number of axes, so that those of the examples meet."""
    ndim = max([x.ndim for x in args if is_handle(x)])
    return call.run(*[call.aligned(x, ndim) for x in args], **options)


def along_axes(call: Call, *args: Argument, **options: Argument) -> Argument:
    """The axes move by one. Without any, it works on the flattened example."""
    primitive, x = call.op.primitive, arrays_in(args)[0]
    given = dict(zip(primitive.parameters[0], args, strict=True)) | options
    given, first = {name: call.stacked(one) for name, one in given.items()}, next(iter(given))

    def run(axis: Argument) -> Argument:
        every = given | {"axis": axis}
        return call.run(
            *[every[name] for name in primitive.parameters[0]], **{name: every[name] for name in options}
        )

    is_reduction = primitive.family is Family.REDUCTION
    if given["axis"] is not None and (x.ndim or not is_reduction):
        return run(_shifted(given["axis"]))
    if is_reduction and primitive.takes_several_axes and x.ndim:
        return run(tuple(range(1, x.ndim + 1)))
    parts = [call.shaped(one, (math.prod(one.shape[1:]),)) for one in arrays_in([given[first]])]
    given[first] = parts if type(given[first]) is list else parts[0]
    result = run(1)
    if options.get("keepdims"):
        return call.shaped(result, (1,) * x.ndim)
    return call.shaped(result, x.shape) if primitive.takes_several_axes and result.ndim == 2 else result


def _shifted(axes: Argument) -> Argument:
    return axes + (axes >= 0) if type(axes) is int else tuple([i + (i >= 0) for i in integers(axes)])


@rule("fft ifft rfft irfft hfft ihfft")
def _on_one_axis(call: Call, x: Argument, **options: Argument) -> Argument:
    return (along_axes if call.size else one_by_one)(
        call, x, **options
    )  # a library may refuse an empty array


@rule("fftn ifftn rfftn irfftn fftshift ifftshift")
def _on_last_axes(call: Call, x: Argument, **options: Argument) -> Argument:
    if not call.size:
        return one_by_one(call, x, **options)
    every = range(-len(options["s"]) if options.get("s") else -x.ndim, 0)
    axes = _shifted(tuple(every) if options["axes"] is None else options["axes"])
    return call.ops.copy(x.value) if axes == () else call.run(x.value, **options | {"axes": axes})


@rule(
    """real imag stop_gradient matrix_transpose diagonal tril triu trace move materialize cholesky det eig
    eigh eigvals eigvalsh expm inv lu matrix_norm matrix_power qr slogdet svd svdvals"""
)
def on_stacks(call: Call, *args: Argument, **options: Argument) -> Argument:
    """It leaves leading axes alone anyway."""
    return call.run(call.stacked(args[0]), *args[1:], **options)


RULES[TRANSFER] = on_stacks
RULES[ZERO_WHERE_MASKED] = lambda call, x, weights, axes: call.run(
    call.stacked(x), call.aligned(weights, x.ndim), axes
)


@rule("checked")
def _checked(call: Call, x: Argument, holds: Argument, error: type, problem: str) -> Argument:
    return call.run(call.stacked(x), call.stacked(holds, x.shape), error, problem)


@rule("quantile order_statistics")
def _with_a_new_first_axis(call: Call, x: Argument, which: list[float]) -> Argument:
    return call.ops.moveaxis(call.run(x.value, which), 1, 0)


@rule("reshape")
def _reshape(call: Call, x: Argument, shape: tuple[int, ...], *, copy: bool | None) -> Argument:
    if -1 in shape:
        missing, rest = divmod(math.prod(x.shape), -math.prod(shape) or 1)
        if rest or shape.count(-1) > 1 or 0 in shape:
            raise ValueError(f"cannot reshape an array of shape {tuple(x.shape)} into {shape}.")
        shape = tuple([missing if length == -1 else length for length in shape])
    return call.run(x.value, (call.size, *shape), copy=copy or None)


@rule("broadcast_to")
def _broadcast_to(call: Call, x: Argument, shape: tuple[int, ...]) -> Argument:
    if x.ndim > len(shape):
        raise ValueError(f"cannot broadcast an array of shape {tuple(x.shape)} to {shape}.")
    return call.run(call.aligned(x, len(shape)), (call.size, *shape))


@rule("permute_dims")
def _permute_dims(call: Call, x: Argument, axes: tuple[int, ...]) -> Argument:
    return call.run(x.value, (0, *[axis % x.ndim + 1 for axis in axes]))


@rule("repeat")
def _repeat(call: Call, x: Argument, repeats: Argument, *, axis: int | None) -> Argument:
    if call.is_batched(repeats):
        return NotImplemented
    flat = x.value if axis is not None else call.shaped(x.value, (math.prod(x.shape),))
    return call.run(flat, repeats, axis=1 if axis is None else _shifted(axis))


def example(call: Call, x: Argument, number: int) -> Argument:
    """Return an argument as one example has it. An empty batch has zeros."""
    if type(x) is list or type(x) is tuple:
        return type(x)([example(call, part, number) for part in x])
    if not call.is_batched(x):
        return x
    if call.size:
        return call.ops.getitem(x.value, (number, *[ALL] * x.ndim, ...))
    return call.ops.zeros(tuple(x.shape), dtype=x.dtype, device=call.ctx.place)


def one_by_one(call: Call, *args: Argument, **options: Argument) -> Argument:
    """The rule for a primitive of which nothing else is known."""

    def stacked(parts: list[Argument]) -> Argument:
        return call.ops.getitem(call.ops.stack([*map(call.ctx.traced.box, parts)]), (slice(call.size),))

    found = [
        call.run(*example(call, args, i), **{name: example(call, x, i) for name, x in options.items()})
        for i in range(call.size or 1)
    ]
    is_several = isinstance(found[0], (tuple, list))
    return tuple([stacked([*parts]) for parts in zip(*found, strict=True)]) if is_several else stacked(found)
