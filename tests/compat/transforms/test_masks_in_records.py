"""A length that depends on the values stays in a record, unless Python reads it."""

import re
import warnings

import numpy as np
import pytest

import anyxp as xp
import anyxp.numpy as anp
from anyxp.testing import count_transfers
from support import assert_same, few
from vocabulary import CALLS, DIFFERENTIATED, leaves, operands

ARRAYS = {name: x for name, x in operands(4).items() if type(x) is np.ndarray}
MORE = """
    a[1:]; a[::-1]; a[-1]; a[:, None] * b; a.reshape(-1, 1); a.reshape(2, -1); M.ravel(); M.flatten("F")
    M.T.copy(); M.copy(); M.T.reshape(-1); M[:, 0]; M[::-1, 1:]; M.mean(0).shape[0] * v[:1]; len(a) * b
    a.size * b; a.nbytes * b; [*a]; a[a > 0.5]; a[j]; m.take(a, j, mode="wrap"); m.sum(a, where=mask)
    c.__iadd__(b); c.__iadd__(1); c[1:].__imul__(2); c[::-1].__iadd__(b); C.T.__imul__(v[:, None].T)
    C.reshape(-1).__setitem__(0, 5.0); c.__setitem__(mask, 0.0); c.__setitem__([0, 3], 1.0); c.fill(2.0)
    m.einsum("ij->ji", C).__iadd__(1); m.max(a, initial=0.0); m.mean(M, 0); m.var(M, 0, ddof=1)
    m.add(a, b, out=c)
    m.concat([a, b[:1]]); m.flip(a); m.repeat(a, j); m.sort(a)[::-1]; m.std(M, -1, keepdims=True)
"""
CASES = [call.replace("xp.", "m.") for call in CALLS.values()]
CASES += [call.strip() for call in re.split("; |\n", MORE.strip())] + DIFFERENTIATED


def function_of(source, m=xp, **scope):
    exec(f"def f{source}", scope := {"m": m, "n": 16, "k": 4, **scope})
    return scope["f"]


def results(function, args):
    try:
        with warnings.catch_warnings(action="ignore"):
            found = leaves(function(*args))
            return [xp.to_numpy(x) if hasattr(x, "device") else np.asarray(x) for x in found]
    except Exception as error:
        return type(error)


def check(call, m, device, shares):
    """Each array of the call is cut to a share of its rows, by a mask."""
    names = [name for name in ARRAYS if re.search(rf"(?<![.\w]){name}\b(?!=)", call)]
    cuts = "".join(f"    {name} = {name}[keep[{i}]]\n" for i, name in enumerate(names))
    after = ", ".join(name for name in names if name in ("c", "C"))
    plain = function_of(f"(keep, {', '.join(names)}):\n{cuts}    return {call}, [{after}]", m)
    jitted = xp.jit(plain)
    for share in shares if names else ():
        keep = [np.arange(len(ARRAYS[name])) < share * len(ARRAYS[name]) for name in names]
        args = xp.send([keep, *[ARRAYS[name] for name in names]], device)
        args = args if m is xp else [[*map(anp.asarray, args[0])], *map(anp.asarray, args[1:])]
        with xp.using_device(device):
            found, wanted = results(jitted, args), results(plain, args)
        assert found is wanted if type(wanted) is type else len(found) == len(wanted)
        for x, y in zip(found, wanted, strict=True) if type(wanted) is list else ():
            assert (x.shape, x.dtype) == (y.shape, y.dtype)
            x, y = (np.sort(x), np.sort(y)) if "unique_values" in call else (x, y)  # NumPy's order is open
            if "empty" not in call and x.dtype != object:
                np.testing.assert_allclose(x, y, 1e-6, 1e-9)


