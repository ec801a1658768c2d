"""When machine code is made, how it is kept, and what happens around it in a process."""

import os
import threading

import numpy as np
import pytest

import anyxp as xp
from support import run_python

PROGRAM = """
import sys, numpy as np, anyxp as xp

@xp.jit
def f(x):
    for i in range(1, 4):
        x[i] += x[i - 1] * 2
    return (x * 2 + 1) * x - 3

def check():
    x = np.ones(2000)
    assert f(x)[:5].tolist() == [0, 18, 102, 462, 0] and x[3] == 15
    return x
"""
COMPILED = PROGRAM + "text = f.explain(check()); check(); print(text, 'numba' in sys.modules)"


def test_a_short_program_waits_for_no_compiler(tmp_path):
    code = PROGRAM + "[check() for _ in range(5)]; assert not {'numba', 'llvmlite'} & {*sys.modules}"
    run_python(code, ANYXP_CACHE_DIR=str(tmp_path))
    assert not any(tmp_path.iterdir())


def test_time_that_is_spent_brings_the_machine_code():
    warm_up()
    code = "from anyxp._backends.numpy.machine.compiler import Compiler\n"
    code += "while not Compiler.walk: check()\ncheck()"
    run_python(PROGRAM + code)


def warm_up():
    assert "machine code from Numba" in xp.jit(lambda x: (x + 1) * x - 2).explain(np.ones(3))


def test_the_cache_spares_numba_and_a_damaged_one_is_made_anew(tmp_path):
    def run():
        return run_python(COMPILED, ANYXP_CACHE_DIR=str(tmp_path)).stdout

    assert "of them fused" in run() and run().endswith("False\n")
    files = sorted(tmp_path.iterdir(), key=lambda path: path.stat().st_size)
    contents = [path.read_bytes() for path in files]
    files[0].write_bytes(contents[-1])
    files[-1].write_bytes(contents[-1][:-99] + bytes(99))
    assert "of them fused" in run() and len(files) == 2
    assert [path.stat().st_size for path in files] == [*map(len, contents)]


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    assert "of them fused" in run_python(COMPILED, ANYXP_CACHE_DIR=str(tmp_path / "file" / "below")).stdout


@pytest.mark.parametrize(
    ("cause", "said"),
    [
        ("sys.modules['numba'] = None", 'Numba is not installed. The extra "jit" brings it'),
        ("sys.modules['numba.extending'] = None", "failed to compile"),
    ],
)
def test_without_a_compiler_numpys_loops_run(cause, said, tmp_path):
    text = run_python(f"import sys; {cause}\n{COMPILED}", ANYXP_CACHE_DIR=str(tmp_path)).stdout
    assert "There is no machine code" in text and said in text


def test_threads_share_a_record(small_blocks):
    f, found = xp.jit(lambda x: xp.sum((x * 2 + 1) * x) + x[0] * x[1]), {}
    f.explain(np.ones(4000))

    def work(n):
        found[n] = {float(f(np.full(4000, float(n)))) for _ in range(100)}

    threads = [threading.Thread(target=work, args=(n,)) for n in range(4)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert found == {n: {4000 * (2 * n + 1) * n + n * n} for n in range(4)}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the system has no fork")
def test_a_fork_and_ctrl_c():
    warm_up()
    run_python(
        """
        import os, signal, numpy as np, anyxp as xp

        f, x = xp.jit(lambda x: (x * 2 + 1) * x - 3), np.ones(3_000_000)
        assert f(x)[-1] == 0 and "fused" in f.explain(x) and f(x)[-1] == 0
        if not (child := os.fork()):
            os._exit(int(f(x + 1)[-1]))
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7

        count = xp.jit(lambda end: xp.while_loop(lambda n: n != end, lambda n: n + 2, end * 0))
        assert count(np.array(8)) == 8 and "machine code" in count.explain(np.array(8))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        try:
            count(np.array(7))
        except KeyboardInterrupt:
            assert count(np.array(20)) == 20
        else:
            raise SystemExit("the loop has ended")
        """
    )
