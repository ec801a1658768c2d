"""Public names for what private modules define."""

from __future__ import annotations

from types import FunctionType


def publish(home: str, *things: object) -> None:
    """Make a public module the home of functions and classes that its package's private modules define.

    Pickles and `help` then name the public module, so the private ones are free to move.
    """
    private = (f"{home.partition('.')[0]}._", f"{home}._")
    for thing in things:
        if isinstance(thing, (type, FunctionType)) and thing.__module__.startswith(private):
            thing.__module__ = home
            if isinstance(thing, type):
                publish(home, *[member for member in vars(thing).values() if type(member) is FunctionType])
