"""`anyxp gpu-report`. The CPU and a simulated device stand in for GPUs."""

import importlib.metadata
import os
import re
import subprocess
import textwrap
import venv
from pathlib import Path

import numpy as np
import pytest

import anyxp as xp
from anyxp_conformance.cli import main
from anyxp_conformance.gpu_report import benchmark, offline_check, project_tests, worker
from anyxp_conformance.gpu_report.sections import Section, as_markdown, verbatim
from support import ROOT

SIM = xp.get_device("sim:0")


def checkout(folder, **files):
    (folder / "compat/anyxp").mkdir(parents=True)
    (folder / "tests").mkdir()
    (folder / "pyproject.toml").write_text("[tool.pytest.ini_options]")
    conftest = "def pytest_addoption(parser): parser.addoption('--device', action='append')"
    for name, text in {"conftest": conftest, **files}.items():
        (folder / f"tests/{name}.py").write_text(textwrap.dedent(text))
    return folder / "tests"


def test_it_runs_from_a_checkout_with_only_pytest_and_the_dependencies(tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    site = next(tmp_path.glob("env/lib/python*/site-packages"))
    for name in "numpy array-api-compat threadpoolctl pytest pluggy iniconfig packaging pygments".split():
        found = importlib.metadata.distribution(name)
        for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            (site / top).symlink_to(found.locate_file(top))
    tests, output = ROOT / "tests/compat/core", tmp_path / "report.md"
    options = f"ARGS=--device sim:0 --minutes 0.1 --jobs 1 --tests {tests} --output {output}"
    command = ["make", "gpu-report", f"PYTHON={tmp_path}/env/bin/python", options]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    report = output.read_text(encoding="utf-8")
    assert re.search(r"\| Check on sim:0 \| [1-9][\d,]* passed, 0 failed", report)
    assert re.search(r"\| Tests \| [\d,]+ passed, 0 failed", report) and "not installed; pip" in report
    assert "array-api-strict, which is not installed" in report and "had not finished" not in report


def test_no_failure_crash_or_absent_package_costs_another_test(tmp_path):
    some = """
        import os, subprocess, sys
        import no_such_package.part
        import anyxp as xp

        def test_passes(): pass
        def test_passes_too(): assert "no_such_package" not in sys.modules
        def test_fails(): assert 1 + 1 == 3
        def test_crashes(): os._exit(7)
        def test_crashes_too(): os._exit(8)
        def test_uses_it(): no_such_package.part.call()
        def test_its_child_uses_it():
            done = subprocess.run([sys.executable, "-c", "import no_such_package"], capture_output=True)
            assert not done.returncode, done.stderr.decode()
        def test_misspells_a_module(): import anyxp.no_such_part
    """
    deep = "import importlib; importlib.import_module('no_such_package')"
    tests = checkout(tmp_path, test_some=some, test_whole="from no_such_package import name", test_deep=deep)
    section = project_tests.run(tests, [SIM], 600, 2)
    assert section.has_failed and section.summary == "2 passed, 4 failed"
    assert all(text in section.details for text in ("assert (1 + 1) == 3", "status 7", "status 8"))
    assert section.left_out == [
        "2 of the tests (needs no_such_package).",
        "tests/test_deep.py (needs no_such_package).",
        "tests/test_whole.py (needs no_such_package).",
    ]


def test_a_hung_test_fails_and_the_time_limit_does_not(tmp_path, monkeypatch):
    tests = checkout(tmp_path, test_slow="import time\ndef test_slow(): time.sleep(600)")
    section = project_tests.run(tests, [SIM], 0.01, 1)
    assert not section.has_failed and "for lack of time" in section.left_out[0]
    monkeypatch.setattr(project_tests, "_HUNG_SECONDS", 0)
    section = project_tests.run(tests, [SIM], 600, 1)
    assert section.has_failed and "hung" in section.details


def test_tests_that_cannot_start_are_a_failure(tmp_path):
    section = project_tests.run(checkout(tmp_path, conftest="1 / 0"), [SIM], 600, 1)
    assert section.has_failed and "ZeroDivisionError" in section.details
    assert "checkout" in project_tests.run(None, [SIM], 600, 1).left_out[0]


def test_a_part_that_crashes_or_hangs_is_reported(monkeypatch):
    section = worker.in_another_process("check", xp.Device("sim", "sim", 9), 1)
    assert section.has_failed and "crashed" in section.summary and "DeviceUnavailableError" in section.details
    monkeypatch.setattr(worker, "GRACE_SECONDS", 0)
    assert "hung" in worker.in_another_process("check", SIM, 0.01).summary


def test_the_benchmark_stands_beside_the_raw_library(device, monkeypatch):
    monkeypatch.setattr(benchmark, "_CASES", [(name, 4, f) for name, _, f in benchmark._CASES])
    monkeypatch.setattr(benchmark, "_ROUND_SECONDS", 0)
    section = benchmark.run("", device, 600)
    if device.backend == "sim" or str(device) in ("dask:cpu", "jax:cpu") or device.index:
        assert section.summary == "did not run" and section.left_out
        return
    assert len(re.findall(r"4 x 4( \| [\d.,]+){3} \|", section.details)) == 8 and not section.left_out
    assert "7 cases, for lack of time" in benchmark.run("", device, 0).left_out[0]


def test_the_check_finds_a_fault_but_allows_for_subnormals(device, monkeypatch):
    def some_calls():
        return [call for call in every if call.name == "negative" and call.args[0].dtype == np.float32][:8]

    every = list(offline_check.all_calls())
    monkeypatch.setattr(offline_check, "all_calls", some_calls)
    section = offline_check.run("", device, 600)
    assert not section.has_failed and not section.summary.startswith("0"), section.details
    assert any("subnormal" in text for text in section.left_out) == (device.backend in ("jax", "cupy"))
    monkeypatch.setattr(xp, "negative", lambda x: +x if x.device is device else -x)
    assert "xp.negative(" in offline_check.run("", device, 600).details


def test_the_text_hides_the_home_folder_and_survives_backticks():
    section = Section("Tests", "", verbatim(f"{Path.home()}/a.py\n```"))
    text = as_markdown([section], is_whole=False)
    assert "````text\n~/a.py\n```\n````" in text and "had not finished" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--device", "sim:0", "--tests", os.devnull], "not in a checkout"),
        (["--device", "sim:0", "--output", "no/such/folder.md"], "cannot write"),
        ([], "no GPU works here (cupy: "),
    ],
)
def test_a_report_that_cannot_be_made_exits_with_2(capsys, monkeypatch, arguments, message):
    monkeypatch.setattr(xp, "available_devices", lambda: [xp.get_device("numpy")])
    assert main(["gpu-report", *arguments]) == 2
    assert message in capsys.readouterr().err
