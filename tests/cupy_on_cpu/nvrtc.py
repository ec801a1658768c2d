"""NVIDIA's real compiler, which needs no GPU. What it makes is not run."""

import ctypes
import functools
from pathlib import Path

WHEELS = ("nvidia-cuda-nvrtc-cu12==12.0.140", "nvidia-cuda-runtime-cu12==12.0.146")
"""The oldest that CuPy supports, and the strictest about parameters. The second has the headers."""
TOOLKIT = Path(__file__).parent / "toolkit"


@functools.cache
def _library():
    folder = TOOLKIT / "nvidia/cuda_nvrtc/lib"
    ctypes.CDLL(str(folder / "libnvrtc-builtins.so.12.0"))  # which the compiler opens by name
    return ctypes.CDLL(str(folder / "libnvrtc.so.12"))


def problem_with(source, options):
    """Return why a source does not become machine code with these options, or None if it does."""
    library, program, size = _library(), ctypes.c_void_p(), ctypes.c_size_t()
    words = [word.encode() for word in (f"-I{TOOLKIT}/nvidia/cuda_runtime/include", *options)]
    assert not library.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernel.cu", 0, None, None)
    try:
        status = library.nvrtcCompileProgram(program, len(words), (ctypes.c_char_p * len(words))(*words))
        if not status:
            library.nvrtcGetCUBINSize(program, ctypes.byref(size))
            return None if size.value else "The options name no real architecture."
        library.nvrtcGetProgramLogSize(program, ctypes.byref(size))
        log = ctypes.create_string_buffer(size.value)
        library.nvrtcGetProgramLog(program, log)
        return log.value.decode(errors="replace") or f"status {status}"
    finally:
        library.nvrtcDestroyProgram(ctypes.byref(program))
