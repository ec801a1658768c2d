"""Elementwise functions and operators give NumPy's answers, and the standard's where NumPy departs."""

import cmath
import itertools
import math
import operator
import warnings

import numpy as np
import pytest

import anyxp as xp
from anyxp._backends.loading import ops_for
from anyxp._rules.declaring import TO_BOOL, TO_FLOAT
from support import (
    COMPLEX,
    ELEMENTWISE,
    FLOATS,
    INTEGERS,
    assert_like_numpy,
    assert_same,
    dtypes_of,
    extremes,
    few,
    flushed,
    inf,
    nan,
    outcome,
    sample,
    sweep,
)

ARITHMETIC = "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift".split()
COMPARING = ["eq", "ne", "lt", "le", "gt", "ge"]


def where_numpy_is_right(name, *arrays):
    """Mask out the special cases that have tests of their own below."""
    x, kind = arrays[0], arrays[0].dtype.kind
    if kind == "c" and name in ("expm1", "tanh", "sign", "reciprocal", "log1p"):
        return np.isfinite(x) & (abs(x) > 0.1)
    if kind == "c" and name in ("asin", "asinh", "acosh"):  # builds of NumPy differ
        odd, other = (x.real, x.imag) if name == "asinh" else (x.imag, x.real)
        return ~(np.isnan(odd) & (other == 0 if name == "acosh" else np.isinf(other)))
    if kind == "c" and name == "pow":  # large or infinite powers have no digit to compare
        return (arrays[1] == 0) | (
            np.isfinite(x) & (abs(x) < 4) & (abs(arrays[1]) < 4) & ((x == 0) | (abs(x) > 0.1))
        )
    if kind == "f" and name == "floor_divide":
        return ~np.isinf(x) & ~np.isinf(arrays[1])
    if kind == "i" and name == "pow":
        return arrays[1] >= 0
    if x.dtype == np.float16 and name == "nextafter":
        return x != arrays[1]
    return np.ones(x.shape, bool)


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_extreme_values_give_numpys_answer_in_vector_and_scalar_code(name, device, whole_blocks):
    taken = [dtype for dtype in dtypes_of(device) if np.dtype(dtype).kind in ELEMENTWISE[name].kinds]
    corrected = [dtype.name for dtype in ops_for(device.backend).corrections.get(name, ())]
    corrected = [
        dtype for dtype in ("int8", "uint64", "float16", "float32", "complex64") if dtype in corrected
    ]
    for dtype in sorted({*few(device, taken, 1), *dtypes_of(device, corrected)}):
        if (name, dtype) == ("round", "bool"):
            continue
        values = extremes(dtype)
        arrays = (
            [np.tile(values, 5)]
            if ELEMENTWISE[name].arity == 1
            else [np.repeat(values, len(values)), np.tile(values, len(values))]
        )
        arrays = [a[where_numpy_is_right(name, *arrays)] for a in arrays]
        expected = getattr(np, name)(*arrays)
        kept = ~np.any([flushed(a, device) for a in (*arrays, expected)], axis=0)
        if dtype in COMPLEX and device.backend in ("jax", "cupy"):  # the manual leaves these open
            if name == "divide":
                kept &= np.isfinite(arrays[0]) & np.isfinite(arrays[1]) & (arrays[1] != 0)
            if name in ("sin", "asin", "asinh") and device.backend == "cupy":
                kept &= ~(np.isnan(expected) & np.isinf(expected))
        arrays, expected = [a[kept] for a in arrays], expected[kept]
        options = {
            "ulps": 16 if dtype in COMPLEX else 4,
            "zeros": dtype in FLOATS and name not in ("maximum", "minimum"),
        }
        dense = [xp.asarray(a, device=device) for a in arrays]
        assert_same(getattr(xp, name)(*dense), expected, device, **options)
        if not xp.is_lazy_array(dense[0]):  # which has no strides
            strided = [xp.asarray(np.repeat(a, 2), device=device)[::2] for a in arrays]
            assert_same(getattr(xp, name)(*strided), expected, device, **options)


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_empty_and_zero_dimensional_arrays_and_refused_dtypes(name, device):
    for dtype, shape in few(device, itertools.product(dtypes_of(device), [(), (0,), (2, 0)]), 1):
        is_exact = np.dtype(dtype).kind in "biu"
        if is_exact and (ELEMENTWISE[name].lift == TO_FLOAT or name == "round"):
            continue  # the policy decides these
        arrays = [np.full(shape, 1, dtype)] * ELEMENTWISE[name].arity
        row = ELEMENTWISE[name]
        is_taken = np.dtype(dtype).kind in row.kinds or row.lift == TO_BOOL or (row.lift and dtype == "bool")
        options = {"raises": None if is_taken else TypeError, "ulps": 16, "scale": 1}
        assert_like_numpy(lambda m, *a: getattr(m, name)(*a), *arrays, device=device, **options)


