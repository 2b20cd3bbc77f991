"""Vector instructions for kernels. `Lanes` are a short row of floats that stays in registers.

The compiler's own vector loops only start at 16 columns, which few tables have. Arrays are read as flat,
unchecked, and need not have the lanes' precision. These functions can be called from a kernel alone.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, unpack_tuple
from numba.extending import intrinsic, models, register_model

_INDEX, _VECTOR_BITS = ir.IntType(32), 256
_FLOATS = {types.float32: ir.FloatType(), types.float64: ir.DoubleType()}


class Lanes(types.Type):  # type: ignore[misc]
    """Held as vectors whose lengths are powers of two. The compiler would take any other apart."""

    def __init__(self, count: int, dtype: Any) -> None:
        self.dtype, full = dtype, _VECTOR_BITS // dtype.bitwidth
        sizes = [full] * (count // full) + [size for size in (4, 2, 1) if count % full & size]
        self.vectors = ir.LiteralStructType([ir.VectorType(_FLOATS[dtype], size) for size in sizes])
        self.runs = [(sum(sizes[:index]), size) for index, size in enumerate(sizes)]
        super().__init__(f"Lanes({count}, {dtype})")

    def joined(self, builder: Any, vectors: Iterable[Any]) -> Any:
        lanes = self.vectors(None)
        for index, vector in enumerate(vectors):
            lanes = builder.insert_value(lanes, vector, index)
        return lanes

    def apart(self, builder: Any, lanes: Any) -> list[Any]:
        return [builder.extract_value(lanes, index) for index in range(len(self.runs))]

    def addresses(self, context: Any, builder: Any, kind: Any, array: Any, at: Any) -> list[Any]:
        """Point to each vector's cells in an array."""
        first, cell = _address(context, builder, kind, array, at), context.get_value_type(kind.dtype)
        return [
            builder.bitcast(builder.gep(first, [_INDEX(start)]), ir.VectorType(cell, size).as_pointer())
            for start, size in self.runs
        ]


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, kind.vectors)


register_model(Lanes)(_Model)
_instruction: Callable[[Any], Any] = intrinsic


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [at])


def _vector_of(builder: Any, values: list[Any]) -> Any:
    vector = ir.VectorType(values[0].type, len(values))(None)
    for place, value in enumerate(values):
        vector = builder.insert_element(vector, value, _INDEX(place))
    return vector


def _converted(builder: Any, vector: Any, kind: Any) -> Any:
    """Give a vector the precision of another type. Neither cast does anything if it has it already."""
    return (builder.fpext if isinstance(kind.element, ir.DoubleType) else builder.fptrunc)(vector, kind)


def _halves(builder: Any, vector: Any) -> list[Any]:
    size = vector.type.count // 2
    halves = (ir.VectorType(_INDEX, size)([*range(at, at + size)]) for at in (0, size))
    return [builder.shuffle_vector(vector, vector, places) for places in halves]


@_instruction
def lanes_of(typing: Any, values: Any) -> Any:
    """Turn a tuple, whose length is known to the compiler, into lanes."""
    kind = Lanes(values.count, values.dtype)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        each = unpack_tuple(builder, arguments[0])
        return kind.joined(builder, (_vector_of(builder, each[at : at + size]) for at, size in kind.runs))

    return kind(values), generate


@_instruction
def load(typing: Any, array: Any, at: Any, like: Any) -> Any:
    """Read as many cells as `like` has lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cells = (
            builder.load(own, align=4) for own in like.addresses(context, builder, array, *arguments[:2])
        )
        return like.joined(builder, map(partial(_converted, builder), cells, like.vectors.elements))

    return like(array, types.int64, like), generate


def _writing(adds: bool) -> Any:
    """Make an instruction that writes lanes over a run of cells, or adds them to it."""

    def typed(typing: Any, array: Any, at: Any, lanes: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            addresses = lanes.addresses(context, builder, array, *arguments[:2])
            for address, vector in zip(addresses, lanes.apart(builder, arguments[2]), strict=True):
                before = builder.load(address, align=4)
                cells = _converted(builder, vector, before.type)
                builder.store(builder.fadd(before, cells) if adds else cells, address, align=4)

        return types.void(array, types.int64, lanes), generate

    return _instruction(typed)


def _lane_by_lane(operation: str) -> Any:
    """Make an operation on lanes and either more lanes or a number."""

    def typed(typing: Any, lanes: Any, other: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            if other == lanes:
                others = lanes.apart(builder, arguments[1])
            else:
                others = [_vector_of(builder, [arguments[1]] * size) for _, size in lanes.runs]
            # A product that is then added may take one instruction.
            apply = partial(getattr(builder, operation), flags=("contract",))
            return lanes.joined(builder, map(apply, lanes.apart(builder, arguments[0]), others))

        return lanes(lanes, lanes if other == lanes else lanes.dtype), generate

    return _instruction(typed)


def _folding(combine: Callable[[Any, Any, Any], Any]) -> Any:
    """Make a reduction that folds the lanes in two until one is left."""

    def typed(typing: Any, lanes: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            rest = lanes.apart(builder, arguments[0])
            while len(rest) > 1 or rest[0].type.count > 1:
                rest.sort(key=lambda vector: -vector.type.count)
                longest = rest.pop(0)
                if rest and rest[0].type == longest.type:
                    rest.append(combine(builder, longest, rest.pop(0)))
                else:
                    rest += _halves(builder, longest)
            return builder.extract_element(rest[0], _INDEX(0))

        return lanes.dtype(lanes), generate

    return _instruction(typed)


store, add_to = _writing(adds=False), _writing(adds=True)
plus, times = _lane_by_lane("fadd"), _lane_by_lane("fmul")
total = _folding(lambda builder, one, other: builder.fadd(one, other, flags=("contract",)))
top = _folding(lambda builder, one, other: builder.select(builder.fcmp_ordered(">", one, other), one, other))


@_instruction
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Ask memory for a cell that will be needed soon."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        byte = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [byte, _INDEX, _INDEX, _INDEX])
        address = builder.bitcast(_address(context, builder, array, *arguments), byte)
        function = builder.module.declare_intrinsic("llvm.prefetch", fnty=kind)
        # The attribute keeps the loop from being unrolled. An item has too few labels to repay that.
        builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)], attrs=("convergent",))

    return types.void(array, types.int64), generate


@_instruction
def fused(typing: Any, one: Any, other: Any, addend: Any) -> Any:
    """`one * other + addend`, in the precision of `one`. Most processors do it in one instruction."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, name = ir.FunctionType(_FLOATS[one], [_FLOATS[one]] * 3), f"llvm.fmuladd.f{one.bitwidth}"
        return builder.call(get_or_insert_function(builder.module, kind, name), arguments)

    return one(one, one, one), generate
