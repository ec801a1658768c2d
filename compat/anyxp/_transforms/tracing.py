"""The context that is laid over a device's to put what runs there on a tape.

Its arrays never change: a write gives a new one, and views are tied. It is made once per device and depth
of nesting, and holds no state. A value whose tape has ended is a constant, as good as a plain array.
"""

from __future__ import annotations

import math
from typing import Any, cast

import numpy as np

from anyxp_devices import Device

from .._core.array import PLAIN, Array, lifted, new, same_kind, wrap
from .._core.context import Context, Following, Overlay, context_of, current
from .._core.listeners import LISTENER
from .._core.orders import is_dense
from .._core.views import View
from .._rules.declaring import PRIMITIVES, Handle, Kernel, Primitive
from .rules import CONSTANT, EXPANSIONS, REFUSED, RULES
from .rules.squares import links_of_square
from .rules.table import OUT, SHAPE, Need, Rule, component
from .tape import Step, Tape, live_tapes, shares_memory

_ALWAYS_COPIED = 2**11
"""Elements. For a larger plain array it pays to look for an earlier copy."""
_TIED_VIEWS = frozenset(
    """broadcast_to diagonal expand_dims flip getitem imag matrix_transpose moveaxis permute_dims real reshape
    squeeze stop_gradient windows""".split()
)
"""What these give follows a later write through its tie. Any other view needs its base's memory as it is."""
_SQUARING = ("multiply", "pow", "square")
_CUTS = {"expose": "`.native`", "to_numpy": "reading an array into NumPy", "export": "DLPack"}
_FACTS = """address can_export can_share can_share_with_numpy dlpack_device export expose has_values
is_trainable is_writeable item layout to_numpy tracks_gradient""".split()


class Buffer:
    """The copy that a first write made. Later writes change it in place, until it is needed as it is."""

    __slots__ = ("is_pinned", "layout", "size")

    def __init__(self, size: int) -> None:
        self.size, self.is_pinned = size, False
        self.layout: Any = None


class Traced:
    """What an array of this context holds: an array of the context below, and its step on a tape."""

    __slots__ = ("born", "buffer", "dtype", "is_owner", "layout", "ndim", "origin", "shape", "step", "value")

    value: Any
    dtype: Any
    ndim: int
    shape: tuple[int, ...]
    step: Step | None
    born: int
    """When the differentiation began in which its memory was made. An argument has -1."""
    origin: int
    """Whether plain arrays can write to its memory, and whether it is one of them."""
    buffer: Buffer | None
    is_owner: bool
    """Whether it is its buffer, and not a view of it. It is set only where there is a buffer."""
    layout: Any
    """It is set when it is first asked for."""

    @property
    def device(self) -> Any:
        """The library's own, as the definitions of primitives ask for it."""
        return getattr(self.value, "device", None)


OWN, SHARED, LIFTED = range(3)


def traced(value: Any, step: Step | None, born: int, origin: int = OWN) -> Any:
    """Return a handle for an array of the context below."""
    out = new(Traced)
    out.value, out.step, out.born, out.origin, out.buffer = value, step, born, origin, None
    out.dtype, out.shape, out.ndim = value.dtype, value.shape, value.ndim
    return out


def _pinned(x: Any) -> Any:
    """Let no later write change a handle's memory in place."""
    if type(x) is Traced and x.buffer is not None:
        x.buffer.is_pinned = True
    return x


