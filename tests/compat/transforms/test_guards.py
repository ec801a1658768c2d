"""`jit` replays only what it has shown to be the same as a call, and it shows that for ordinary code."""

import abc
import bdb
import collections
import contextlib
import cProfile
import dataclasses
import datetime
import enum
import functools
import gc
import importlib
import itertools
import logging
import math
import operator
import os
import pstats
import random
import sys
import threading
import time
import types
import warnings
import weakref

import numpy as np
import pytest
import scipy.special
from array_api_compat import array_namespace

import anyxp as xp
from anyxp._transforms.jit.guards import arrays, capture

SCALE = 2.0


def results(f, change=None, calls=5):
    found = []
    for call in range(calls):
        found.append(f(xp.asarray([1.0, 2.0]) + call).tolist())
        if change is not None and call % 2:
            change()
    return found


def parts(made):
    return made if isinstance(made, tuple) else (made, None)


class Mode(enum.Enum):
    ADD = 1
    SCALE = 2


@dataclasses.dataclass(frozen=True)
class Settings:
    rate: float = 0.5
    mode: Mode = Mode.ADD


class Layer:
    def __init__(self, w):
        self.w, self.calls, self.log = xp.full(2, float(w)), 0, []

    def __call__(self, x):
        return x * self.w


class Shifted(Layer):
    shift = 1.0

    def __call__(self, x):
        return super().__call__(x) + self.shift


class Slotted:
    __slots__ = ("rate",)


class Interval:
    def __init__(self, low, high):
        self.low, self.high = low, high

    def __mul__(self, x):
        return Interval(self.low * x, self.high * x)

    def __getitem__(self, i):
        return (self.low, self.high)[i]

    @property
    def width(self):
        return self.high - self.low


ORDINARY, EFFECTS = {}, {}


def case(table):
    """A case returns a function, or that and a change to its state from outside."""
    return lambda make: table.setdefault(make.__name__, make)


@case(ORDINARY)
def through_super():
    layer = type("Own", (Shifted,), {})(3)
    return layer, lambda: setattr(type(layer), "shift", layer.shift + 1)


@case(ORDINARY)
def special_methods():
    span = Interval(1.0, 3.0)
    return lambda x: (span * x).width + span[1], lambda: setattr(span, "high", span.high + 1)


@case(ORDINARY)
def a_dataclass_and_an_enum():
    held = [Settings()]

    def f(x):
        faster = dataclasses.replace(held[0], rate=held[0].rate * 2)
        return x + faster.rate if faster.mode is Mode.ADD else x * faster.mode.value

    return f, lambda: held.insert(0, Settings(3.0, Mode.SCALE))


@case(ORDINARY)
def a_list_of_layers():
    layers = [Layer(2), Shifted(3)]
    return lambda x: functools.reduce(lambda x, layer: layer(x), layers, x), layers.reverse


@case(ORDINARY)
def a_dict_of_layers():
    layers = collections.OrderedDict(a=Layer(2), b=Shifted(3))

    def f(x):
        for i, (_, layer) in enumerate(layers.items()):
            x = layer(x) + i
        return x

    return f, lambda: layers.move_to_end(next(iter(layers)))


@case(ORDINARY)
def math_and_numpy_on_constants():
    weights = np.array([1.0, 3.0])
    return (
        lambda x: x * math.sqrt(SCALE) + xp.asarray(np.linspace(0, np.pi, 2) * weights, device=x.device),
        lambda: weights.__imul__(2),
    )


@case(ORDINARY)
def one_element_of_a_large_ndarray():
    table = np.ones(100_000)
    return lambda x: x * float(table[77_777]), lambda: table.__setitem__(77_777, table[77_777] + 1)


@case(ORDINARY)
def one_element_of_a_long_list():
    table = [1.0] * 5000
    return lambda x: x * table[4321], lambda: table.__setitem__(4321, table[4321] + 1)


@case(ORDINARY)
def state_that_the_first_call_sets_up():
    class Lazy:
        w = None

        def __call__(self, x):
            if self.w is None:
                self.w = xp.ones_like(x)
            self.w += x
            return self.w * 1

    return Lazy()


