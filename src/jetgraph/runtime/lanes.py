"""Sixteen float32 values as one operand inside kernels.

The compiler vectorises only innermost loops, while filters and matrix products need several sums held in registers
across an outer one. LLVM maps these vectors to whatever the processor has: one AVX-512 register, two AVX, four NEON.

`+ - * /` work between two vectors. Indices count the elements of a C-contiguous float32 array, whatever its shape,
and are not checked.
"""

import inspect
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16

_INT = ir.IntType(32)
_VECTOR, _INDICES = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INT, LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()
_floats, _bytes = (types.Array(kind, 0, "C") for kind in (types.float32, types.int8))


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _operation(result: Any, *operands: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes an intrinsic of `build(builder, *values)`. An array and the index after it arrive as one address."""

    def decorate(build: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            if isinstance(operands[0], types.Array):
                data = context.make_array(signature.args[0])(context, builder, values[0]).data
                values = builder.gep(data, [values[1]]), *values[2:]
            return build(builder, *values)

        def define(typing: Any, first: Any, *_: Any) -> Any:
            if not isinstance(operands[0], types.Array):
                return result(*operands), generate
            fits = isinstance(first, types.Array) and first.dtype == operands[0].dtype and first.layout == "C"
            return (result(first, *operands[1:]), generate) if fits else None

        # Numba reads the number of operands from the function's signature.
        names = (inspect.Parameter(f"a{n}", inspect.Parameter.POSITIONAL_OR_KEYWORD) for n in range(len(operands) + 1))
        define.__signature__, define.__doc__ = inspect.Signature(list(names)), build.__doc__  # type: ignore[attr-defined]
        return intrinsic(define)

    return decorate


def _shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, _INDICES(list(order)))


def _splat(builder: Any, value: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INT(0))
    return _shuffle(builder, vector, vector, [0] * LANES)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32"), values)


def _as_vector(builder: Any, address: Any) -> Any:
    return builder.bitcast(address, _VECTOR.as_pointer())


@_operation(_lanes, _floats, types.intp)
def load(builder: Any, address: Any) -> Any:
    """load(array, index): sixteen consecutive values."""
    return builder.load(_as_vector(builder, address), align=4)


@_operation(_lanes, _bytes, types.intp)
def load_bytes(builder: Any, address: Any) -> Any:
    """load_bytes(array, index): `load` for an int8 array."""
    values = builder.load(builder.bitcast(address, ir.VectorType(ir.IntType(8), LANES).as_pointer()), align=1)
    return builder.sitofp(values, _VECTOR)


@_operation(_lanes, _floats, types.intp)
def broadcast(builder: Any, address: Any) -> Any:
    """broadcast(array, index): one value in every lane."""
    return _splat(builder, builder.load(address))


@_operation(types.void, _floats, types.intp, _lanes)
def store(builder: Any, address: Any, vector: Any) -> None:
    """store(array, index, vector)"""
    builder.store(vector, _as_vector(builder, address), align=4)


def _first(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", _INDICES(list(range(LANES))), _splat(builder, count))


@_operation(_lanes, _floats, types.intp, types.int32)
def load_first(builder: Any, address: Any, count: Any) -> Any:
    """load_first(array, index, count): `load` for the end of a row. Lanes from `count` on are not read, and are 0."""
    return _call(
        builder, "masked.load", _VECTOR, _as_vector(builder, address), _INT(4), _first(builder, count), _VECTOR(None)
    )


@_operation(types.void, _floats, types.intp, _lanes, types.int32)
def store_first(builder: Any, address: Any, vector: Any, count: Any) -> None:
    """store_first(array, index, vector, count): `store` for the end of a row."""
    _call(builder, "masked.store", ir.VoidType(), vector, _as_vector(builder, address), _INT(4), _first(builder, count))


@_operation(types.UniTuple(_lanes, 2), _floats, types.intp, types.int32, _lanes, _lanes)
def gather_pairs(builder: Any, address: Any, width: Any, rows: Any, columns: Any) -> Any:
    """gather_pairs(array, index, width, rows, columns): the values at `index + row · width + column`, and the next."""
    rows, columns = (builder.fptosi(values, _INDICES) for values in (rows, columns))
    indices, halves = builder.add(builder.mul(rows, _splat(builder, width)), columns), []
    for first in 0, LANES // 2:
        pairs = ir.VectorType(ir.DoubleType(), LANES // 2)(None)  # two neighbours load as one
        for n in range(LANES // 2):
            pair = builder.gep(address, [builder.extract_element(indices, _INT(first + n))])
            pair = builder.load(builder.bitcast(pair, ir.DoubleType().as_pointer()), align=4)
            pairs = builder.insert_element(pairs, pair, _INT(n))
        halves.append(builder.bitcast(pairs, _VECTOR))
    return cgutils.pack_array(
        builder, [_shuffle(builder, halves[0], halves[1], range(n, 2 * LANES, 2)) for n in (0, 1)]
    )


@_operation(types.float32, _lanes)
def total(builder: Any, vector: Any) -> Any:
    """total(vector): the sum of its lanes."""
    for shift in (8, 4, 2, 1):
        vector = builder.fadd(vector, _shuffle(builder, vector, vector, [n ^ shift for n in range(LANES)]))
    return builder.extract_element(vector, _INT(0))


def _if_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


splat = _operation(_lanes, types.float32)(_splat)
"""splat(number): the number in every lane."""
lane = _operation(types.float32, _lanes, types.intp)(lambda builder, a, index: builder.extract_element(a, index))
sqrt = _operation(_lanes, _lanes)(lambda builder, a: _call(builder, "sqrt", _VECTOR, a))
floor = _operation(_lanes, _lanes)(lambda builder, a: _call(builder, "floor", _VECTOR, a))
maximum = _operation(_lanes, _lanes, _lanes)(lambda builder, a, b: _if_greater(builder, a, b, a, b))
"""maximum(a, b), which is b where a is NaN."""
minimum = _operation(_lanes, _lanes, _lanes)(lambda builder, a, b: _if_greater(builder, a, b, b, a))
if_greater = _operation(_lanes, *(_lanes,) * 4)(_if_greater)
"""if_greater(a, b, then, otherwise), lane by lane."""


def _define_operator(symbols: tuple[Any, ...], instruction: str) -> None:
    for symbol in symbols:
        type_callable(symbol)(lambda _: lambda a, b: _lanes if a == b == _lanes else None)
        lower_builtin(symbol, _LanesType, _LanesType)(
            lambda context, builder, signature, values: getattr(builder, instruction)(*values, flags=["contract"])
        )


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv,), "fdiv")
