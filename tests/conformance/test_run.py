"""`anyxp run` starts a program as `python` does, with NumPy replaced in the user's own code."""

import json
import os
import signal
import subprocess
import sys
import textwrap

import pytest

from support import ROOT, run_python


@pytest.fixture
def write(tmp_path):
    def write(name, code):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(code).lstrip("\n"), encoding="utf-8")

    return write


@pytest.fixture
def start(tmp_path):
    def start(*words, python=False, text="", **variables):
        command = [sys.executable, *([] if python else ["-m", "anyxp_conformance", "run"]), *words]
        return subprocess.run(
            command,
            cwd=tmp_path,
            input=text,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=60,
        )

    return start


def without_the_report(text):
    return text.partition("anyxp: ")[0]


ABOUT_ITSELF = """
    import atexit, sys, threading, time
    print(sys.argv, sys.path, __name__, __file__, __package__, __spec__ and __spec__.name, sorted(globals()))
    print(vars(sys.modules["__main__"]) is globals(), repr(input()), "é")
    atexit.register(print, "at exit", file=sys.stderr)
    threading.Thread(target=lambda: (time.sleep(0.1), print("a thread"))).start()
    sys.exit(3)
"""


@pytest.mark.parametrize(
    "program", [["my tools/show it.py"], ["-m", "tools.show"], ["-m", "tools"], ["tools"]]
)
def test_a_program_starts_as_under_python(write, start, program):
    for name in ("my tools/show it.py", "tools/show.py", "tools/__main__.py"):
        write(name, ABOUT_ITSELF)
    words = [*program, "--device", "-h", "--", "-m", "a b"]
    expected, found = (
        start(*words, python=True, text="typed\n"),
        start("--device", "-1", *words, text="typed\n"),
    )
    assert (found.returncode, found.stdout) == (3, expected.stdout)
    assert without_the_report(found.stderr) == expected.stderr == "at exit\n"


@pytest.mark.parametrize(
    "code",
    [
        "import helper",
        "import importlib; importlib.import_module('helper')",
        "import numpy\ntry:\n    {}[0]\nexcept KeyError as error:\n    raise OSError('mine') from error",
        "import traceback\ntry:\n    import nothing\nexcept ImportError:\n    traceback.print_exc()",
        "def f(:",
        "raise SystemExit('enough')",
        "raise KeyboardInterrupt",
    ],
)
def test_a_traceback_and_the_status_are_pythons(write, start, code):
    write("main.py", code)
    write("helper.py", "def f():\n    raise ValueError('mine')\nf()")
    expected, found = start("main.py", python=True), start("--device", "sim", "main.py")
    assert (found.returncode, without_the_report(found.stderr)) == (expected.returncode, expected.stderr)
    assert found.returncode in (0, 1, -signal.SIGINT) and "anyxp: 0 calls" in found.stderr


def test_an_error_on_the_device_shows_the_users_frames_alone(write, start):
    write("main.py", "import numpy as np\nnp.ones(2) + np.ones(3)")
    lines = without_the_report(start("--device", "sim", "main.py").stderr).splitlines()
    assert [line for line in lines if "File" in line] == [lines[1]] and lines[-1].startswith("ValueError")


def test_numpy_is_replaced_in_the_users_modules_and_the_included_ones_alone(write, start, tmp_path):
    write("helper.py", "def where():\n    import numpy\n    return numpy.ones(1).device")
    for name in ("theirs", "mine"):
        write(f"site-packages/{name}/__init__.py", "from .part import *")
        write(f"site-packages/{name}/part.py", "import numpy as np\nplace = str(np.ones(1).device)")
    write(
        "main.py",
        """
        import importlib, pickle, sys
        import numpy, numpy.linalg, numpy.fft as fft, numpy.lib.stride_tricks, numpy.typing as npt
        from numpy import *
        from numpy.random import rand
        from numpy.polynomial.legendre import leggauss
        import helper, mine, theirs
        made = [numpy.ones(1), fft.fftfreq(2), zeros(1), rand(1), leggauss(2)[0], numpy.linalg.inv([[1]])]
        made += [importlib.import_module("numpy").ones(1), __import__("numpy").ones(1)]
        print(*[x.device for x in made], pickle.loads(pickle.dumps(ones(1))).device)
        print(helper.where(), mine.place, theirs.place, sys.modules["numpy"].__name__)
        """,
    )
    done = start(
        "--device", " SIM:1 ", "--include", "mine", "main.py", PYTHONPATH=str(tmp_path / "site-packages")
    )
    assert done.stdout.split() == [*["sim:1"] * 8, "cpu", "sim:1", "sim:1", "cpu", "numpy"], done.stderr


COUNTED = """
    import os
    import numpy as np
    os.chdir("..")
    x = np.array([4.0, 9.0])
    for _ in range(3):
        x = x * 2 + 1
        np.emath.sqrt(x)
    print(x.sum())
"""


def test_the_report_names_lines_and_its_json_is_format_1(write, start, tmp_path):
    write("é.py", COUNTED)
    done = start("--device", "sim:0", "--json", "report.json", "é.py")
    assert done.stderr.splitlines() == [
        "anyxp: 7 calls ran on sim:0, and 3 fell back to NumPy.",
        "  é.py:7: 3 fall-backs. emath.sqrt: anyxp has no such function.",
        "anyxp: 4 transfers to the device and 4 to the host moved 120 bytes.",
        "  é.py:7: 96 bytes in 6 transfers.",
        "  é.py:4: 16 bytes in 1 transfer.",
        "  é.py:8: 8 bytes in 1 transfer.",
    ]
    found = json.loads((tmp_path / "report.json").read_text(encoding="utf-8"))
    for line in found["lines"]:
        assert line["file"] == str(tmp_path / "é.py")
        line["file"] = "/home/é.py"
    assert found == json.loads((ROOT / "tests/samples/run-report-1.json").read_text(encoding="utf-8"))


