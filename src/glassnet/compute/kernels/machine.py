"""What Numba's kernels need beyond Python: jobs and tables by address, calls, atomic words, the CPU's switches."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from glassnet.compute.jobs import WORD, Source
from glassnet.compute.kernels.vectors import INT32, INT64, Code, Value, Variable
from glassnet.compute.target import host

_FLUSH_SUBNORMALS = 0x8040
_FULL_BARRIER = 15


def translated(kernel: Callable[[int], None]) -> Source:
    # NUMBA_DISABLE_JIT is for debugging one's own Numba code. These kernels have no meaning as Python.
    is_disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False
    try:
        function = numba.cfunc("void(int64)", error_model="numpy", boundscheck=False)(kernel)
    finally:
        numba.config.DISABLE_JIT = is_disabled
    return Source(function.inspect_llvm(), function.native_name)


def emits(write: Callable[..., Value | None]) -> Any:
    """Makes `write(code, *integers)` callable from a Numba kernel as `write(*integers)`."""

    def define(context: Any, *given: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            code, raw = Code(builder, "float32"), cgutils.unpack_tuple(builder, arguments[0])
            integers = (context.cast(builder, *each, types.int64) for each in zip(raw, given, strict=True))
            result = write(code, *(Value(code, each) for each in integers))
            return INT64(0) if result is None else result.raw

        return types.int64(types.StarArgTuple.from_types(given)), generate

    return intrinsic(define)


def reader(record: Any) -> Any:
    """A function for kernels that gives the `record`, a named tuple of integers, at an address."""
    kind = types.NamedUniTuple(types.int64, len(record._fields), record)

    @intrinsic
    def read(context: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.load(builder.inttoptr(arguments[0], context.get_value_type(kind).as_pointer()))

        return kind(types.int64), generate

    return read


word = emits(Code.word)


@emits
def set_word(code: Code, table: Value, index: Value, value: Value) -> None:
    code.store(table + index * WORD, value)


@emits
def call(code: Code, kernel: Value, job: Value) -> None:
    code.builder.call(code.pointer(kernel, ir.FunctionType(ir.VoidType(), [INT64])), [job.raw])


@register_jitable
def call_each(calls: int) -> None:
    """Runs a list of (kernel, job), which ends in 0."""
    position = 0
    while word(calls, position):
        call(word(calls, position), word(calls, position + 1))
        position += 2


@emits
def watch(code: Code, table: Value, index: Value) -> Value:
    """A word that another thread writes, and with it all that the thread wrote before."""
    return Value(code, code.builder.load_atomic(code.pointer(table + index * WORD), "acquire", WORD))


@emits
def publish(code: Code, table: Value, index: Value, value: Value) -> None:
    code.builder.store_atomic(value.raw, code.pointer(table + index * WORD), "release", WORD)


def _atomic(operation: str) -> Any:
    @emits
    def change(code: Code, table: Value, index: Value, value: Value) -> Value:
        return Value(code, code.builder.atomic_rmw(operation, code.pointer(table + index * WORD), value.raw, "acq_rel"))

    return change


# Each gives the word's earlier value.
atomic_add, atomic_max = _atomic("add"), _atomic("max")


@emits
def pause(code: Code) -> None:
    if host().is_x86:
        code.call("llvm.x86.sse2.pause", ir.VoidType())
    elif host().is_arm:
        # `yield` does nothing on most Arm cores, whereas an instruction barrier waits about as long as x86's pause.
        code.call("llvm.aarch64.isb", ir.VoidType(), INT32(_FULL_BARRIER))


@emits
def flush_subnormals(code: Code) -> Value | None:
    """Makes this thread treat subnormal numbers, which are slow on x86, as 0. Gives the mode to restore."""
    if not host().is_x86:
        return None
    slot = code.slot(INT32)
    code.call("llvm.x86.sse.stmxcsr", ir.VoidType(), slot)
    mode = Value(code, code.builder.load(slot)).cast("zext", "int64")
    _set_mode(code, mode | _FLUSH_SUBNORMALS)
    return mode


def _set_mode(code: Code, mode: Value) -> None:
    if host().is_x86:
        code.call("llvm.x86.sse.ldmxcsr", ir.VoidType(), Variable(mode.cast("trunc", "int32")).slot)


restore_mode = emits(_set_mode)
