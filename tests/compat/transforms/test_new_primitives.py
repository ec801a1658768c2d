"""A transform handles a primitive that it has never heard of by its traits, or raises by its name."""

import numpy as np
import pytest

import anyxp as xp
from anyxp._core.array import wrap
from anyxp._rules import traits
from anyxp._rules.declaring import Primitive


def added(name, kernel, kind, **options):
    """Return the public function of a new primitive."""
    primitive = Primitive(name, kind, declaration=lambda ops, x, /: ..., **options)
    return lambda x: wrap(x._ctx.wrap_kernel(primitive, kernel)(x._native), x._ctx)


def checked_root(x):
    if (x < 0).any():
        raise ValueError("negative")
    return np.sqrt(x)


cube = added("cube", lambda x: x**3, traits.POINTWISE)
defined_cube = added(
    "cube", lambda x: x**3, traits.POINTWISE, definition=lambda ops, x: ops.multiply(ops.square(x), x)
)
halves = added("halves", lambda x: np.floor(2 * x), traits.discrete(traits.POINTWISE))
evens = added("evens", lambda x: x[::2], traits.VIEWS)
positives = added("positives", lambda x: x[x > 0], traits.sized_by_values(traits.GATHERS))
root = added("root", checked_root, traits.checking(traits.POINTWISE))


def test_traits_are_required():
    with pytest.raises(TypeError, match="traits"):
        Primitive("cube")
    with pytest.raises(TypeError, match="'aliases', 'raises', and 'shaped_by_values'"):
        traits.Traits(traits.Family.ELEMENTWISE)


def test_grad_takes_a_definition_or_a_trait_and_else_raises():
    x = xp.asarray([1.0, 2.0])
    assert xp.grad(lambda x: defined_cube(x).sum())(x).tolist() == [3, 12]
    assert xp.grad(lambda x: (halves(x) * x).sum())(x).tolist() == [2, 4]
    for transform in (xp.grad, xp.jacfwd):
        with pytest.raises(NotImplementedError, match="cube has no"):
            transform(lambda x: cube(x).sum())(x)
    assert xp.jvp(lambda x: defined_cube(x) + halves(x), (x,), (x,))[1].tolist() == [3, 24]


def test_vmap_goes_by_the_family_and_else_loops_or_raises():
    x, shapes = xp.asarray([[1.0, -2.0, 3.0], [4.0, 5.0, 6.0]]), []
    noting = added("noting", lambda x: shapes.append(x.shape) or x + 1, traits.POINTWISE)
    assert xp.vmap(noting)(x).tolist() == (x + 1).tolist() and shapes == [(2, 3)]
    assert xp.vmap(evens)(x).tolist() == [[1, 3], [4, 6]] and xp.vmap(evens)(x[:0]).shape == (0, 2)
    with pytest.raises(TypeError, match=r"vmap.*positives"):
        xp.vmap(positives)(x)


def test_jit_merges_and_drops_what_is_pure():
    f = xp.jit(lambda x: [halves(x), cube(x) + cube(x)][1], strict=True)
    assert [f(xp.asarray([x])).item() for x in (1.0, 2.0, 3.0)] == [2, 16, 54]
    assert "4 operations recorded, 2 kept" in f.explain(xp.ones(1))


def test_jit_knows_a_view():
    @xp.jit(strict=True)
    def f(x):
        y = x + 0
        view = evens(y)
        before = view * 2
        y += 1
        return before + view * 2

    assert [f(xp.full(3, x)).tolist() for x in (1.0, 2.0, 3.0)] == [[6, 6], [10, 10], [14, 14]]


def test_jit_keeps_what_may_raise():
    f = xp.jit(lambda x: [root(x), x + 1][1], strict=True)
    assert [f(xp.ones(1)).item() for _ in range(2)] == [2, 2]
    with pytest.raises(ValueError, match="negative"):
        f(-xp.ones(1))


def test_jit_follows_a_shape_that_depends_on_values():
    f = xp.jit(lambda x: positives(x) * 2, strict=True)
    assert [f(xp.asarray(x)).tolist() for x in ([1.0, 2.0], [-1.0, 3.0])] == [[2, 4], [6]]
    with pytest.raises(xp.JitWarning, match="length that depends on the values"):
        xp.jit(lambda x: len(positives(x)), strict=True)(xp.ones(2))
