# Scratch memory for kernels. Free it with libc's `free`.

from libc.stdlib cimport calloc
from posix.stdlib cimport posix_memalign


cdef extern from *:
    """
    #include <sys/mman.h>
    #ifdef MADV_HUGEPAGE
    #define fg_prefer_huge_pages(start, size) madvise(start, size, MADV_HUGEPAGE)
    #else
    #define fg_prefer_huge_pages(start, size) 0
    #endif
    """
    int fg_prefer_huge_pages(void* start, size_t size) nogil
    void prefetch "__builtin_prefetch"(const void* address) nogil


cdef inline void* _on_huge_pages(void* block, size_t size) noexcept nogil:
    """Faulting in a large block's small pages would cost more than most kernels' own work."""
    cdef size_t to_page = -<size_t>block % 65536
    if block != NULL and size >= 4 << 20:
        fg_prefer_huge_pages(<char*>block + to_page, size - to_page)
    return block


cdef inline void* allocate(size_t size) noexcept nogil:
    """Uninitialised bytes that start on a cache line, or NULL."""
    cdef void* block = NULL
    return NULL if posix_memalign(&block, 64, size if size else 1) else _on_huge_pages(block, size)


cdef inline void* allocate_zeros(size_t size) noexcept nogil:
    """Zeroed bytes, or NULL. A large block is zeroed by the system, page by page on first use."""
    return _on_huge_pages(calloc(size, 1), size)