@pytest.mark.parametrize("name", [name for name in ELEMENTWISE if name not in ("real", "imag")])
def test_a_result_never_shares_memory_with_its_input(name, device):
    for dtype in few(device, dtypes_of(device), 1):
        x = xp.ones(3, dtype=dtype, device=device)
        result = outcome(getattr(xp, name), *[x] * ELEMENTWISE[name].arity)
        if result is not TypeError:
            result[...] = 0
            assert x.tolist() == [1, 1, 1]


@pytest.mark.parametrize("symbol", ARITHMETIC + COMPARING)
def test_operators_on_every_pair_of_dtypes(symbol, device):
    apply = getattr(operator, symbol)
    with sweep(device, [TypeError]) as check:  # not every operator takes every kind
        for first, second in itertools.product(dtypes_of(device), repeat=2):
            a, b = sample((3, 4), first), np.asarray(3).astype(second)  # 0-d, which must promote too
            if "uint64" in (first, second) and "i" in (a.dtype.kind, b.dtype.kind):
                with pytest.raises(TypeError, match="uint64"):
                    apply(xp.asarray(a, device=device), xp.asarray(b, device=device))
            elif symbol != "truediv" or a.dtype.kind in "fc" or b.dtype.kind in "fc":
                # A complex power through exp and log loses log(result) units in the last place.
                check(lambda m, x, y: apply(x, y), a, b, ulps=64 if symbol == "pow" else 16)


@pytest.mark.parametrize("symbol", ARITHMETIC + COMPARING)
def test_operators_with_python_scalars_on_either_side(symbol, device):
    apply = getattr(operator, symbol)
    with sweep(device, [TypeError, OverflowError, *[ValueError] * (symbol == "pow")]) as check:
        for dtype, scalar in itertools.product(
            dtypes_of(device), [True, 0, 2, -3, 200, 70000, 2**63, 0.1, -2.5, 1e300, 1 - 2j]
        ):
            a = np.array([1, 2, 3, 100]).astype(dtype)
            if abs(scalar) > 3 and ((symbol == "pow" and dtype not in INTEGERS) or dtype in COMPLEX):
                continue  # no digit to compare
            if dtype == "bool" and (scalar == 2**63 or symbol == "pow"):
                continue  # NumPy's own shortcuts depart from its promotion rules
            if symbol == "floordiv" and dtype in FLOATS and abs(scalar) > float(np.finfo(dtype).max):
                continue  # the scalar is infinite here, which is a special case
            if symbol == "pow" and dtype in COMPLEX:
                a = a[:3]
            for function in (lambda m, x, s=scalar: apply(x, s), lambda m, x, s=scalar: apply(s, x)):
                check(function, a, ulps=500 if symbol == "pow" else 4)


@pytest.mark.parametrize("symbol", ARITHMETIC)
def test_in_place_operators_write_through_views_or_change_nothing(symbol, device):
    apply = getattr(operator, "i" + symbol.rstrip("_"))

    def update(m, x, y):
        view = x[1:]
        assert apply(view, y) is view
        return x

    with sweep(device, [TypeError, OverflowError]) as check:
        for first, second in itertools.product(dtypes_of(device), repeat=2):
            if "uint64" in (first, second) and "i" in (first[0], second[0]):
                continue
            a, b = np.array([5, 1, 2, 3]).astype(first), np.array([1, 2, 3]).astype(second)
            check(update, a, b, ulps=16)
        for dtype, scalar in itertools.product(dtypes_of(device)[1:], [2, 0.5, 300]):
            a = np.array([5, 1, 1, 0]).astype(dtype)
            check(lambda m, x, s=scalar: update(m, x, s), a, ulps=16)


@pytest.mark.parametrize("dtype", ["int32", "uint32", "float32", "complex64"])
def test_in_place_operators_read_overlapping_operands_first(dtype, device):
    def shifted(m, x):
        x[2::2] += x[:-2:2]
        x[1:] *= x[:-1]
        square = m.reshape(x, (8, 8))
        square -= square.T
        square += square[0]
        return x

    assert_like_numpy(shifted, sample(64, dtype), device=device)


def test_a_failed_in_place_operator_changes_nothing(device):
    x = xp.asarray([1, 2], device=device)
    with pytest.raises(TypeError, match="cannot hold"):
        x += 0.5
    with pytest.raises(ValueError):
        x += xp.ones((2, 2), dtype=xp.int64, device=device)
    assert x.tolist() == [1, 2]


@pytest.mark.parametrize("name", [name for name, row in ELEMENTWISE.items() if row.arity == 2])
def test_shapes_that_do_not_broadcast_raise_value_error(name, device):
    for dtype in ("uint32", "float32", "complex64"):
        if np.dtype(dtype).kind in ELEMENTWISE[name].kinds:
            with pytest.raises(ValueError):
                getattr(xp, name)(
                    xp.ones(2, dtype=dtype, device=device), xp.ones(3, dtype=dtype, device=device)
                )


