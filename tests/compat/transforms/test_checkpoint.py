"""`checkpoint` changes the memory of a gradient, and nothing else."""

import tracemalloc

import numpy as np
import pytest

import anyxp as xp
import anyxp.numpy as anp
from support import assert_same, nan


def same(program, device, *values):
    args = [xp.asarray(x, device=device) for x in values or ([0.3, 0.9, 0.5],)]
    found, expected = (
        xp.value_and_grad(program(one), range(len(args)))(*args) for one in (xp.checkpoint, lambda f: f)
    )
    assert_same(found[0], xp.to_numpy(expected[0]))
    for g, wanted in zip(found[1], expected[1], strict=True):
        assert_same(g, xp.to_numpy(wanted), device, ulps=16, scale=1)


def test_closures_and_arrays_that_change_later(device):
    def program(checkpoint):
        def f(u, w):
            force, seen = xp.ones(3, device=device), []
            for t in range(3):
                u = checkpoint(lambda u: seen.append(u * u) or xp.sin(u * w) * force + t * u)(u)  # noqa: B023
                force *= 2
            return (u + seen[1]).sum()

        return f

    same(program, device, [0.3, 0.9, 0.5], 2.0)


def test_writes_before_within_and_after(device):
    def program(checkpoint):
        @checkpoint
        def step(u, x):
            u[1:] += xp.sin(u[:-1])
            mask = xp.zeros(3, device=device)
            view = mask[1:]
            first = u * mask
            view += 2
            u[0] = (first + u * mask * x).sum()

        def f(x):
            u = x * 1
            u[0] = x[1] ** 2
            step(u, x)
            step(u, x)
            u[2] = 0
            return (u * u).sum()

        return f

    same(program, device)


def test_branches_masks_and_nests(device):
    def program(checkpoint):
        inner = checkpoint(lambda x: xp.where(x > 0.4, xp.log(x - 0.4), x) * xp.sort(x))
        middle = checkpoint(lambda x: inner(inner(x) ** 2) + inner(x)[0] if x[0] > 0 else x)
        return checkpoint(lambda x: (middle(x) * middle(x[::-1] * 1))[x > 0.4].sum())

    same(program, device)


@pytest.mark.parametrize("kind", ["portable", "native", "legacy", "anyxp.numpy", "numpy"])
def test_the_same_random_draws(kind, device):
    def program(checkpoint):
        def f(x):
            draw = {
                "portable": xp.random.default_rng(0, device).standard_normal,
                "native": xp.random.default_rng(0, device, native=True).random,
                "legacy": xp.random.RandomState(0).standard_normal,
                "anyxp.numpy": anp.random.default_rng(0).random,
                "numpy": np.random.default_rng(0).random,
            }[kind]
            step = checkpoint(lambda u: xp.sin(u * xp.asarray(draw(3), device=device)))
            return (step(step(x)) * xp.asarray(draw(3), device=device)).sum()

        return f

    same(program, device)


def test_selections_reach_into_it():
    f = xp.checkpoint(lambda x: xp.cos(xp.sqrt(x)))
    assert_same(xp.grad(lambda x: f(x)[0])(xp.zeros(2)) + 0.0, np.array([nan, 0]))


def test_a_pullback_goes_back_many_times_and_the_function_is_called_once():
    calls, w = [], xp.asarray([2.0, 3.0])
    _, back = xp.vjp(xp.checkpoint(lambda x: calls.append(None) or x * x * w), xp.ones(2))
    w[:] = 0
    assert [back(xp.ones(2))[0].tolist() for _ in range(2)] == [[4, 6]] * 2 and len(calls) == 1


def test_an_exception_leaves_the_tape_whole():
    def f(x):
        kept = []
        with pytest.raises(IndexError):
            xp.checkpoint(lambda: (kept.append(x * x), x[5]))()
        return (kept[0] * x).sum()

    assert xp.grad(f)(xp.asarray([2.0])).tolist() == [12]


def nested(step, lengths):
    def repeated(u):
        inner = step if len(lengths) == 1 else xp.checkpoint(nested(step, lengths[1:]))
        for _ in range(lengths[0]):
            u = inner(u)
        return u

    return repeated


@pytest.mark.parametrize("kind", ["formula", "in place", "forced", "noisy"])
def test_memory(kind):
    x, rng = xp.linspace(0, 1, 10_000), xp.random.default_rng(0)

    def in_place(u):
        u[1:-1] += 0.01 * xp.sin(u[2:] - u[:-2])
        return u

    step = {
        "formula": lambda u: u + 0.01 * xp.sin(u) * x,
        "in place": in_place,
        "forced": lambda u: xp.sin(u) + xp.cos(x * 3),
        "noisy": lambda u: xp.sin(u) + rng.normal(0, 0.1, 10_000),
    }[kind]

    def peak(*lengths):
        tracemalloc.start()
        try:
            xp.grad(lambda u: nested(step, lengths)(u * 1).sum())(x)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2, 2)  # which loads the modules
    assert peak(4, 4, 5, 5) < peak(20, 20) < peak(400) / 7