@case(ORDINARY)
def a_cached_property_and_a_cache():
    class Grid:
        @functools.cached_property
        def step(self):
            return half(3)

    half, grid = functools.cache(lambda n: n / 2), Grid()
    return lambda x: x * grid.step, lambda: setattr(grid, "step", grid.step + 1)


@case(ORDINARY)
def a_print_that_is_not_reached():
    options = types.SimpleNamespace(verbose=False, rate=1.0)

    def f(x):
        if options.verbose:
            print(time.time(), random.random())
        return x * options.rate

    return f, lambda: setattr(options, "rate", options.rate + 1)


@case(ORDINARY)
def slots_and_computed_names():
    holder, names = Slotted(), ["rate"]
    holder.rate = 1.0
    return lambda x: x * getattr(holder, names[0]), lambda: setattr(holder, "rate", holder.rate + 1)


@case(ORDINARY)
def a_partial_and_a_default():
    def scaled(x, by, offset=0.0):
        return x * by + offset

    return functools.partial(scaled, by=2.0), lambda: setattr(scaled, "__defaults__", (4.0,))


@case(ORDINARY)
def code_that_is_replaced():
    def helper(x):
        return x + 1

    return lambda x: helper(x), lambda: setattr(helper, "__code__", (lambda x: x - 1).__code__)


@case(ORDINARY)
def an_attribute_that_comes_to_hide_another():
    layer = Shifted(2)
    return layer, lambda: setattr(layer, "shift", 9.0)


@case(ORDINARY)
def objects_that_become_the_same():
    pair = [Interval(0, 1), Interval(0, 1)]
    return lambda x: x + (pair[0] is pair[1]), lambda: pair.__setitem__(1, pair[0])


@case(ORDINARY)
def namespaces_that_are_compared():
    given, usual = types.SimpleNamespace(rate=1), types.SimpleNamespace(rate=1)
    return lambda x: x + (given == usual), lambda: setattr(given, "rate", 2)


@case(ORDINARY)
def attributes_that_are_read_for_a_text():
    given, other = types.SimpleNamespace(rate=1), Interval(1, 2)
    return (
        lambda x: x * len(f"{given}") + float("{0.low}".format(other)),  # noqa: UP030, UP032
        lambda: setattr(given, "rate", 10) if given.rate == 1 else setattr(other, "low", 5),
    )


@case(ORDINARY)
def a_class_that_gets_other_bases():
    own, kind = type("Own", (Layer,), {}), type("Kind", (abc.ABC,), {})
    layer = own(2)
    return (
        lambda x: layer(x) * (1 + isinstance(layer, kind)) + sys.float_info.dig,
        lambda: kind.register(own) if issubclass(own, Shifted) else setattr(own, "__bases__", (Shifted,)),
    )


@case(ORDINARY)
def methods_of_a_ufunc_and_a_long_chain():
    first = last = Interval(1.0, None)
    for _ in range(2000):
        first = Interval(0.0, first)
    last.high = first

    def f(x):
        return (
            array_namespace(x).minimum(xp.add.outer(x, x), 5).sum(0) + xp.maximum.reduce(x) + first.high.low
        )

    return f, lambda: setattr(first.high, "low", first.high.low + 1)


@case(ORDINARY)
def a_set_and_a_getter():
    options = {"on": {"a"}, "rate": 3.0}
    rate = operator.itemgetter("rate")
    return lambda x: x * rate(options) * len(options["on"]), lambda: options["on"].add("b")


@case(ORDINARY)
def a_context_manager_and_a_generator():
    steps = [1.0, 2.0]

    def f(x):
        with np.errstate(all="ignore"):
            return sum(x * a * b for a, b in itertools.product(steps, repeat=2))

    return f, lambda: steps.append(3.0)


@pytest.mark.parametrize("make", ORDINARY.values(), ids=ORDINARY)
def test_ordinary_code_is_replayed_and_follows_its_state(make, device):
    with xp.using_device(device):
        expected, (f, change) = results(*parts(make())), parts(make())
        jitted = xp.jit(f, strict=True)
        assert results(jitted, change) == expected
        made = jitted._made
        results(jitted)
        assert jitted._made == made and "operations recorded" in jitted.explain(xp.ones(2))


@case(EFFECTS)
def a_counter_on_self():
    class Adam:
        t = 0

        def __call__(self, x):
            self.t += 1
            return x / (1 - 0.5**self.t)

    return Adam()


