from libc.stdint cimport uint32_t

from fastgen._core cimport Points
from fastgen._native.kernels.cube.api cimport fg_suffix
from fastgen.hypercube._table cimport Table


cdef size_t histogram_bytes(const fg_suffix* suffix) noexcept nogil
cdef int histogram_count(uint32_t* counters, const fg_suffix* suffix, Points points) noexcept nogil
cdef void histogram_merge(
    uint32_t* counters, uint32_t* other, const fg_suffix* suffix
) noexcept nogil
cdef int histogram_tally(uint32_t* counters, const fg_suffix* suffix, Table* table) noexcept nogil
