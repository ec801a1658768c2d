"""A function under `jit` gives its own answers and makes its own writes."""

import dataclasses
import multiprocessing
import pickle
import random
import threading
import types
import warnings

import jax
import numpy as np
import pytest
import torch

import anyxp as xp
from anyxp._backends.numpy import workers
from anyxp._transforms.jit.recording import recorder as recording
from support import SLOW, assert_same, few
from vocabulary import CALLS, WRITTEN, leaves, scope

pytestmark = pytest.mark.usefixtures("small_blocks")
READS = """allclose argwhere array_equal array_equiv asarray_chkfinite bincount compress delete extract
flatnonzero from_dlpack frombuffer fromiter intersect1d linalg.lstsq mask_indices nonzero piecewise poly
polydiv polyfit real_if_close roots setdiff1d setxor1d trim_zeros union1d unique unique_all unique_counts
unique_inverse unique_values polymul""".split()
"""These read values, or take them from elsewhere, so they may run plainly."""


def same_thrice(function, *makers, device="numpy", ulps=0):
    """Call a function plainly and under `jit`, on new values each time, and compare results and arguments."""
    jitted = xp.jit(function, strict=True)
    for seed in range(3):
        found = []
        for one in (function, jitted):
            rng = np.random.default_rng(seed)
            args = [
                xp.asarray(rng.normal(size=m) if type(m) is tuple else m(rng), device=device) for m in makers
            ]
            found.append((*leaves(one(*args)), *args))
        for plain, result in zip(*found, strict=True):
            if plain is not None:
                assert_same(result, xp.to_numpy(plain), ulps=ulps, scale=float(ulps > 0))
    return jitted.explain(*args)


@pytest.mark.parametrize("start", range(0, len(CALLS), 16))
def test_every_function_replays_on_other_values(start, device, whole_blocks):
    for path in few(device, list(CALLS)[start : start + 16], 1 / SLOW.get(device.backend, 1)):

        def call(names, path=path):
            return eval(CALLS[path], dict(names)), [names[name] for name in WRITTEN]

        def given(turn):
            names = scope(xp, device, 4)
            return names | {
                name: xp.roll(names[name], turn) for name in ("a", "b", "gaps", "mask", "i", "j", "M")
            }

        jitted = xp.jit(call, strict=path not in READS)
        with xp.using_device(device), warnings.catch_warnings(action="ignore", category=xp.JitWarning):
            for turn in range(2):
                pairs = zip(leaves(jitted(given(turn))), leaves(call(given(turn))), strict=True)
                for result, plain in pairs if "empty" not in path else ():
                    if type(plain) is xp.Array:
                        assert_same(result, xp.to_numpy(plain), ulps=64, scale=1)
                    else:
                        assert result == plain, path


def stencil(a, b):
    for _ in range(2):
        a[1:-1, 1:-1] = 0.25 * (a[2:, 1:-1] + a[:-2, 1:-1] + a[1:-1, 2:] + a[1:-1, :-2])
        b[1:] += a[:-1] * b[1:]
        b[::-1] -= b * 2


def shortest_paths(a):
    for k in (0, 5):
        a[:] = xp.minimum(a, xp.add.outer(a[:, k], a[k]))


def normalized(x, w):
    y = (x - x.mean(1)[:, None]) / xp.sqrt(x.var(1, keepdims=True) + 1e-5) * w
    e = xp.exp(y - y.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True), xp.linalg.vector_norm(y, axis=1)


def in_place(a, b):
    y = a * b
    y += b
    z = y**2
    y *= z
    return y, xp.where(z > 1, z, 0).astype(xp.float32) + (a > 0)


@pytest.mark.parametrize(
    ("function", "shapes", "ulps"),
    [
        (stencil, [(9, 11), (9, 11)], 0),
        (normalized, [(23, 7), (7,)], 0),
        (in_place, [(3, 50), (50,)], 0),
        (shortest_paths, [(12, 12)], 0),
        (lambda a, b: xp.tanh(a * b) @ b + (2 * a) @ a[0], [(23, 7), (7,)], 16),
        (lambda a, b: a[:, 1:] * b - a[:, :-1].astype(xp.float32), [(3, 301), (3, 1)], 0),
        (lambda a, b: xp.tanh(a.T) * b.T + b.T[0] - xp.clip(a.T, 0, 1), [(9, 13), (9, 1)], 0),
        (lambda a, b: a[::2, None] * b + a[1::2, None] ** 3, [(8, 5, 9), (3, 1, 9)], 0),
        (
            lambda a, b: [(a * b).sum(), (a + b).mean(0), (a - b).max((0, 2)), (a > b).any()],
            [(19, 2, 3)] * 2,
            16,
        ),
    ],
)
def test_fused_runs_keep_the_answer(function, shapes, ulps, device, whole_blocks):
    text = same_thrice(
        function, *shapes, device=device, ulps=ulps if device.backend in ("numpy", "sim") else 256
    )
    assert {"numpy": "of them fused", "sim": "block by block"}.get(device.backend, "") in text


