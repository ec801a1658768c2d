"""Before 14.3, CuPy has no function tables: it holds the CUDA runtime, and links to the other libraries.

So stubs take the names of those libraries, and a jump is written over the start of each function in memory.
"""

import ctypes
import functools
import json
import mmap
import re
import struct
import subprocess
from pathlib import Path
from types import SimpleNamespace

_INDEX = "entry_points.json"
_LOOKED_UP = {
    "libcuda.so.1": "cuModuleLoadData cuModuleUnload cuModuleGetFunction cuFuncGetAttribute cuLaunchKernel",
    "libcusolver.so.11": "cusolverDnXgeev cusolverDnXgeev_bufferSize",
    "libnvrtc.so.12": "nvrtcVersion",
}
"""The functions that CuPy finds by name while it runs."""


def _symbols(*arguments):
    return subprocess.run(["nm", *arguments], check=True, capture_output=True, text=True).stdout


def prepare(site, package, compiler):
    """Build the stubs and list the entry points, if the CuPy in `site` needs that."""
    runtime = next(site.glob("cupy_backends/cuda/api/runtime.*.so"), None)
    found = (
        re.findall(r"(\w+) [tT] (cuda[A-Z]\w+|PyInit_runtime)$", _symbols(runtime), re.M) if runtime else []
    )
    offsets = {name: int(offset, 16) for offset, name in found}
    (package / _INDEX).unlink(missing_ok=True)
    if "cudaMalloc" not in offsets:
        return
    stubs = {library: set(names.split()) for library, names in _LOOKED_UP.items()}
    needed = _symbols("-Du", *site.glob("cupy_backends/cuda/libs/cu*.so"), *site.glob("cupyx/*.so"))
    for name, library in re.findall(r"(\w+)@(libcu(?:blas|solver|rand|sparse)\.so\.\d+)", needed):
        stubs.setdefault(library, set()).add(name)
    for library, names in stubs.items():
        source = "".join(f'extern "C" void {name}() {{ __builtin_trap(); }}\n' for name in names)
        flags = f"-shared -fPIC -fpatchable-function-entry=16 -Wl,-soname,{library},--default-symver -xc++ -"
        subprocess.run(
            [compiler, *flags.split(), "-o", package / library], input=source, text=True, check=True
        )
    (package / _INDEX).write_text(json.dumps([str(runtime), offsets, {k: [*v] for k, v in stubs.items()}]))


@functools.cache
def _entry_points():
    """Load the libraries, and return the address of each function by its name in the bindings."""
    package = Path(__file__).parent
    if not (package / _INDEX).exists():
        return {}
    runtime, offsets, stubs = json.loads((package / _INDEX).read_text())
    base = ctypes.cast(ctypes.CDLL(runtime).PyInit_runtime, ctypes.c_void_p).value - offsets["PyInit_runtime"]
    found = {name: base + offset for name, offset in offsets.items()}
    for library, names in stubs.items():
        stub = ctypes.CDLL(str(package / library))
        found |= {name: ctypes.cast(stub[name], ctypes.c_void_p).value for name in names}
    return {name.removesuffix("_v2"): found[name] for name in sorted(found)}


def load(name):
    """In the place of the search for one of CUDA's libraries."""
    stub = next(Path(__file__).parent.glob(f"lib{name}.so.*"), None)
    handle = stub and ctypes.CDLL(str(stub))._handle
    return stub and SimpleNamespace(abs_path=str(stub), found_via=__name__, _handle_uint=handle)


def redirect(name, target):
    """Have CuPy's calls of a function go to another address."""
    if start := _entry_points().get(name):
        jump, page = struct.pack("<HIQ", 0x25FF, 0, target), start - start % mmap.PAGESIZE  # jmp *0(%rip)
        access = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
        assert not ctypes.CDLL(None).mprotect(ctypes.c_void_p(page), start + len(jump) - page, access)
        ctypes.memmove(start, jump, len(jump))
