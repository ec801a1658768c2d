"""The stand-in for `cupyx`."""

import contextlib

import cupy


@contextlib.contextmanager
def errstate(*, linalg=None):
    before, cupy._state.linalg = cupy._state.linalg, linalg
    try:
        yield
    finally:
        cupy._state.linalg = before
