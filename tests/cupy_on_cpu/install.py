"""Make an environment in which `import cupy` finds two GPUs. It borrows this Python's packages.

Usage: install.py FOLDER [VERSION OF CUPY]
"""

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from linked import prepare
from nvrtc import TOOLKIT, WHEELS

HERE = Path(__file__).resolve().parent
CUPY = "14.3.*"  # fixed, because private names are replaced


def main(folder, version=CUPY):
    compiler = os.environ.get("CXX", "g++")
    if (system := f"{platform.system()} on {platform.machine()}") != "Linux on x86_64":
        sys.exit(
            f"CuPy on the CPU needs Linux on x86_64, and this is {system}. `make test` works without it."
        )
    if not shutil.which(compiler):
        sys.exit(
            f"CuPy on the CPU needs {compiler}, version 12 or later. Install it, or name another in CXX."
        )

    venv.create(folder, symlinks=True)
    python, site = folder / "bin/python", Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (site / "borrowed.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
    install = [python, "-m", "pip", "install", "--quiet"]
    subprocess.run([*install, f"cupy-cuda12x=={version}", "nvmath-python"], check=True)

    package = site / HERE.name
    shutil.copytree(HERE, package, ignore=shutil.ignore_patterns("install.py"), dirs_exist_ok=True)
    subprocess.run([*install, "--upgrade", "--target", package / TOOLKIT.name, *WHEELS], check=True)
    prepare(site, package, compiler)
    # CuPy's FFT module links to cuFFT by name, so the one library takes that name.
    flags = "-O2 -std=c++17 -shared -fPIC -Wl,-soname,libcufft.so.11 -Wl,--default-symver,--no-as-needed"
    command = [compiler, *flags.split(), HERE / "runtime.cpp", "-o", package / "runtime.so", "-lm", "-lgcc_s"]
    subprocess.run(command, check=True)
    (site / f"{HERE.name}.pth").write_text(f"import {HERE.name}\n")
    subprocess.run([python, "-c", "import cupy; assert (cupy.arange(4) + 1).sum() == 10"], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), *sys.argv[2:])