def test_runs_that_differ_in_a_detail_share_no_plan():
    def f(a, b):
        found = [1 / (a * zero + 0.0 * zero) for zero in (0.0, -0.0)]
        for key in (np.s_[:2], np.s_[2:], np.s_[:2]):
            b[key] = a[key] * 2 + b[key]
        squares = [(x * y - x).sum(axis) for x, y in ((a, b), (b, a), (a.T, b)) for axis in (0, 1)]
        return [*found, *squares]

    with np.errstate(divide="ignore"):
        same_thrice(f, (4, 4), (4, 4), ulps=16)


@pytest.mark.parametrize("seed", range(40))
def test_sums_of_products_that_broadcast(seed):
    rng = random.Random(seed)
    kinds = ["row", "column", "term", *rng.choices(["row", "column", "term", "stack", "one"], k=seed % 3)]
    rng.shuffle(kinds)
    lengths = [1 if kind == "one" else rng.randint(4, 6) for kind in kinds]
    shapes = [
        tuple(1 if kind == lacked else n for kind, n in zip(kinds, lengths, strict=True))
        for lacked in ("column", "row")
    ]
    shapes = [shape[shape[0] < lengths[0] :] for shape in shapes]
    axes = tuple(axis - len(kinds) * (seed % 2) for axis, kind in enumerate(kinds) if kind == "term")
    order, dtype, keep = rng.choice("CF"), rng.choice("fd"), rng.random() < 0.3
    makers = [lambda r, shape=shape: r.normal(size=shape).astype(dtype, order) for shape in shapes]

    def f(a, b):
        total = xp.sum(a * b, axis=axes, keepdims=keep)
        total.reshape(-1)[0] = 7  # which is a view in some layouts only
        return total

    assert "as a matrix product" in same_thrice(f, *makers, ulps=256)


@pytest.mark.parametrize(
    "lines",
    [
        "p = a * b; s = p.sum(2), p",
        "p = a * b; a += 1; s = p.sum(2)",
        "s = (a * b).sum((0, 2))",
        "s = (a * b).sum(2, dtype=xp.float32)",
        "s = ((a > 0) * (b > 0)).sum(2)",
    ],
)
def test_other_sums_of_products_are_no_matrix_products(lines):
    def f(a, b):
        exec(lines, names := {"a": a, "b": b, "xp": xp})
        return names["s"]

    assert "as a matrix product" not in same_thrice(f, (5, 1, 6), (4, 6), ulps=16)


@pytest.mark.parametrize(("value", "said"), [(1e308, "overflow"), (np.inf, "invalid value")])
def test_a_sum_of_products_warns_as_numpy_does(value, said):
    def f(a, b):
        return (a[:, None] * b).sum(-1)

    jitted, a, b = xp.jit(f), np.ones((5, 6)), np.arange(24.0).reshape(4, 6)
    assert "as a matrix product" in jitted.explain(a, b)
    jitted(a, b)
    a[2] = value
    with pytest.warns(RuntimeWarning, match=f"{said} encountered in multiply"), np.errstate(all="warn"):
        found = jitted(a, b)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(found, f(a, b))


ELEMENT_WRITES = (
    "A[I] += B[J]; A[I] = B[J] * 2; A[I] = B[J]; t = A[I]; A[I] = t + t; t = A.sum(); A[1:] -= t".split("; ")
)


def test_loops_over_the_elements_of_overlapping_arrays(device):
    for seed in few(device, range(60), 1):
        rng, slots = (
            random.Random(seed),
            {"A": "aab", "B": "ab", "I": ("0", "2", "-1"), "J": ("0", "1", "-1")},
        )
        lines = [
            "".join(rng.choice(slots[c]) if c in slots else c for c in rng.choice(ELEMENT_WRITES))
            for _ in range(12)
        ]

        def f(x, lines=tuple(lines)):
            names = {"a": x[:3], "b": x[1:], "t": x[0]}
            exec("\n".join(lines), names)
            return names["t"] * 1

        same_thrice(f, lambda rng: rng.integers(0, 9, 4) * 1.0, device=device)


