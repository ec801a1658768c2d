"""Arrays in NumPy's `.npy` and `.npz` files. Nothing is ever pickled or unpickled."""

from __future__ import annotations

import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import IO, Any, TypeAlias, cast

import numpy as np
from numpy.lib import format as npy

from anyxp_devices import NUMPY_CPU, DeviceSpec

from .._core.array import ArrayLike
from .._core.context import Context
from .._core.interpreters import cannot_replay
from .._core.moves import download, upload
from .._core.operands import as_array
from .._core.placement import context_for
from .._rules.dtypes import BY_NAME, as_dtype

File: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes] | IO[bytes]

_CHUNK = 2**24
_MOST_HEADER = 2**14  # NumPy refuses headers of more than 10,000 bytes
_MOST_INFLATION = 1032  # no deflate stream grows more than this


def _name(file: File) -> str | None:
    """Return the path, or None for an open file."""
    return os.path.expanduser(os.fsdecode(file)) if isinstance(file, (str, bytes, os.PathLike)) else None


def _suffixed(name: str, suffix: str) -> str:
    return name if name.lower().endswith(suffix) else name + suffix


@contextmanager
def _replacing(file: Any, suffix: str) -> Iterator[IO[bytes]]:
    """Write beside the target, and put the new file in its place only once it is whole."""
    if (name := _name(file)) is None:
        yield file
        return
    name = _suffixed(name, suffix)
    target = os.path.realpath(name)
    folder = os.path.dirname(target)
    if not os.path.isdir(folder):
        raise FileNotFoundError(f"cannot write {name}: its folder does not exist. Create the folder first.")
    if os.path.isdir(target):
        raise IsADirectoryError(f"cannot write {name}: it is a folder. Choose another name.")
    if os.path.exists(target) and not os.access(target, os.W_OK):  # replacing it would need no permission
        raise PermissionError(
            f"cannot write {name}: it is write-protected. Allow it, or choose another name."
        )
    if not os.access(folder, os.W_OK | os.X_OK):
        raise PermissionError(
            f"cannot write {name}: the folder {folder} is read-only. Choose another folder."
        )
    scratch = os.path.join(folder, f".anyxp-{os.urandom(8).hex()}.tmp")
    try:
        with open(scratch, "xb") as stream:
            if os.path.exists(target):
                os.chmod(scratch, os.stat(target).st_mode & 0o777)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        try:
            os.replace(scratch, target)
        except PermissionError as error:  # as Windows says of a target that is open
            raise PermissionError(
                f"cannot replace {name} ({error.strerror}). If it is open or mapped elsewhere, close it."
            ) from None
    finally:
        if os.path.exists(scratch):
            os.remove(scratch)


def save(file: File, arr: ArrayLike, allow_pickle: bool = True) -> None:
    """Write one array as `.npy`, adding that suffix if it is missing. A failure leaves the old file whole.

    Unlike NumPy's, it takes an array on any device.

    >>> xp.save("ramp", xp.arange(3, device="sim:0"))
    >>> xp.load("ramp.npy").tolist()
    [0, 1, 2]
    """
    values = download(as_array(arr))
    with _replacing(file, ".npy") as stream:
        npy.write_array(stream, values, allow_pickle=False)


def _write_archive(
    file: File, unnamed: tuple[ArrayLike, ...], arrays: dict[str, ArrayLike], compress: bool
) -> None:
    import zipfile

    if type(arrays.get("allow_pickle")) is bool:  # NumPy's option, which numbers never need
        del arrays["allow_pickle"]
    for number, x in enumerate(unnamed):
        if arrays.setdefault(f"arr_{number}", x) is not x:
            raise ValueError(f"the name arr_{number} is that of an array without one. Choose another.")
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with _replacing(file, ".npz") as stream, zipfile.ZipFile(stream, "w", method) as archive:
        for name, x in arrays.items():
            values = download(as_array(x))
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, values, allow_pickle=False)


def savez(file: File, /, *args: ArrayLike, **arrays: ArrayLike) -> None:
    """Write arrays as `.npz`, adding that suffix if need be. A failure leaves the old file whole.

    Those without a name are called `arr_0`, `arr_1` and so on.

    >>> xp.savez("model", xp.zeros(2), bias=xp.ones(2))
    >>> sorted(xp.load("model.npz"))
    ['arr_0', 'bias']
    """
    _write_archive(file, args, arrays, False)


def savez_compressed(file: File, /, *args: ArrayLike, **arrays: ArrayLike) -> None:
    """Like `savez`, with compression.

    >>> xp.savez_compressed("masks", first=xp.zeros(1000, dtype=bool))
    >>> xp.load("masks.npz")["first"].shape
    (1000,)
    """
    _write_archive(file, args, arrays, True)


