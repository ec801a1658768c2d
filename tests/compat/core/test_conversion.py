"""`asarray`, moves, DLPack and the other ways in and out."""

import array
import collections
import itertools
import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch

import anyxp as xp
import vocabulary
from support import assert_same, dtypes_of, sample

SPECS = ["numpy", "torch", "sim:0", "sim:1"]


def awkward_layouts():
    base = np.arange(12.0, dtype="float32").reshape(3, 4)
    frozen = base.copy()
    frozen.flags.writeable = False
    packed = np.zeros(3, [("a", "i1"), ("b", "f4")])
    packed["b"] = [1, 2, 3]
    return [
        base[::-1],
        base[:1][::-1],
        base.astype(">f4"),
        frozen,
        packed["b"],
        np.broadcast_to(base, (2, 3, 4)),
    ]


def test_wrapping_and_unwrapping_copy_nothing(tmp_path):
    mapped = np.memmap(tmp_path / "m", "float32", "w+", shape=2)
    for native in (np.ones(2), torch.ones(2), torch.nn.Parameter(torch.ones(2)), mapped, np.ones(2, ">f8")):
        x = xp.asarray(native)
        assert x.native is native and xp.asarray(x) is x and x.to_device(x.device) is x
        assert xp.to_native({"a": [x, 1]})["a"][0] is native
        assert type(xp.add(native, native)) is xp.Array


def test_an_array_keeps_its_device_under_another_default():
    with xp.using_device("sim:0"):
        assert xp.sin(np.ones(1)).device is xp.asarray(np.ones(1)).device is xp.get_device("numpy")


def test_numpy_and_torch_share_memory_unless_asked_not_to():
    host = np.asfortranarray(np.ones((2, 3)))
    shared, own = xp.asarray(host, device="torch", copy=False), xp.asarray(host, device="torch", copy=True)
    host[0, 0] = 5
    assert (shared[0, 0].item(), own[0, 0].item()) == (5, 1)
    assert np.shares_memory(shared.to_device(-1).native, host)
    assert not np.shares_memory(xp.asarray(shared, device=-1, copy=True).native, host)


@pytest.mark.parametrize("host", awkward_layouts())
def test_any_numpy_layout_reaches_any_device(host, device):
    for move in (xp.asarray, xp.from_dlpack):
        assert_same(move(host, device=device) + 0, host.astype("float32"), device)
    x = xp.asarray(host, device=device)
    assert_same(xp.sum(xp.concat([x, x]), axis=0), 2 * host.sum(0), device)


@pytest.mark.parametrize("host", awkward_layouts())
def test_torch_gets_a_copy_of_memory_that_it_cannot_safely_share(host):
    before = host.copy()
    xp.asarray(host, device="torch")[...] = -1
    assert (host == before).all()
    with pytest.raises(ValueError, match="without a copy"):
        xp.asarray(host, device="torch", copy=False)
    assert torch.from_dlpack(xp.asarray(host)).tolist() == host.tolist()  # does not abort


def test_every_dtype_moves_between_every_pair_of_devices(device):
    for name, other in itertools.product(dtypes_of(device), SPECS):
        host = sample((2, 3), name)
        there = xp.asarray(host, device=device).to_device(other)
        assert_same(there, host, other)
        assert_same(xp.astype(there, xp.complex64, device=device), host.astype("complex64"), device)
    assert_same(xp.asarray(np.ones(1, np.ulonglong), device=device), np.ones(1, "uint64"))


def test_lazy_conjugates_keep_their_sign_on_the_way_out():
    x = xp.asarray(torch.tensor([1 + 2j]).conj().imag)
    assert np.from_dlpack(x).tolist() == xp.to_numpy(x).tolist() == x.to_device(-1).tolist() == [-2]
    with pytest.raises(ValueError, match="without a copy"):
        xp.asarray(x, device=-1, copy=False)


def test_a_foreign_dlpack_array_is_shared():
    import array_api_strict as strict

    foreign = strict.asarray([1, 2])
    x = xp.from_dlpack(foreign)
    foreign[0] = 7
    assert x.tolist() == [7, 2]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (array.array("i", [1, 2]), np.array([1, 2], "int32")),
        (b"\x01\x02", np.array([1, 2], "uint8")),
        (range(2), np.array([0, 1])),
        ([(True,), (False,)], np.array([[True], [False]])),
        ([np.float32(1), 2], np.array([1, 2], "float32")),
        (np.int16(3), np.array(3, "int16")),
        (pd.Series([1, 2], dtype="int8"), np.array([1, 2], "int8")),
        ([np.ones(2, "int8"), [2, 3]], np.array([[1, 1], [2, 3]], "int8")),
    ],
)
def test_host_data_of_many_kinds(data, expected, device):
    assert_same(xp.asarray(data, device=device), expected, device)


