# Scratch memory for kernels. Free it with `release`: on Windows, libc's `free` cannot.

cdef extern from "portability.h" nogil:
    void* allocate "fg_allocate"(size_t size)
    void* allocate_zeros "fg_allocate_zeros"(size_t size)
    void release "fg_release"(void* block)
    void prefetch "fg_prefetch"(const void* address)