@case(EFFECTS)
def a_counter_in_a_closure():
    count = 0

    def f(x):
        nonlocal count
        count += 1
        return x * count

    return f


@case(EFFECTS)
def a_counter_in_a_default():
    def f(x, seen=collections.Counter()):  # noqa: B006
        seen["calls"] += 1
        return x * seen["calls"]

    return f


@case(EFFECTS)
def a_history():
    history = []
    return lambda x: history.append(x) or x * len(history)


@case(EFFECTS)
def the_next_batch():
    batches = itertools.cycle([xp.ones(2), xp.zeros(2)])
    return lambda x: x * next(batches)


@case(EFFECTS)
def a_generator_from_outside():
    rates = (2.0**-i for i in itertools.count())
    return lambda x: x * next(rates)


@case(EFFECTS)
def a_draw_behind_a_method():
    draw = random.Random(0).random
    return lambda x: x * draw()


@case(EFFECTS)
def a_draw_of_numpys():
    generator = np.random.default_rng(0)
    return lambda x: x * generator.random()


@case(EFFECTS)
def a_counter_in_an_ndarray():
    count = np.zeros(1)
    return lambda x: x * float(count.__iadd__(1)[0])


@case(EFFECTS)
def a_rebound_array():
    state = types.SimpleNamespace(last=xp.zeros(2))

    def f(x):
        before, state.last = state.last, x * 1
        return x - before

    return f


@case(EFFECTS)
def another_thread():
    def f(x):
        found = []
        thread = threading.Thread(target=lambda: found.append(x * 2))
        thread.start()
        thread.join()
        return found[0] + 1

    return f


@case(EFFECTS)
def a_thread_local():
    local = threading.local()
    local.rate = 1.0
    return lambda x: x * local.rate, lambda: setattr(local, "rate", local.rate + 1)


@case(EFFECTS)
def compiled_code_of_another_package():
    return lambda x: x * float(scipy.special.erf(0.5))


@pytest.mark.parametrize("make", EFFECTS.values(), ids=EFFECTS)
def test_what_cannot_be_shown_the_same_is_called_with_one_warning(make):
    expected, (f, change) = results(*parts(make()), calls=40), parts(make())
    with pytest.warns(xp.JitWarning, match=r"runs plainly, because .*\.py:\d+") as caught:
        assert results(xp.jit(f), change, calls=40) == expected
    assert len(caught) == 1
    with pytest.raises(xp.JitWarning, match="cannot be recorded"):
        results(xp.jit(parts(make())[0], strict=True))


@pytest.mark.filterwarnings("ignore::anyxp.JitWarning")
def test_output_is_made_at_each_call(capsys, caplog):
    def warns(x):
        warnings.warn("again", FutureWarning, stacklevel=1)
        return x

    with pytest.warns(FutureWarning) as caught:
        for f in (lambda x: print("hi") or x, lambda x: logging.warning("hi") or x, warns):
            results(xp.jit(f), calls=3)
    said = [one for one in caught if one.category is FutureWarning]
    assert (capsys.readouterr().out, len(caplog.records), len(said)) == ("hi\n" * 3, 3, 3)


@pytest.mark.filterwarnings("ignore::anyxp.JitWarning")
def test_an_effect_that_starts_later_is_not_lost(capsys):
    options = types.SimpleNamespace(verbose=False, done=True)

    @xp.jit
    def f(x):
        options.done = True
        return (options.verbose and print("hi")) or x

    results(f)
    options.done = False
    results(f)
    assert options.done
    options.verbose = True
    results(f, calls=3)
    assert capsys.readouterr().out == "hi\n" * 3


def test_the_environment_is_followed(monkeypatch):
    monkeypatch.setenv("RATE", "1")
    f = xp.jit(lambda x: x * float(os.getenv("RATE")))
    assert results(f, lambda: monkeypatch.setenv("RATE", "5"), calls=3) == [[1, 2], [2, 3], [15, 20]]


