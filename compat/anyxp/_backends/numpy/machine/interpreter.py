# mypy: ignore-errors
# ruff: noqa: F403, F405
"""The one function that Numba compiles. It walks a table, on bare addresses, and needs no GIL.

Only `compiler.py` imports this. What it compiles to is kept on disk, and runs without Numba.
"""

import numpy as np
from llvmlite import ir
from numba import cfunc, njit, types
from numba.extending import intrinsic

from .table import *

_BUDGET = 20_000_000
"""Elements, after which Python gets a turn to notice Ctrl-C."""
_OBJECT, _TUPLE = object.__basicsize__, tuple.__basicsize__
_ALIGNED = 0x100
_WORD = ir.IntType(64)
_OPTIONS = {"error_model": "numpy", "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def inlined(function):
    """Compile a function of words, once. Without a signature Numba would do so for each literal argument."""
    return njit((types.int64,) * function.__code__.co_argcount, **_OPTIONS)(function)


def _access(kind):
    """Return the functions that load and store one type."""

    @intrinsic
    def load(_, address):
        def code(context, builder, signature, args):
            return builder.load(builder.inttoptr(args[0], context.get_value_type(kind).as_pointer()), align=1)

        return kind(types.int64), code

    @intrinsic
    def store(_, address, value):
        def code(context, builder, signature, args):
            builder.store(args[1], builder.inttoptr(args[0], args[1].type.as_pointer()), align=1)

        return types.void(types.int64, kind), code

    return load, store


(
    (get8, put8),
    (get16, put16),
    (get32, put32),
    (get64, put64),
    (get_single, put_single),
    (get_double, put_double),
) = map(_access, (types.int8, types.int16, types.int32, types.int64, types.float32, types.float64))


def _caller(count):
    def code(context, builder, signature, args):
        function = builder.inttoptr(args[0], ir.FunctionType(ir.IntType(32), [_WORD] * count).as_pointer())
        return builder.sext(builder.call(function, args[1:]), _WORD)

    return types.int64(*[types.int64] * (count + 1)), code


call_loop = intrinsic(lambda _, function, context, data, lengths, strides, extra: _caller(5))
call = intrinsic(lambda _, function: _caller(0))


@intrinsic
def root(_, x):
    """The processor's own instruction, where Numba would call the C library."""

    def code(context, builder, signature, args):
        return builder.call(builder.module.declare_intrinsic("llvm.sqrt", [args[0].type]), args)

    return x(x), code


@intrinsic
def is_special(_, x):
    """Whether a number is infinite or NaN. A comparison would flag an error itself."""

    def code(context, builder, signature, args):
        exponent = ir.IntType(x.bitwidth)(0x7FF << 52 if x.bitwidth == 64 else 0xFF << 23)
        return builder.icmp_unsigned(
            "==", builder.and_(builder.bitcast(args[0], exponent.type), exponent), exponent
        )

    return types.boolean(x), code


def _place(builder, start, i):
    return builder.gep(builder.inttoptr(start, _WORD.as_pointer()), [i])


@intrinsic
def word(_, start, i):
    return types.int64(types.int64, types.int64), lambda _, builder, __, args: builder.load(
        _place(builder, *args)
    )


@intrinsic
def set_word(_, start, i, value):
    def code(context, builder, signature, args):
        builder.store(args[2], _place(builder, *args[:2]))

    return types.void(*[types.int64] * 3), code


@inlined
def address(slots, reference):
    return word(slots, reference >> SHIFT) + reference


@inlined
def set_slot(slots, slot, place):
    set_word(slots, slot, place - (slot << SHIFT) - BIAS)


@inlined
def get_bytes(source, size):
    return (
        get64(source)
        if size == 8
        else get32(source)
        if size == 4
        else get8(source)
        if size == 1
        else get16(source)
    )


@inlined
def put_bytes(target, value, size):
    if size == 8:
        put64(target, value)
    elif size == 4:
        put32(target, np.int32(value))
    elif size == 1:
        put8(target, np.int8(value))
    else:
        put16(target, np.int16(value))


@inlined
def move(source, target, size):
    if size == 16:
        put64(target + 8, get64(source + 8))
    put_bytes(target, get_bytes(source, min(size, 8)), min(size, 8))


@inlined
def checked(own, index, length, axis):
    """Return an index counted from the front, or else -1."""
    if -length <= index < length:
        return index + length if index < 0 else index
    set_word(own, DETAIL, index)
    set_word(own, DETAIL + 1, axis)
    set_word(own, DETAIL + 2, length)
    return -1


@inlined
def indexed(step, own, data):
    """The loops for index arrays. The first adds up checked offsets, which the others then follow."""
    kind, strides, size = word(step, KIND), step + word(step, STRIDES), word(step, FUNCTION)
    for i in range(get64(step + word(step, LENGTHS))):
        a, b = word(data, 0) + i * word(strides, 0), get64(word(data, 1) + i * word(strides, 1))
        out = word(data, 2) + i * word(strides, 2)
        if kind == GATHER:
            move(a + b, out, size)
        elif kind == SCATTER:
            move(a, out + b, size)
        else:
            index = checked(own, get64(a), word(step, EXTRA), size)
            if index < 0:
                return OUT_OF_BOUNDS
            put64(out, b + index * word(step, CONTEXT))
    return DONE


@inlined
def do_step(step, table, slots, own, references, block):
    count, outer = word(step, ARITY), word(step, OUTER)
    pointers, data, counters = own + 8 * POINTERS, own + 8 * ARGUMENTS, own + 8 * COUNTERS
    for i in range(count):
        operand = step + 8 * (HEADER + 4 * i)
        where = word(operand, 0)
        start = address(slots, word(references, where)) if where >= 0 else own if where == OWN else table
        set_word(
            pointers, i, start + word(operand, 1) + block * word(operand, 2) + (block & 1) * word(operand, 3)
        )
    for axis in range(outer):
        set_word(counters, axis, 0)
    lengths, strides = step + word(step, LENGTHS), step + word(step, STRIDES)
    while True:
        for i in range(count):  # a loop may change them
            set_word(data, i, word(pointers, i))
        if word(step, KIND) >= OFFSETS:
            if indexed(step, own, data):
                return OUT_OF_BOUNDS
        elif call_loop(word(step, FUNCTION), word(step, CONTEXT), data, lengths, strides, word(step, EXTRA)):
            return FAILED
        axis = outer - 1
        while axis >= 0:
            along, done = step + 8 * (HEADER + 4 * count + axis * (count + 1)), word(counters, axis) + 1
            goes_on = done < get64(along)
            set_word(counters, axis, done if goes_on else 0)
            for i in range(count):
                set_word(pointers, i, word(pointers, i) + word(along, i + 1) * (1 if goes_on else 1 - done))
            if goes_on:
                break
            axis -= 1
        if axis < 0:
            return DONE


@inlined
def do_blocks(form, table, slots, own, references, first, last):
    """A fused step skips those that it stands for, unless it declines or flags an error: they tell whose."""
    status, blocks, delayed = DONE, word(form, BLOCKS), word(form, DELAYED)
    for turn in range(2 * first, 2 * last + 2 * (delayed != 0), 1 if delayed else 2):
        block = turn // 2 - turn % 2  # the delayed step, which follows the others, is for the block before
        if block < 0 or block >= blocks:
            continue
        step = table + word(form, (TAIL if block == blocks - 1 else FULL) + turn % 2 * BEHIND)
        while word(step, KIND) != LAST:
            if word(step, KIND) != FUSED or word(step, FUNCTION):
                failure = do_step(step, table, slots, own, references, block)
                if failure and word(step, KIND) != FUSED:
                    return failure
                flags, name = call(get64(table)) & word(form, ERRORS), word(step, NAME)
                if word(step, KIND) == FUSED and not flags and not failure:
                    step += word(step, SKIP)
                    continue
                if flags and name >= 0:
                    set_word(own, FLAGS + name, word(own, FLAGS + name) | flags)
                    status = WARNS
            step += word(step, SIZE)
    return status


@inlined
def bind(form, slots, own, arrays):
    """Fill the slots from a tuple of ndarrays, if each has the dtype and layout that the table assumes."""
    expected = form + 24
    for i in range(word(form, 2)):
        fields = word(arrays + _TUPLE, i) + _OBJECT
        set_word(own, DETAIL, i)
        ndim = word(expected, 2)
        if word(fields, -1) != word(expected, 0) or get32(fields + 8) != ndim:
            return MISMATCH
        if word(word(fields, 5) + _OBJECT, -1) != word(expected, 1) or not get32(fields + 48) & _ALIGNED:
            return MISMATCH
        for axis in range(ndim):
            length, stride = word(expected, 3 + 2 * axis), word(expected, 4 + 2 * axis)
            if word(word(fields, 2), axis) != length or (
                length > 1 and word(word(fields, 3), axis) != stride
            ):
                return MISMATCH
        set_slot(slots, FIRST_SLOT + i, get64(fields))
        expected += 8 * (3 + 2 * ndim)
    return DONE


def _arithmetic(get, put, zero):
    @inlined
    def compute(form, x, y, out):
        """Do a few elements. Return whether one is not finite, without which no error has been flagged."""
        operation, is_odd = word(form, 2), False
        if operation == DOT:
            total = zero
            for i in range(word(form, 4)):
                total += get(x + i * word(form, 5)) * get(y + i * word(form, 6))
            put(out, total)
            return is_special(total)
        for _ in range(word(form, 4)):
            a, b = get(x), get(y)
            if operation <= SUBTRACT:
                result = a + b if operation == ADD else a - b
            else:
                result = a * b if operation == MULTIPLY else a / b if operation == DIVIDE else root(a)
            put(out, result)
            is_odd |= is_special(result)
            x, y, out = x + word(form, 5), y + word(form, 6), out + word(form, 7)
        return is_odd

    return compute


on_doubles, on_singles = (
    _arithmetic(get_double, put_double, 0.0),
    _arithmetic(get_single, put_single, np.float32(0)),
)


@inlined
def overflows(operation, bits, is_signed, x, y, out):
    """Compute on integers. They are moved to the top of a word, where every size overflows alike."""
    size, spare = bits >> 3, np.uint64(64 - bits)
    a, b = np.uint64(get_bytes(x, size)) << spare, np.uint64(get_bytes(y, size)) << spare
    if operation == ROOT:  # which for integers stands for `abs`
        a, b, operation = np.uint64(0), a, SUBTRACT if is_signed and np.int64(a) < 0 else ADD
    if operation == MULTIPLY:
        factor = np.uint64(np.int64(b) >> np.int64(spare)) if is_signed else b >> spare
        result = a * factor
        exact = float(np.int64(a)) * float(np.int64(factor)) if is_signed else float(a) * float(factor)
        found = abs(exact - (float(np.int64(result)) if is_signed else float(result))) > 2.0**62
    else:
        result = a + b if operation == ADD else a - b
        if is_signed:
            found = np.int64((a ^ result) & ((b if operation == ADD else ~b) ^ result)) < 0
        else:
            found = result < a if operation == ADD else b > a
    put_bytes(out, np.int64(result >> spare), size)
    return found


@inlined
def on_elements(table, slots, at):
    """Do the commonest entries in a loop of their own, and return the first that is another or may warn."""
    while True:
        form = table + get64(at)
        if get64(form) == MOVE and word(form, 2) == 8:
            put64(address(slots, word(at, 2)), get64(address(slots, word(at, 1))))
            at += 24
        elif get64(form) == DOUBLE and word(form, 4) == 1 and word(form, 2) < ROOT:
            a, b = get_double(address(slots, word(at, 1))), get_double(address(slots, word(at, 2)))
            operation = word(form, 2)
            result = (
                a * b
                if operation == MULTIPLY
                else a + b
                if operation == ADD
                else a - b
                if operation == SUBTRACT
                else a / b
            )
            if is_special(result):
                return at
            put_double(address(slots, word(at, 3)), result)
            at += 32
        else:
            return at


def walk(frame):
    """Do the entries from the address `at`, or with `last` just some blocks of that one."""
    table, slots, own, at = word(frame, 0), word(frame, 1), word(frame, 2), word(frame, 3)
    arrays, first, last = word(frame, 4), word(frame, 5), word(frame, 6)
    call(get64(table))  # which clears the flags of floating-point errors
    work = 0
    while True:
        at, work = (after := on_elements(table, slots, at)), work + (after - at >> 3)
        form, status, flags = table + get64(at), DONE, 0
        kind, following = get64(form), at + 8 + 8 * word(form, 1)
        if kind >= DOUBLE:
            x, y, out = address(slots, word(at, 1)), address(slots, word(at, 2)), address(slots, word(at, 3))
            if kind == DOUBLE:
                flags = call(get64(table)) if on_doubles(form, x, y, out) else 0
            elif kind == SINGLE:
                flags = call(get64(table)) if on_singles(form, x, y, out) else 0
            else:
                flags = OVERFLOW * overflows(word(form, 2), word(form, 4), word(form, 5), x, y, out)
            if flags & word(form, ERRORS):
                set_word(own, FLAGS, flags & word(form, ERRORS))
                status = WARNS
        elif kind == MOVE:
            move(address(slots, word(at, 1)), address(slots, word(at, 2)), word(form, 2))
        elif kind == STEPS:
            if word(form, IS_SHARED) and not last:
                status = TO_SHARE
            else:
                status = do_blocks(form, table, slots, own, at + 8, first, last or word(form, BLOCKS))
                work += word(form, WORK)
        elif kind == INDEX:
            index = checked(own, get64(address(slots, word(at, 2))), word(form, 2), word(form, 3))
            set_slot(slots, word(at, 3) >> SHIFT, address(slots, word(at, 1)) + index * word(form, 4))
            status = OUT_OF_BOUNDS if index < 0 else DONE
        elif kind == JUMP or (kind == JUMP_UNLESS and not get8(address(slots, word(at, 2)))):
            following = at + word(at, 1)
        elif kind == BIND:
            set_slot(slots, ARENA, slots + 8 * word(at, 1))
            set_slot(slots, TABLE, table)
            status = bind(form, slots, own, arrays)
        elif kind == END:
            return DONE
        work += 4
        if status or last or work > _BUDGET:
            set_word(own, AT, at if status == TO_SHARE else following)
            set_word(own, FORM, form - table)
            return status or (DONE if last else PAUSED)
        at = following


def as_llvm():
    """Compile `walk`, and return its module as text, and its name there."""
    compiled = cfunc(types.int64(types.int64), error_model="numpy")(walk)
    return compiled.inspect_llvm(), compiled.native_name
