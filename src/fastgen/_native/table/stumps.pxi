# Walks of signs along sorted features, from which the best decision stump is read.

from libc.stdint cimport int64_t, uint32_t

from fastgen._native.kernels.table.api cimport FG_CUT

CUT = FG_CUT


def stump_walks(const uint32_t[:, ::1] orders, cnp.ndarray signs, size_t draws):
    """For signs by example, three rows: each draw's total, and its lowest and highest at a cut."""
    cdef cnp.ndarray out = np.empty((3, draws), np.int64)
    with nogil:
        table_kernels().stump_walks(
            &orders[0, 0], orders.shape[0], orders.shape[1], words_of(signs), draws,
            <int64_t*>words_of(out),
        )
    return out