def test_arguments_may_overlap_on_one_call_and_not_on_the_next(device):
    def f(a, b):
        a[...] = b * 2 + 1
        return a + b

    jitted = xp.jit(f, strict=True)
    for first, second in [(0, 40), (1, 0), (0, 40), (0, 1), (0, 0), (40, 0)]:
        x, expected = xp.arange(80.0, device=device), np.arange(80.0)
        wanted = f(expected[first:][:40], expected[second:][:40])
        assert_same((jitted(x[first:][:40], x[second:][:40]), x), (wanted, expected))
    x = xp.ones(2, device=device)
    assert [jitted(x, y).tolist() for y in (x, x + 0, x)] == [[6, 6], [4, 4], [14, 14]]


@dataclasses.dataclass
class Options:
    scale: float


def test_static_values_differ_by_type_and_sign():
    f, x = xp.jit(lambda x, k: x * getattr(k, "scale", k)), xp.ones(1, int)
    for _ in range(2):
        assert [repr(f(x, k).item()) for k in (2, 2.0, 0.0, -0.0, True)] == ["2", "2.0", "0.0", "-0.0", "1"]
    options = Options(2)
    assert f(x, options).item() == 2
    options.scale = 3
    with xp.using_dtype("float32"):
        assert f(x, 2.0).dtype == xp.float32
    assert f(x, options).item() == 3


def test_arrays_from_outside_are_read_and_written_at_each_call(device):
    model = types.SimpleNamespace(w=xp.ones(2, device=device), total=xp.zeros(2, device=device), rate=1.0)

    @xp.jit(strict=True)
    def f(x):
        model.total += x
        return x * (model.w[::-1] * 2) * model.rate

    assert f(model.w + 0).tolist() == [2, 2]
    x = xp.asarray([1.0, 2], device=device)
    model.w[0] = 5
    assert f(x).tolist() == [2, 20]
    model.w = model.w + 1
    assert (f(x).tolist(), model.total.tolist(), f._made) == ([4, 24], [3, 5], 1)
    model.rate = 0.5
    assert f(x).tolist() == [2, 12]


def test_an_argument_may_be_an_array_from_outside(device):
    w = xp.zeros(2, device=device)

    @xp.jit
    def f(x):
        x += 1
        return w * 1

    other = xp.zeros(2, device=device)
    found = [f(x).tolist()[0] for x in (w, w, other, other, w, w[::-1], w[::-1], other)]
    assert found == [1, 2, 2, 2, 3, 4, 5, 5]


def test_ndarrays_from_outside_are_never_stale():
    table, large = np.ones(3), np.ones(10_000)
    f = xp.jit(lambda x: x * table[0] + large[1:3], strict=True)
    for n in range(1, 4):
        table[0] = large[1] = n
        assert f(xp.ones(2)).tolist() == [2 * n, n + 1]


def test_results_are_the_callers_to_write_to(device):
    @xp.jit
    def f(x):
        return xp.zeros(2, device=x.device), xp.asarray([1.0, 2], device=x.device), x + 1, x + 1, x[1:], x

    for _ in range(3):
        x = xp.zeros(2, device=device)
        *new, part, same = f(x)
        assert same is x and [y.tolist() for y in new] == [[0, 0], [1, 2], [1, 1], [1, 1]]
        for y in (*new[:3], part):
            y += 5
        assert (new[3].tolist(), x.tolist()) == ([1, 1], [0, 5])


def test_an_index_that_is_computed_is_computed_again(device):
    def f(a):
        row = a[xp.argmax(a[:, 0])]
        row *= 2
        a[a < 0] = 0
        return a[xp.argmin(a[:, 1]), 1]

    same_thrice(f, (5, 2), device=device)


def test_native_arrays_go_in_and_out():
    f = xp.jit(lambda x, y: {"sum": xp.sum(x.__iadd__(y), 0)})
    for x in (np.zeros((2, 2)), torch.zeros(2, 2)):
        results = [f(x, y=1.5)["sum"] for _ in range(3)]
        assert {type(result) for result in results} == {type(x)} and results[2].tolist() == [9, 9]