@pytest.mark.parametrize("start", range(0, len(CASES), 64))
def test_every_function_follows_the_length_or_is_not_replayed(start, device, whole_blocks):
    orders = (1, 0.75, 0.01, 0), (0.01, 1), (0, 0.5)
    runs = [(call, m, shares) for call in CASES[start : start + 64] for m in (xp, anp) for shares in orders]
    failures = []
    for call, m, shares in few(device, runs[:: 1 if device.backend == "numpy" else 5], 1):
        try:
            check(call, m, device, shares)
        except Exception as error:
            failures.append(f"{call} in {m.__name__} for {shares}: {error!r:.150}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("m", [xp, anp])
@pytest.mark.parametrize(
    "body",
    [
        *("x[x > 0]", "x[x > 0].sum()", "m.mean(x[x > 0] ** 2)", "m.std(x[x > 0])", "m.max(x[x > -1])"),
        *("m.nonzero(x > 0)", "m.where(x > 0)[0] + 1", "m.unique(m.round(x))", "m.flatnonzero(x > 0)"),
        *("m.unique(m.round(x), return_counts=True)", "x[m.nonzero(x > 0)]", "m.sort(x[x > 0])[1:]"),
        *(
            "y[x > 0].mean(axis=0).shape[0] * x",
            "y[x > 0] @ y[0]",
            "x[x > 0] @ x[x > 0]",
            "m.argwhere(y > 0)",
        ),
        *("m.concatenate([x[x > 0], x[x < 0]])", "m.cumsum(x[x > 0])", "x[x > 0][:, None] * y[0]"),
        *(
            "x[x > 0] += 1",
            "y[x > 0] = y[x > 0] ** 2 - y[0]",
            "y[0, 0] = x[x > 0].mean()",
            "x[x > 0] *= x[x > 0]",
        ),
        *("x[m.nonzero(x < 0)[0]] = 0", "m.median(x[x > 0])", "m.linalg.norm(x[x > 0])", "x[x > 0].copy()"),
        *(
            "m.histogram(x[x > 0], 3)",
            "m.unique(x[x > 0], return_inverse=True)",
            "m.bincount(m.nonzero(x > 0)[0])",
        ),
    ],
)
def test_masks_are_replayed(body, m, device, whole_blocks):
    plain = function_of(f"(x, y):\n    {body if ' = ' in body or '= ' in body else 'return ' + body}", m)
    jitted = xp.jit(plain, strict=True)
    for seed in few(device, range(4), 3):
        found = []
        for function in (plain, jitted):
            rng = np.random.default_rng(seed)
            args = [m.asarray(xp.asarray(rng.normal(size=s), device=device)) for s in (12, (12, 3))]
            with count_transfers() as counts, warnings.catch_warnings(action="ignore"):
                result = function(*args)
            found.append([counts.to_host, *[xp.to_numpy(x) for x in leaves([result, args]) if x is not None]])
        assert found[0][0] == found[1][0] or (m is anp and found[1][0])  # whose plain scalars are the host's
        for x, y in zip(found[0][1:], found[1][1:], strict=True):
            assert_same(xp.asarray(y), x, ulps=4)


@pytest.mark.parametrize(
    "body",
    [
        *("len(x[x > 0]) * x", "x[x > 0].shape[0] * x", "(x[x > 0] + 1).size * x", "sum(x[x > 0])"),
        *("m.arange(m.nonzero(x)[0].size)", "xp.grad(lambda x: m.sum(x[x > 0]))(x)"),
        *(
            "xp.grad(lambda y: x[0])(x[x > 0])",
            "xp.while_loop(lambda s: s < 9, lambda s: s + len(p), x[0])",
            "xp.while_loop(lambda s: s[0] < 9, lambda s: s + 1, p)",
        ),
    ],
)
@pytest.mark.parametrize("m", [xp, anp])
def test_reading_a_length_ends_the_replay(body, m):
    f = function_of(f"(x):\n    p = x[x > 0]\n    return {body}", m, xp=xp)
    with pytest.raises(xp.JitWarning, match="reads a length that depends on the values"):
        xp.jit(f, strict=True)(m.asarray([1.0, -1.0, 2.0]))


def test_a_loop_reads_a_selection_of_any_length():
    @xp.jit(strict=True)
    def f(x):
        chosen = x[x > 0]
        return xp.while_loop(lambda s: s < 20, lambda s: s + xp.sum(chosen * 2), x[0] * 0)

    for x, total in (([1.0, -1, 2], 24), ([1.0, 4, 2], 28), ([5.0, -1, -2], 20)):
        assert f(xp.asarray(x)) == total


def test_a_caught_error_of_an_empty_selection_is_not_baked_in():
    @xp.jit
    def f(x):
        try:
            return xp.max(x[x > 0])
        except ValueError:
            return x[0]

    with warnings.catch_warnings(action="ignore"):
        assert [float(f(xp.asarray(x))) for x in ([-1.0, -2], [-1.0, 3], [-4.0, -2]) * 2] == [-1, 3, -4] * 2


def test_an_unexpectedly_empty_selection_makes_no_write_twice():
    @xp.jit(strict=True)
    def f(x):
        x += 1
        return anp.mean(x[x > 5])

    for _ in range(2):
        assert f(np.array([5.0, 7.0])) == 7
    x = np.zeros(2)
    with pytest.warns(RuntimeWarning):
        assert np.isnan(f(x)) and x.tolist() == [1, 1]


def test_a_constant_mask_has_a_known_length():
    inside = np.array([True, False, True])
    f = xp.jit(xp.grad(lambda x: xp.sum(x[inside] ** 2) / len(x[inside])), strict=True)
    for x in ([1.0, 2, 3], [4.0, 5, 6]):
        assert f(xp.asarray(x)).tolist() == [x[0], 0, x[2]]