class TapeContext(Overlay):
    """See the module."""

    def __init__(self, below: Context) -> None:
        self.level: int = below.level + 1 if isinstance(below, TapeContext) else 1
        self._floating = frozenset(native for native, dtype in below.dtypes.items() if dtype.kind in "fc")
        self._copies_to_write = below.has_views or self.level > 1
        super().__init__(below)
        self._plain_copy = below.guarded(PRIMITIVES["copy"], self._backend.copy)
        self.array_type, self.has_autograd = Traced, False
        self._own: Context = below._own if isinstance(below, TapeContext) else below
        self.ops.layout = self._layout  # type: ignore[method-assign]

    def _layout(self, x: Any, /) -> Any:
        """Each view asks for the layout of its base, so that is kept: through writes in place too."""
        x = x if type(x) is Traced else current(x)
        holder = x.buffer if x.buffer is not None and x.is_owner else x
        found = getattr(holder, "layout", None)
        if found is None:
            found = holder.layout = self.below.ops.layout(self.below.box(x.value))
        return found

    def on(self, device: Device) -> Context:
        return overlay(context_of(device), self.level)

    def lift(self, x: Any) -> Any:
        if self.level > 1:
            return traced(_pinned(x), None, x.born, LIFTED)
        tape = LISTENER.get()
        return traced(x, None, tape.birth(x) if type(tape) is Tape and tape.made else 0, LIFTED)

    def written(self, outcome: Any, home: Context) -> tuple[Handle, Context]:
        if self is home or outcome.origin != LIFTED:
            return outcome, self
        return self.below.written(outcome.value, home)

    def in_place_kernel(self, *args: Any) -> None:
        """The result is computed, and then assigned."""

    def entered(self, primitive: Primitive, kernel: Kernel) -> Kernel:
        return self.enter(primitive, kernel)

    def enter(self, primitive: Primitive, kernel: Kernel) -> Kernel:
        below, name, floating = self.below, primitive.name, self._floating
        is_nested = self.level > 1
        inner = below.enter(primitive, kernel) if is_nested else below.guarded(primitive, kernel)
        rules, usual = RULES.get(name), {below.array_type, *below.scalar_types}
        is_simple = rules is not None and not (primitive.writes or name in EXPANSIONS or name == "transfer")
        is_simple = is_simple and not below.is_lazy
        may_share = name == "einsum" or shares_memory(primitive, (None, 0), {})

        def run(values: Any, options: Any) -> Any:
            listener = LISTENER.get()
            if is_nested or listener is None or listener.recorder is None:
                return inner(*values, **options)
            return listener.recorder.hear(below, primitive, inner, values, options)

        def call(*args: Any, **options: Any) -> Any:
            live: list[Any] = []
            given, values = list(args), list(args)
            for i, x in enumerate(args):
                if type(x) is Traced:
                    values[i] = x.value
                    if x.step is not None and x.step.tape.is_live:
                        live.append((i, None, x.step))
                elif isinstance(x, (Following, tuple, list)):
                    given[i] = x = current(x)
                    values[i] = _opened(x, i, live)
            for key, x in options.items():
                if type(x) is Traced or isinstance(x, Following):
                    options[key] = x = current(x)
                    _opened(x, key, live)
            plain = (
                {k: x.value if type(x) is Traced else x for k, x in options.items()} if options else options
            )
            if not (live and is_simple):
                return self._unusual(primitive, run, given, options, values, plain, live)
            result = run(values, plain)
            if type(result) not in usual:
                return self._results(primitive, given, options, result, live)
            tape = live[0][2].tape
            out = traced(result, None, tape.began)
            if may_share and shares_memory(primitive, given, options):
                _share(out, given[name == "einsum"], name)
            if out.dtype in floating:
                out.step = Step(tape, out.shape, self._links(primitive, given, options, out, live))
            return out

        places = [need.place for rule in (rules or {}).values() for need in rule.needs]
        if not is_simple or may_share or None in places:
            return call
        if name in ("sum", "mean"):
            return self._of_totals(primitive, inner, call)
        return self._of_few_operands(primitive, inner, call) if primitive.arity or name == "matmul" else call

    def _of_totals(self, primitive: Primitive, inner: Kernel, general: Kernel) -> Kernel:
        """Return the quick way for a reduction whose rule needs only the shape and the options."""
        rule, is_nested = RULES[primitive.name][0], self.level > 1
        usual = {self.below.array_type, *self.below.scalar_types}

        def call(x: Any, *, axis: Any = None, keepdims: bool = False, **options: Any) -> Any:
            step = x.step if type(x) is Traced and type(x.value) in usual and not options else None
            if step is None or not (tape := step.tape).is_live or (tape.recorder and not is_nested):
                return general(x, axis=axis, keepdims=keepdims, **options)
            value = inner(x.value, axis=axis, keepdims=keepdims)
            value = value if type(value) in usual else self.below.box(value)
            links = ((rule, step, (tuple(x.shape), axis, keepdims)),)
            return traced(value, Step(tape, value.shape, links), tape.began)

        return call

    def _of_few_operands(self, primitive: Primitive, inner: Kernel, general: Kernel) -> Kernel:
        """Return the quick way for the usual call: one or two operands, of which none is a view."""
        first, second = RULES[primitive.name].get(0), RULES[primitive.name].get(1)
        for_first, for_second = self._saver(first), self._saver(second)
        below, is_nested = self.below, self.level > 1
        usual, name = {below.array_type, *below.scalar_types}, primitive.name
        is_power, is_product = name in ("pow", "square"), name == "multiply"

        def call(x: Any, y: Any = None) -> Any:
            a, of_x = (x.value, x.step) if type(x) is Traced else (x, None)
            b, of_y = (y.value, y.step) if type(y) is Traced else (y, None)
            step = of_x or of_y
            if step is None or type(a) is View or type(b) is View:
                return general(x) if y is None else general(x, y)
            tape = step.tape
            if (
                not tape.is_live
                or (of_y is not None and of_y.tape is not tape)
                or (tape.recorder and not is_nested)
            ):
                return general(x) if y is None else general(x, y)
            value = inner(a) if y is None else inner(a, b)
            out = new(Traced)
            out.value = value = value if type(value) in usual else below.box(value)
            out.dtype, out.ndim, out.born = value.dtype, value.ndim, tape.began
            out.origin, out.buffer = OWN, None
            out.step = step = new(Step)
            out.shape = step.shape = value.shape
            links: tuple[Any, ...] = ()
            if of_x is not None:
                links = ((first, of_x, for_first(x, y, out, of_x) if for_first else ()),)
            if of_y is not None:
                links += ((second, of_y, for_second(x, y, out, of_y) if for_second else ()),)
            if is_power or (of_x is of_y and is_product):
                links = _squared(name, x, y) or links
            step.tape, step.links = tape, links
            tape.steps.append(step)
            return out

        return call

    def _saver(self, rule: Rule | None) -> Kernel | None:
        """Return the function from two operands, the result and an operand's step to what its rule needs."""
        places, kept = [need.place for need in rule.needs] if rule else [], self.kept

        def saved(x: Any, y: Any, out: Any, source: Step) -> tuple[Any, ...]:
            found: tuple[Any, ...] = ()
            for i in places:
                found += (
                    source.shape if i == SHAPE else kept(out if i == OUT else y if i else x, source.tape),
                )
            return found

        return saved if places else None

    def _unusual(
        self, row: Primitive, run: Kernel, args: Any, options: Any, values: Any, plain: Any, live: Any
    ) -> Any:
        name = row.name
        if name in _FACTS:
            if name in _CUTS and live:
                raise TypeError(
                    f"{_CUTS[name]} would cut the gradient of a value that is being differentiated. "
                    "Compute with anyxp's functions, or if that is intended pass xp.stop_gradient(x)."
                )
            if name in _CUTS:
                return self._exposed(name, _pinned(args[0]), run(values, plain))
            return (name == "tracks_gradient" and bool(live)) or run(values, plain)
        if name in CONSTANT:
            live = []
        elif live and name in EXPANSIONS:
            result = EXPANSIONS[name](
                *map(self._as_arrays, args), **{k: self._as_arrays(x) for k, x in options.items()}
            )
            if result is not NotImplemented:
                return self._as_handles(result)
        if (
            live
            and (name not in RULES or (name == "combine_at" and args[3] != "add"))
            and name != "materialize"
        ):
            if row.definition is None:
                raise NotImplementedError(
                    f"{REFUSED.get(name, name)} has no gradient. Give it one with xp.custom_vjp, "
                    "or pass it xp.stop_gradient(x)."
                )
            return row.definition(self.ops, *args, **options)
        if row.writes:
            return self._write(row, run, args, values, live)
        return self._results(row, args, options, run(values, plain), live)

    def _exposed(self, name: str, x: Any, native: Any) -> Any:
        """Return a library's array for a constant, whose memory may be that of a saved value."""
        if self.level > 1 or type(x) is not Traced or x.origin != OWN or not self._copies_to_write:
            return native
        listener = LISTENER.get()
        tape = listener if type(listener) is Tape else live_tapes.get(x.born)
        if tape is None or (name == "to_numpy" and not self.on_host):
            return native
        if type(native) is np.ndarray:
            native = native.view()
            native.flags.writeable = False
            return native
        while tape.outer is not None:
            tape = tape.outer
        tape.snapshots.watch(self.below.box(x.value), self.below)
        return native

    def _as_arrays(self, x: Any) -> Any:
        return (
            wrap(cast(Handle, x), self)
            if type(x) is Traced
            else type(x)(map(self._as_arrays, x))
            if type(x) is list
            else x
        )

    def _as_handles(self, result: Any) -> Any:
        if type(result) is Array:
            return current(lifted(result, self)._native)
        return tuple(map(self._as_handles, result))

    def _results(self, row: Primitive, args: Any, options: Any, result: Any, live: Any) -> Any:
        """Return handles for any result, and put it on the tape if it depends on one."""
        tape: Any = live[0][2].tape if live else LISTENER.get()
        below = self.on(args[1]).below if row.name == "transfer" else self.below
        assert below is not None
        is_several = isinstance(result, (tuple, list))
        outs = []
        for place, part in enumerate(result if is_several else (result,)):
            part = part if type(part) in below.scalar_types else below.box(part)
            if below.is_lazy and math.isnan(sum(part.shape)):  # which the way back must know
                part = below.ops.with_known_shape(part)
            outs.append(out := traced(part, None, tape.began if type(tape) is Tape else 0))
            if row.name == "materialize":
                out.step = args[0][place].step
                _share(out, args[0][place], row.name)
            elif shares_memory(row, args, options) or row.name == "transfer":
                source = args[place if row.name == "broadcast_arrays" else int(row.name == "einsum")]
                _share(out, source, row.name)
        if live and row.name != "materialize":
            moving = [(i, out) for i, out in enumerate(outs) if below.dtypes[out.dtype].kind in "fc"]
            links = self._links(row, args, options, outs if is_several else outs[0], live) if moving else []
            whole = Step(tape, None, links) if is_several else None
            for place, out in moving:
                out.step = Step(tape, out.shape, [(component, whole, [place])] if whole else links)
        if not is_several:
            return outs[0]
        return type(result)(*outs) if hasattr(result, "_fields") else type(result)(outs)

    def _write(self, row: Primitive, run: Kernel, args: Any, values: Any, live: Any) -> Any:
        target, source, listener = args[0], args[2], LISTENER.get()
        if target.born < 0 and (target.step is None or target.step.tape.is_live):
            raise ValueError(
                "a function that is differentiated cannot write to its argument. Write to x.copy()."
            )
        if live and target.born < live[0][2].tape.began:
            raise ValueError(
                "a differentiated value cannot be written to an array from outside the function. "
                "Make the array inside, return the value as aux, or write xp.stop_gradient(value)."
            )
        if not live and target.origin == LIFTED:
            if type(listener) is Tape and self.level == 1:
                listener.spare(wrap(target.value, self.below))
            outcome = run(values, {})
            if type(listener) is Tape and self.level == 1 and target.born and outcome is not target.value:
                listener.note(outcome, target.born)
            return traced(outcome, None, target.born, LIFTED)
        is_whole = (
            row.name == "setitem" and type(args[1]) is tuple and len(args[1]) == 1 and args[1][0] is ...
        )
        if is_whole and type(source) is Traced and self._can_replace(target, source):
            return traced(_pinned(source).value, source.step, target.born)
        links = self._links(row, args, {}, None, live[::-1]) if live else []  # the target's rule comes last
        buffer = target.buffer
        if buffer is None or buffer.is_pinned or not target.is_owner:
            buffer = Buffer(math.prod(target.shape))
            if self._copies_to_write:
                values[0] = self._copied(target.value)
        out = traced(run(values, {}), None, target.born)
        out.buffer, out.is_owner, target.is_owner = buffer, True, False
        if links:
            out.step = Step(live[0][2].tape, out.shape, links)
        return out

    def _can_replace(self, target: Any, source: Any) -> bool:
        """Return whether an array can simply stand in for one to all of which it is assigned."""
        if source.shape != target.shape or source.origin != OWN:
            return False
        if source.buffer is not None and not source.is_owner:  # which would keep all of that alive
            return False
        if target.ndim < 2 or not self._own.has_views:
            return True
        strides = self._strides(target)  # the memory order decides whether a later reshape is a view
        if strides == self._strides(source):
            return True
        axes = sorted(range(target.ndim), key=lambda axis: abs(strides[axis]))
        is_part = not is_dense([target.shape[i] for i in axes], [abs(strides[i]) for i in axes])
        return is_part  # whose values go on into its base

    def _strides(self, x: Any) -> Any:
        value = x.value
        if type(value) is np.ndarray:  # without the offset, which takes far longer
            return tuple([step / value.itemsize for step in value.strides])
        layout = self._layout(x)
        return layout[0] if layout else [math.prod(x.shape[i + 1 :]) for i in range(x.ndim)]

    def _copied(self, value: Any) -> Any:
        return self.below.ops.copy(self.below.box(value))

    def _links(self, row: Primitive, args: Any, options: Any, out: Any, live: Any) -> list[Any]:
        if row.name in _SQUARING and (direct := _squared(row.name, *args)):
            return list(direct)
        links, tape, rules = [], live[0][2].tape, RULES[row.name]
        kept: dict[Need, Any] = {}
        for position, place, step in live:
            if step.tape is not tape:
                raise ValueError(
                    f"{row.name}() got values from two separate differentiations. Pass on their results, "
                    "not what is inside them."
                )
            rule: Rule = rules[position]
            saved = []
            for need in rule.needs:
                if need.is_particular:
                    saved.append(need.get(args, options, position, place))
                    continue
                if need not in kept:
                    kept[need] = self.kept(out if need.get is None else need.get(args, options), tape)
                saved.append(kept[need])
            links.append((rule, step, saved))
        return links

    def kept(self, x: Any, tape: Tape) -> Any:
        """Return a handle as an `Array` of the context below, which no later write changes."""
        if type(x) is not Traced:
            is_nested = type(x) is tuple or type(x) is list
            return type(x)(map(self.kept, x, [tape] * len(x))) if is_nested else x
        out = new(Array)
        out._native, out._ctx, out._link = x.value, self.below, PLAIN
        if x.buffer is not None:
            if 2 * math.prod(x.shape) >= x.buffer.size:
                x.buffer.is_pinned = True
            else:  # or a loop would keep a whole buffer for each small part
                out._native = self._copied(x.value)
        elif x.origin != OWN and (snapshot := self._snapshot(x, tape)) is not x.value:
            if tape.recorder is None:
                out._native = snapshot
            else:
                tape.borrow(out, snapshot)
        return out

    def argument(self, value: Any, step: Step) -> Any:
        """Return the handle for an argument, which keeps its values whoever writes to the caller's array."""
        x = traced(value, step, -1, SHARED)
        if step.tape.recorder is None:
            is_plain = self.level == 1 and self._copies_to_write and type(value) is self.below.array_type
            x.value, x.origin = self._plain_copy(value) if is_plain else self._snapshot(x, step.tape), OWN
        return x

    def _snapshot(self, x: Any, tape: Tape) -> Any:
        """Return a handle's value in memory that no plain array shares. No record holds the copy."""
        value, below = x.value, self.below
        if x.origin == OWN or not self._copies_to_write or type(value) in below.scalar_types:
            return value
        if isinstance(below, TapeContext):
            inner = below._snapshot(value, tape)
            return value if inner is value.value else traced(inner, value.step, value.born)
        if math.prod(x.shape) <= _ALWAYS_COPIED:
            return self._plain_copy(value)
        return tape.snapshots.of(value, below)