_stream, _numpys = xp.random.default_rng(0), np.random.default_rng(0)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x if x[0] > 0 else -x,
        lambda x: x * float(x[0]),
        lambda x: x * len(x[x > 0]),
        lambda x: x[: xp.argmax(x)],
        lambda x: xp.asarray(x.native),
        lambda x: x + _stream.random(2),
        lambda x: x + _numpys.random(2),
        lambda x: x + _numpys.random(),
        lambda x: x + random.random(),
        lambda x: x + torch.ones(2).numpy(),
    ],
)
def test_what_cannot_be_replayed_runs_plainly_with_one_warning(function):
    jitted = xp.jit(function)
    with pytest.warns(xp.JitWarning, match=f"test_jit.py:{function.__code__.co_firstlineno}") as caught:
        results = [jitted(xp.asarray(values)).tolist() for values in ([1.0, 2], [-3.0, -4], [1.0, 2])]
    is_random = "random" in function.__code__.co_names
    assert len(caught) == 1 and (results[0] != results[2]) is is_random
    assert is_random or results[1] == function(xp.asarray([-3.0, -4])).tolist()
    assert "runs plainly" in jitted.explain(xp.ones(2))
    with pytest.raises(xp.JitWarning):
        xp.jit(function, strict=True)(xp.ones(2))


def test_a_change_to_a_container_or_a_global_is_never_lost():
    state = types.SimpleNamespace(w=xp.zeros(1))

    def rebinds(p):
        p["w"] = p["w"] + 1

    def steps():
        state.w = state.w + 1

    params = {"w": xp.zeros(1)}
    for function, args in ((xp.jit(rebinds), [params]), (xp.jit(steps), [])):
        with pytest.warns(xp.JitWarning):
            [function(*args) for _ in range(3)]
    assert params["w"].item() == state.w.item() == 3


def test_a_function_that_keeps_being_recorded_says_why_once():
    f = xp.jit(lambda x, rate: x * rate)
    with pytest.warns(xp.JitWarning, match="argument rate") as caught:
        assert [f(xp.ones(1), n).item() for n in range(100)] == list(range(100))
    assert len(caught) == 1 and len(f._entries) <= 64


def test_a_record_that_grows_too_long_is_dropped(monkeypatch):
    monkeypatch.setattr(recording, "LONGEST", 10)
    with pytest.warns(xp.JitWarning, match="more than 10 operations"):
        assert xp.jit(lambda x: sum([x] * 20))(xp.ones(1)).item() == 20


def test_an_exception_leaves_the_writes_before_it_and_no_record(device):
    fails = [True]

    @xp.jit
    def f(x):
        x += 1
        if fails:
            raise KeyError(fails.pop())
        return xp.linalg.inv(x)

    x = xp.zeros((1, 1), device=device)
    with pytest.raises(KeyError):
        f(x)
    assert (f(x).item(), x.item()) == (0.5, 2)
    with pytest.raises(xp.linalg.LinAlgError):
        f(x - 3).item()


def polynomial(x):
    return (x * x + 1) / x


def _in_a_child(f):
    assert f(xp.ones(500)).sum() == 1000


