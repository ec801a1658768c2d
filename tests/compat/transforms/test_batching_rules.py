"""Under `vmap` every public function gives what a loop gives, without one, or is refused for its shape."""

import re

import numpy as np
import pytest

import anyxp as xp
from anyxp._transforms.batching import interpreter
from support import SLOW, assert_same, few
from vocabulary import CALLS, DIFFERENTIATED, leaves, operands

ARRAYS = {name: x for name, x in operands(4).items() if type(x) is np.ndarray}
REFUSED = {
    **dict.fromkeys("unique unique_all unique_counts unique_inverse unique_values".split(), "i"),
    **dict.fromkeys("union1d intersect1d setxor1d setdiff1d".split(), "i j"),
    **dict.fromkeys("nonzero argwhere flatnonzero compress extract piecewise a[mask]".split(), "mask"),
    **dict.fromkeys("allclose array_equal array_equiv".split(), "a b"),
    **{"real_if_close": "z", "delete": "v_i"},
}
"""The operands that decide a shape or a Python value, by function."""
MORE = """
    M[j[0] % 4]; M[:, j[:3] % 4]; M[j[:2] % 4, None, i[:2] % 4]; M[1, ..., i[:2] % 4]
    M[None, j[:4].reshape(2, 2) % 4]; a.reshape(2, 2, 4)[:, j[:3] % 2, 1]
    a.reshape(2, 2, 4)[j[:3] % 2, :, i[:3] % 4]; a.reshape(2, 2, 4)[0, :, j[:3] % 4]
    a.reshape(2, 2, 2, 2)[:, j[0] % 2, :, [0, 1, 1]]; M[[True, False, True, False], j[:2] % 4]; M[True]
    M[..., 1, 2]; C.__setitem__(j[0] % 4, v); C.__setitem__((slice(None), v_i[:2]), T[:4, :2])
    C.__setitem__((v_i, None, 1), a[0]); C.__setitem__((v_i[:2], ..., v_i[2:]), v[:2])
    C.reshape(2, 2, 4).__setitem__((0, slice(None), v_i[:3]), T[:3, :2]); C.__setitem__(0, v[None, None])
    C.__setitem__([True, False, True, False], v); c.__setitem__(mask, 0.5); C.__setitem__(mask[:4], v)
    C.__setitem__((slice(None), mask[:4]), v[:, None]); C.__setitem__((1, mask[:4]), a[0])
    C.__setitem__(mask.reshape(4, 4), a[0]); C.__setitem__(mask[0], v); C.T[1:].__imul__(v)
    m.add.at(C, (j % 4, i % 4), a); m.sum(a[0]); m.argmax(M, keepdims=True); m.argmin(a[0]); m.flip(M)
    m.roll(M, 3); m.cumsum(a[0]); m.max(M, (-1, 0)); m.squeeze(M[:1], 0); m.expand_dims(M, (0, -1))
    m.reshape(M.T, (-1, 2)); m.repeat(M, 2); m.fft.fftshift(M, 0); m.searchsorted(table, M, "right")
    m.searchsorted(v, a, sorter=m.argsort(v)); m.isin(j, i[:3], invert=True)
    m.linalg.pinv(T, rtol=a[0] / 2); m.linalg.solve(S, T[:4]); M[:, :1] @ C[:1]; m.zeros_like(M)
    m.where(mask[0], M, v); m.clip(a[0], v, 0.7); m.bincount(m.asarray([0, 2, 2, 5], device=v.device), v)
    m.quantile(M, [0.2, 0.7], 1)
"""
CASES = [(path, call.replace("xp.", "m.")) for path, call in CALLS.items()]
CASES += [("", call.strip()) for call in re.split("; |\n", MORE.strip()) + DIFFERENTIATED]


def used_in(call):
    return [name for name in ARRAYS if re.search(rf"(?<![.\w]){name}\b(?!=)", call)]


def example(name, number):
    """Return another array that is as good for every call."""
    x = ARRAYS[name]
    if x.dtype.kind in "fc":
        return x * (1 - number / 7) if name in ("S", "table") else np.roll(x, number) * (1 - number / 19)
    return x + number if name == "starts" else np.roll(x, number)


def as_function(call, names, device):
    def f(*arrays):
        scope = {
            **operands(4),
            "m": xp,
            "xp": xp,
            **{k: x.copy() for k, x in zip(names, arrays, strict=True)},
        }
        with xp.using_device(device):
            result = eval(call, scope)
        is_write = result is None or "__i" in call
        found = leaves([scope[name] for name in names] if is_write else result)
        return [y if type(y) is xp.Array else xp.asarray(y, device=device) for y in found]

    return f


def check(call, mapped, axis, count, device):
    names = used_in(call)
    f, in_axes = as_function(call, names, device), [axis if name in mapped else None for name in names]
    examples = [[example(name, i * (name in mapped)) for name in names] for i in range(count or 1)]
    args = [
        parts[0] if at is None else np.stack(parts, at).take(range(count), at)
        for parts, at in zip(zip(*examples, strict=True), in_axes, strict=True)
    ]
    found = xp.vmap(f, in_axes)(*xp.send(args, device))
    expected = zip(*[f(*xp.send(one, device)) for one in examples], strict=True)
    for y, parts in zip(found, expected, strict=True):
        wanted = np.stack([*map(xp.to_numpy, parts)])[:count]
        if re.search("empty|partition", call):
            assert (y.shape, y.dtype) == (wanted.shape, wanted.dtype)
        else:
            assert_same(y, wanted, y.device if "to_device" in call else device, ulps=4096, scale=1)


def variants(call):
    names = used_in(call)
    if names:
        yield names, 0, 3
        yield names, -1, 2
        yield names, 0, 0
    for i, name in enumerate(names if len(names) > 1 else ()):
        yield [name], i % 2, 3


@pytest.mark.parametrize("start", range(0, len(CASES), 32))
def test_a_batch_gives_what_a_loop_gives(start, device, whole_blocks, monkeypatch):
    monkeypatch.delattr(interpreter, "one_by_one")
    failures, runs = [], [(*case, *one) for case in CASES[start : start + 32] for one in variants(case[1])]
    for path, call, mapped, axis, count in few(device, runs, 1 if device.backend in SLOW else len(runs)):
        try:
            is_refused = set(REFUSED.get(path or call, "").split()) & set(mapped)
            if not count and (is_refused or "bincount(" in call):  # no example tells the shape
                continue
            if is_refused:
                with pytest.raises(TypeError, match="vmap"):
                    check(call, mapped, axis, count, device)
            else:
                check(call, mapped, axis, count, device)
        except (Exception, pytest.fail.Exception) as error:
            failures.append(f"{call} of {count} {mapped} along {axis}: {error!r:.150}")
    assert not failures, "\n".join(failures)
