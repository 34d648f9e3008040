"""A vector of 16 floats for numba's kernels. LLVM maps it to the processor's registers.

Numba's own vectoriser handles neither half precision nor `exp`, and may reorder a sum. Here every
lane goes through the same instructions, so that no result depends on its neighbours.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any

import numba
import torch
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

LANES = 16
FEATURES = {
    feature.removeprefix("+")
    for feature in (numba.config.CPU_FEATURES or binding.get_host_cpu_features().flatten()).split(
        ","
    )
}

Array = NDArray[Any]
Value = Any
"""In an instruction's definition, an LLVM value. In a kernel, what that stands for."""

I8, I16, I32 = ir.IntType(8), ir.IntType(16), ir.IntType(32)
FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(I32, LANES)
_HALVES = ir.VectorType(ir.HalfType(), LANES)
_SHORTS, _BYTES = ir.VectorType(I16, LANES), ir.VectorType(I8, LANES)

_EXP2 = (1.5403530e-4, 1.3333558e-3, 9.6181291e-3, 5.5504109e-2, 0.24022651, 0.69314718, 1.0)
"""Taylor's series of 2 ** x, highest power first. Up to a half, it is within 2e-7."""

kernel = numba.njit(cache=True, error_model="numpy")
subroutine = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


def aligned(*shape: int, dtype: torch.dtype = torch.float32) -> Array:
    """An empty array that starts on a cache line, as NumPy's do not."""
    return torch.empty(shape, dtype=dtype).numpy()


class _Vector(types.Type):
    pass


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _Vector) -> None:
        super().__init__(manager, numba_type, FLOATS)


_VECTOR = _Vector("vector")


@dataclass
class Memory:
    """An array, as an instruction's definition sees it. No index is checked."""

    context: Any
    builder: ir.IRBuilder
    type: types.Array
    array: Any

    def length(self, axis: int) -> Value:
        return self.builder.extract_value(self.array.shape, axis)

    def pointer(self, index: Sequence[Value], element: ir.Type) -> Value:
        indices = [cgutils.intp_t(each) if isinstance(each, int) else each for each in index]
        found = cgutils.get_item_pointer(self.context, self.builder, self.type, self.array, indices)
        return self.builder.bitcast(found, element.as_pointer())

    def load(self, index: Sequence[Value], element: ir.Type) -> Value:
        return self.builder.load(self.pointer(index, element), align=1, typ=element)

    def store(self, index: Sequence[Value], value: Value) -> None:
        self.builder.store(value, self.pointer(index, value.type), align=1)


def instruction(result: types.Type = types.void) -> Callable[[Callable[..., Value]], Any]:
    """Makes a function that emits LLVM's code callable from kernels, without its builder.

    It is given arrays as `Memory`, tuples as lists, and floats as vectors.
    """

    def define(emit: Callable[..., Value]) -> Any:
        def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Value:
            def unpacked(kind: types.Type, value: Value) -> Any:
                if isinstance(kind, types.Array):
                    array = context.make_array(kind)(context, builder, value)
                    return Memory(context, builder, kind, array)
                if isinstance(kind, types.BaseTuple):
                    return cgutils.unpack_tuple(builder, value)
                if isinstance(kind, types.Float):
                    return broadcast(builder, context.cast(builder, value, kind, types.float32))
                return value

            return emit(builder, *map(unpacked, signature.args, values))

        return intrinsic(wraps(emit)(lambda _, *kinds: (result(*kinds), lower)))

    return define


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *values: Value) -> Value:
    signature = ir.FunctionType(result, [each.type for each in values])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, values)


def broadcast(builder: ir.IRBuilder, scalar: Value, lanes: int = LANES) -> Value:
    first = builder.insert_element(ir.VectorType(scalar.type, lanes)(None), scalar, I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(I32, lanes)(None))


def fetch(builder: ir.IRBuilder, pointer: Value) -> None:
    """Asks for a line to be read into the second-level cache. Any address is safe."""
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, I32(0), I32(2), I32(1))


def fused(builder: ir.IRBuilder, left: Value, right: Value, addend: Value) -> Value:
    return call(builder, "llvm.fma.v16f32", FLOATS, left, right, addend)


@instruction(_VECTOR)
def vector(_: ir.IRBuilder, value: Value) -> Value:
    return value