def test_threads_and_forks():
    f, found = xp.jit(polynomial), {}

    def work(n):
        found[n] = [float(f(xp.full(500, float(n)))[-1]) for _ in range(20)]

    with xp.using_threads(2):
        threads = [threading.Thread(target=work, args=(n,)) for n in (1, 2, 4)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        assert found == {1: [2] * 20, 2: [2.5] * 20, 4: [4.25] * 20}
        with warnings.catch_warnings(action="ignore"):
            child = multiprocessing.get_context("fork").Process(target=_in_a_child, args=(f,))
            child.start()
        child.join(60)
    assert child.exitcode == 0 and pickle.loads(pickle.dumps(xp.jit(xp.sin)))(xp.zeros(1)).item() == 0


def test_the_callers_errstate_holds_in_every_thread():
    seen, barrier = [], threading.Barrier(2, timeout=60)

    def work(shares):
        barrier.wait()
        seen.append(np.geterr()["divide"])

    with np.errstate(divide="raise"):
        workers.shared_out(work, 2, 2)
    assert seen == ["raise"] * 2
    f, x, y = xp.jit(lambda x, y: y.__setitem__(..., 1 / x + 1)), xp.ones(500), xp.zeros(500)
    f(x, y.copy())
    x[-1] = 0
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        f(x, y)
    assert not y.any()


def test_ctrl_c_stops_the_other_threads():
    main, started, done = threading.get_ident(), threading.Event(), []

    def work(shares):
        if threading.get_ident() == main:
            started.wait(60)
            raise KeyboardInterrupt
        for _ in shares:
            started.set()
            threading.Event().wait(0.01)
        done.append(True)

    with pytest.raises(KeyboardInterrupt):
        workers.shared_out(work, 10**6, 2)
    assert done


def test_transforms_nest(device):
    def loss(w, x):
        y = xp.zeros_like(w)
        y[1:] = xp.sqrt(xp.where(x > 0, x, 0) * w**2 + 1)[1:]
        return xp.sum(xp.maximum(y, 1.1) * x)

    same_thrice(xp.value_and_grad(loss), (4,), (4,), device=device, ulps=16)
    w, x = xp.send([np.arange(4.0), np.ones(4)], device)
    assert_same(xp.grad(xp.jit(loss))(w, x), xp.to_numpy(xp.grad(loss)(w, x)))
    same_thrice(lambda x: xp.jit(polynomial)(x) + 1, (3,), device=device, ulps=16)


def test_the_libraries_own_transforms_pass_through():
    f, t = xp.jit(polynomial), torch.full((1,), 2.0)
    f(t), f(t), f(t.requires_grad_()).backward()
    assert t.grad.item() == jax.grad(f)(2.0) == 0.75


def newton(a, tolerance):
    def step(state):
        state["x"] -= (state["x"] - a / state["x"]) / 2
        return {"x": state["x"], "steps": state["steps"] + 1}

    return xp.while_loop(lambda s: xp.max(abs(s["x"] ** 2 - a)) > tolerance, step, {"x": a, "steps": 0})


def test_a_while_loop_stays_in_the_record(device):
    jitted = xp.jit(newton, strict=True)
    for value, steps in ((1.0, 0), (4.0, 4), (100.0, 7), (1.0, 0), (4.0, 4)):
        a = xp.full(2, value, device=device)
        for function in (newton, jitted):
            found = function(a, 1e-6)
            assert (int(found["steps"]), float(a[0])) == (steps, value)
            assert float(found["x"][0]) == pytest.approx(value**0.5)
    with pytest.raises(TypeError, match="turns int64"):
        xp.while_loop(lambda n: n < 2, lambda n: n + 0.5, 0)


def test_a_while_loop_can_be_differentiated_and_traced():
    assert float(xp.grad(lambda a: newton(a, 1e-12)["x"])(4.0)) == pytest.approx(0.25)
    assert float(jax.jit(lambda a: newton(xp.asarray(a), 1e-5)["x"])(4.0)) == pytest.approx(2)


def test_the_functions_own_errstate_is_replayed():
    @xp.jit
    def f(x):
        with xp.errstate(divide="ignore"):
            y = 1 / x + 1
        return y * 2 + 1 / (x - 2)

    with np.errstate(divide="raise"):
        assert [float(f(xp.zeros(500))[0]) for _ in range(3)] == [np.inf] * 3
        with pytest.raises(FloatingPointError):
            f(xp.full(500, 2.0))


@pytest.mark.parametrize("values", [(2.0, 0.0, 4.0), (0.0, 2.0, 4.0)])
def test_an_exception_that_the_function_catches_is_no_stale_decision(values):
    @xp.jit
    def f(x):
        try:
            return xp.linalg.inv(x)
        except xp.linalg.LinAlgError:
            return x - 1

    with warnings.catch_warnings(action="ignore", category=xp.JitWarning):
        assert [f(xp.full((1, 1), v)).item() for v in values] == [1 / v if v else -1 for v in values]


@pytest.mark.parametrize("size", [12, 6000])
@pytest.mark.parametrize("source", ["x[:n]", "x[None, :n]", "x[1::2]", "x[n:][::-1]", "x[: 2 * n : 2][::-1]"])
@pytest.mark.parametrize("key", [np.s_[::2], np.s_[::-2]])
def test_an_assignment_along_one_axis_minds_an_overlap(size, source, key):
    @xp.jit(strict=True)
    def f(x):
        x[key] = eval(source, {"x": x, "n": size // 2})

    for _ in range(3):
        x, expected = np.arange(size), np.arange(size)
        expected[key] = eval(source, {"x": expected.copy(), "n": size // 2})
        f(x)
        assert x.tolist() == expected.tolist()