def test_a_list_of_arrays_is_stacked_on_their_device(device):
    x = xp.asarray([1.0, 2.0], dtype=xp.float32, device=device)
    assert_same(xp.asarray([[x[0], 0], x]), np.array([[1, 0], [1, 2]], "float32"), device)


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        ([[1, 2], [3]], ValueError, "different lengths"),
        ([1, [2]], ValueError, "different lengths"),
        ([np.ones(2), np.ones(3)], ValueError, "different lengths"),
        (["1"], TypeError, "str"),
        ("1", TypeError, "string"),
        ([1, None], TypeError, "NoneType"),
        (None, TypeError, "NoneType"),
        ({1: 2}, TypeError, "dict"),
        (np.array(["a"]), TypeError, "numbers only"),
        (np.array([1], object), TypeError, "numbers only"),
        (np.array([1], "datetime64[s]"), TypeError, "numbers only"),
        ([2**63], OverflowError, "int64"),
        (np.ma.array([1], mask=[1]), TypeError, "MaskedArray.*filled"),
        ([np.ma.array([1], mask=[1])], TypeError, "MaskedArray"),
        (np.ones((1, 1)).view(np.matrix), TypeError, "matrix"),
        (torch.eye(2).to_sparse(), TypeError, "sparse.*to_dense"),
        (scipy.sparse.eye_array(2), TypeError, "sparse"),
    ],
)
def test_bad_data_is_refused_by_name(data, error, message, device):
    with pytest.raises(error, match=message):
        xp.asarray(data, device=device)


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(SPECS, 2)))
def test_operands_on_two_devices_are_refused(first, second):
    a, b = xp.zeros(2, dtype=xp.int64, device=first), xp.zeros(2, dtype=xp.int64, device=second)
    for call in (
        *(
            lambda: a + b,
            lambda: a + b.native,
            lambda: b.native * a,
            lambda: a @ b,
            lambda: a[b],
            lambda: a.__iadd__(b),
        ),
        *(
            lambda: a.__setitem__(..., b),
            lambda: xp.concat([a, b]),
            lambda: xp.where(a > 0, b, b),
            lambda: xp.take(a, b),
        ),
        *(
            lambda: xp.clip(a, b),
            lambda: xp.isin(a, b),
            lambda: xp.asarray([a, b]),
            lambda: xp.array_namespace(a, b),
        ),
        *(
            lambda: xp.repeat(a, b),
            lambda: xp.full_like(a, b[0]),
            lambda: xp.diff(a, append=b),
            lambda: xp.meshgrid(a, b),
        ),
    ):
        with pytest.raises(xp.DeviceMismatchError, match="to_device") as caught:
            call()
        assert str(a.device) in str(caught.value) and str(b.device) in str(caught.value)


def test_send_keeps_the_structure_and_sends_a_repeated_array_once():
    Point = collections.namedtuple("Point", "x label")
    host = np.ones(2)
    tree = collections.OrderedDict(a=[host, xp.asarray(host)], b=Point(torch.ones(1), "text"), c=1.5)
    with xp.testing.count_transfers() as count:
        sent = xp.send(tree, "sim:0")
    assert (type(sent), type(sent["b"]), sent["b"].label, sent["c"]) == (type(tree), Point, "text", 1.5)
    assert sent["a"][0] is sent["a"][1] and str(sent["b"].x.device) == "sim:0"
    assert count.to_device == 2 and tree["a"][0] is host


def test_copyto_crosses_devices_and_refuses_before_it_writes(device):
    for other in SPECS:
        dst = xp.zeros((2, 2), dtype=xp.float32, device=device)
        xp.copyto(dst, xp.asarray([1, 2], device=other))
        for bad, error in (
            (xp.ones(3, device=other), ValueError),
            (xp.asarray(1j, device=other), TypeError),
            (1j, TypeError),
        ):
            with pytest.raises(error):
                xp.copyto(dst, bad)
        assert dst.tolist() == [[1, 2], [1, 2]]
    host = np.zeros(2)
    with xp.using_dtype("float16"):
        xp.copyto(host, 0.1)
    assert host.tolist() == [0.1, 0.1]


def test_a_move_refuses_to_cut_an_autograd_graph():
    x = xp.asarray(torch.ones(2, requires_grad=True)) * 2
    for cut in (
        lambda: x.to_device(-1),
        lambda: np.asarray(x),
        lambda: np.from_dlpack(x),
        lambda: xp.copyto(np.ones(2), x),
    ):
        with pytest.raises((xp.DeviceError, BufferError), match="stop_gradient"):
            cut()
    assert xp.stop_gradient(x).to_device(-1).tolist() == xp.to_numpy(x).tolist() == x.tolist() == [2, 2]


def test_device_agnostic_returns_what_the_caller_uses():
    @xp.device_agnostic
    def shifted(data, *, by):
        assert type(data["x"]) is xp.Array
        return data["x"] + xp.ones(2, dtype=data["x"].dtype) * by, "label"

    for native in (np.ones(2), torch.ones(2)):
        result, label = shifted({"x": native}, by=2)
        assert (type(result), result.tolist(), label) == (type(native), [3, 3], "label")
    assert_same(shifted({"x": xp.ones(2, device="sim:1")}, by=1)[0], np.full(2, 2.0), "sim:1")


def test_labelled_data_is_refused_by_all_but_asarray_and_array():
    plain, accepting = vocabulary.scope(xp, "cpu", 4), set()
    for path, call in vocabulary.CALLS.items():
        for name in set(re.findall(r"[(\[ ]([a-zA-Z]\w*)(?=[,)\]])", call)):
            x = plain.get(name)
            if type(x) is not xp.Array or x.ndim not in (1, 2) or re.search(rf"\b{name}[\[.]", call):
                continue
            labelled = (pd.Series if x.ndim == 1 else pd.DataFrame)(xp.to_numpy(x))
            try:
                vocabulary.evaluated(path, vocabulary.scope(xp, "cpu", 4) | {name: labelled})
            except (TypeError, AttributeError):
                continue
            accepting.add(path)
    assert accepting == {"array", "asarray", "add.at", "maximum.at"}  # the last two as an index
    with pytest.raises(TypeError, match=r"Series has labels.*xp\.asarray"):
        xp.mean(pd.Series([1.0, None]))
