"""Arrays in text files. The parsers and the writer are NumPy's."""

from __future__ import annotations

import codecs
import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import chain, islice
from typing import Any

import numpy as np

from anyxp_devices import DeviceSpec

from .._core.array import Array
from .._core.operands import as_array
from .._core.placement import context_for
from .._core.reading import read_values
from .._rules import dtypes as dt
from .._standard.creation import asarray, device_like

_UTF8 = "utf-8-sig"  # which also reads text without a byte order mark
_DELIMITERS = (",", ";", "\t", "|", None)
_SAMPLED = 20  # lines


def _unmarked(line: Any) -> Any:
    """Return a first line without its byte order mark, which a file that the caller opened may still hold."""
    if isinstance(line, bytes):
        return line.decode(_UTF8, "surrogateescape").encode(errors="surrogateescape")
    return (
        line.encode(errors="surrogatepass").decode(_UTF8, "surrogatepass") if isinstance(line, str) else line
    )


def _noted(lines: Iterator[Any], head: list[str]) -> Iterator[Any]:
    """Yield lines, and keep their text."""
    for line in lines:
        line = line if head else _unmarked(line)
        head.append(line.decode("latin1") if isinstance(line, bytes) else str(line))
        yield line


def _fields(line: str, delimiter: str | None) -> tuple[int, int]:
    """Return how many fields of a line are numbers, and how many are other text."""
    fields = [field for field in line.split(delimiter) if field.strip()]
    numbers = 0
    for field in fields:
        try:
            complex(field)
        except ValueError:
            continue
        numbers += 1
    return numbers, len(fields) - numbers


def _suits_better(line: str, other: str | None, given: str | None) -> bool:
    """Return whether only the other delimiter makes a line all numbers, or parts it at all."""
    # Semicolons part numbers that are written with decimal commas.
    numbers, texts = _fields(line.replace(",", ".") if other == ";" else line, other)
    found, unread = _fields(line, given)
    return bool(unread and numbers and (not texts or found + unread == 1))


def _check_delimiter(name: str, head: list[str], options: dict[str, Any]) -> None:
    """Refuse a table whose first rows of numbers are all parted by another delimiter than the given one."""
    given, comments = options.get("delimiter"), options.get("comments", "#")
    given = given.decode("latin1") if isinstance(given, bytes) else given
    if options.get("converters") or not (given is None or (isinstance(given, str) and given)):
        return
    for mark in [comments] if isinstance(comments, (str, bytes)) else comments or ():
        if mark:
            head = [
                line.partition(mark.decode("latin1") if isinstance(mark, bytes) else mark)[0] for line in head
            ]
    for other in _DELIMITERS:
        if other == given:
            continue
        rows = [line for line in head if _fields(line, other)[0] or _fields(line, given)[0]]
        if rows and all(_suits_better(line, other, given) for line in rows):
            found, wanted = ("blanks" if mark is None else repr(mark) for mark in (other, given))
            raise ValueError(
                f"{name}() was told that the delimiter is {wanted}, but the table's is {found}, "
                f"as in {rows[0].strip()[:60]!r}. Pass delimiter={other!r}."
            ) from None


def _read(parser: Callable[..., Any], file: Any, options: dict[str, Any]) -> Any:
    source: Any = nullcontext(file)
    if isinstance(file, (str, os.PathLike)):
        encoding = options.get("encoding")
        if encoding in (None, "bytes") or codecs.lookup(encoding).name == "utf-8":
            encoding = _UTF8
        source = np.lib.npyio.DataSource().open(os.fspath(file), "rt", encoding)
    skipped = options.get("skiprows") or options.get("skip_header") or 0
    head: list[str] = []
    with source as opened:
        lines = iter(opened)
        try:
            values = parser(chain(_noted(islice(lines, skipped + _SAMPLED), head), lines), **options)
        except ValueError:
            _check_delimiter(parser.__name__, head[skipped:], options)
            raise
    # Only `genfromtxt` puts up with what it cannot read.
    if parser is np.genfromtxt and not (isinstance(values, np.ndarray) and values.dtype.kind in "SUTO"):
        _check_delimiter(parser.__name__, head[skipped:], options)
    return values


def _parsed(
    parser: Callable[..., Any], file: Any, dtype: Any, device: DeviceSpec, args: Any, options: Any
) -> Any:
    ctx = context_for(device_like(device, options.pop("like", None)))
    dtype = ctx.defaults.floating() if dtype is ... else dtype
    parsed_as = dt.NUMPY.get(dtype, float) if type(dtype) is dt.DType else dtype
    given = inspect.signature(parser).bind(file, parsed_as, *args, **options).arguments
    values = _read(parser, given.pop("fname"), given)
    if type(values) is not np.ndarray or values.dtype.name not in dt.BY_NAME:
        return values
    return asarray(values, dtype if type(dtype) is dt.DType else None, device=ctx.device)


def loadtxt(fname: Any, dtype: Any = ..., *args: Any, device: DeviceSpec = None, **options: Any) -> Any:
    """Read a table of numbers onto a device, by default in the default dtype, with NumPy's options.

    Text and records, which no device holds, are given as NumPy's array.
    `fname` is a path, an open file or a list of lines.

    >>> xp.loadtxt(["x,y", "1,2", "3,4"], delimiter=",", skiprows=1).tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    return _parsed(np.loadtxt, fname, ... if dtype is None else dtype, device, args, options)


def genfromtxt(fname: Any, dtype: Any = ..., *args: Any, device: DeviceSpec = None, **options: Any) -> Any:
    """Like `loadtxt`, for a table with missing values. `dtype=None` lets the text decide.

    >>> xp.genfromtxt(["1,,3"], delimiter=",").tolist()
    [1.0, nan, 3.0]
    """
    return _parsed(np.genfromtxt, fname, dtype, device, args, options)


def savetxt(fname: Any, X: Any, *args: Any, **options: Any) -> None:
    """Write a vector or a matrix as text, with NumPy's options.

    >>> xp.savetxt("table.csv", xp.eye(2), fmt="%d", delimiter=",")
    >>> xp.loadtxt("table.csv", delimiter=",").tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    has_arrays = type(X) is not np.ndarray and (
        not isinstance(X, (list, tuple)) or any(type(row) is Array for row in X)
    )
    np.savetxt(fname, read_values(as_array(X)) if has_arrays else X, *args, **options)
