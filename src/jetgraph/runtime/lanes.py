"""Sixteen float32 values as one operand inside kernels.

The compiler vectorises only innermost loops, while filters and matrix products need several sums held in registers
across an outer one. LLVM maps these vectors to whatever the processor has: one AVX-512 register, two AVX, four NEON.

`+ - * /` work between two vectors. Indices count the elements of a C-contiguous float32 array, whatever its shape,
and are not checked.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _is_array(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [arguments[1]])


def _shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(_INDICES, list(order)))


def _splat(builder: Any, value: Any) -> Any:
    vector = builder.insert_element(ir.Constant(_VECTOR, None), value, ir.Constant(ir.IntType(32), 0))
    return _shuffle(builder, vector, vector, [0] * LANES)


@intrinsic
def _load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, arguments), _VECTOR.as_pointer())
        return builder.load(address, align=4)

    return (_lanes(array, types.intp), generate) if _is_array(array) else None


@intrinsic
def _broadcast(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _splat(builder, builder.load(_address(context, builder, signature, arguments)))

    return (_lanes(array, types.intp), generate) if _is_array(array) else None


@intrinsic
def _store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, arguments), _VECTOR.as_pointer())
        builder.store(arguments[2], address, align=4)

    return (types.void(array, types.intp, _lanes), generate) if _is_array(array) else None


def _operation(result: Any, operands: tuple[Any, ...], build: Callable[..., Any]) -> Any:
    """An intrinsic with fixed types, whose instructions `build(builder, *values)` emits."""

    def define(*_: Any) -> Any:
        return result(*operands), lambda context, builder, signature, values: build(builder, *values)

    # Numba reads the number of operands from the function's own signature.
    by_count = {
        1: lambda typing, a: define(),
        2: lambda typing, a, b: define(),
        4: lambda typing, a, b, c, d: define(),
    }
    return intrinsic(by_count[len(operands)])


def shuffler(order: Sequence[int]) -> Any:
    """An operation on two vectors that picks these sixteen of their thirty-two lanes."""
    return _operation(_lanes, (_lanes, _lanes), lambda builder, a, b: _shuffle(builder, a, b, order))


def _square_root(builder: Any, vector: Any) -> Any:
    name = f"llvm.sqrt.v{LANES}f32"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, ir.FunctionType(_VECTOR, [_VECTOR]), name), [vector]
    )


def _total(builder: Any, vector: Any) -> Any:
    for shift in (8, 4, 2, 1):
        vector = builder.fadd(vector, _shuffle(builder, vector, vector, [n ^ shift for n in range(LANES)]))
    return builder.extract_element(vector, ir.Constant(ir.IntType(32), 0))


def _if_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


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

load: Any = _load
"""load(array, index): sixteen consecutive values."""
broadcast: Any = _broadcast
"""broadcast(array, index): one value in every lane."""
store: Any = _store
"""store(array, index, vector)"""
splat: Any = _operation(_lanes, (types.float32,), _splat)
"""splat(number): the number in every lane."""
lane: Any = _operation(types.float32, (_lanes, types.intp), lambda builder, a, index: builder.extract_element(a, index))
"""lane(vector, index)"""
total: Any = _operation(types.float32, (_lanes,), _total)
"""total(vector): the sum of its lanes."""
sqrt: Any = _operation(_lanes, (_lanes,), _square_root)
maximum: Any = _operation(_lanes, (_lanes, _lanes), lambda builder, a, b: _if_greater(builder, a, b, a, b))
if_greater: Any = _operation(_lanes, (_lanes,) * 4, _if_greater)
"""if_greater(a, b, then, otherwise), lane by lane."""
swap_pairs: Any = _operation(
    _lanes, (_lanes,), lambda builder, a: _shuffle(builder, a, a, [n ^ 1 for n in range(LANES)])
)
"""Exchanges real and imaginary parts of eight complex numbers."""
evens: Any = shuffler(range(0, 2 * LANES, 2))
"""evens(a, b): the even lanes of a, then those of b."""
odds: Any = shuffler(range(1, 2 * LANES, 2))
