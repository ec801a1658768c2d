"""A loop for matrix products so small that calling BLAS takes longer than the arithmetic.

It has the signature of NumPy's loop for `matmul`, and adds the products in order, each rounded.
"""

from __future__ import annotations

import functools

from ..windows import Lengths
from .fusing import ENTRY, DType, element_type

_LONGEST = 16
"""Of the second matrix's axes. A larger one does not fit the registers, and BLAS catches up."""
_MOST_ROWS = 2**12
_FEW = 128
"""Elements of a matrix that meets a vector."""


def source(dtype: DType, lengths: Lengths, strides: Lengths) -> str | None:
    """Return the loop for the core lengths and strides of a product, if it is quicker than NumPy's."""
    rows, inner, columns = lengths
    is_small = max(inner, columns) <= _LONGEST and rows <= _MOST_ROWS
    if dtype.char not in "fd" or not is_small or (1 in (rows, columns) and rows * inner * columns > _FEW):
        return None
    if columns > 1 and strides[5] != dtype.itemsize:
        return None
    is_dense = columns == 1 or strides[3] == dtype.itemsize
    return _source(element_type(dtype), inner, columns, is_dense)


@functools.lru_cache(256)
def _source(element: str, inner: int, columns: int, is_dense: bool) -> str:
    """A row of the result is one vector: the sum of the second matrix's rows, each times an element."""
    vector, lines = f"<{columns} x {element}>", list[str]()

    def words(kind: str, array: str, names: str) -> None:
        for i, name in enumerate(names.split()):
            lines.append(f"%at.{name} = getelementptr i64, ptr %{array}, i64 {i}")
            lines.append(f"%{name} = load {kind}, ptr %at.{name}")

    def moved(name: str, start: str, count: object, stride: str) -> str:
        lines.append(f"%by.{name} = mul i64 {count}, %{stride}")
        lines.append(f"%{name} = getelementptr i8, ptr %{start}, i64 %by.{name}")
        return f"ptr %{name}, align 1"

    def repeat(counter: str, count: str, after: str) -> None:
        lines.append(f"%next.{counter} = add i64 %{counter}, 1")
        lines.append(f"%more.{counter} = icmp slt i64 %next.{counter}, %{count}")
        lines.extend((f"br i1 %more.{counter}, label %each.{counter}, label %{after}", f"{after}:"))

    words("ptr", "data", "as bs outs")
    words("i64", "lengths", "count rows")
    words("i64", "strides", "a.step b.step out.step a.down a.across b.down b.across out.down")
    lines += "br label %each.n", "each.n:", "%n = phi i64 [0, %start], [%next.n, %rows.done]"
    for name in ("a", "b", "out"):
        moved(name, f"{name}s", "%n", f"{name}.step")
    for k in range(inner):
        row, so_far = moved(f"b.{k}", "b", k, "b.down"), "zeroinitializer"
        if is_dense:
            lines.append(f"%y.{k}.{columns - 1} = load {vector}, {row}")
        for j in range(0 if is_dense else columns):
            lines.append(f"%e.{k}.{j} = load {element}, {moved(f'b.{k}.{j}', f'b.{k}', j, 'b.across')}")
            lines.append(f"%y.{k}.{j} = insertelement {vector} {so_far}, {element} %e.{k}.{j}, i32 {j}")
            so_far = f"%y.{k}.{j}"
    lines += "br label %each.i", "each.i:", "%i = phi i64 [0, %each.n], [%next.i, %each.i]"
    moved("a.i", "a", "%i", "a.down")
    total = "zeroinitializer"
    for k in range(inner):
        lines.append(f"%x.{k} = load {element}, {moved(f'a.i.{k}', 'a.i', k, 'a.across')}")
        lines += (
            f"%one.{k} = insertelement {vector} poison, {element} %x.{k}, i32 0",
            f"%all.{k} = shufflevector {vector} %one.{k}, {vector} poison, <{columns} x i32> zeroinitializer",
            f"%product.{k} = fmul {vector} %all.{k}, %y.{k}.{columns - 1}",
            f"%total.{k} = fadd {vector} {total}, %product.{k}",
        )
        total = f"%total.{k}"
    lines.append(f"store {vector} {total}, {moved('out.i', 'out', '%i', 'out.down')}")
    repeat("i", "rows", "rows.done")
    repeat("n", "count", "done")
    return "\n".join([ENTRY, "start:", *lines, "ret i32 0", "}"])
