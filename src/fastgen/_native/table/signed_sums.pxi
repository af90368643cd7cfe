"""Inner products of signs with real columns and with decision stumps."""

cimport numpy as cnp
from libc.stdint cimport uint32_t, uint64_t

from fastgen._native.backend cimport table_kernels
from fastgen._native.kernels.table.api cimport (
    FG_BEST,
    FG_BEST_ABSOLUTE,
    FG_CUT,
    FG_EVERY,
    FG_SUM_OF_SQUARES,
    fg_grid,
    fg_keep,
    fg_reals,
)


EVERY, BEST, BEST_ABSOLUTE, SUM_OF_SQUARES = FG_EVERY, FG_BEST, FG_BEST_ABSOLUTE, FG_SUM_OF_SQUARES
CUT = FG_CUT


cdef cnp.ndarray as_floats(cnp.ndarray block):
    cdef int dtype = cnp.PyArray_TYPE(block)
    if dtype in (cnp.NPY_FLOAT32, cnp.NPY_FLOAT64) and cnp.PyArray_ISNOTSWAPPED(block):
        return block
    return block.astype("=f8")


cdef fg_grid as_grid(cnp.ndarray block) noexcept:
    cdef fg_grid grid
    grid.start, grid.item_size = cnp.PyArray_BYTES(block), cnp.PyArray_ITEMSIZE(block)
    grid.lines, grid.line_stride = cnp.PyArray_DIM(block, 0), cnp.PyArray_STRIDE(block, 0)
    grid.length, grid.item_stride = cnp.PyArray_DIM(block, 1), cnp.PyArray_STRIDE(block, 1)
    return grid


cdef fg_reals as_reals(cnp.ndarray block, cnp.ndarray centres, double scale) noexcept:
    cdef fg_reals table
    table.grid, table.centres, table.scale = as_grid(block), doubles_of(centres), scale
    return table


cdef inline double* doubles_of(cnp.ndarray array) noexcept nogil:
    return <double*>cnp.PyArray_DATA(array)


def widen_ranges(cnp.ndarray block, cnp.ndarray lows, cnp.ndarray highs):
    """Widen [lows[i], highs[i]] to hold row i of `block`, in which NaN counts as -inf."""
    block = as_floats(block)
    cdef fg_grid grid = as_grid(block)
    with nogil:
        table_kernels().widen_ranges(&grid, doubles_of(lows), doubles_of(highs))


def signed_sums(
    cnp.ndarray block, cnp.ndarray centres, double scale, cnp.ndarray signs, fg_keep keep
):
    """Signs by draw times (block - centres) * scale: (m, draws) for EVERY, else (1, draws)."""
    block = as_floats(block)
    cdef fg_reals table = as_reals(block, centres, scale)
    cdef size_t draws = cnp.PyArray_DIM(signs, 0), rows = table.grid.length
    cdef cnp.ndarray out = new_matrix(rows if keep == FG_EVERY else 1, draws, cnp.NPY_FLOAT64)
    cdef int status
    with nogil:
        status = table_kernels().signed_sums(
            &table, words_of(signs), draws, keep, doubles_of(out)
        )
    check(status)
    return out


def best_sums_in_order(
    cnp.ndarray block, cnp.ndarray centres, double scale, uint64_t first, size_t draws, fg_keep keep
):
    """As `signed_sums`, for the signs first, first + 1, ... of a power of two >= 256 draws."""
    block = as_floats(block)
    cdef fg_reals table = as_reals(block, centres, scale)
    cdef cnp.ndarray out = new_matrix(1, draws, cnp.NPY_FLOAT64)
    cdef int status
    with nogil:
        status = table_kernels().best_sums_in_order(
            &table, first, draws, keep, doubles_of(out)
        )
    check(status)
    return out


def best_stumps(cnp.ndarray orders, cnp.ndarray signs, size_t draws):
    """The (1, draws) best scores of stumps, for signs by example and (features, n) orders."""
    cdef cnp.ndarray out = new_matrix(1, draws, cnp.NPY_FLOAT64)
    with nogil:
        table_kernels().best_stumps(
            <uint32_t*>cnp.PyArray_DATA(orders),
            cnp.PyArray_DIM(orders, 0),
            cnp.PyArray_DIM(orders, 1),
            words_of(signs),
            draws,
            doubles_of(out),
        )
    return out
