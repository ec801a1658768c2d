"""`anyxp check` and `anyxp info`."""

import importlib.metadata
import itertools
import json
import re
import types

import array_api_strict as strict
import pytest

import anyxp as xp
from anyxp_conformance.check import check
from anyxp_conformance.check.cases import all_calls
from anyxp_conformance.cli import main
from anyxp_devices import release
from support import SLOW, few, run_python


def test_anyxp_agrees_with_the_standard(device, capsys):
    assert strict.asarray  # without the oracle, `anyxp gpu-report` leaves the test out here
    if device.backend in SLOW:
        chosen = set(few(device, range(len(list(all_calls()))), 100))
        numbers = itertools.count()
        with xp.using_device(device):
            findings = check(xp, keep=lambda call: next(numbers) in chosen)
        texts = [text for texts in findings.differences.values() for text in texts]
        # JAX and CuPy flush these, as the manual says.
        subnormal = r"\de-(3[89]|4\d|30[89]|3[12]\d)\b" if device.backend != "dask" else "$^"
        assert findings.compared > 20 and not [text for text in texts if not re.search(subnormal, text)]
        return
    status = main(["check", "--device", str(device)])
    output = capsys.readouterr().out
    assert status == 0, output
    assert int(re.search(r"(\d+) passed, 0 failed", output)[1]) > 5000


def test_every_function_and_operator_is_covered():
    functions = {
        prefix + name
        for prefix, module in (("", strict), ("linalg.", strict.linalg), ("fft.", strict.fft))
        for name in module.__all__
        if isinstance(getattr(module, name), types.FunctionType) and not name.startswith("_")
    }
    operators = "add sub mul truediv floordiv mod pow and or xor lshift rshift matmul".split()
    others = "eq ne lt le gt ge abs neg pos invert getitem setitem bool int float complex index".split()
    wanted = {name for name in functions if "strict" not in name}
    wanted |= {f"__{name}__" for name in (*operators, *others, *(f"i{name}" for name in operators))}
    assert wanted - {call.name for call in all_calls()} == set()


def test_it_fails_on_array_api_compats_torch(capsys, monkeypatch):
    if release(importlib.metadata.version("torch")) < (
        2,
        10,
    ):  # where the least integer over -1 kills the process
        divisions = ("floor_divide", "floordiv", "remainder", "mod")
        calls = [call for call in all_calls() if not call.name.strip("_").endswith(divisions)]
        monkeypatch.setattr("anyxp_conformance.check.all_calls", lambda: calls)
    assert main(["check", "--module", "array_api_compat.torch"]) == 1
    assert re.search(r"DIFFERS on array_api_compat.torch: xp\.\w+\(", capsys.readouterr().out)


FAULTS = {
    "sin": lambda x: xp.sin(x) * 1.001,
    "abs": lambda x: xp.where(x == 0, x, xp.abs(x)) if x.dtype.kind == "f" else xp.abs(x),  # keeps -0
    "sum": lambda x, **options: xp.astype(xp.sum(x, **options), x.dtype),
    "sort": lambda x, **options: xp.sort(x, **options | {"descending": False}),
    "exp": lambda x: xp.exp(x) + (x.size > 16),  # as vector code would
    "flip": lambda x, **options: xp.flip(x, **options)[None],
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_caught_and_its_call_reproduces_it(name):
    faulty = types.SimpleNamespace(**vars(xp) | {name: FAULTS[name]})
    findings = check(faulty, keep=lambda call: call.name in (name, "cos"))
    assert list(findings.differences) == [name]
    call = findings.differences[name][0].splitlines()[0]
    assert repr(eval(call, {"xp": faulty})) != repr(eval(call, {"xp": xp})) and len(call) < 400


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--module", "no_such_thing"], "cannot import"), (["--device", "trch"], 'Did you mean "torch"')],
)
def test_a_check_that_cannot_run_exits_with_2(capsys, arguments, message):
    assert main(["check", *arguments]) == 2
    assert message in capsys.readouterr().err


def test_info(capsys):
    xp.set_default_dtype("fp32")
    assert main(["info", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert {"numpy:cpu", "torch:cpu"} <= set(facts["devices"]) and facts["default_dtype"] == "float32"
    assert all(bool(backend["reason"]) != backend["available"] for backend in facts["backends"])
    assert main(["info"]) == 0
    assert re.search(r"numpy +priority 30 +2\.\S+ +numpy:cpu", capsys.readouterr().out)


@pytest.mark.parametrize("variable", ["ANYXP_DEVICE", "ANYXP_DTYPE", "ANYXP_BACKEND", "ANYXP_NUM_THREADS"])
def test_a_bad_variable_is_named_without_a_traceback(variable):
    code = "from anyxp_conformance.cli import main; raise SystemExit(main(['info']))"
    done = run_python(code, check=False, **{variable: "nonsense"})
    assert done.returncode == 2 and variable in done.stderr and "Traceback" not in done.stderr
