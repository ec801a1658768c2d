"""Arrays in NumPy's `.npy` and `.npz` files. Nothing is ever pickled or unpickled."""

from __future__ import annotations

import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.lib import format as npy

from anyxp_devices import DeviceSpec

from .._core.array import Array, ArrayLike
from .._core.context import Context, context_for
from .._core.moves import download, upload
from .._core.operands import as_array
from .._rules.dtypes import as_dtype

File: TypeAlias = str | os.PathLike[str] | IO[bytes]

_CHUNK = 2**24
_MOST_HEADER = 2**14  # NumPy refuses headers of more than 10,000 bytes
_MOST_INFLATION = 1032  # no deflate stream grows more than this


@contextmanager
def _replacing(file: File, suffix: str) -> Iterator[IO[bytes]]:
    """Write beside the target, and put the new file in its place only once it is whole."""
    if not isinstance(file, (str, os.PathLike)):
        yield file
        return
    name = os.path.expanduser(file)
    target = os.path.realpath(name if name.lower().endswith(suffix) else name + suffix)
    scratch = os.path.join(os.path.dirname(target), f".anyxp-{os.urandom(8).hex()}.tmp")
    if not os.path.isdir(os.path.dirname(target)):
        raise FileNotFoundError(f"cannot write {name}: its folder does not exist. Create the folder first.")
    try:
        with open(scratch, "xb") as stream:
            if os.path.exists(target):
                os.chmod(scratch, os.stat(target).st_mode & 0o777)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(scratch, target)
    finally:
        if os.path.exists(scratch):
            os.remove(scratch)


def save(path: File, x: ArrayLike, /) -> None:
    """Write one array as `.npy`, adding that suffix if it is missing. A failure leaves the old file whole."""
    values = download(as_array(x))
    with _replacing(path, ".npy") as stream:
        npy.write_array(stream, values, allow_pickle=False)


def savez(path: File, /, **arrays: ArrayLike) -> None:
    """Write named arrays as `.npz`, adding that suffix if need be. A failure leaves the old file whole."""
    import zipfile

    with _replacing(path, ".npz") as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, x in arrays.items():
            values = download(as_array(x))
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, values, allow_pickle=False)


def load(path: File, device: DeviceSpec = None) -> Any:
    """Read a `.npy` file as an `Array`, or a `.npz` file as a dict of them, onto a device."""
    ctx = context_for(device)
    if isinstance(path, (str, os.PathLike)):
        name = os.path.expanduser(path)
        path = next(filter(os.path.isfile, (name, f"{name}.npy", f"{name}.npz")), name)
    label = path if isinstance(path, str) else getattr(path, "name", "the stream")
    with open(path, "rb") if isinstance(path, str) else nullcontext(path) as stream:
        start = stream.tell()
        is_archive = stream.read(2) == b"PK"
        end = stream.seek(0, os.SEEK_END)
        stream.seek(start)
        return _read_archive(stream, end, label, ctx) if is_archive else _read_array(stream, end, label, ctx)


def _read_archive(stream: IO[bytes], size: int, label: str, ctx: Context) -> dict[str, Array]:
    import zipfile
    import zlib

    arrays = {}
    try:
        with zipfile.ZipFile(stream) as archive:
            for entry in archive.infolist():
                if entry.is_dir():
                    continue
                # The directory may lie about a member's size, but not beyond what the file could hold.
                stored = min(entry.compress_size, size)
                bound = stored if entry.compress_type == zipfile.ZIP_STORED else stored * _MOST_INFLATION
                with archive.open(entry) as member:
                    array = _read_array(
                        member, min(entry.file_size, bound), f"{entry.filename} in {label}", ctx
                    )
                arrays[entry.filename.removesuffix(".npy")] = array
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{label} is truncated or damaged ({error}). Restore it or save it again.") from None
    return arrays


def _read_array(stream: Any, end: int, label: str, ctx: Context) -> Array:
    from tokenize import TokenError

    start = stream.tell()
    head = io.BytesIO(stream.read(_MOST_HEADER))  # NumPy would read whatever length a header claims
    try:
        major, _ = npy.read_magic(head)
        read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        shape, by_columns, dtype = read_header(head)
    except (ValueError, SyntaxError, TokenError) as error:
        raise ValueError(
            f"{label} is not a NumPy file, or is truncated ({error}). Pass a .npy or .npz file."
        ) from None
    if dtype.hasobject:
        raise ValueError(
            f"{label} holds pickled objects, which could run code on loading. Save numeric arrays."
        )
    try:
        ctx.native_dtype(as_dtype(dtype))
    except TypeError as error:
        raise TypeError(f"{label}: {error}") from None
    needed, present = math.prod(shape) * dtype.itemsize, end - stream.seek(start + head.tell())
    truncated = ValueError(
        f"{label} is truncated: its header claims shape {shape}, or {needed} bytes, which it does not hold. "
        "Restore it or save it again."
    )
    if needed > present or min(shape, default=0) < 0:
        raise truncated

    memory = np.empty(needed, np.uint8)
    for start in range(0, needed, _CHUNK):  # in pieces, because a zip member is read through a copy
        piece = memory[start : start + _CHUNK]
        if stream.readinto(piece) != len(piece):
            raise truncated
    values = memory.view(dtype.newbyteorder("="))
    if not dtype.isnative:
        values.byteswap(inplace=True)
    return upload(values.reshape(shape, order="F" if by_columns else "C"), ctx)
