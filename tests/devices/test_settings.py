import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import anyxp as xp
from support import run_python


def settings():
    x = xp.zeros(1)
    return str(x.device), str(x.dtype)


def test_blocks_nest_over_setters_and_unwind_on_an_exception():
    xp.set_default_device("torch")
    xp.set_default_dtype("half")
    with xp.using_device("sim:1"), xp.using_dtype("float32"):
        with pytest.raises(KeyError), xp.using_device(-1), xp.using_dtype(None):
            assert settings() == ("numpy:cpu", "float64")
            raise KeyError
        assert settings() == ("sim:1", "float32")
    assert settings() == ("torch:cpu", "float16")


def test_a_refused_value_changes_nothing():
    xp.set_default_device("sim:0")
    xp.set_default_dtype(xp.float32)
    for function in (xp.set_default_device, xp.using_device, xp.set_default_dtype, xp.using_dtype):
        for value in ("nonsense", 99, True, xp.int32):
            with pytest.raises((ValueError, TypeError)):
                function(value)
    assert settings() == ("sim:0", "float32")


def test_threads_share_setters_but_not_blocks():
    xp.set_default_dtype("float32")
    barrier = threading.Barrier(3)

    def work(spec):
        with xp.using_device(spec):
            barrier.wait(30)
            seen = settings()
            barrier.wait(30)
        return seen

    with xp.using_dtype("float16"), ThreadPoolExecutor(3) as pool:
        assert list(pool.map(work, ["sim:0", "sim:1", "torch:cpu"])) == [
            (spec, "float32") for spec in ("sim:0", "sim:1", "torch:cpu")
        ]


def test_tasks_keep_their_own_blocks_even_after_the_parent_leaves_its_own():
    async def child(spec):
        with xp.using_device(spec):
            await asyncio.sleep(0)
            inner = settings()
        await asyncio.sleep(0)
        await asyncio.sleep(0)
        return inner, settings()

    async def parent():
        with xp.using_dtype("float32"):
            tasks = [asyncio.create_task(child(spec)) for spec in ("sim:0", "sim:1")]
        return await asyncio.gather(*tasks), settings()

    children, own = asyncio.run(parent())
    assert children == [((spec, "float32"), ("numpy:cpu", "float32")) for spec in ("sim:0", "sim:1")]
    assert own == ("numpy:cpu", "float64")


def test_environment_variables_lie_under_the_setters():
    code = """
        import anyxp as xp
        show = lambda: print(xp.zeros(1).device, xp.zeros(1).dtype)
        show()
        xp.set_default_device(-1), xp.set_default_dtype("double"), show()
        xp.set_default_device(None), xp.set_default_dtype(None), show()
    """
    output = run_python(code, ANYXP_DEVICE=" 1 ", ANYXP_DTYPE=" FP32", ANYXP_BACKEND="Sim").stdout
    assert output.splitlines() == ["sim:1 float32", "numpy:cpu float64", "sim:1 float32"]


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("ANYXP_DEVICE", "cdua"),
        ("ANYXP_DEVICE", "sim:7"),
        ("ANYXP_DTYPE", "int8"),
        ("ANYXP_BACKEND", "tf"),
        ("ANYXP_NUM_THREADS", "0"),
    ],
)
def test_a_bad_variable_is_named_at_first_use(variable, value):
    done = run_python("import anyxp as xp; print('imported'); xp.zeros(1)", check=False, **{variable: value})
    assert done.stdout == "imported\n"
    assert f"{variable}={value!r}" in done.stderr.splitlines()[-1]


def test_the_first_use_of_a_backend_from_many_threads_gives_one_device():
    run_python("""
        import threading, anyxp as xp
        from concurrent.futures import ThreadPoolExecutor
        barrier = threading.Barrier(12)
        def first(spec):
            barrier.wait()
            x = xp.ones(2, device=spec)
            return x, xp.array_namespace(x), xp.array_namespace(x.native)
        with ThreadPoolExecutor(12) as pool:
            results = list(pool.map(first, ["torch", "numpy", "sim:1"] * 4))
        for i in range(3):
            assert sum(x for x, _, _ in results[i::3]).tolist() == [4, 4]
            assert len({namespaces[1:] for namespaces in results[i::3]}) == 1
    """)


def test_no_global_state_of_a_library_changes():
    run_python("""
        import numpy as np, torch
        state = lambda: (np.geterr(), torch.get_default_dtype(), torch.get_num_threads(),
                         torch.is_grad_enabled(),
                         torch.get_rng_state().tolist(), np.random.get_state()[1].tolist())
        before = state()
        import anyxp as xp
        xp.set_default_dtype("half")
        for spec in ("numpy", "torch"):
            for native in (False, True):
                xp.linalg.inv(xp.random.default_rng(0, spec, native).normal(size=(2, 2)))
        assert state() == before
    """)
