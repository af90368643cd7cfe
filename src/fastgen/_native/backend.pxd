from fastgen._native.kernels.cube.api cimport fg_cube_kernels
from fastgen._native.kernels.table.api cimport fg_table_kernels


cdef const fg_cube_kernels* cube_kernels() noexcept nogil
cdef const fg_table_kernels* table_kernels() noexcept nogil
