"""Each pass over a record, alone."""

import anyxp as xp
from anyxp._backends.engines import Run
from anyxp._core.context import listened
from anyxp._transforms import passes
from anyxp._transforms.fusion import find_runs
from anyxp._transforms.recording import Recorder
from anyxp._transforms.replay import Program


def recorded(function, shape=(4,)):
    recorder, x = Recorder(), xp.ones(shape)
    recorder.admit(x._native)
    source = recorder.value_of(x._native, x._ctx)
    result = listened(recorder, function, x)
    return recorder.operations, [recorder.value_of(result._native, x._ctx)], source


def names(steps):
    return [names(step.operations) if isinstance(step, Run) else step.row.name for step in steps]


def test_dead_code_goes_but_a_write_and_what_may_raise_stay():
    operations, results, _ = recorded(lambda x: (xp.sin(x), x.__iadd__(1), x[xp.argmax(x)], -x)[-1])
    assert names(passes.drop_dead_code(operations, results)) == [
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

    operations, results, _ = recorded(f)
    kept = ["getitem", "sin", "add", "setitem", "sin", "multiply", "multiply", "multiply"]
    assert names(passes.merge_repeats(operations, results)) == kept


def test_a_view_is_not_assigned_to_itself():
    def f(x):
        x[1:] += 1
        return x

    assert names(passes.drop_self_assignments(recorded(f)[0])) == ["getitem", "add"]


def test_an_element_is_neither_read_back_nor_written_twice():
    def f(x):
        x[3] += x[0]
        x[-1] /= x[1]
        return x

    operations, results, _ = recorded(f)
    kept = ["getitem", "getitem", "add", "getitem", "divide", "setitem"]
    assert names(passes.forward_elements(operations, results)) == kept


def test_an_element_is_kept_for_whatever_else_may_read_or_write_it():
    def f(x):
        x[0] = x[1] * 2
        total = x.sum()
        x[0] = total
        x[::2] = 5
        return x[0] * 1

    operations, results, _ = recorded(f)
    assert passes.forward_elements(operations, results) == operations


def test_constants_are_folded_unless_they_are_written_to():
    operations, results, _ = recorded(lambda x: xp.ones(4) * 2 + xp.zeros(4).__iadd__(x))
    assert names(passes.fold_constants(operations, results)) == ["zeros", "add", "add"]


def test_a_run_passes_over_views_and_ends_at_a_write_or_a_total():
    def f(x):
        x[1:] = xp.exp(x[1:] * 2 + x[:-1])
        return (x * x).sum() + 1

    operations, results, _ = recorded(f, (10**5,))
    runs = ["getitem", "getitem", ["multiply", "add", "exp", "setitem"], ["multiply", "sum"], "add"]
    assert names(find_runs(operations, results, lambda ctx: ctx.engine())) == runs


def test_work_on_a_smaller_operand_goes_before_the_run_and_does_not_split_it():
    operations, results, _ = recorded(lambda x: xp.sin(x) * xp.exp(x[0] + 1) - x, (4, 10**5))
    runs = ["getitem", ["add", "exp"], ["sin", "multiply", "subtract"]]
    assert names(find_runs(operations, results, lambda ctx: ctx.engine())) == runs


def test_a_long_chain_needs_few_registers():
    operations, results, source = recorded(lambda x: sum([x] * 100, x))
    program = Program(operations, [source], results)
    assert len(program._variables) <= 4 and program(xp.ones(4).native)[0].tolist() == [101] * 4
