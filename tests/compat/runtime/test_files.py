"""`save`, `savez` and `load`."""

import io
import itertools
import os
import tracemalloc
import zipfile

import numpy as np
import pytest
from numpy.lib import format as npy

import anyxp as xp
from support import assert_same, dtypes_of, extremes, run_python

MATRIX = np.arange(6, dtype="float32").reshape(2, 3)


def test_numpy_reads_what_is_saved(device, tmp_path):
    arrays = {dtype: extremes(dtype) for dtype in dtypes_of(device)} | {
        "path": MATRIX.T,
        "file": np.ones((), "int8"),
    }
    xp.savez(tmp_path / "all of them", **xp.send(arrays, device))
    ours = xp.load(tmp_path / "all of them", device)
    with np.load(tmp_path / "all of them.npz") as theirs:
        assert list(ours) == list(theirs) == list(arrays)
        for name, values in arrays.items():
            xp.save(str(tmp_path / "one.npy"), ours[name])
            for loaded in (ours[name], xp.asarray(theirs[name]), xp.asarray(np.load(tmp_path / "one.npy"))):
                assert_same(loaded, values, zeros=True)


@pytest.mark.parametrize(
    "values",
    [
        np.asfortranarray(MATRIX),
        MATRIX.astype(">f4"),
        np.asfortranarray(MATRIX + 1j, ">c8"),
        MATRIX[0, 1],
        MATRIX[:0],
    ],
)
@pytest.mark.parametrize("write", [np.save, np.savez, np.savez_compressed])
def test_files_as_people_have_them_load_and_can_be_written_to(device, tmp_path, values, write):
    with (tmp_path / "Données 1.NPY").open("wb") as file:
        write(file, values)
    with xp.using_device(device), xp.using_dtype("half"):
        loaded = xp.load(str(tmp_path / "Données 1.NPY"))
    x = loaded if write is np.save else loaded["arr_0"]
    assert_same(x, values, device)
    x += 1
    assert_same(x, values + 1)


def header(shape):
    stream = io.BytesIO()
    npy.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return stream.getvalue() + bytes(16)


def written(write, values):
    stream = io.BytesIO()
    write(stream, values)
    return stream.getvalue()


def zipped(member):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", member)
    return stream.getvalue()


