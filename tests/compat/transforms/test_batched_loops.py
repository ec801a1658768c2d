"""Under `jit` on NumPy, a loop's independent iterations are done together, and no other loop's are."""

import random
import re

import numpy as np
import pytest

import anyxp as xp
from anyxp._backends.numpy.batching import choices, windows
from support import outcome

N = 12


@pytest.fixture(autouse=True)
def free_batches(monkeypatch):
    """Have loops as short as these batched."""
    monkeypatch.setattr(choices, "_BATCH", 0)


def function_of(source):
    scope = {"m": xp, "N": N}
    exec("def f(A, B, x, y):\n" + "".join(f"    {line}\n" for line in source.split("\n")), scope)
    return scope["f"]


def arguments(seed, dtype="float64", whole=False):
    rng = np.random.default_rng(seed)
    found = [rng.uniform(-3, 3, shape) for shape in ((N, N), (N, N), 2 * N, 2 * N)]
    found = [x + 1j * np.flip(x) if dtype == "complex128" else x for x in found]
    return [(np.round(x) if whole else x).astype(dtype) for x in found]


def arrays_after(function, args):
    result = function(*map(xp.asarray, args))
    found = [xp.to_numpy(x) for x in (result if type(result) is list else [result]) if x is not None]
    return [(x.dtype, x.shape, x.flags.c_contiguous, x.tobytes()) for x in (*found, *args)]


def batches(source, make=arguments):
    """Check a program's bits over three calls, and return the operations of its batches."""
    plain = function_of(source)
    jitted = xp.jit(plain, strict=True)
    for seed in range(3):
        with np.errstate(all="ignore"):
            assert arrays_after(jitted, make(seed)) == arrays_after(plain, make(seed)), source
            text = jitted.explain(*map(xp.asarray, make(0)))
    return re.findall(r"batched over a loop's iterations: ([\w, ]*\w)", text)


@pytest.mark.parametrize(
    ("source", "batched"),
    [
        ("for i in range(2 * N): y[i] = m.sin(x[i]) * 2", "getitem, sin, multiply, setitem"),
        ("for i in range(N): A[:, i] += B[i] * x[i]", "getitem, multiply, add"),
        ("for i in range(N - 1, -1, -1): A[i, ::-1] = B.T[i] ** 3", "pow, setitem"),
        ("for i in range(N): x[2 * i] = x[2 * i + 1] + 1", "getitem, add, setitem"),
        ("for i in range(2 * N - 1): x[i] = x[i + 1] / 3", "getitem, divide, setitem"),
        ("for i in range(N): A[i, i] = m.max(x[i : i + 5])", "max, setitem"),
        ("for i in range(2 * N): y[i] = i * 0.1 - x[i]", "getitem, subtract, setitem"),
        ("for i in range(N): y[:N] += A[i] * x[i]", "getitem, multiply, add"),
        ("for i in range(N): y[:N] -= A[i] * x[i]", "getitem, multiply, subtract"),
        ("for i in range(N * N): y[:1] += B[0, :1] * (i / 7)", "multiply, add"),
        ("for i in range(N): x[i], y[i] = y[i], x[i]", "getitem, getitem, setitem, setitem"),
        ("return [A[i : i + 2].T * 2 + B[:2].T for i in range(N - 1)]", "multiply, add"),
        (
            "for i in range(N): B[i] = m.cumsum(A[i]); A[i] = y[:N] * x[i] + 1 - x[i]",
            "getitem, multiply, add, getitem, subtract",
        ),
        (
            "for i in range(N): t = A[i] * 2 + 1 - x[i]; B[i] = m.cumsum(t); t += 1; A[i] = t",
            "multiply, add, getitem, subtract",
        ),
        ("s = 0\nfor i in range(2 * N): s += x[i] * y[i]\nreturn s", "getitem, getitem, multiply, add"),
        ("for i in range(1, 2 * N): y[i] = y[i - 1] + x[i]", "getitem, add, setitem"),
        ("for i in range(N): y[:N] = A[i] * 2", "multiply, setitem"),
        ("return [A[:, i] * 2 - B[i] * 3 for i in range(N)]", "multiply, multiply, subtract"),
        ("for i in range(N): t = m.zeros(N); t += B[i]; t[0] = 1; A[i] = t", "zeros, add, setitem, setitem"),
        ("for i in range(1, N): A[i] = A[i - 1] * (B[i] * 2 + B[i - 1] - 1)", "multiply, add, subtract"),
    ],
)
def test_independent_iterations_are_batched_and_keep_their_bits(source, batched):
    assert batches(source) == [batched]


