import os

import pytest

import anyxp as xp
from anyxp_devices import _host
from support import run_python

COUNTS = """
    import threadpoolctl
    def counts():
        import torch
        return {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} | {torch.get_num_threads()}
"""
TWO = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "2") | {
    "MKL_DYNAMIC": "FALSE"
}


def test_one_limit_reaches_every_library_and_blocks_restore_it():
    code = """
    import os, torch, anyxp as xp
    before = counts()
    with xp.using_threads(1):
        assert counts() == {1} and xp.get_num_threads() == 1
    assert counts() == before and os.environ["OMP_NUM_THREADS"] == "2"
    xp.set_num_threads(3)
    with xp.using_threads(1):
        pass
    assert counts() == {3} and xp.get_num_threads() == 3
    """
    run_python(COUNTS + code, **TWO)


@pytest.mark.parametrize(("call", "variable"), [("xp.set_num_threads(1)", ""), ("pass", " 1 ")])
def test_the_limit_reaches_libraries_that_are_imported_later(call, variable):
    code = f"""
    import sys, anyxp as xp
    {call}
    assert "torch" not in sys.modules
    import scipy.linalg
    assert counts() == {{1}}
    """
    run_python(COUNTS + code, ANYXP_NUM_THREADS=variable, **TWO)


@pytest.mark.parametrize(
    ("count", "error"),
    [(0, ValueError), (-1, ValueError), (1.0, TypeError), ("2", TypeError), (True, TypeError)],
)
def test_a_bad_count_is_refused(count, error):
    before = xp.get_num_threads()
    for function in (xp.set_num_threads, xp.using_threads):
        with pytest.raises(error, match="1 or more"):
            function(count)
    assert xp.get_num_threads() == before


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def build(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    monkeypatch.setattr(_host, "PROC", tmp_path / "proc")
    monkeypatch.setattr(_host, "CGROUP", tmp_path / "cgroup")
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(8)), raising=False)
    return build


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 8),
        ({"proc/self/cgroup": "0::/\n", "cgroup/cpu.max": "max 100000"}, 8),
        (
            {
                "proc/self/cgroup": "0::/a/b\n",
                "cgroup/a/cpu.max": "250000 100000",
                "cgroup/a/b/cpu.max": "max 100000",
            },
            3,
        ),
        ({"proc/self/cgroup": "0::/\n", "cgroup/cpu.max": "1600000 100000"}, 8),
        (
            {
                "proc/self/cgroup": "3:cpu,cpuacct:/x\n",
                "cgroup/cpu/cpu.cfs_quota_us": "10000",
                "cgroup/cpu/cpu.cfs_period_us": "100000",
            },
            1,
        ),
        (
            {
                "proc/self/cgroup": "3:cpu:/\n",
                "cgroup/cpu/cpu.cfs_quota_us": "-1",
                "cgroup/cpu/cpu.cfs_period_us": "100000",
            },
            8,
        ),
    ],
)
def test_cpu_count_respects_affinity_and_quota(machine, files, expected):
    machine(files)
    assert xp.cpu_count() == expected


def test_host_memory_respects_a_containers_limit(machine):
    machine(
        {
            "proc/meminfo": "MemTotal: 1000 kB\nMemFree: 1 kB\nMemAvailable: 600 kB\n",
            "proc/self/cgroup": "0::/\n",
        }
    )
    assert xp.memory_info(-1) == (600 * 1024, 1000 * 1024)
    machine(
        {
            "cgroup/memory.max": "5000",
            "cgroup/memory.current": "3000",
            "cgroup/memory.stat": "anon 1\ninactive_file 500\n",
        }
    )
    assert xp.memory_info("torch") == (2500, 5000)


def test_memory_functions_work_on_every_device(device):
    x = xp.ones(4, device=device)
    xp.synchronize(device)
    xp.empty_cache(device)
    memory = xp.memory_info(device)
    assert 0 < memory.free <= memory.total
    assert x.tolist() == [1] * 4


@pytest.mark.parametrize(("variable", "text"), [("OMP_NUM_THREADS", " 7,1"), ("OPENBLAS_NUM_THREADS", "7")])
def test_the_count_is_that_of_the_libraries_variables_until_it_is_set(variable, text, monkeypatch):
    for name in TWO:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, text)
    assert xp.get_num_threads() == 7


def test_a_fork_inherits_no_lock_and_no_block_from_another_thread():
    code = """
    import os, signal, threading, anyxp as xp
    stop, constant = threading.Event(), xp.Constant([1.0])

    def spin():
        while not stop.is_set():
            with xp.using_threads(1), xp.testing.count_transfers():
                xp.Constant([1.0]).on("sim:0")

    constant.on("sim:0")
    (thread := threading.Thread(target=spin, daemon=True)).start()
    for _ in range(5):
        stop.wait(0.01)
        if not (child := os.fork()):
            signal.alarm(20)
            xp.set_num_threads(3)
            os._exit(int(xp.get_num_threads() != 3 or constant.on("sim:1").tolist() != [1]))
        assert os.waitpid(child, 0)[1] == 0
    stop.set()
    thread.join()
    """
    run_python(code)
