# PCG64 streams for kernels. They give NumPy's words, without its function call for each one.

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from fastgen._native.backend cimport cube_kernels
from fastgen._native.kernels.cube.api cimport Pcg


cdef inline Pcg pcg_start(const char* key) noexcept nogil:
    """The stream of a 32-byte `streams.stream_key`."""
    cdef Pcg stream
    memcpy(&stream.state, key, 16)
    memcpy(&stream.increment, key + 16, 16)
    stream.increment |= 1
    return stream


cdef inline void pcg_fill(Pcg* stream, uint64_t* out, size_t count) noexcept nogil:
    cube_kernels().pcg_fill(stream, out, count, ~0ULL)


cdef inline void pcg_fill_rows(Pcg* stream, uint64_t* out, size_t n, size_t bits) noexcept nogil:
    """n rows of `bits` random bits, each padded with zeros to whole words."""
    cdef uint64_t last_word = ~0ULL >> (-bits & 63)
    cdef size_t i, width = (bits + 63) // 64
    cube_kernels().pcg_fill(stream, out, n * width, last_word if width == 1 else ~0ULL)
    for i in range(n if bits % 64 and width > 1 else 0):
        out[i * width + width - 1] &= last_word