def test_a_loop_is_batched_only_where_that_pays(monkeypatch):
    monkeypatch.undo()
    for iterations, size, count in ((8, (), 0), (200, (), 1), (8, (4,), 1), (8, (5000,), 0)):
        f = xp.jit(function_of(f"for i in range({iterations}): y[i] = x[i] * 2"))
        assert f.explain(None, None, *np.ones((2, iterations, *size))).count("batched") == count


def test_the_batches_of_an_inner_loop_are_batched_again():
    source = "for i in range(N):\n  for j in range(N): A[i, j] = x[i + j] * B[j, i]"
    assert len(batches(source)) == 2 and " 4 kept" in xp.jit(function_of(source)).explain(*arguments(0))


@pytest.mark.parametrize(
    "source",
    [
        "for i in range(1, N): A[i] = A[i - 1] * 2",
        "for i in range(N - 2, -1, -1): A[i] -= A[i + 1]",
        "for i in range(2, 2 * N): x[i] = x[i - 2] * 0.5",
        "for i in range(N): A[i] *= A[:, 3]",
        "for i in range(N): A[i] += A.reshape(-1)[5 : N + 5]",
        "for i in range(N): x[i : i + 3] += y[:3]",
        "for i in range(N): x[:3] = x[1:4]",
        "F = A.reshape(-1)\nfor i in range(N - 1): A[i + 1] = F[i * N : i * N + N] * 2",
        "R = [m.flip(row) for row in A]\nfor i in range(N - 1): A[i] = B[i]; y[:N] += R[i + 1]",
    ],
)
def test_iterations_that_depend_on_each_other_are_not(source):
    assert batches(source) == []


@pytest.mark.parametrize(
    "product",
    [
        *("A[i] @ x[:N]", "x[:N] @ A[:, i]", "A[i] @ B[:, i]", "x[i : i + 4] @ y[:4]", "A[i, ::-2] @ y[:6]"),
        *("A[i] @ B", "B @ A[i]", "A[i : i + 2] @ y[:N]", "y[:2] @ A[i : i + 2]", "A[i : i + 2] @ B[i]"),
        *("A[i : i + 2] @ B", "B[:3, :2] @ A[i : i + 2]", "A[i, :2] @ B[i : i + 2]", "A[i, :4] @ C"),
        *(
            "C @ A[i : i + 3]",
            "C @ A[i, :3]",
            "A[i : i + 2, :4] @ C",
            "m.sum(A[i] + B, axis=-1)",
        ),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "int64", "complex128"])
def test_products(product, dtype):
    source = f"C = B.reshape(N, 4, 3)\nreturn [({product}) + x[i] + y[i] + x[i + 1] for i in range(9)]"
    found = batches(source, lambda seed: arguments(seed, dtype, True))
    assert len(found) == 1


def test_every_function_that_is_batched_keeps_its_bits():
    names = [name for name in dir(xp) if getattr(getattr(np, name, None), "nin", 0) in (1, 2)]
    count = 0
    for name, dtype in zip(names * 2, ["float64"] * len(names) + ["float32"] * len(names), strict=True):
        call = f"m.{name}({', '.join(['x[i]', 'y[i]'][: getattr(np, name).nin])})"
        source = f"return [{call} * 1 * 1 for i in range(2 * N)]"
        with np.errstate(all="ignore"):
            found = outcome(function_of(source), *map(xp.asarray, arguments(0, dtype)))
        if type(found) is list and all(type(x) is xp.Array for x in found):
            count += any(
                "multiply, multiply" in batch for batch in batches(source, lambda s, d=dtype: arguments(s, d))
            )
    assert count > 50


def test_arguments_that_overlap_on_a_later_call_are_done_in_order():
    f = xp.jit(function_of("for i in range(2 * N): y[i] = x[i] + 1"))
    for shift in (40, 40, 1, 1, 1, 40):
        memory = np.zeros(64)
        f(None, None, memory[: 2 * N], memory[shift:][: 2 * N])
        assert memory[shift:][: 2 * N].tolist() == ([*range(1, 2 * N + 1)] if shift == 1 else [1] * 2 * N)


def test_an_argument_that_overlaps_itself_is_done_in_order():
    def make(seed):
        _, b, x, y = arguments(seed)
        return [np.lib.stride_tricks.as_strided(y, (N, N), (8, 8)), b, x, x.copy()]

    assert batches("for i in range(N): A[i] = A[i] * 2", make) == []


@pytest.mark.parametrize("block", ["with m.errstate(divide='raise'):", "if True:"])
def test_a_loop_that_raises_has_made_just_its_earlier_writes(block):
    f = xp.jit(function_of(f"{block}\n  for i in range(2 * N): y[i] = 1 / x[i]"))
    x, y = np.ones(2 * N), np.zeros(2 * N)
    for _ in range(2):
        f(None, None, x, y.copy())
    x[5] = 0
    for _ in range(2):
        with (
            np.errstate(divide="raise" if block == "if True:" else "warn"),
            pytest.raises(FloatingPointError),
        ):
            f(None, None, x, y)
        assert y.tolist() == [1] * 5 + [0] * (2 * N - 5)