@pytest.mark.parametrize(
    ("function", "values", "expected"),
    [
        (lambda x: x // 2, [inf, -inf], [inf, -inf]),
        (lambda x: x // -inf, [1.0, -1.0], [-0.0, 0.0]),
        (lambda x: x**0.5, [-inf, -0.0, 4.0], [inf, 0.0, 2.0]),
        (lambda x: x ** xp.full((), 0.5, dtype=x.dtype, device=x.device), [-inf, -0.0], [inf, 0.0]),
        (lambda x: x**-0.5, [-inf, -0.0], [0.0, inf]),
        (lambda x: x % 3, [-3.0, 3.0], [0.0, 0.0]),
        (lambda x: x % 0.5, [3e38], [0.0]),
        (lambda x: 0 / x, [1e-40], [0.0]),
        (lambda x: xp.nextafter(xp.astype(x, xp.float16), -0.0) * xp.ones_like(x), [0.0], [-0.0]),
        (
            xp.expm1,
            [complex(inf, 0), complex(nan, 0), complex(-inf, 2)],
            [complex(inf, 0), complex(nan, 0), -1 + 0j],
        ),
        (xp.tanh, [complex(inf, 2)], [1 + 0j]),
        (xp.sign, [complex(-0.0, 0), complex(inf, nan), 3e38 + 0j], [0j, complex(nan, nan), 1 + 0j]),
        (xp.log1p, [complex(inf, nan)], [complex(inf, nan)]),
        (xp.round, [complex(inf, 0.5)], [complex(inf, 0)]),
        (lambda z: z + complex(inf, 0), [1 + 0j], [complex(inf, 0)]),
    ],
)
def test_the_standards_special_cases(function, values, expected, device):
    dtype = "complex64" if isinstance(values[0], complex) else "float32"
    if device.backend in ("jax", "cupy") and values == [1e-40]:
        expected = [nan]  # these take a subnormal divisor for zero
    x = xp.asarray(values * 64, dtype=dtype, device=device)
    assert_same(function(x), np.array(expected * 64, dtype), device, zeros=True)


def test_complex_functions_are_accurate_near_zero(device):
    z = xp.asarray([1e-6 + 1e-6j], dtype=xp.complex64, device=device)
    assert cmath.isclose(xp.log1p(z).item(), 1e-6 + 0.999999e-6j, rel_tol=1e-6)
    assert cmath.isclose(xp.expm1(z).item(), 1e-6 + 1.000001e-6j, rel_tol=1e-6)


def test_negative_integer_powers_are_refused_on_a_cpu():
    for spec, exponent in itertools.product(("numpy", "torch"), (-1, [1, -1])):
        with pytest.raises(ValueError, match="negative integer powers"):
            xp.asarray([2, 3], device=spec) ** exponent


def test_clip(device):
    for dtype in few(device, dtypes_of(device), 2):
        a, low = sample((4, 5), dtype), sample(5, dtype, seed=1)
        assert_like_numpy(lambda m, x, y: m.clip(x, y, None), a, low, device=device)
        assert_like_numpy(lambda m, x, y: m.clip(x, None, y), a, low, device=device)
        assert_like_numpy(lambda m, x: m.clip(x, 0, 1), a, device=device)
    x = xp.asarray([0, 5, 100], dtype=xp.int8, device=device)
    assert_same(xp.clip(x, -1000, 1000), np.array([0, 5, 100], "int8"))
    assert xp.clip(x, 0.5, 7.5).tolist() == [0.5, 5.0, 7.5]
    assert xp.clip(x, 9, 3).tolist() == [3, 3, 3]
    floats = xp.asarray([1.0, nan], dtype=xp.float32, device=device)
    assert_same(xp.clip(floats, max=1e300), np.array([1, nan], "float32"))
    assert all(map(math.isnan, xp.clip(floats, nan, 2.0).tolist()))


@pytest.mark.parametrize("name", ops_for("numpy").corrections)
def test_a_correction_warns_only_where_numpy_does(name):
    def warns(function, *arrays):
        with warnings.catch_warnings(record=True, action="always") as found:
            function(*arrays)
        return bool(found)

    for dtype in ("float32", "complex64"):
        if getattr(xp, dtype) in ops_for("numpy").corrections[name]:
            values = extremes(dtype)[:: 1 if ELEMENTWISE[name].arity == 1 or dtype in FLOATS else 7]
            for point in itertools.product(values, repeat=ELEMENTWISE[name].arity):
                arrays = [np.array([value]) for value in point]
                assert warns(getattr(xp, name), *arrays) <= warns(getattr(np, name), *arrays), point


def test_the_special_cases_in_which_builds_of_numpy_differ(device):
    """The standard leaves the sign of each part that is not NaN open."""
    for function, given, expected in (
        (xp.acosh, [complex(0, nan), complex(-0.0, nan)], (nan, np.pi / 2)),
        (xp.asinh, [complex(nan, inf), complex(nan, -inf)], (inf, nan)),
        (xp.asin, [complex(inf, nan), complex(-inf, nan)], (nan, inf)),
    ):
        found = function(xp.asarray(given * 20, dtype=xp.complex64, device=device))
        for part, value in zip((found.real, found.imag), expected, strict=True):
            assert_same(abs(part), np.full(40, value, "float32"), ulps=1)
