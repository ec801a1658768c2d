"""A record puts off full garbage collections, and leaves the collector as the program has set it."""

import gc
import multiprocessing
import sys
import warnings
import weakref

import pytest

import anyxp as xp
from anyxp._transforms.collector import only_young_collections
from anyxp._transforms.recording import Recorder

EAGER = (100, 2, 2)


@pytest.fixture(autouse=True)
def _eager_collector():
    before = gc.get_threshold()
    gc.collect()
    gc.set_threshold(*EAGER)
    yield
    gc.set_threshold(*before)


class Cycle:
    def __init__(self):
        self.itself = self


def test_only_young_cycles_are_collected_while_a_record_grows():
    found = []

    def long(x):
        cycle, before = weakref.ref(Cycle()), gc.get_stats()[2]["collections"]
        for _ in range(5000):
            x = x + 1
        found.append((cycle(), gc.get_stats()[2]["collections"] - before))
        return x

    assert Recorder().run(long, xp.zeros(1)).item() == 5000 and gc.get_threshold() == EAGER
    assert found == [(None, 0)]


def test_the_thresholds_come_back_after_an_exception():
    with pytest.raises(ZeroDivisionError):
        xp.jit(lambda x: x + 1 / 0)(xp.zeros(1))
    assert gc.get_threshold() == EAGER


@pytest.mark.parametrize(("setting", "expected"), [((7, 8, 9), (7, 8, 9)), ((7,), (7, 2, 2))])
def test_what_the_function_sets_is_kept(setting, expected):
    with pytest.warns(xp.JitWarning, match="set_threshold"):
        xp.jit(lambda x: gc.set_threshold(*setting))(xp.zeros(1))
    assert gc.get_threshold() == expected


def test_blocks_may_end_in_any_order_as_in_two_threads():
    for order in (slice(None), slice(None, None, -1)):
        blocks = [only_young_collections(), only_young_collections()]
        [block.__enter__() for block in blocks]
        assert gc.get_threshold() != EAGER
        [block.__exit__(None, None, None) for block in blocks[order]]
        assert gc.get_threshold() == EAGER


def test_a_forked_child_collects_as_usual():
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(gc.get_threshold() != EAGER))
    with only_young_collections(), warnings.catch_warnings(action="ignore"):
        child.start()
    child.join(60)
    assert child.exitcode == 0
