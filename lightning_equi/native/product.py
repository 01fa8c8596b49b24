"""A small matrix product whose rows are addressed through offset tables, so that gathers cost no copy.

LLVM does not keep a block of sums in vector registers by itself, so the inner block is emitted as vector IR.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.core.config import CPU_FEATURES
from numba.extending import intrinsic

_FEATURES = (get_host_cpu_features() if CPU_FEATURES is None else CPU_FEATURES).split(",")
#: Masked loads are single instructions only on x86; elsewhere torch's matrix products are the better choice.
SUPPORTED = "+avx2" in _FEATURES
# Floats per vector, and the rows of a block that is 1, 2 or 3 vectors wide. The sums must fit the register file.
LANES, ROWS_1, ROWS_2, ROWS_3 = (16, 8, 8, 6) if "+avx512f" in _FEATURES else (8, 8, 5, 3)

_I32, _I64 = ir.IntType(32), ir.IntType(64)


def _forbid_unrolling(module: ir.Module, back_edge: ir.Instruction) -> None:
    """Unrolled, the block spills its sums to the stack and runs at a third of the speed."""
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = (loop, module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")]))
    back_edge.set_metadata("llvm.loop", loop)


def _block(n_rows: int, n_vectors: int) -> Any:
    """Intrinsic for the block of :func:`product` that starts at ``(row, column)``."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        a, a_rows, a_cols, b, b_rows, c, c_rows = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:7], args, strict=False)
        )
        c_start, width, add, row, column = args[7:]
        scalar = signature.args[0].dtype
        vector = ir.VectorType(context.get_value_type(scalar), LANES)
        zero, align = vector([0.0] * LANES), _I32(scalar.bitwidth // 8)

        def at(pointer: Any, offset: Any) -> Any:
            return builder.gep(pointer, [offset], inbounds=True)

        def splat(value: Any) -> Any:
            blank = ir.VectorType(value.type, LANES)(ir.Undefined)
            return builder.shuffle_vector(
                builder.insert_element(blank, value, _I32(0)), blank, ir.VectorType(_I32, LANES)(None)
            )

        def call(name: str, returns: Any, *operands: Any) -> Any:
            kind = ir.FunctionType(returns, [operand.type for operand in operands])
            suffix = f"v{LANES}f{scalar.bitwidth}" + (".p0" if "masked" in name else "")
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}"), operands)

        def address(pointer: Any, index: int) -> Any:
            return builder.bitcast(at(pointer, builder.add(column, _I64(index * LANES))), vector.as_pointer())

        lanes = ir.VectorType(_I64, LANES)(list(range(LANES)))
        left = builder.sub(width, builder.add(column, _I64((n_vectors - 1) * LANES)))
        tail = builder.icmp_signed("<", lanes, splat(left))
        masks = [tail.type([1] * LANES)] * (n_vectors - 1) + [tail]

        def load(pointer: Any, index: int) -> Any:
            return call("masked.load", vector, address(pointer, index), align, masks[index], zero)

        # Rows past the end repeat the last one, and are not stored.
        last = builder.sub(a_rows.nitems, _I64(1))
        rows = [builder.add(row, _I64(r)) for r in range(n_rows)]
        exists = [builder.icmp_signed("<=", r, last) for r in rows]
        starts = [
            at(a.data, builder.load(at(a_rows.data, builder.select(ok, r, last))))
            for r, ok in zip(rows, exists, strict=True)
        ]
        sums = [[cgutils.alloca_once_value(builder, zero) for _ in range(n_vectors)] for _ in rows]

        with cgutils.for_range(builder, a_cols.nitems) as loop:
            offset = builder.load(at(a_cols.data, loop.index))
            b_row = at(b.data, builder.load(at(b_rows.data, loop.index)))
            factors = [load(b_row, v) for v in range(n_vectors)]
            for start, cells in zip(starts, sums, strict=True):
                value = splat(builder.load(at(start, offset)))
                for factor, cell in zip(factors, cells, strict=True):
                    builder.store(call("fmuladd", vector, value, factor, builder.load(cell)), cell)
            body = builder.block
        _forbid_unrolling(builder.module, body.terminator)

        for r, ok, cells in zip(rows, exists, sums, strict=True):
            with builder.if_then(ok, likely=True):
                c_row = at(c.data, builder.add(c_start, builder.load(at(c_rows.data, r))))
                with builder.if_then(add):
                    for v, cell in enumerate(cells):
                        builder.store(builder.fadd(builder.load(cell), load(c_row, v)), cell)
                for v, cell in enumerate(cells):
                    call("masked.store", ir.VoidType(), builder.load(cell), address(c_row, v), align, masks[v])

    @intrinsic
    def block(
        _: Any, a: Any, a_rows: Any, a_cols: Any, b: Any, b_rows: Any, c: Any, c_rows: Any,
        c_start: Any, width: Any, add: Any, row: Any, column: Any,
    ) -> Any:  # fmt: skip
        index = types.int64
        return types.void(a, a_rows, a_cols, b, b_rows, c, c_rows, index, index, types.boolean, index, index), emit

    return block


_block_1, _block_2, _block_3 = _block(ROWS_1, 1), _block(ROWS_2, 2), _block(ROWS_3, 3)


@njit(nogil=True, cache=True, _nrt=False)
def product(
    a: np.ndarray, a_rows: np.ndarray, a_cols: np.ndarray, b: np.ndarray, b_rows: np.ndarray,
    c: np.ndarray, c_rows: np.ndarray, c_start: int, width: int, add: bool,
) -> None:  # fmt: skip
    """``c[c_start + c_rows[r] + v] = Σ_t a[a_rows[r] + a_cols[t]] · b[b_rows[t] + v]`` for ``v < width``.

    ``a``, ``b`` and ``c`` are flat. ``r`` runs over ``a_rows`` and ``t`` over ``a_cols``; the other tables may be
    longer. With ``add`` the sum is added to ``c``. Nothing is bounds-checked.
    """
    column = 0
    while column < width:
        vectors = (width - column + LANES - 1) // LANES
        if vectors == 1:
            for row in range(0, len(a_rows), ROWS_1):
                _block_1(a, a_rows, a_cols, b, b_rows, c, c_rows, c_start, width, add, row, column)
            column += LANES
        elif vectors in (2, 4):
            for row in range(0, len(a_rows), ROWS_2):
                _block_2(a, a_rows, a_cols, b, b_rows, c, c_rows, c_start, width, add, row, column)
            column += 2 * LANES
        else:
            for row in range(0, len(a_rows), ROWS_3):
                _block_3(a, a_rows, a_cols, b, b_rows, c, c_rows, c_start, width, add, row, column)
            column += 3 * LANES
