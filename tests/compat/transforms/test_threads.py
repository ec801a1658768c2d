"""A transform belongs to its thread, and changes nothing for the rest of the process."""

import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import anyxp as xp

TRANSFORMS = {"grad": xp.grad, "jit": xp.jit, "both": lambda f: xp.jit(xp.grad(f))}


def elsewhere(function, *args):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *args).result()


def shared_state(x):
    ctx = x._ctx
    return gc.get_threshold(), gc.isenabled(), sys.gettrace(), sys.getprofile(), ctx.ops, ctx.ops.add


@pytest.mark.parametrize("name", TRANSFORMS)
@pytest.mark.filterwarnings("ignore::anyxp.JitWarning")
def test_another_thread_has_its_plain_kernels_and_the_same_collector(name, device):
    other, seen = xp.ones(2, device=device), []

    def f(x):
        seen.append(elsewhere(shared_state, other))
        return xp.sum(x * x)

    before = elsewhere(shared_state, other)
    TRANSFORMS[name](f)(other + 1)
    assert seen == [before]


def test_transforms_in_two_threads_take_turns_without_mixing():
    barrier = threading.Barrier(2, timeout=60)

    def f(x, power):
        y = xp.zeros(2)
        for i in range(2):
            barrier.wait()
            y[i] = x[i] ** power
        return y.sum()

    with ThreadPoolExecutor(2) as pool:
        found = pool.map(lambda power: xp.grad(f)(xp.asarray([1.0, 2.0]), power).tolist(), (2, 3))
    assert [*found] == [[2, 4], [3, 12]]