BAD_FILES = {
    "cut data": (written(np.save, MATRIX)[:-1], "truncated"),
    "cut header": (written(np.save, MATRIX)[:30], "truncated"),
    "cut archive": (written(np.savez, MATRIX)[:-30], "truncated"),
    "empty": (b"", "not a NumPy file"),
    "text": (b"1,2,3\n4,5,6\n", "not a NumPy file"),
    "vast claim": (header((10**6, 10**6)), "claims shape"),
    "large claim": (header((10**8,)), "claims shape"),
    "claim in an archive": (zipped(header((10**8,))), "claims shape"),
    "vast header": (b"\x93NUMPY\x02\x00\xff\xff\xff\x7f{", "not a NumPy file"),
    "objects": (written(np.save, np.array([{}])), "pickled objects"),
    "objects in an archive": (written(np.savez, np.array([{}])), "pickled objects"),
    "strings": (written(np.save, np.array(["a"])), "numbers only"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_without_a_large_allocation(device, tmp_path, name):
    content, message = BAD_FILES[name]
    (tmp_path / "bad").write_bytes(content)
    xp.ones(1, device=device)
    tracemalloc.start()
    try:
        with pytest.raises((ValueError, TypeError), match=message) as caught:
            xp.load(tmp_path / "bad", device)
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()
    assert "bad" in str(caught.value)


@pytest.mark.parametrize("save", [xp.save, lambda path, x: xp.savez(path, first=MATRIX, second=x)])
def test_a_failed_or_interrupted_write_leaves_the_old_file_whole(device, tmp_path, save, monkeypatch):
    save(tmp_path / "x", MATRIX)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(TypeError, match="bfloat16"):
        save(tmp_path / "x", xp.ones(2, dtype=xp.bfloat16, device="torch"))

    def interrupted(stream, *args, **kwargs):
        stream.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(npy, "write_array", interrupted)
    with pytest.raises(KeyboardInterrupt):
        save(tmp_path / "x", xp.ones(2, device=device))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_saving_keeps_a_link_and_the_permissions(tmp_path):
    xp.save(tmp_path / "real.npy", [1])
    (tmp_path / "real.npy").chmod(0o640)
    (tmp_path / "link.npy").symlink_to("real.npy")
    xp.save(tmp_path / "link.npy", [2])
    assert np.load(tmp_path / "real.npy").tolist() == [2]
    assert (tmp_path / "real.npy").stat().st_mode & 0o777 == 0o640
    with pytest.raises(FileNotFoundError, match="Create the folder"):
        xp.save(tmp_path / "no/x.npy", [1])


def test_a_name_that_fits_several_files_is_refused(tmp_path):
    xp.save(tmp_path / "ck", [1])
    assert xp.load(os.fsencode(tmp_path / "ck")).tolist() == [1]
    xp.savez(os.fsencode(tmp_path / "ck"), x=[2])
    with pytest.raises(ValueError, match=r"ck\.npy and .*ck\.npz all fit"):
        xp.load(tmp_path / "ck")
    (tmp_path / "ck.npz").rename(tmp_path / "ck")
    with pytest.raises(ValueError, match=r"ck and .*ck\.npy all fit"):
        xp.load(tmp_path / "ck")
    assert xp.load(tmp_path / "ck.npy").tolist() == [1]


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_members_without_numbers_are_handed_over_as_numpy_gives_them(device, tmp_path):
    others = {
        "title": np.array("Données"),
        "day": np.array(["2020-01-02"], "M8[D]"),
        "row": np.ones(1, [("π", "f4")]),
    }
    np.savez(tmp_path / "run.npz", **others, values=MATRIX)
    with zipfile.ZipFile(tmp_path / "run.npz", "a") as archive:
        archive.writestr("notes.txt", "plain")
    loaded = xp.load(tmp_path / "run.npz", device)
    assert_same(loaded.pop("values"), MATRIX, device)
    assert loaded.pop("notes.txt") == b"plain" and repr(loaded) == repr(others)


@pytest.mark.parametrize("version", [b"\x04\x00", b"\x01\x07", b"\x00\x00"])
def test_an_unknown_version_is_refused(version):
    content = written(np.save, MATRIX)
    with pytest.raises(ValueError, match=r"unknown \.npy version"):
        xp.load(io.BytesIO(content[:6] + version + content[8:]))


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_any_damaged_byte_of_an_archive_is_named_or_harmless(write, tmp_path):
    content = written(write, MATRIX)
    for place, change in itertools.product(range(len(content)), (1, 128)):
        (tmp_path / "bad").write_bytes(
            content[:place] + bytes([content[place] ^ change]) + content[place + 1 :]
        )
        try:
            assert_same(xp.load(tmp_path / "bad")["arr_0"], MATRIX)
        except ValueError as error:
            assert "bad" in str(error), place


def test_what_is_write_protected_stays_as_it_is():
    code = """
        import os, tempfile, numpy as np, pytest, anyxp as xp
        with tempfile.TemporaryDirectory() as folder:
            xp.save(f"{folder}/kept", [1])
            os.mkdir(f"{folder}/closed", 0o555), os.chmod(f"{folder}/kept.npy", 0o444)
            os.chmod(folder, 0o777)
            user = os.getuid()
            os.setresuid(user or 65534, user or 65534, user)  # root may write anywhere
            for name, message in (("kept", "write-protected"), ("closed/x", "closed is read-only")):
                with pytest.raises(PermissionError, match=message):
                    xp.save(f"{folder}/{name}", [2])
            os.setresuid(user, user, user)
            assert np.load(f"{folder}/kept.npy").tolist() == [1]
    """
    run_python(code)


def test_a_target_that_is_open_elsewhere_is_named_and_kept(tmp_path, monkeypatch):
    def refuse(*paths):  # as Windows does
        raise PermissionError(13, "Access is denied")

    xp.save(tmp_path / "x", [1])
    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(PermissionError, match=r"x\.npy .*open or mapped"):
        xp.save(tmp_path / "x", [2])
    assert os.listdir(tmp_path) == ["x.npy"] and xp.load(tmp_path / "x").tolist() == [1]
