"""A block that decorates a generator or a coroutine holds while its body runs, and only then."""

import asyncio
import inspect

import pytest
import torch

import anyxp as xp


def settings():
    return xp.get_default_dtype().name, str(xp.get_default_device())


PLAIN, SET = ("float64", "numpy:cpu"), ("float32", "sim:0")


def decorated(function):
    return xp.using_dtype("float32")(xp.using_device("sim:0")(function))


def test_a_plain_function_may_call_itself():
    @decorated
    def nested(depth):
        return [settings(), *(nested(depth - 1) if depth else [])]

    assert nested(1) == [SET, SET] and settings() == PLAIN


def test_a_generator_keeps_its_own_blocks_from_its_caller():
    seen = []

    @decorated
    def generate():
        try:
            seen.append((yield settings()))
            with xp.using_dtype("half"):
                yield
                yield xp.get_default_dtype()
            yield
        finally:
            seen.append(settings())

    steps = generate()
    assert inspect.isgeneratorfunction(generate) and next(steps) == SET and settings() == PLAIN
    steps.send("sent")
    assert settings() == PLAIN and next(steps) is xp.float16
    steps.close()
    assert seen == ["sent", SET] and settings() == PLAIN
    with pytest.raises(KeyError):
        next(steps := generate()), steps.throw(KeyError())
    assert settings() == PLAIN


def test_coroutines_and_asynchronous_generators():
    @decorated
    async def wait():
        await asyncio.sleep(0)
        return settings()

    @decorated
    async def generate():
        for _ in range(2):
            await asyncio.sleep(0)
            yield settings()

    async def main():
        return await wait(), [(inside, settings()) async for inside in generate()]

    assert inspect.iscoroutinefunction(wait) and asyncio.run(main()) == (SET, [(SET, PLAIN)] * 2)


def test_the_thread_limit_too():
    before = xp.get_num_threads()
    steps = xp.using_threads(before + 1)(lambda: (xp.get_num_threads() for _ in range(2)))()
    assert [(inside, xp.get_num_threads()) for inside in steps] == [(before + 1, before)] * 2


def test_blocks_may_end_out_of_order():
    def generate():
        with xp.using_dtype("half"):
            yield

    next(steps := generate())
    with xp.using_dtype("float32"):
        steps.close()
        assert xp.get_default_dtype() is xp.float32
    assert settings() == PLAIN


def test_device_agnostic_generators_and_coroutines():
    @xp.device_agnostic
    def generate(x):
        sent = yield x + xp.ones(2)
        return sent.astype(xp.int8)

    @xp.device_agnostic
    async def wait(x):
        await asyncio.sleep(0)
        return x + xp.ones(2)

    steps = generate(torch.ones(2))
    first = next(steps)
    assert type(first) is torch.Tensor and settings() == PLAIN
    with pytest.raises(StopIteration) as end:
        steps.send(first)
    assert end.value.value.dtype is torch.int8
    assert torch.equal(asyncio.run(wait(torch.ones(2))), first)
