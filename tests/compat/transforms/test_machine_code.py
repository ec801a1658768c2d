"""Under `jit` on NumPy, machine code gives the bits, the warnings and the errors of a plain call."""

import random
import re
import warnings

import numpy as np
import pytest

import anyxp as xp
from anyxp._backends.numpy import windows
from anyxp._transforms.jit.passes import fusion
from anyxp._transforms.jit.recording import packing
from support import EFFORT, extremes, outcome
from vocabulary import leaves

N = 12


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


def left_to_python(source, make=arguments):
    """Check a program's bits over three calls, and return how many operations are not in machine code."""
    plain = function_of(source)
    jitted = xp.jit(plain, strict=True)
    for seed in range(3):
        with np.errstate(all="ignore"):
            assert arrays_after(jitted, make(seed)) == arrays_after(plain, make(seed)), source
            text = jitted.explain(*map(xp.asarray, make(0)))
    done = re.findall(r"(\d+) in machine code.*?(?:\((\d+) times\))?$", text, re.MULTILINE)
    return int(re.search(r"(\d+) kept", text)[1]) - sum(int(n) * int(times or 1) for n, times in done)


@pytest.mark.parametrize(
    "source",
    [
        "for i in range(2 * N): y[i] = m.sin(x[i]) * 2",
        "for i in range(N): A[:, i] += B[i] * x[i]",
        "for i in range(N - 1, -1, -1): A[i, ::-1] = B.T[i] ** 3",
        "for i in range(N): x[2 * i] = x[2 * i + 1] + 1",
        "for i in range(2 * N - 1): x[i] = x[i + 1] / 3",
        "for i in range(N): A[i, i] = m.max(x[i : i + 5])",
        "for i in range(2 * N): y[i] = i * 0.1 - x[i]",
        "for i in range(N): y[:N] += A[i] * x[i]",
        "for i in range(N): y[:N] -= A[i] * x[i]",
        "for i in range(N * N): y[:1] += B[0, :1] * (i / 7)",
        "for i in range(N): x[i], y[i] = y[i], x[i]",
        "return [A[i : i + 2].T * 2 + B[:2].T for i in range(N - 1)]",
        "s = 0\nfor i in range(2 * N): s += x[i] * y[i]\nreturn s",
        "for i in range(1, 2 * N): y[i] = y[i - 1] + x[i]",
        "for i in range(N): y[:N] = A[i] * 2",
        "return [A[:, i] * 2 - B[i] * 3 for i in range(N)]",
        "for i in range(N): t = m.zeros(N); t += B[i]; t[0] = 1; A[i] = t",
        "for i in range(1, N): A[i] = A[i - 1] * (B[i] * 2 + B[i - 1] - 1)",
        "for i in range(1, N): A[i] = A[i - 1] * 2",
        "for i in range(N - 2, -1, -1): A[i] -= A[i + 1]",
        "for i in range(2, 2 * N): x[i] = x[i - 2] * 0.5",
        "for i in range(N): A[i] *= A[:, 3]",
        "for i in range(N): A[i] += A.reshape(-1)[5 : N + 5]",
        "for i in range(N): x[i : i + 3] += y[:3]",
        "for i in range(N): x[:3] = x[1:4]",
        "F = A.reshape(-1)\nfor i in range(N - 1): A[i + 1] = F[i * N : i * N + N] * 2",
        "R = [m.flip(row) for row in A]\nfor i in range(N - 1): A[i] = B[i]; y[:N] += R[i + 1]",
        "for i in range(N): x[:i] -= y[:i] * 2; A[i, :i] = x[:i]; y[i] = A[i, :i][:1] @ x[:i][:1]",
        "for i in range(N):\n  for j in range(N): A[i, j] = x[i + j] * B[j, i]",
        "k = m.asarray([3, -1, 3, 0])\nfor i in range(N): A[i, k] += B[k, k] * x[k]",
        "for i in range(N): k = (x[i] > 0) * 1 + i; A[:, k - 1] = B[k - 1] * y[k]",
        "for i in range(N): A[i] = m.where(B[i] > 0, m.clip(A[i], -1, 1), m.roll(B[i], 5)); x[x < -i] = 0",
        "return [m.concat([A[0], x]) * 2, m.stack([x, y], axis=1) - 1, m.outer(x, y)]",
        "return [m.std(A, 0), m.mean(B), m.prod(A, 1), m.any(B > 0, 0)]",
        "return m.while_loop(lambda s: m.max(s[0]) < 99, lambda s: (s[1] + 1, abs(s[0]) + x), (y, x * 2))[0]",
    ],
)
def test_loops_run_without_python(source):
    assert left_to_python(source) <= ("concat" in source) + ("k = " in source)