def test_a_bad_index_leaves_the_later_writes_unmade():
    f = xp.jit(function_of("for i in range(2 * N): y[i] = x[i] * 2; B[0] = x[A[i]]"))
    places, x = np.zeros(2 * N, int), np.ones(2 * N)
    for _ in range(2):
        f(places, np.zeros(1), x, np.zeros(2 * N))
    places[3], y = 99, np.zeros(2 * N)
    with pytest.raises(IndexError):
        f(places, np.zeros(1), x, y)
    assert y.tolist() == [2] * 4 + [0] * (2 * N - 4)


def test_a_read_only_argument_stops_the_loop_at_its_first_turn():
    f = xp.jit(function_of("for i in range(2 * N): x[i] = 1; y[i] = 2"))
    for _ in range(2):
        f(None, None, np.zeros(2 * N), np.zeros(2 * N))
    x, y = np.zeros(2 * N), np.zeros(2 * N)
    y.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        f(None, None, x, y)
    assert x.sum() == 1


def test_a_window_is_the_view_that_its_keys_give():
    rng, base = random.Random(0), np.arange(120).reshape(4, 5, 6)
    parts = (0, -1, None, ..., slice(None), slice(1, None), slice(None, None, -2), slice(2, 0, -1))
    for _ in range(500):
        view, window = base, windows.whole(base.shape)
        for _ in range(3):
            key = tuple(rng.choices(parts, k=rng.randint(1, 3)))
            if type(found := outcome(view.__getitem__, key)) is np.ndarray and found.size:
                view, window = found, windows.indexed(view.shape, key).within(window)
        kernel, argument = windows.quick_view(window)
        assert kernel(base, argument).tolist() == windows.view(base, window).tolist() == view.tolist()
        assert window.bounds() == [(i.min(), i.max()) for i in np.unravel_index(view, base.shape)]


INDICES = ("i", "i", "i", "i + 1", "i + 2", "N - 1 - i", "3", "0", "j")
SCALARS = ("A[I, I]", "B[I, I]", "x[I]", "y[I]", "x[2 * i]", "y[2 * i + 1]", "L[I]", "t[I]")
ROWS = ("A[I]", "B[I]", "A[:, I]", "B.T[I, ::-1]", "x[i : i + N]", "y[:N]", "L", "t", "F[I]")
FORMULAS = ("@ + @", "@ * #", "# - @", "m.maximum(@, @)", "abs(@) + i", "m.where(@ > 0, @, #)", "@", "-@")
TOTALS = ("m.max(R)", "m.sum(R > 0) * #", "m.cumsum(R)[-1]", "m.min(R[:, None] - R)", "s", "s + #")


def random_loop(rng):
    def filled(text, own):
        for slot, options in (("@", own), ("#", SCALARS), ("R", ROWS), ("I", INDICES)):
            text = re.sub(slot, lambda _, options=options: rng.choice(options), text)
        return text

    def statement():
        own = rng.choice((SCALARS, ROWS))
        value = filled(rng.choice(FORMULAS + TOTALS * (own is SCALARS)), own)
        if rng.random() < 0.3:
            forms = ("s = s + ({})", "s = ({}) * 1") if own is SCALARS else ("t = ({}) * 1", "t = t - ({})")
            return rng.choice((*forms, "kept.append(({}) * 1)")).format(value)
        target = filled("@", own)
        return f"{target + '[...]' * (len(target) == 1)} {rng.choice(('=', '=', '+=', '-='))} {value}"

    body = "; ".join([statement() for _ in range(rng.randint(1, 3))])
    iterations = rng.choice(("N - 2", "N - 3, -1, -1", "1, N - 2"))
    start = "s, t, L, F, kept = x[0] * 1, B[0] * 1, y[:N] * 1, A.reshape(-1).reshape(N, N), []"
    loops = f"for j in range({rng.choice((1, 2, 7))}):\n  for i in range({iterations}): {body}"
    return f"{start}\n{loops}\nreturn [s, t, L, *kept]"


@pytest.mark.parametrize("seeds", [range(150), range(150, 200)], ids=["whole", "in parts"])
def test_random_loops(seeds, monkeypatch):
    monkeypatch.setattr(choices.Choice, "pays", lambda self: bool(self.hoisted or self.overwritten))
    monkeypatch.setattr(choices, "_MOST", 2**15 if not seeds.start else 3 * N * N)
    found = 0
    for seed in seeds:
        rng = random.Random(seed)
        dtype = rng.choice(("float64", "float32", "int64"))
        found += bool(batches(random_loop(rng), lambda seed, dtype=dtype: arguments(seed, dtype)))
    assert found > len(seeds) / 2