def _squared(name: str, x: Any, y: Any = None) -> Any:
    """Return the links for a call that squares a length, or None for any other."""
    if type(x) is not Traced or x.step is None or not x.step.tape.is_live:
        return None
    if name == "multiply":
        is_square = type(y) is Traced and y.step is x.step
    else:
        is_square = name == "square" or (type(y) in (int, float) and y == 2)
    return links_of_square(x.step.links) if is_square else None


def _opened(x: Any, position: Any, live: list[Any], place: int | None = None) -> Any:
    """Return an argument as the context below takes it, and note the values in it that are on a tape."""
    if type(x) is Traced:
        if x.step is not None and x.step.tape.is_live:
            live.append((position, place, x.step))
        return x.value
    if (type(x) is tuple or type(x) is list) and place is None:
        return type(x)([_opened(part, position, live, i) for i, part in enumerate(x)])
    return x


def _share(view: Traced, source: Any, name: str) -> None:
    """Note that a result may lie in the memory of an operand."""
    if type(source) is not Traced:
        return
    view.origin = min(source.origin, SHARED)
    view.buffer, view.is_owner = source.buffer, False
    if name not in _TIED_VIEWS:
        _pinned(source)
    if name != "transfer" and (view.ndim or not source.ndim or name not in ("einsum", "unstack")):
        view.born = source.born