def test_installed_code_is_followed(tmp_path, monkeypatch):
    folder = tmp_path / "site-packages"
    folder.mkdir()
    (folder / "installed_model.py").write_text("RATE = 1.0\ndef scaled(x):\n    return x * RATE\n")
    monkeypatch.syspath_prepend(folder)
    model = importlib.import_module("installed_model")
    monkeypatch.delitem(sys.modules, "installed_model")
    f = xp.jit(lambda x: model.scaled(x), strict=True)
    assert results(f, lambda: setattr(model, "RATE", 5.0), calls=3) == [[1, 2], [2, 3], [15, 20]]


def test_state_that_the_function_never_reads_may_change():
    layer = Layer(2)
    jitted = xp.jit(layer, strict=True)
    for _ in range(30):
        layer.calls += 1
        layer.log.append(jitted(xp.ones(2)).tolist())
    assert jitted._made <= 2 and layer.log == [[2, 2]] * 30


def test_a_record_keeps_no_instance_alive_and_serves_an_equal_one():
    class Model(Layer):
        @xp.jit(strict=True)
        def step(self, x):
            return self(x)

    model = Model(2)
    assert results(model.step)[0] == [2, 4] and results(Model(3).step)[0] == [3, 6]
    assert Model.step._made == 1
    refs = weakref.ref(model), weakref.ref(model.w.native)
    del model
    gc.collect()
    assert [ref() for ref in refs] == [None, None]


@pytest.mark.parametrize(
    ("module", "limit", "state", "said"),
    [
        (capture, "MOST_THINGS", [1.0] * 500, "things from outside"),
        (arrays, "MOST_BYTES", np.ones(500), "MiB"),
    ],
)
def test_too_much_state_means_no_replay(module, limit, state, said, monkeypatch):
    monkeypatch.setattr(module, limit, 400)
    with pytest.raises(xp.JitWarning, match=said):
        xp.jit(lambda x: x * float(state[0]), strict=True)(xp.ones(1))


def test_a_reversed_argument_sees_the_writes_to_its_base(device):
    def f(x, y):
        x += 1
        y[0] = 0
        return x * y

    def three_calls(f):
        w = xp.asarray([1.0, 2, 3], device=device)
        return [f(x, y).tolist() for x, y in [(w * 1, w * 1), *[(w[::-1], w), (w, w[::-1])] * 2]], w.tolist()

    assert three_calls(xp.jit(f)) == three_calls(f)


@pytest.mark.filterwarnings("ignore::anyxp.JitWarning")
@pytest.mark.parametrize(
    "make",
    [lambda: np.ones(2, ">f8"), lambda: np.ma.array([1.0, 2], mask=[1, 0]), lambda: np.array(["a", "b"])],
)
def test_an_ndarray_that_cannot_be_wrapped_is_passed_as_it_is(make):
    def f(x, given):
        given[1:] += given[1:]
        return x * len(str(given.tolist()))

    plain, given, jitted = make(), make(), xp.jit(f)
    for _ in range(4):
        assert jitted(xp.ones(1), given).item() == f(xp.ones(1), plain).item()
    assert given.tolist() == plain.tolist()


def traced(x):
    if SCALE < 0:
        print("so that the call is traced")
    return Shifted(2)(x)


def test_a_debugger_sees_the_lines_of_a_first_call():
    class Stepper(bdb.Bdb):
        def user_line(self, frame):
            if frame.f_code is traced.__code__:
                lines.append(frame.f_lineno - frame.f_code.co_firstlineno)

    lines, jitted, before = [], xp.jit(traced, strict=True), sys.gettrace()
    try:
        assert Stepper().runcall(jitted, xp.ones(2)).tolist() == [3, 3]
    finally:
        sys.settrace(before)
    assert lines == [1, 3] and "operations recorded" in jitted.explain(xp.ones(2))


def test_a_profiler_sees_a_first_call():
    with cProfile.Profile() as profile:
        xp.jit(traced, strict=True)(xp.ones(2))
    assert "traced" in pstats.Stats(profile).get_stats_profile().func_profiles


@pytest.mark.filterwarnings("ignore::anyxp.JitWarning")
@pytest.mark.parametrize("order", [(0, 1, 0), (1, 0, 1)])
def test_a_caught_exception_is_never_baked_in(order, device):
    def solved(a, count):
        count += 1
        try:
            return xp.linalg.cholesky(a)
        except Exception:
            return a * 0

    def picked(a, count):
        count += 1
        with contextlib.suppress(IndexError):
            a[xp.astype(a[0], xp.int32) + 1]  # its result is not used
            return a
        return -a

    for f in (solved, picked):
        found = []
        for one in (f, xp.jit(f)):
            count = xp.zeros(1, device=device)
            inputs = [xp.eye(2, device=device) * (1 - 2 * i) * (4 if f is solved else 1) for i in order]
            with np.errstate(all="ignore"):
                found.append([str(outcome_of(one, a, count)) for a in inputs] + count.tolist())
        assert found[0] == found[1]


