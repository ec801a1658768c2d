"""Each pass over a record, alone."""

import pytest

import anyxp as xp
from anyxp._backends.records import Record
from anyxp._core.interpreters import run_under
from anyxp._transforms.jit import passes
from anyxp._transforms.jit.engines import Engines
from anyxp._transforms.jit.passes import fusion, simplify, stores
from anyxp._transforms.jit.recording.recorder import Recorder
from anyxp._transforms.jit.replay.registers import Executable


def recorded(function, shape=(4,)):
    recorder, x = Recorder(), xp.ones(shape)
    recorder.admit(x._native)
    source = recorder.value_of(x._native, x._ctx)
    result = run_under(recorder, function, x)
    return Record([source], recorder.nodes, [recorder.value_of(result._native, x._ctx)])


def names(nodes):
    return [names(node.group.nodes) if node.group else node.primitive.name for node in nodes]


def after(one_pass, record):
    return names(one_pass(record, Engines()).nodes)


def test_dead_code_goes_but_a_write_and_what_may_raise_stay():
    record = recorded(lambda x: (xp.sin(x), x.__iadd__(1), x[xp.argmax(x)], -x)[-1])
    assert after(simplify.drop_dead_code, record) == [
        "add",
        "argmax",
        "index",
        "getitem",
        "negative",
    ]


def test_a_repeat_is_merged_unless_a_write_came_between():
    def f(x):
        y = xp.sin(x[1:]) + xp.sin(x[1:])
        x[1] = 0
        return y * xp.sin(x[1:]) * 0.0 * -0.0

    record = recorded(f)
    kept = ["getitem", "sin", "add", "setitem", "sin", "multiply", "multiply", "multiply"]
    assert after(simplify.merge_repeats, record) == kept


def test_a_view_is_not_assigned_to_itself():
    def f(x):
        x[1:] += 1
        return x

    assert after(stores.drop_self_assignments, recorded(f)) == ["getitem", "add"]


def test_an_element_is_neither_read_back_nor_written_twice():
    def f(x):
        x[3] += x[0]
        x[-1] /= x[1]
        return x

    record = recorded(f)
    kept = ["getitem", "getitem", "add", "getitem", "divide", "setitem"]
    assert after(stores.forward_elements, record) == kept


def test_an_element_is_kept_for_whatever_else_may_read_or_write_it():
    def f(x):
        x[0] = x[1] * 2
        total = x.sum()
        x[0] = total
        x[::2] = 5
        return x[0] * 1

    record = recorded(f)
    assert stores.forward_elements(record, Engines()).nodes == record.nodes


def test_constants_are_folded_unless_they_are_written_to():
    record = recorded(lambda x: xp.ones(4) * 2 + xp.zeros(4).__iadd__(x))
    assert after(simplify.fold_constants, record) == ["zeros", "add", "add"]


def test_a_run_passes_over_views_and_ends_at_a_write_or_a_total():
    def f(x):
        x[1:] = xp.exp(x[1:] * 2 + x[:-1])
        return (x * x).sum() + 1

    record = recorded(f, (10**5,))
    runs = ["getitem", "getitem", ["multiply", "add", "exp", "setitem"], ["multiply", "sum"], "add"]
    assert after(fusion.fuse, record) == runs


def test_work_on_a_smaller_operand_goes_before_the_run_and_does_not_split_it():
    record = recorded(lambda x: xp.sin(x) * xp.exp(x[0] + 1) - x, (4, 10**5))
    runs = ["getitem", ["add", "exp"], ["sin", "multiply", "subtract"]]
    assert after(fusion.fuse, record) == runs


def test_a_long_chain_needs_few_registers():
    program = Executable(recorded(lambda x: sum([x] * 100, x)), Engines())
    assert len(program._variables) <= 4 and program.run([xp.ones(4).native])[0].tolist() == [101] * 4


def test_a_square_is_written_once_for_all_engines():
    assert after(simplify.expand, recorded(lambda x: x**2 + x**3)) == ["square", "pow", "add"]


def test_a_record_prints():
    def f(x):
        x[1:] = xp.exp(x[:-1] * 2)
        return x.max()

    assert str(fusion.fuse(recorded(f, (10**5,)), Engines())).splitlines() == [
        "record(v0: float64[100000]):",
        "  v1: float64[99999] = getitem(v0, [:-1])",
        "  fused(v1, v0)",
        "    v2: float64[99999] = multiply(v1, 2.0)",
        "    v3: float64[99999] = exp(v2)",
        "    setitem(v0, [1:], v3) in place",
        "  v4: float64[] = max(v0, axis=None, keepdims=False)",
        "  return v4",
    ]


def test_no_pass_changes_the_record_that_it_is_given():
    def f(x):
        for i in range(8):
            x[i, 0] += x[i, 1] ** 2
        x[0, 0] = x[0, 0] * 2
        x[1:] += 1
        return ((x * 2)[1:] + (x * 2)[1:] + xp.ones(8) * 3).sum() + (x[:, None] * x).sum(-1)

    record, engines, texts = recorded(f, (64, 8)), Engines(), []
    for one in passes.PIPELINE:
        texts.append(str(record))
        record, before = one(record, engines), record
        assert str(before) == texts[-1]
    assert len(set(texts)) > 5


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda nodes: nodes[::-1], "before it is made"),
        (lambda nodes: nodes + nodes[-1:], "a second time"),
        (lambda nodes: nodes[:1], "never made"),
        (lambda nodes: [nodes[0], nodes[1].calling(nodes[1].kernel, [1.0])], "other operands"),
    ],
)
def test_the_check_finds_a_broken_record(spoil, fault):
    record = recorded(lambda x: xp.sin(x + 1))
    record.check()
    with pytest.raises(ValueError, match=fault):
        record._replace(nodes=spoil(record.nodes)).check()
