# Inner products of signs with the columns of a real table.

from fastgen._native.kernels.table.api cimport (
    FG_BEST,
    FG_BEST_ABSOLUTE,
    FG_EVERY,
    FG_SUM_OF_SQUARES,
    fg_keep,
    fg_reals,
)

EVERY, BEST, BEST_ABSOLUTE, SUM_OF_SQUARES = FG_EVERY, FG_BEST, FG_BEST_ABSOLUTE, FG_SUM_OF_SQUARES


cdef as_floats(block):
    return block if block.dtype in (np.float32, np.float64) else block.astype(np.float64)


def widen_ranges(block, cnp.ndarray lows, cnp.ndarray highs):
    """Widen [lows[i], highs[i]] to hold row i of `block`, in which NaN counts as -inf."""
    block = as_floats(block)
    cdef fg_grid grid = as_grid(block)
    with nogil:
        table_kernels().widen_ranges(&grid, doubles_of(lows), doubles_of(highs))


def signed_sums(block, cnp.ndarray centres, double scale, cnp.ndarray signs, fg_keep keep):
    """Signs by draw times (block - centres) * scale: (m, draws) for EVERY, else (1, draws)."""
    block = as_floats(block)
    cdef fg_reals table = fg_reals(as_grid(block), doubles_of(centres), scale)
    cdef size_t draws = len(signs)
    cdef cnp.ndarray out = np.empty((table.grid.length if keep == FG_EVERY else 1, draws))
    with nogil:
        require_scratch(
            table_kernels().signed_sums(&table, words_of(signs), draws, keep, doubles_of(out))
        )
    return out


def best_sums_in_order(
    block, cnp.ndarray centres, double scale, uint64_t first, size_t draws, fg_keep keep
):
    """As `signed_sums`, for the signs first, first + 1, ... of a power of two >= 256 draws."""
    block = as_floats(block)
    cdef fg_reals table = fg_reals(as_grid(block), doubles_of(centres), scale)
    cdef cnp.ndarray out = np.empty((1, draws))
    with nogil:
        require_scratch(
            table_kernels().best_sums_in_order(&table, first, draws, keep, doubles_of(out))
        )
    return out