def outcome_of(f, *args):
    try:
        return f(*args).tolist()
    except (IndexError, np.linalg.LinAlgError) as error:  # a lazy device raises when its values are read
        return type(error)


@pytest.mark.parametrize("own", [True, False])
def test_an_operation_that_can_raise_is_not_dead(own):
    def f(x):
        with np.errstate(divide="raise") if own else contextlib.nullcontext():
            1 / x
        return x + 1

    jitted = xp.jit(f, strict=True)
    results(jitted)
    with np.errstate(divide="ignore" if own else "raise"):
        results(jitted)
        with pytest.raises(FloatingPointError):
            jitted(xp.zeros(2))


_EAST = datetime.timezone(datetime.timedelta(hours=1))
EQUALS = [
    (range(0, 3, 2), range(0, 4, 2), lambda v: v.stop),
    (slice(1), slice(1.0), lambda v: v.stop),
    (slice(0.0), slice(-0.0), lambda v: math.copysign(1, v.stop)),
    (slice(range(0)), slice(range(2, 2)), lambda v: v.stop.stop),
    (math.nan, -math.nan, lambda v: math.copysign(1, v)),
    (np.float32("nan"), -np.float32("nan"), lambda v: math.copysign(1, v)),
    (*[datetime.datetime(2020, 1, 1, 1, fold=fold) for fold in (0, 1)], lambda v: v.fold),
    (
        *[datetime.datetime(2020, 1, 1, hour, tzinfo=zone) for hour, zone in ((1, datetime.UTC), (2, _EAST))],
        lambda v: v.hour,
    ),
]


@pytest.mark.parametrize("first, second, read", EQUALS)
def test_values_that_are_equal_but_not_the_same_are_told_apart(first, second, read):
    x, held = xp.ones(1, int), []
    by_argument = xp.jit(lambda x, v: x * read(v), strict=True)
    from_outside = xp.jit(lambda x: x * read(held[0]), strict=True)
    for v in (first, first, first, second, first):
        held[:] = [v]
        for found in (by_argument(x, v), from_outside(x)):
            assert (found.dtype, found.tolist()) == ((x * read(v)).dtype, [read(v)])


@pytest.mark.filterwarnings("ignore::anyxp.JitWarning")
@pytest.mark.parametrize("make", [xp.asarray, np.asarray])
def test_an_array_in_a_slice_is_followed(make):
    x, key = xp.arange(4), slice(make(0), None)
    by_argument, from_outside = xp.jit(lambda x, key: x[key] * 1), xp.jit(lambda x: x[key] * 1)
    for start in (0, 0, 0, 1, 2):
        key.start[...] = start
        assert by_argument(x, key).tolist() == from_outside(x).tolist() == [*range(start, 4)]


class Labelled(float):
    pass


def _labelled(x):
    (number := Labelled(1)).stop = xp.sum(x)
    return number


@pytest.mark.filterwarnings("ignore::anyxp.JitWarning")
@pytest.mark.parametrize("f", [lambda x: slice(xp.sum(x)), _labelled])
def test_a_result_that_holds_an_array_is_no_constant(f):
    jitted = xp.jit(f)
    assert [int(jitted(xp.full(1, n)).stop) for n in range(4)] == [0, 1, 2, 3]


@pytest.mark.filterwarnings("ignore::anyxp.JitWarning")
def test_the_metadata_of_a_dtype_is_followed():
    x, held = xp.ones(1), []
    by_argument = xp.jit(lambda x, dtype: x * dtype.metadata["scale"])
    from_outside = xp.jit(lambda x: x * held[0].metadata["scale"])
    for scale in (1, 1, 1, 2):
        held[:] = [np.dtype(float, metadata={"scale": scale})]
        assert by_argument(x, held[0]).tolist() == from_outside(x).tolist() == [scale]