_overlays: dict[tuple[str, int, int], TapeContext] = {}
_first: dict[Context, TapeContext] = {}
"""A quicker way to those that lie directly on a device's own."""


def overlay(ctx: Context, level: int) -> Context:
    """Return the context for a depth of nesting, on the device of another."""
    if level == 1 and ctx in _first:
        return _first[ctx]
    own = ctx if ctx.below is None else context_of(ctx.device)
    if not level:
        return own
    key = own.device.name, level, len(own.natives)
    found = _overlays.get(key) or _overlays.setdefault(key, TapeContext(overlay(own, level - 1)))
    if level == 1 and not own.is_lazy:  # whose dtypes may vary
        _first[own] = found
    return found


def lowered(x: Array, tape: Tape | None) -> tuple[Array, Any]:
    """Return an array in a context below a tape's, and the handle that it had on that tape's level, if any.

    Without a tape, it leaves just the differentiations that have ended.
    """
    native: Any = x._native
    handle, ctx = None, x._ctx
    if ctx.below is None:
        return x, None
    native = native if type(native) is Traced else current(native)
    while isinstance(ctx, TapeContext):
        own: Any = native
        if own.step is not None and own.step.tape.is_live and own.step.tape is not tape:
            if tape is None or ctx.level < tape.level:
                break
            raise ValueError(
                "a differentiation got a value from another one, which runs in another thread. Nest "
                "them in one thread, or if no gradient is to pass, use xp.stop_gradient(x)."
            )
        handle = own if tape is not None and ctx.level == tape.level else handle
        native, ctx = _pinned(own).value, ctx.below
    return wrap(native, ctx, same_kind(x)), handle
