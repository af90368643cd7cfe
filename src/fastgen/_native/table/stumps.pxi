# Walks of signs along sorted features, from which the best decision stump is read.

from libc.stdint cimport uint32_t

from fastgen._native.kernels.table.api cimport FG_CUT

CUT = FG_CUT


def best_stumps(const uint32_t[:, ::1] orders, cnp.ndarray signs, size_t draws):
    """The (1, draws) best scores of stumps, for signs by example and (features, n) orders."""
    cdef cnp.ndarray out = np.empty((1, draws))
    with nogil:
        table_kernels().best_stumps(
            &orders[0, 0], orders.shape[0], orders.shape[1], words_of(signs), draws, doubles_of(out)
        )
    return out
