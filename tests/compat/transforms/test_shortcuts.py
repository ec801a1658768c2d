"""A frequent call skips the key. Its shortcut must take all calls with that key, and no other."""

import collections
import dataclasses
import gc
import itertools
import weakref

import numpy as np
import pytest

import anyxp as xp
import anyxp.numpy as anp
from anyxp._transforms.jit import function
from anyxp._transforms.jit.keys import cache_key
from anyxp._transforms.jit.source import MISSED

Pair = collections.namedtuple("Pair", "x y")


@dataclasses.dataclass
class Box:
    x: object


def hot(f, *args, **kwargs):
    jitted = xp.jit(f, strict=True)
    for _ in range(3):
        jitted(*args, **kwargs)
    assert jitted._shortcut is not function._no_shortcut
    return jitted


def samples(device):
    x, y, grid = xp.ones(3, device=device), xp.zeros(3, device=device), xp.ones((3, 3), device=device)
    return [
        *(None, True, False, 0, 1, 2**70, 1.0, 0.0, -0.0, 1.5, float("nan"), 1j, "1", "", b"1", ...),
        *(np.float64(1), np.int64(1), slice(1), slice(2), xp.float32, xp.int32, range(2)),
        *(x, y, xp.astype(x, xp.int32), xp.ones(4, device=device), xp.ones(3, device="sim:1")),
        *(grid, grid.T, grid[0], grid[:, 0], xp.sum(x), xp.ones((), device=device), x.native),
        *(np.ones(3), np.ones(3, "f4"), np.ones(6)[::2], np.ones(()), np.ones(3, ">f8"), np.array(["1"])),
        *(anp.ones(3, device="sim:1"), anp.ones(2, device="sim:1")),
        *([], (), {}, [x], (x,), [x, y], [x, x], [y, x], [[x], y], Pair(x, y), Pair(x, x), Pair(x, 1)),
        *({"a": x}, {"b": x}, {"a": x, "b": 1}, {"b": 1, "a": x}, {1: x}, {True: x}, {np.str_("a"): x}),
        *([xp.ones(3, device=device) for _ in range(9)], [*[xp.ones(3, device=device) for _ in range(8)], x]),
        *([x] * 9, collections.OrderedDict(a=x), Box(1)),
    ]


@pytest.mark.parametrize("by_name", [False, True])
def test_it_takes_just_the_calls_with_its_key(device, by_name):
    calls = [((), {"x": x}) if by_name else ((x,), {}) for x in samples(device)]
    calls += [((), {"y": 1}), ((1, 1), {}), ((1,), {"y": 1}), ((), {})]
    keys = [cache_key(*call)[0] for call in calls]
    for (args, kwargs), key in zip(calls, keys, strict=True):
        shortcut = hot(lambda x=0, y=0: "done", *args, **kwargs)._shortcut
        assert shortcut(args, kwargs) == "done"
        for other, its_key in zip(calls, keys, strict=True):
            if its_key != key:
                assert shortcut(*other) is MISSED, (args, kwargs, other)


@pytest.mark.parametrize(
    "setting",
    [
        lambda: np.errstate(all="raise"),
        lambda: xp.using_device("sim:0"),
        lambda: xp.using_dtype("float32"),
    ],
)
def test_it_heeds_the_settings(setting):
    x = xp.ones(2)
    shortcut = hot(lambda x: x + 1, x)._shortcut
    with setting():
        assert shortcut((x,), {}) is MISSED
    assert shortcut((x,), {}).tolist() == [2, 2]


RESULTS = [
    lambda x: None,
    lambda x: x,
    lambda x: x + 1,
    lambda x: (x * 2).sum(),
    lambda x: (x + 1,),
    lambda x: [(), [], x + 1, (x + 2, 3, "text")],
    lambda x: [x + 1] * 2,
    lambda x: {"a": x + 1, 2: [x + 2, None]},
    lambda x: (Pair(x + 1, x + 2), x[1:]),
]


def outline(tree):
    if isinstance(tree, dict):
        return type(tree), {key: outline(x) for key, x in tree.items()}
    if isinstance(tree, (list, tuple)):
        return type(tree), [outline(x) for x in tree]
    return type(tree), xp.to_numpy(tree).tolist() if hasattr(tree, "shape") else tree


@pytest.mark.parametrize("f", RESULTS)
def test_it_gives_what_a_first_call_gives(f, device):
    for make in (xp.asarray, anp.asarray, lambda *args, **kwargs: xp.asarray(*args, **kwargs).native):
        x, y = make([1.0, 2.0], device=device), make([5.0, 7.0], device=device)
        assert outline(hot(f, x)._shortcut((y,), {})) == outline(xp.jit(f)(y))


def test_each_result_is_in_new_containers():
    jitted = hot(lambda x: [x + 1, [], {}], x := xp.ones(2))
    first, second = jitted(x), jitted(x)
    assert all(a is not b for a, b in zip([first, *first], [second, *second], strict=True))


@pytest.mark.parametrize("count", [2, 40])
def test_variables_count_by_value(count):
    scope = {f"v{i}": i + 0.5 for i in range(count)}
    exec(f"def f(x): return x + ({' + '.join(scope)})", scope)
    jitted = hot(scope["f"], x := xp.zeros(1))
    scope["v1"] = float("1.5")
    assert jitted._shortcut((x,), {}).tolist() == [count**2 / 2]
    scope["v1"] = 2.5
    assert jitted._shortcut((x,), {}) is MISSED
    assert jitted(x).tolist() == [count**2 / 2 + 1]


def test_calls_that_take_turns_each_keep_theirs(monkeypatch):
    box = Box(1)
    jitted, arrays = xp.jit(lambda x: x * box.x), [xp.ones(2), xp.ones(3)]
    for turn in range(4):
        if turn == 2:
            monkeypatch.setattr(function.Replay, "stale", None)
        for box.x, x in itertools.product((2, 3), arrays):
            assert jitted(x).tolist() == [box.x] * len(x)


def test_it_keeps_no_argument_alive():
    box = Box(xp.ones(2))
    args = box, xp.ones(2), np.ones(2), Pair(xp.ones(2), 1)
    jitted = hot(lambda box, x, y, pair: box.x + x + y + pair.x, *args)
    references = [*map(weakref.ref, (*args[:3], box.x, args[3].x))]
    gc.disable()
    try:
        del box, args
        assert [one() for one in references] == [None] * 5 and jitted
    finally:
        gc.enable()


def test_it_takes_just_the_arrays_from_outside_that_the_guards_take(device):
    box, x = Box(None), xp.ones(1)
    arrays = [one for one in samples(device) if type(one) is xp.Array]
    for box.x in arrays:
        jitted = hot(lambda x: x * box.x.ndim, x)
        (entry,) = jitted._entries.values()
        for box.x in arrays:
            is_stale = entry.records[0].stale([x, jitted._function], [x]) is not None
            assert (jitted._shortcut((x,), {}) is MISSED) == is_stale
