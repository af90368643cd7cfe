"""Sums the series for the chance of an antipodal pair; see hypercube/_antipodal_pair.py."""


def pair_series(cnp.ndarray table, cnp.ndarray load, cnp.ndarray share):
    """-ln P(no pair) over its first term C(n, 2)/N, for each `load` n/N and `share` 1/N.

    Term j + 1 of -ln P(no pair) is the sum over v of table[j, v] * C(n, v + 2)/N^(j + 1). All three
    arrays are contiguous floats, and no load exceeds 1/6.
    """
    cdef cnp.ndarray result = load.copy()
    cdef double* loads = <double*>cnp.PyArray_DATA(result)
    cdef const double* shares = <double*>cnp.PyArray_DATA(share)
    cdef const double* rows = <double*>cnp.PyArray_DATA(table)
    cdef Py_ssize_t order = len(table), i, j, v
    cdef double parts[64]  # At term j + 1, parts[v] is C(n, v + 2)/N^j over C(n, 2).
    cdef double total, size
    for i in range(len(load)):
        parts[0], total, size = 1, 0, 1
        for j in range(1, order):
            size *= 1.7 * loads[i]  # Each term is below the last by at least this factor.
            if size < 2.0 ** -60:
                break
            parts[j] = parts[j - 1] * (loads[i] - (j + 1) * shares[i]) / (j + 2)
            for v in range(j):
                parts[v] *= shares[i]
            for v in range(j + 1):
                total += rows[j * order + v] * parts[v]
        loads[i] = 1 + total
        if i % 4096 == 0:
            PyErr_CheckSignals()
    return result
