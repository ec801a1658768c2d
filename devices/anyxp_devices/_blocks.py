"""`using_*` blocks as decorators. The body of a generator or a coroutine runs later than its call."""

from __future__ import annotations

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from contextlib import AbstractContextManager
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any, Generic, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")


class Block(Generic[T], AbstractContextManager[T]):
    """A setting for a `with` statement, or for every call of the function that it decorates."""

    def another(self) -> Block[T]:
        """Return a new block with the same value."""
        raise NotImplementedError

    def suspend(self) -> None:
        """Give way to the caller of a generator that has yielded."""
        self.__exit__(None, None, None)

    def resume(self) -> None:
        """Undo `suspend`, or enter for the first time."""
        self.__enter__()

    def __call__(self, function: F) -> F:
        return within(function, lambda args, kwargs: Call(self.another(), args, kwargs))


def _same(value: Any) -> Any:
    return value


class Call:
    """How to make one call. `outward` converts what is returned or yielded, and `inward` what is sent."""

    def __init__(
        self,
        block: Block[Any] | None,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        outward: Callable[[Any], Any] = _same,
        inward: Callable[[Any], Any] = _same,
    ) -> None:
        self.block, self.args, self.kwargs, self.outward, self.inward = block, args, kwargs, outward, inward


def within(function: F, prepare: Callable[[tuple[Any, ...], dict[str, Any]], Call]) -> F:
    """Return a function of the same kind, whose whole body runs as `prepare(args, kwargs)` says."""

    def plain(*args: Any, **kwargs: Any) -> Any:
        call = prepare(args, kwargs)
        if call.block is None:
            return function(*args, **kwargs)
        with call.block:
            result = function(*call.args, **call.kwargs)
        if type(result) is GeneratorType:
            return _generating(result, call.block.another(), call)
        if type(result) is CoroutineType:
            return _awaiting(result, call.block.another(), call)
        if type(result) is AsyncGeneratorType:
            return _generating_async(result, call.block.another(), call)
        return call.outward(result)

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        return await plain(*args, **kwargs)

    def generator(*args: Any, **kwargs: Any) -> Any:
        return (yield from plain(*args, **kwargs))

    is_coroutine, is_generator = inspect.iscoroutinefunction(function), inspect.isgeneratorfunction(function)
    return cast(
        F, functools.wraps(function)(coroutine if is_coroutine else generator if is_generator else plain)
    )


async def _awaiting(inner: Coroutine[Any, Any, Any], block: Block[Any], call: Call) -> Any:
    with block:
        return call.outward(await inner)


def _generating(inner: Generator[Any, Any, Any], block: Block[Any], call: Call) -> Generator[Any, Any, Any]:
    step: Callable[[Any], Any] = inner.send
    value = None
    while True:
        block.resume()
        try:
            value = step(value)
        except StopIteration as end:
            return call.outward(end.value)
        finally:
            block.suspend()
        try:
            step, value = inner.send, call.inward((yield call.outward(value)))
        except BaseException as error:  # closing too, whose cleanup needs the setting
            step, value = inner.throw, error


async def _generating_async(
    inner: AsyncGenerator[Any, Any], block: Block[Any], call: Call
) -> AsyncGenerator[Any, Any]:
    step: Callable[[Any], Any] = inner.asend
    value = None
    while True:
        block.resume()
        try:
            value = await step(value)
        except StopAsyncIteration:
            return
        finally:
            block.suspend()
        try:
            step, value = inner.asend, call.inward((yield call.outward(value)))
        except BaseException as error:
            step, value = inner.athrow, error