def test_other_operations_are_calls_between_the_stretches():
    source = "for i in range(N): t = A[i] * 2 + 1 - x[i]; B[i] = m.sort(t)[::-1]; t += 1; A[i] = t * B[i]"
    assert left_to_python(source) == N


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
    assert left_to_python(source, lambda seed: arguments(seed, dtype, True)) <= 1


def observed(function, *args):
    """Return the bits or the error of a call, its arguments afterwards, and the kinds of its warnings."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = outcome(function, *map(xp.asarray, args := [x.copy() for x in args]))
    found = (
        found
        if type(found) is type
        else [repr(xp.to_numpy(x).tolist()) + str(x.dtype) for x in leaves(found)]
    )
    return found, repr(args), {str(one.message).partition(" encountered")[0] for one in caught}


@pytest.mark.parametrize(
    "dtype", "bool int8 uint8 int32 int64 uint64 float16 float32 float64 complex128".split()
)
@pytest.mark.parametrize("form", ["[CALL for x, y in zip(x, y)]", "[CALL, x * 1, y * 1, x * y]"])
def test_every_function_keeps_its_bits_and_its_warnings(dtype, form, small_blocks):
    names = [name for name in dir(xp) if getattr(getattr(np, name, None), "nin", 0) in (1, 2)]
    values = np.asarray(extremes(dtype), dtype)
    pairs = np.stack(np.meshgrid(values, values)).reshape(2, -1)
    pairs = pairs[:, np.random.default_rng(0).permutation(pairs.shape[1])[: 24 if "zip" in form else 60]]
    ones, count = np.ones_like(pairs), 0
    for name in names:
        call = f"m.{name}({', '.join('xy'[: getattr(np, name).nin])})"
        plain = function_of(f"return {form.replace('CALL', call)}")
        if type(observed(plain, *ones, *ones)[0]) is type:
            continue
        if name in ("sin", "cos") and dtype not in ("float32", "complex128") and "zip" not in form:
            continue  # which are not NumPy's, and have a test of their own
        jitted, count = xp.jit(plain), count + 1
        observed(jitted, *ones, *ones)
        for x, y in (ones, pairs, pairs[::-1]):
            assert observed(jitted, x, y, x, y) == observed(plain, x, y, x, y), name
    assert count > 20


@pytest.mark.parametrize("source", "bool int8 uint8 int32 int64 uint64 float32 float64 complex64".split())
def test_casts(source, small_blocks):
    targets = "bool int8 uint16 int64 uint64 float16 float32 float64 complex64 complex128".split()
    for target in targets[-2:] if source == "complex64" else targets:
        plain = function_of(f"return [m.astype(x, m.{target}) == y, m.astype(y, m.{target}), x[::-1] != y]")
        jitted, x = xp.jit(plain), np.resize(np.asarray(extremes(source), source), 40)
        for y in (np.ones_like(x), x, x):
            assert observed(jitted, y, y, y, y) == observed(plain, y, y, y, y), target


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

    assert left_to_python("for i in range(N): A[i] = A[i] * 2", make) == 3 * N


def test_unaligned_and_read_only_arguments():
    def make(seed):
        found = [
            np.frombuffer(bytearray(b"0" + x.tobytes()), offset=1).reshape(x.shape) for x in arguments(seed)
        ]
        found[2].flags.writeable = False
        return found if seed else arguments(seed)

    left_to_python("for i in range(N): A[i] = B[i] * x[i] + A[i - 1]; y[i] += x[i]", make)
    assert left_to_python("return [A * B + x[0], y * y - x]", make) <= 0


@pytest.mark.parametrize(
    "write", ["y[A] = x[:3] * 2", "y[A] += 1", "y[:3] = x[A] * 2", "B[A[0], A] = x[0] * 2"]
)
@pytest.mark.parametrize("bad", [N * 2, -N * 2 - 1, 2**62, -(2**63)])
def test_a_bad_index_raises_before_the_write(write, bad):
    plain = function_of(f"x += 1; x *= 2; x -= 3\n{write}\nx *= 5\nreturn []")
    jitted, (_, *rest) = xp.jit(plain, strict=True), arguments(0)
    for places in ([0, 1, 2], [-1, 5, 5], [1, 2, bad], [bad, 0, 0]):
        found = observed(jitted, np.array(places), *rest)
        assert found == observed(plain, np.array(places), *rest) and (found[0] is IndexError) == (
            bad in places
        )


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_the_fused_sine_is_within_a_unit_in_the_last_place(name):
    rng, plain = np.random.default_rng(0), function_of(f"return [m.{name}(x)]")
    turns = np.concatenate([np.arange(-999, 999), rng.integers(-636_000, 636_000, 20_000)]) * (np.pi / 4) * 2
    near = np.concatenate([turns, np.nextafter(turns, 0), turns / 2, [0.0, -0.0, 5e-324, 1e-160, np.nan]])
    jitted, scales = xp.jit(plain), 10 ** rng.uniform(-9, 5, len(near))
    for x in (near, near, rng.normal(size=len(near)) * scales, scales * 1e12):
        found, wanted = jitted(x, x, x, x)[0], getattr(np, name)(x)
        np.testing.assert_array_max_ulp(found, wanted, 1)
        assert np.array_equal(np.signbit(found), np.signbit(wanted))
        assert "1 of them fused" in jitted.explain(x, x, x, x)
    near[7] = np.inf
    with pytest.warns(RuntimeWarning, match=f"invalid value encountered in {name}"):
        assert np.isnan(jitted(near, near, near, near)[0][7])


def test_what_where_does_not_choose_still_warns(small_blocks):
    plain = function_of("return [m.where(x > 0, y / x, x), m.where(x < 0, y, m.sqrt(x))]")
    jitted = xp.jit(plain)
    for x in (np.ones(64), np.ones(64), np.arange(64.0) - 9):
        assert observed(jitted, x, x, x, x + 1) == observed(plain, x, x, x, x + 1)


@pytest.mark.parametrize("how", ["ignore", "warn"])
def test_a_loop_keeps_the_errstate_around_it(how):
    loop = "m.while_loop(lambda s: s[0] < 3, lambda s: (s[0] + 1, s[1] / x), (x[0] * 0, y))"
    plain = function_of(f"with m.errstate(divide='{how}'): return [{loop}[1]]")
    jitted = xp.jit(plain, strict=True)
    for x in (np.ones(4), np.ones(4), np.arange(4.0)):
        assert observed(jitted, x, x, x, x + 1) == observed(plain, x, x, x, x + 1)


def test_a_warning_that_is_an_error_leaves_the_later_writes_unmade():
    f = xp.jit(function_of("for i in range(2 * N): y[i] = 1 / x[i]"))
    x, y = np.ones(2 * N), np.zeros(2 * N)
    for _ in range(2):
        f(None, None, x, y.copy())
    x[5] = 0
    with warnings.catch_warnings(action="error"), pytest.raises(RuntimeWarning, match="divide by zero"):
        f(None, None, x, y)
    assert y.tolist() == [1] * 5 + [0] * (2 * N - 5)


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


def test_a_window_is_the_view_that_its_key_gives():
    rng, base = random.Random(0), np.arange(120).reshape(4, 5, 6)
    parts = (0, -1, None, ..., slice(None), slice(1, None), slice(None, None, -2), slice(2, 0, -1))
    for _ in range(500):
        key = tuple(rng.choices(parts, k=rng.randint(1, 3)))
        if type(view := outcome(base.__getitem__, key)) is np.ndarray and view.size:
            offset, shape, strides, _ = windows.window(base.shape, base.strides, key)
            assert np.ndarray(shape, base.dtype, base, offset, strides).tolist() == view.tolist()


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


@pytest.mark.parametrize("kind", range(4), ids=["plain", "fused", "packed", "packed, without Numba"])
def test_random_loops(kind, request, monkeypatch):
    if kind:
        request.getfixturevalue("small_blocks" if kind < 3 else "without_numba")
    if kind > 1:
        monkeypatch.setattr(packing, "LONG", 3)
        monkeypatch.setattr(packing, "_PART", 29)
        monkeypatch.setattr(fusion, "_IN_A_PART", 0)
    for seed in range(kind, (40 if kind == 3 else 240) * EFFORT, 4):
        rng = random.Random(seed)
        dtype = rng.choice(("float64", "float32", "int64"))
        left_to_python(random_loop(rng), lambda seed, dtype=dtype: arguments(seed, dtype))
