"""Short float32 vectors for kernels, in LLVM's portable form: AVX on x86, NEON on ARM.

A vector's length is part of its type. Kernels get it from a *tag*, a tuple of that length
(see `tag`), so Numba compiles one version for each length. Offsets are flat and unchecked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Tag = tuple[bool, ...]
Vector = Any  # exists only inside kernels

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_CPU_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
ACCUMULATOR_LANES = 32 if "+avx512f" in _CPU_FEATURES else 16
"""The longest vector of which four leave registers for operands. Longer ones spill to memory."""


def tag(length: int) -> Tag:
    """A value whose `len` is a constant to the compiler."""
    return (False,) * length


def lanes_for(count: int) -> int:
    """The shortest vector that holds `count` values. Lengths between powers of two are slow."""
    return max(8, 1 << (count - 1).bit_length())


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, length: int) -> None:
        self.length = length
        super().__init__(f"float32x{length}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(_FLOAT, vector.length))


def _primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(definition)
    return compiled


def _address(context: Any, builder: Any, signature: Any, args: Any, pointee: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]], inbounds=True), pointee.as_pointer())


def _repeated(builder: Any, value: Any, length: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, length), None)
    first = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT, length), None))


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _is_flat_float(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


@_primitive
def load(typing: Any, array: Any, offset: Any, length: Any) -> Any:
    """From floats, or from 8-bit greys."""
    is_grey = array.dtype == types.uint8 and array.layout == "C"

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(array.dtype), len(length))
        address = _address(context, builder, signature, args, stored)
        lanes = builder.load(address, align=array.dtype.bitwidth // 8)
        return builder.uitofp(lanes, ir.VectorType(_FLOAT, len(length))) if is_grey else lanes

    typed = _Vector(len(length))(array, types.intp, length)
    return (typed, emit) if is_grey or _is_flat_float(array) else None


@_primitive
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, args[2].type), align=4)

    return (types.void(array, types.intp, vector), emit) if _is_flat_float(array) else None


@_primitive
def at(typing: Any, array: Any, offset: Any) -> Any:
    """One element, without the test for a negative index that `array[offset]` makes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element = context.get_data_type(array.dtype)
        stored = builder.load(_address(context, builder, signature, args, element))
        return context.data_model_manager[array.dtype].from_data(builder, stored)

    return array.dtype(array, types.intp), emit


@_primitive
def put(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    """The counterpart of `at`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, args[2].type))

    return types.void(array, types.intp, array.dtype), emit


@_primitive
def splat(typing: Any, value: Any, length: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _repeated(builder, args[0], len(length))

    return _Vector(len(length))(types.float32, length), emit


def _extreme(name: str) -> Callable[..., Any]:
    """Of two vectors or two floats, none of them NaN.

    Written as a comparison, `a[i] = max(a[i], b)` becomes a masked store, which is slow.
    """

    def extreme(typing: Any, first: Any, second: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            lanes = f"v{first.length}" if isinstance(first, _Vector) else ""
            result = _call(builder, f"llvm.{name}.{lanes}f32", args[0].type, *args)
            result.fastmath.update(("nnan", "nsz"))
            return result

        is_float = isinstance(first, _Vector) or first == types.float32
        return (first(first, first), emit) if is_float else None

    return _primitive(extreme)


larger, smaller = _extreme("maxnum"), _extreme("minnum")


def _lane_by_lane(name: str) -> Callable[..., Any]:
    def function(typing: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _call(builder, f"llvm.{name}.v{vector.length}f32", args[0].type, args[0])

        return vector(vector), emit

    return _primitive(function)


sizes, roots = _lane_by_lane("fabs"), _lane_by_lane("sqrt")


@_primitive
def inverse_above(typing: Any, vector: Any, least: Any) -> Any:
    """One over each lane that exceeds `least`, and zero for the others."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, kind = args[0], args[0].type
        above = builder.fcmp_ordered(">", lanes, _repeated(builder, args[1], kind.count))
        return builder.select(above, builder.fdiv(kind([1.0] * kind.count), lanes), kind(None))

    return vector(vector, types.float32), emit


@_primitive
def total(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = f"llvm.vector.reduce.fadd.v{vector.length}f32"
        result = _call(builder, function, _FLOAT, _FLOAT(-0.0), args[0])
        result.fastmath.add("reassoc")
        return result

    return types.float32(vector), emit


def _greater_lanes(builder: Any, first: Any, second: Any, *picks: range) -> Any:
    """The greater of two selections from the lanes of two integer vectors."""
    masks = (ir.VectorType(_INT, len(pick))(list(pick)) for pick in picks)
    left, right = (builder.shuffle_vector(first, second, mask) for mask in masks)
    return _call(builder, f"llvm.smax.v{left.type.count}i32", left.type, left, right)


@_primitive
def put_strongest(typing: Any, out: Any, offset: Any, vectors: Any, count: Any, length: Any) -> Any:
    """For each of the first `count` vectors, write the lane of largest magnitude to `out`.

    Of lanes equal to about six digits it is the first. The lane number replaces the lowest bits of
    each magnitude, so one maximum finds both; and vectors are halved in pairs, so no lane idles.
    """
    lanes, low_bits = len(length), len(length) - 1

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        integers, keys = ir.VectorType(_INT, lanes), []
        data = context.make_array(vectors)(context, builder, args[2]).data
        for index in range(len(count)):
            address = builder.gep(builder.bitcast(data, integers.as_pointer()), [_INT(index)])
            key = builder.load(address, align=4)
            key = builder.and_(key, integers([0x7FFFFFFF ^ low_bits] * lanes))
            key = builder.or_(key, integers([low_bits - lane for lane in range(lanes)]))
            while (size := key.type.count) > len(count):
                key = _greater_lanes(builder, key, key, range(size // 2), range(size // 2, size))
            keys.append(key)
        while len(keys) * (size := keys[0].type.count) > len(count):
            picks = range(0, 2 * size, 2), range(1, 2 * size, 2)
            pairs = zip(keys[::2], keys[1::2], strict=True)
            keys = [_greater_lanes(builder, *pair, *picks) for pair in pairs]
        first = _address(context, builder, signature, args, keys[0].type)
        for index, key in enumerate(keys):
            found = builder.and_(builder.not_(key), key.type([low_bits] * size))
            builder.store(found, builder.gep(first, [_INT(index)]), align=4)

    fits = out.dtype == types.int32 and _is_flat_float(vectors)
    return (types.void(out, types.intp, vectors, count, length), emit) if fits else None


def _define_arithmetic(symbol: Callable[..., Any], instruction: str) -> None:
    """`vector op vector` and `vector op float32`."""

    def result_type(context: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            return left if isinstance(left, _Vector) and right in (left, types.float32) else None

        return typer

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = args
        if right.type != left.type:
            right = _repeated(builder, right, left.type.count)
        return getattr(builder, instruction)(left, right, flags=("contract",))

    type_callable(symbol)(result_type)
    lower_builtin(symbol, _Vector, _Vector)(emit)
    lower_builtin(symbol, _Vector, types.float32)(emit)


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")
