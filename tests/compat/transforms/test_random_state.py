"""Seeded programs keep a number in each place where Python can, and change it within and between calls."""

import random
import warnings

import pytest

import anyxp as xp

PRELUDE = """
import array, collections, contextvars, dataclasses, enum, functools, threading, types, weakref
import numpy as np
import anyxp as xp

class Plain: pass
class Slotted: __slots__ = ("number",)
class Watched:
    number = property(lambda self: self._hidden, lambda self, new: setattr(self, "_hidden", new))
class Forwarding:
    def __init__(self): self.__dict__["table"] = {}
    def __getattr__(self, name): return self.table[name]
    def __setattr__(self, name, new): self.table[name] = new
class Indexed:
    def __getitem__(self, i): return self.held
    def __setitem__(self, i, new): self.held = new
class Listed(list): pass
@dataclasses.dataclass
class Data:
    number: float = 0
def cell():
    number = 0
    def get(): return number
    def put(new):
        nonlocal number
        number = new
    return get, put
"""
ATTRIBUTES = (
    *("Plain()", "Slotted()", "Watched()", "Forwarding()", "Data()", "types.SimpleNamespace()", "lambda: 0"),
    *("type('Own', (), {})", "types.ModuleType('own')", "threading.local()", "Listed()", "Exception()"),
    *("enum.Enum('Own', 'A').A", "functools.partial(abs)"),
    *("functools.cache(lambda: 0)", "xp.jit(lambda: 0)", "xp.grad(lambda x: x)"),
)
ITEMS = (
    *("[0]", "{}", "Listed([0])", "Indexed()", "collections.deque([0])", "collections.defaultdict(int)"),
    *("collections.OrderedDict()", "collections.Counter()", "collections.UserDict()", "bytearray(1)"),
    *("collections.ChainMap()", "array.array('d', [0])", "np.zeros(1)", "np.zeros(20_000)[::-1]"),
    *("np.zeros(1, object)", "memoryview(bytearray(1))"),
)
PLACES = (
    *[(made, "@.number", "@.number = NEW") for made in ATTRIBUTES],
    *[(made, "float(@[0])", "@[0] = NEW") for made in ITEMS],
    ("Plain()", "vars(@)['number']", "setattr(@, 'num' + 'ber', NEW)"),
    ("type('Own', (), {})()", "@.number", "type(@).number = NEW"),
    ("cell()", "@[0]()", "@[1](NEW)"),
    ("lambda number=0: number", "@()", "@.__defaults__ = (NEW,)"),
    ("set()", "max(@)", "@.clear(); @.add(NEW)"),
    ("[]", "len(@)", "@[:] = [None] * NEW"),
    ("contextvars.ContextVar('own')", "@.get()", "@.set(NEW)"),
    ("xp.zeros(1)", "@", "@[0] = NEW"),
    ("Plain()", "@.w", "@.w = xp.full(1, NEW * 1.0)"),
    ("Plain()", "@.w[::-1]", "@.w = xp.full(1, NEW * 1.0).native"),
)
"""How a holder `@` is made, read and given a number."""
WAYS = (
    *[("{}", "@"), ("[1, {}]", "@[1]"), ("dict(key={})", "@['key']"), ("(0, ({},))", "@[1][0]")],
    *[("Data({})", "@.number"), ("(lambda held: lambda: held)({})", "@()")],
    *[("functools.partial(lambda x: x, {})", "@()"), ("[{}].__getitem__", "@(0)")],
    ("types.MappingProxyType(dict(key={}))", "@['key']"),
    ("(lambda held: functools.cache(lambda: held))({})", "@()"),
    ("(lambda held: (held, weakref.ref(held)))(Data({}))", "@[1]().number"),
)
"""How something is put into another, and found there."""


def program(seed):
    """Return the text of a function `f` with its state, and statements to run between its calls."""
    rng = random.Random(seed)
    lines, body, changes = [], [], []
    for i in range(rng.randint(1, 3)):
        made, read, write = PLACES[seed % len(PLACES)] if i == 0 else rng.choice(PLACES)
        path = "@"
        for wrapped, step in rng.choices(WAYS, k=rng.randint(0, 2)):
            made, path = wrapped.format(made), path.replace("@", step)
        is_passed = i == 0 and rng.random() < 0.3
        inside, outside = path.replace("@", "given" if is_passed else f"s{i}"), path.replace("@", f"s{i}")
        lines += f"s{i} = {made}", write.replace("@", outside).replace("NEW", "1")
        body.append(f"x = x * 2 + {read.replace('@', inside)}")
        if rng.random() < 0.25:
            body.insert(rng.randint(0, len(body)), write.replace("@", inside).replace("NEW", "3"))
        changes += [write.replace("@", outside).replace("NEW", str(new)) for new in (1, 2)]
    if rng.random() < 0.3:
        lines.append("count = 0")
        body += ["global count", rng.choice(("x = x + count", "count += 1; x = x + count"))]
        changes.append("count = 5")
    text = "\n".join([*lines, "def f(x, given):", *[f"    {line}" for line in body], "    return x"])
    return text, [rng.choice(changes) if rng.random() < 0.4 else "" for _ in range(10)]


def run(text, changes, transform):
    scope = {"__name__": "program"}
    exec(PRELUDE + text, scope)
    f, found = transform(scope["f"]), []
    for change in changes:
        exec(change, scope)
        found.append(f(xp.ones(2), scope["s0"]).tolist())
    return found, f


@pytest.mark.parametrize("start", range(0, 600, 200))
def test_state_in_every_place(start):
    replayed = 0
    for seed in range(start, start + 200):
        text, changes = program(seed)
        with warnings.catch_warnings(action="ignore", category=xp.JitWarning):
            found, jitted = run(text, changes, xp.jit)
        assert found == run(text, changes, lambda f: f)[0], f"seed {seed}:\n{text}\n{changes}"
        replayed += any(record.program for entry in jitted._entries.values() for record in entry.records)
    assert replayed > 80
