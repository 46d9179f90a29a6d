"""Explicit vectors from Python: the one module that writes LLVM instructions for arithmetic.

Numba keeps no tile of sums in registers by itself, so the inner loops are written for its back end directly. Each
operation on a `Value` appends one instruction to the kernel. Python's own `for` therefore unrolls, and
`with code.loop(...)` makes a real loop. Memory is reached by integer addresses.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partialmethod
from typing import Any

import numpy as np
from llvmlite import ir

from glassnet.compute.jobs import WORD, Source
from glassnet.compute.target import host

INT64, INT32 = ir.IntType(64), ir.IntType(32)


def _element(dtype: Any) -> Any:
    dtype = np.dtype(dtype)
    return {"float32": ir.FloatType(), "float64": ir.DoubleType()}.get(dtype.name) or ir.IntType(8 * dtype.itemsize)


def _in_memory(stored: str) -> np.dtype:
    return np.dtype("int16" if stored == "bfloat16" else stored)


def itemsize(stored: str) -> int:
    return _in_memory(stored).itemsize


class _BFloat(ir.Type):
    def _to_string(self) -> str:
        return "bfloat"


BFLOAT = _BFloat()


def _suffix(kind: Any) -> str:
    return f"v{kind.count}{kind.element.intrinsic_name}" if isinstance(kind, ir.VectorType) else kind.intrinsic_name


class Value:
    """A number, or a vector of them, in the code being written."""

    def __init__(self, code: "Code", raw: Any) -> None:
        self.code, self.raw = code, raw
        self.is_float = not isinstance(getattr(raw.type, "element", raw.type), ir.IntType)

    def like(self, other: Any) -> "Value":
        if isinstance(other, Value):
            return other
        kind = self.raw.type
        return Value(self.code, kind([kind.element(other)] * kind.count if isinstance(kind, ir.VectorType) else other))

    def _arithmetic(self, whole: str, floating: str, other: Any) -> "Value":
        instruction = getattr(self.code.builder, floating if self.is_float else whole)
        return Value(self.code, instruction(self.raw, self.like(other).raw))

    def compare(self, relation: str, other: Any) -> "Value":
        builder = self.code.builder
        floating = builder.fcmp_unordered if relation == "!=" else builder.fcmp_ordered  # NaN differs from all.
        instruction = floating if self.is_float else builder.icmp_signed
        return Value(self.code, instruction(relation, self.raw, self.like(other).raw))

    __add__ = __radd__ = partialmethod(_arithmetic, "add", "fadd")
    __sub__ = partialmethod(_arithmetic, "sub", "fsub")
    __mul__ = __rmul__ = partialmethod(_arithmetic, "mul", "fmul")
    __truediv__ = partialmethod(_arithmetic, "sdiv", "fdiv")
    __mod__ = partialmethod(_arithmetic, "urem", "")
    __and__ = partialmethod(_arithmetic, "and_", "")
    __or__ = partialmethod(_arithmetic, "or_", "")
    __xor__ = partialmethod(_arithmetic, "xor", "")
    __lshift__ = partialmethod(_arithmetic, "shl", "")
    __rshift__ = partialmethod(_arithmetic, "ashr", "")
    __lt__ = partialmethod(compare, "<")
    __gt__ = partialmethod(compare, ">")

    def call(self, name: str, *others: Any) -> "Value":
        """An LLVM intrinsic whose result is like this value, such as `sqrt` or `fmuladd`."""
        arguments = [self.raw, *(self.like(other).raw for other in others)]
        return self.code.call(f"llvm.{name}.{_suffix(self.raw.type)}", self.raw.type, *arguments)

    def multiply_add(self, other: "Value", total: "Value", has_pairs: bool = False) -> "Value":
        """With `has_pairs`, each lane of the two factors holds two bfloat16 numbers, and both products are added."""
        if not has_pairs:
            return self.call("fmuladd", other, total)
        halves = ir.VectorType(BFLOAT, 2 * self.code.lanes)
        factors = (self.code.builder.bitcast(each.raw, halves) for each in (self, other))
        return self.code.call("llvm.x86.avx512bf16.dpbf16ps.512", total.raw.type, total.raw, *factors)

    def bfloat16_bits(self) -> "Value":
        """Each float rounded to its upper 16 bits, as an integer."""
        return (self.cast("bitcast", "int32") + 0x8000) & -0x10000

    def shifted_down(self, bits: Any) -> "Value":
        """Unlike `>>`, it fills up with zeros."""
        return self._arithmetic("lshr", "", bits)

    def as_bfloat16(self) -> "Value":
        """A vector of half the size, as 16-bit integers."""
        halves = ir.VectorType(BFLOAT, self.code.lanes)
        return self.code.call("llvm.x86.avx512bf16.cvtneps2bf16.512", halves, self.raw).cast("bitcast", "int16")

    def lowest_bit(self) -> "Value":
        return self.code.call("llvm.cttz.i64", INT64, self.raw, ir.IntType(1)(1))

    def choose(self, yes: "Value", no: Any) -> "Value":
        return Value(self.code, self.code.builder.select(self.raw, yes.raw, yes.like(no).raw))

    def clamp(self, low: Any, high: Any) -> "Value":
        raised = (self < low).choose(self.like(low), self)
        return (raised > high).choose(self.like(high), raised)

    def cast(self, instruction: str, dtype: Any) -> "Value":
        """Each lane as `dtype`, by an LLVM cast such as `bitcast`, `sitofp` or `zext`."""
        kind = _element(dtype)
        if isinstance(self.raw.type, ir.VectorType):
            kind = ir.VectorType(kind, self.raw.type.count)
        return Value(self.code, getattr(self.code.builder, instruction)(self.raw, kind))

    def bits(self) -> "Value":
        """A vector of truths as the low bits of an integer."""
        return Value(self.code, self.code.builder.bitcast(self.raw, ir.IntType(self.code.lanes))).cast("zext", "int64")

    def shuffle(self, other: "Value", lanes: Sequence[int]) -> "Value":
        order = ir.VectorType(INT32, len(lanes))([INT32(lane) for lane in lanes])
        return Value(self.code, self.code.builder.shuffle_vector(self.raw, other.raw, order))

    def splat(self) -> "Value":
        empty = ir.VectorType(self.raw.type, self.code.lanes)(ir.Undefined)
        first = Value(self.code, self.code.builder.insert_element(empty, self.raw, INT32(0)))
        return first.shuffle(first, [0] * self.code.lanes)

    def registers(self) -> list["Value"]:
        """The parts of a vector that was `joined`."""
        lanes = self.code.lanes
        return [self.shuffle(self, range(start, start + lanes)) for start in range(0, self.raw.type.count, lanes)]

    def first_lane(self) -> "Value":
        return Value(self.code, self.code.builder.extract_element(self.raw, INT32(0)))


def joined(vectors: Sequence[Value]) -> Value:
    """One long vector, from a power of two of them. LLVM then does each operation on all its registers in turn."""
    if len(vectors) == 1:
        return vectors[0]
    first, second = joined(vectors[: len(vectors) // 2]), joined(vectors[len(vectors) // 2 :])
    return first.shuffle(second, range(2 * first.raw.type.count))


class Variable:
    """A value that changes in a loop. LLVM moves it to a register."""

    def __init__(self, initial: Value) -> None:
        self.code = initial.code
        self.slot = self.code.slot(initial.raw.type)
        self.set(initial)

    def get(self) -> Value:
        return Value(self.code, self.code.builder.load(self.slot))

    def set(self, value: Value) -> None:
        self.code.builder.store(value.raw, self.slot)


class Code:
    """The place where instructions go, for vectors of `dtype` as wide as the CPU's registers."""

    def __init__(self, builder: Any, dtype: str) -> None:
        self.builder, self.dtype = builder, np.dtype(dtype)
        self.vector_bytes = host().vector_bytes
        self.lanes = self.vector_bytes // self.dtype.itemsize

    def integer(self, number: int) -> Value:
        return Value(self, INT64(number))

    def constant(self, numbers: Any, dtype: Any = None) -> Value:
        kind = _element(dtype or self.dtype)
        lanes = np.broadcast_to(np.asarray(numbers, dtype or self.dtype), self.lanes).tolist()
        return Value(self, ir.VectorType(kind, self.lanes)([kind(number) for number in lanes]))

    def lanes_below(self, count: Value) -> Value:
        return self.constant(range(self.lanes), "int32") < count.cast("trunc", "int32").splat()

    def call(self, name: str, returns: Any, *arguments: Any) -> Value:
        signature = ir.FunctionType(returns, [argument.type for argument in arguments])
        function = self.builder.module.globals.get(name) or ir.Function(self.builder.module, signature, name)
        return Value(self, self.builder.call(function, arguments))

    def slot(self, kind: Any) -> Any:
        """Room on the stack."""
        block = self.builder.block
        self.builder.position_at_start(self.builder.function.entry_basic_block)
        slot = self.builder.alloca(kind)
        self.builder.position_at_end(block)
        return slot

    def pointer(self, address: Value, kind: Any = INT64) -> Any:
        return self.builder.inttoptr(address.raw, kind.as_pointer())

    def read(self, address: Value, dtype: Any = "int64") -> Value:
        """The one number at an address."""
        return Value(self, self.builder.load(self.pointer(address, _element(dtype)), align=1))

    def word(self, table: Value, index: Value | int) -> Value:
        return self.read(table + index * WORD)

    def record(self, kind: Any, address: Value) -> Any:
        """The named tuple of words at an address."""
        return kind(*(self.word(address, index) for index in range(len(kind._fields))))

    def load(self, address: Value, mask: Value | None = None, dtype: Any = None) -> Value:
        """The vector at an address. Lanes outside the mask are not touched, and give 0."""
        kind = ir.VectorType(_element(dtype or self.dtype), self.lanes)
        pointer = self.pointer(address, kind)
        if mask is None:
            return Value(self, self.builder.load(pointer, align=1))
        return self.call(f"llvm.masked.load.{_suffix(kind)}.p0", kind, pointer, INT32(1), mask.raw, kind(None))

    def load_floats(self, address: Value, stored: str, mask: Value | None = None) -> Value:
        """The vector at an address, where its numbers have the type `stored`."""
        return self.as_floats(self.load(address, mask, _in_memory(stored)), stored)

    def read_float(self, address: Value, stored: str) -> Value:
        """The one number at an address, in every lane."""
        return self.as_floats(self.read(address, _in_memory(stored)).splat(), stored)

    def as_floats(self, value: Value, stored: str) -> Value:
        if stored == "bfloat16":
            return (value.cast("zext", "int32") << 16).cast("bitcast", "float32")
        if stored == self.dtype:
            return value
        resize = "fpext" if itemsize(stored) < self.dtype.itemsize else "fptrunc"
        return value.cast({"f": resize, "i": "sitofp"}.get(np.dtype(stored).kind, "uitofp"), self.dtype)

    def store_floats(self, address: Value, value: Value, stored: str, mask: Value | None = None) -> None:
        self.store(address, value.as_bfloat16() if stored == "bfloat16" else value, mask)

    def gather(self, address: Value, places: Value) -> Value:
        """The numbers at these places in the array at an address."""
        kind = ir.VectorType(_element(self.dtype), self.lanes)
        addresses = address.splat() + places.cast("sext", "int64") * self.dtype.itemsize
        pointers = self.builder.inttoptr(addresses.raw, ir.VectorType(kind.element.as_pointer(), self.lanes))
        every = self.constant(0, "int32").compare("==", 0)
        name = f"llvm.masked.gather.{_suffix(kind)}.v{self.lanes}p0"
        return self.call(name, kind, pointers, INT32(1), every.raw, kind(None))

    def store(self, address: Value, value: Value, mask: Value | None = None) -> None:
        pointer = self.pointer(address, value.raw.type)
        if mask is None:
            self.builder.store(value.raw, pointer, align=1)
        else:
            name = f"llvm.masked.store.{_suffix(value.raw.type)}.p0"
            self.call(name, ir.VoidType(), value.raw, pointer, INT32(1), mask.raw)

    def prefetch(self, address: Value, cache_level: int = 1) -> None:
        self.call("llvm.prefetch.p0", ir.VoidType(), self.pointer(address), INT32(0), INT32(4 - cache_level), INT32(1))

    def when(self, condition: Value) -> Any:
        return self.builder.if_then(condition.raw)

    @contextmanager
    def repeat(self, condition: Callable[[], Value]) -> Iterator[None]:
        """A `while` loop, which LLVM is told to leave rolled: these loops are short, and unrolled by hand."""
        builder = self.builder
        test, body, end = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        builder.cbranch(condition().raw, body, end)
        builder.position_at_end(body)
        yield
        module = builder.module
        loop = module.add_metadata([f"loop {len(module.metadata)}"])
        loop.operands = (loop, module.add_metadata(["llvm.loop.unroll.disable"]))
        loop.__class__ = _SelfReferring
        builder.branch(test).set_metadata("llvm.loop", loop)
        builder.position_at_end(end)

    @contextmanager
    def loop(self, start: Value, stop: Value, step: Value | int = 1) -> Iterator[Value]:
        counter = Variable(start)
        with self.repeat(lambda: counter.get() < stop):
            yield counter.get()
            counter.set(counter.get() + step)


class _SelfReferring(ir.MDValue):
    """LLVM wants a loop's metadata to name itself, and llvmlite would hash that without end."""

    __hash__ = object.__hash__


def written(dtype: str, write: Callable[[Code, Value], None]) -> Source:
    """The kernel whose body `write(code, job)` writes."""
    function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), [INT64]), "kernel")
    code = Code(ir.IRBuilder(function.append_basic_block()), dtype)
    write(code, Value(code, function.args[0]))
    code.builder.ret_void()
    return Source(str(function.module), function.name)