@instruction(_VECTOR)
def load(builder: ir.IRBuilder, array: Memory, index: Value) -> Value:
    """Numba has no 16-bit floats, so int16 stands for float16, and uint16 for bfloat16."""
    if array.type.dtype == types.uint16:
        bits = builder.zext(array.load(index, _SHORTS), _INTEGERS)
        return builder.bitcast(builder.shl(bits, _INTEGERS(16)), FLOATS)
    if array.type.dtype == types.int16:
        return builder.fpext(array.load(index, _HALVES), FLOATS)
    if array.type.dtype == types.int32:
        return builder.sitofp(array.load(index, _INTEGERS), FLOATS)
    return array.load(index, FLOATS)


@instruction()
def store(builder: ir.IRBuilder, array: Memory, index: Value, value: Value) -> None:
    if array.type.dtype == types.int16:
        value = builder.fptrunc(value, _HALVES)
    elif array.type.dtype == types.uint16:
        rounded = builder.add(builder.bitcast(value, _INTEGERS), _INTEGERS(0x8000))
        value = builder.trunc(builder.lshr(rounded, _INTEGERS(16)), _SHORTS)
    elif array.type.dtype == types.int8:
        value = builder.trunc(builder.fptosi(value, _INTEGERS), _BYTES)
    array.store(index, value)


@instruction()
def prefetch(builder: ir.IRBuilder, array: Memory, index: Value) -> None:
    fetch(builder, array.pointer(index, I8))


@instruction(_VECTOR)
def nearest(builder: ir.IRBuilder, value: Value) -> Value:
    return call(builder, "llvm.rint.v16f32", FLOATS, value)


@instruction(_VECTOR)
def maximum(builder: ir.IRBuilder, left: Value, right: Value) -> Value:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@instruction(types.float32)
def largest(builder: ir.IRBuilder, value: Value) -> Value:
    return call(builder, "llvm.vector.reduce.fmax.v16f32", FLOATS.element, value)


@instruction(types.float32)
def total(builder: ir.IRBuilder, value: Value) -> Value:
    for stride in (8, 4, 2, 1):
        value = builder.fadd(value, _swapped(builder, value, stride))
    return builder.extract_element(value, I32(0))


@instruction(_VECTOR)
def pair_sums(builder: ir.IRBuilder, value: Value) -> Value:
    return builder.fadd(value, _swapped(builder, value, 1))


@instruction(_VECTOR)
def hadamard(builder: ir.IRBuilder, value: Value) -> Value:
    """The Walsh-Hadamard transform, unscaled."""
    for stride in (8, 4, 2, 1):
        signs = FLOATS([-1.0 if lane & stride else 1.0 for lane in range(LANES)])
        value = fused(builder, value, signs, _swapped(builder, value, stride))
    return value


@instruction(_VECTOR)
def exp(builder: ir.IRBuilder, value: Value) -> Value:
    """Exactly zero below -88, which is what masks need."""
    power = builder.fmul(value, FLOATS(1 / math.log(2)))
    for comparison, limit in (("<", FLOATS(-127.0)), (">", FLOATS(127.0))):
        power = builder.select(builder.fcmp_ordered(comparison, power, limit), limit, power)
    whole = call(builder, "llvm.rint.v16f32", FLOATS, power)
    fraction, series = builder.fsub(power, whole), FLOATS(_EXP2[0])
    for coefficient in _EXP2[1:]:
        series = fused(builder, series, fraction, FLOATS(coefficient))
    exponent = builder.add(builder.fptosi(whole, _INTEGERS), _INTEGERS(127))
    return builder.fmul(series, builder.bitcast(builder.shl(exponent, _INTEGERS(23)), FLOATS))


def _swapped(builder: ir.IRBuilder, value: Value, stride: int) -> Value:
    return builder.shuffle_vector(value, value, _INTEGERS([n ^ stride for n in range(LANES)]))


def _define_operator(function: Callable[..., Any], name: str) -> None:
    @instruction(_VECTOR)
    def apply(builder: ir.IRBuilder, left: Value, right: Value) -> Value:
        return getattr(builder, name)(left, right)

    @overload(function, inline="always")
    def _(left, right):  # type: ignore[no-untyped-def]  # Numba compares the two signatures.
        return (lambda left, right: apply(left, right)) if _VECTOR in (left, right) else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