class Archive(dict[str, Any]):
    """The members of a `.npz` file. It is a dict that can also be used as NumPy's open archive."""

    @property
    def files(self) -> list[str]:
        """The names of the members."""
        return list(self)

    def close(self) -> None:
        """Do nothing, because the whole file has been read and closed."""

    def __enter__(self) -> Archive:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def load(
    path: File | None = None,
    device: DeviceSpec = None,
    *,
    file: File | None = None,
    mmap_mode: Any = None,
    allow_pickle: bool = False,
) -> Any:
    """Read a `.npy` file as an `Array`, or a `.npz` file as a dict of them, onto a device.

    The suffix may be left out if only one file fits. A member of an archive that holds no numbers, such as
    text or dates, is given as NumPy's array. `file` is NumPy's name for `path`. A file of pickled objects is
    refused even with `allow_pickle`, and only NumPy's device maps a file: any other reads it whole.

    >>> xp.save("counts.npy", [4, 5])
    >>> x = xp.load("counts", device="sim:0")
    >>> x.tolist(), str(x.device)
    ([4, 5], 'sim:0')
    """
    cannot_replay("it reads a file")
    if (path is None) == (file is None):
        raise TypeError("load() needs one file, as path or as file.")
    path = cast(File, file if path is None else path)
    ctx, name = context_for(device), _name(path)
    if mmap_mode not in (None, "r", "c") and ctx.device is not NUMPY_CPU:
        raise ValueError(
            f'a write on {ctx.device} cannot reach a file. Use mmap_mode="r", or device="numpy".'
        )
    if name is not None:
        fitting = dict.fromkeys((name, _suffixed(name, ".npy"), _suffixed(name, ".npz")))
        name, *others = [one for one in fitting if os.path.isfile(one)] or [name]
        if others:
            raise ValueError(
                f"{' and '.join((name, *others))} all fit this name, and any may be stale. "
                "Give the suffix, remove the others, or pass an open file."
            )
    label = name or getattr(path, "name", "the stream")
    with open(name, "rb") if name is not None else nullcontext(cast(IO[bytes], path)) as stream:
        start = stream.tell()
        is_archive = stream.read(2) == b"PK"
        end = stream.seek(0, os.SEEK_END)
        stream.seek(start)
        if mmap_mode is not None and ctx.device is NUMPY_CPU and not is_archive:
            return as_array(np.load(name or stream, mmap_mode))
        return _read_archive(stream, end, label, ctx) if is_archive else _read_array(stream, end, label, ctx)


def _read_archive(stream: IO[bytes], size: int, label: str, ctx: Context) -> dict[str, Any]:
    import lzma
    import zipfile
    import zlib

    members = Archive()
    try:
        with zipfile.ZipFile(stream) as archive:
            for entry in archive.infolist():
                if entry.is_dir():
                    continue
                # The directory may lie about a member's size, but not beyond what the file could hold.
                stored = min(entry.compress_size, size)
                bound = stored if entry.compress_type == zipfile.ZIP_STORED else stored * _MOST_INFLATION
                with archive.open(entry) as member:
                    if entry.filename.endswith(".npy") or member.peek(6).startswith(npy.MAGIC_PREFIX):  # type: ignore[attr-defined]
                        end, where = min(entry.file_size, bound), f"{entry.filename} in {label}"
                        found = _read_array(member, end, where, ctx, takes_any=True)
                    else:
                        found = member.read()
                    while member.read(_CHUNK):  # the checksum is compared at the end
                        pass
                members[entry.filename.removesuffix(".npy")] = found
    # `zipfile` takes a damaged field for what it says: an offset, a name, a compression or an encryption.
    except (
        *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, OverflowError),
        *(UnicodeError, NotImplementedError, RuntimeError),
    ) as error:
        raise ValueError(f"{label} is truncated or damaged ({error}). Restore it or save it again.") from None
    return members


def _read_header(stream: Any, label: str) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    from tokenize import TokenError

    start = stream.tell()
    head = io.BytesIO(stream.read(_MOST_HEADER))  # NumPy would read whatever length a header claims
    try:
        version = npy.read_magic(head)
        if version in ((1, 0), (2, 0), (3, 0)):  # the third differs only in the encoding of field names
            header = (npy.read_array_header_1_0 if version[0] == 1 else npy.read_array_header_2_0)(head)
            stream.seek(start + head.tell())
            return header
    except (ValueError, TypeError, SyntaxError, TokenError) as error:
        raise ValueError(
            f"{label} is not a NumPy file, or is truncated or damaged ({error}). Pass a .npy or .npz file."
        ) from None
    raise ValueError(
        f"{label} has the unknown .npy version {version[0]}.{version[1]}: it is damaged, or newer. "
        "Load it with the NumPy that wrote it."
    )


def _read_array(stream: Any, end: int, label: str, ctx: Context, takes_any: bool = False) -> Any:
    start = stream.tell()
    shape, by_columns, dtype = _read_header(stream, label)
    if dtype.hasobject:
        raise ValueError(
            f"{label} holds pickled objects, which could run code on loading. Save numeric arrays."
        )
    needed = math.prod(shape) * dtype.itemsize
    truncated = (
        f"{label} is truncated: its header claims shape {shape}, or {needed} bytes, which it does not hold. "
        "Restore it or save it again."
    )
    if needed > end - stream.tell() or min(shape, default=0) < 0:
        raise ValueError(truncated)
    if takes_any and dtype.name not in BY_NAME:
        stream.seek(start)
        return npy.read_array(stream, allow_pickle=False)
    try:
        ctx.native_dtype(as_dtype(dtype))
    except TypeError as error:
        raise TypeError(f"{label}: {error}") from None

    memory = np.empty(needed, np.uint8)
    for start in range(0, needed, _CHUNK):  # in pieces, because a zip member is read through a copy
        piece = memory[start : start + _CHUNK]
        if stream.readinto(piece) != len(piece):
            raise ValueError(truncated)
    values = memory.view(dtype.newbyteorder("="))
    if not dtype.isnative:
        values.byteswap(inplace=True)
    return upload(values.reshape(shape, order="F" if by_columns else "C"), ctx)