def test_strict_makes_a_fall_back_an_error(write, start):
    write("main.py", COUNTED)
    done = start("--device", "sim", "--strict", "main.py")
    assert (done.returncode, done.stdout) == (1, "")
    assert "line 7" in done.stderr and "RuntimeError: emath.sqrt: anyxp has no such function" in done.stderr


def test_strict_allows_output_and_other_packages(write, start):
    write(
        "main.py",
        """
        import numpy as np, scipy.sparse
        x = np.random.rand(2, 2).astype(np.float32)
        print(x, np.array2string(x), np.zeros(1).dtype), np.save("x", x), np.testing.assert_equal(x, x)
        scipy.sparse.csr_array(x) @ x
        """,
    )
    done = start("--device", "sim", "--dtype", "FP32", "--strict", "main.py")
    assert done.returncode == 0 and done.stdout.endswith("float32\n"), done.stderr


def test_check_names_the_lines_that_differ_and_no_others(write, start, tmp_path):
    write(
        "main.py",
        """
        import numpy as np
        from anyxp._backends.loading import ops_for
        import anyxp as xp
        ops_for("sim").correct("cos", (xp.float64,), lambda x: x + 1)
        x = np.linspace(0, 1, 5) + np.random.rand(5) + np.empty(5).size
        y = np.cos(x)
        x[1:] += np.fft.fft(x[1:]).real / 3 @ np.eye(4)
        np.cos(x, out=x, where=x > 0, dtype=float)
        print(np.linalg.eigvals(np.outer(y, y)).max() > 0, x.sort())
        """,
    )
    done = start("--device", "sim", "--check", "--json", "report.json", "main.py")
    lines = json.loads((tmp_path / "report.json").read_text())["lines"]
    assert [line["line"] for line in lines if line["difference"]] == [6, 8], done.stderr
    assert (
        "2 lines gave another result" in done.stderr and "main.py:6: cos: 5 of 5 values differ" in done.stderr
    )


@pytest.mark.parametrize(
    ("method", "spec"), [("fork", "torch:cpu"), ("spawn", "sim:1"), ("forkserver", "sim:0")]
)
def test_workers_get_the_device_and_are_counted(write, start, tmp_path, method, spec):
    write("site/sitecustomize.py", "import os\nif 'ANYXP_RUN' in os.environ: os.environ['SEEN'] = '1'")
    write(
        "main.py",
        f"""
        import multiprocessing, os
        import numpy as np
        def work(n):
            x = np.exp(np.ones(200_000))
            return str(x.device), x.dtype.name, "SEEN" in os.environ, np.emath.sqrt(x[:1])
        if __name__ == "__main__":
            work(0)
            with multiprocessing.get_context({method!r}).Pool(1) as pool:
                print(*[answer[:3] for answer in pool.map(work, range(2))], sep="")
        """,
    )
    options = ["--device", spec, "--dtype", "float32", "--json", "report.json"]
    done = start(*options, "main.py", PYTHONPATH=str(tmp_path / "site"), OMP_NUM_THREADS="2")
    assert done.stdout == f"{(spec, 'float32', method != 'fork')}" * 2 + "\n", done.stderr
    assert done.stderr.count("fell back") == 1
    assert json.loads((tmp_path / "report.json").read_text())["fallbacks"] == 3


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "name a script"),
        (["nothing.py"], "cannot read the script 'nothing.py'"),
        (["."], "has no __main__.py"),
        (["-m", "nothing"], "there is no module 'nothing'"),
        (["-m", "main.py"], "Leave out -m"),
        (["--device", "tourch", "main.py"], 'Did you mean "torch"'),
        (["--device", "cuda:99", "main.py"], "GPU"),
        (["--dtype", "int8", "main.py"], "real floating"),
        (["--dtype", "bf16", "main.py"], "NumPy has no bfloat16"),
        (["--include", "nothing", "main.py"], "no package 'nothing'"),
        (["--json", "no/report.json", "main.py"], "cannot write a report"),
        (["--json", ".", "main.py"], "cannot write a report"),
        (["--json", "main.py", "main.py"], "would overwrite the script"),
        (["--json", "report.json", "nothing.py"], "cannot read the script"),
    ],
)
def test_a_mistake_gives_one_line_before_the_program_starts(write, start, tmp_path, words, cause):
    write("main.py", "print('started')")
    done = start(*words)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr and [path.name for path in tmp_path.iterdir()] == ["main.py"]


def test_the_extension_does_the_same_for_cells(tmp_path):
    code = """
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance()
        for cell in ["%load_ext anyxp", "import numpy as np", "print(np.emath.sqrt(np.ones(1)).device)",
                     "x = np.ones(1) + 1", "%unload_ext anyxp",
                     "import numpy as np; print(np.ones(1).device)"]:
            shell.run_cell(cell).raise_error()
    """
    done = run_python(code, ANYXP_DEVICE="sim:0", IPYTHONDIR=str(tmp_path))
    assert done.stdout.split() == ["sim:0", "cpu"]
    assert [line for line in done.stderr.splitlines() if "fell back" in line] == [
        "anyxp: 1 call ran on sim:0, and 1 fell back to NumPy.",
        "anyxp: 3 calls ran on sim:0, and 1 fell back to NumPy.",
    ]
