# Counts for Python: in chunks, so that Ctrl-C works, and on threads.


@cython.final
@cython.internal
cdef class ThreadedCount:
    cdef Count count
    cdef double seconds
    cdef bint overflowed

    def __dealloc__(self):
        count_close(&self.count)

    def __init__(self, cnp.ndarray words, size_t d, size_t k, bint for_antipodes, workers):
        cdef Points points = points_of(words, d)
        self.seconds = costs.WORD_COUNTED * points.n * points.width
        threads = thread_count(workers, self.seconds)
        check(count_open(&self.count, points, k, threads, for_antipodes))
        for i in range(self.count.threads):
            allow_interrupts(&self.count.workspaces[i].two_sided)
        self.spread(self.scan, units_to_scan(&self.count))
        if self.overflowed:
            self.overflowed = False
            check(count_give_up_hashing(&self.count))
            self.spread(self.scan, units_to_scan(&self.count))
        with nogil:
            status = merge_scanned(&self.count)
        check(status)
        self.spread(self.summarize, units_to_summarize(&self.count))
        with nogil:
            status = merge_summaries(&self.count)
        check(status)

    cdef spread(self, task, size_t units):
        idle = list(range(self.count.threads))

        def on_idle_workspace(start, stop):
            workspace = idle.pop()
            try:
                task(workspace, start, stop)
            finally:
                idle.append(workspace)

        if units:
            run_kernel(on_idle_workspace, units, self.seconds, len(idle))

    def scan(self, size_t workspace, size_t start, size_t stop):
        if self.overflowed:
            return
        with nogil:
            status = scan(&self.count, self.count.workspaces + workspace, start, stop)
        if status == FASTGEN_OVERFLOW:
            self.overflowed = True
        else:
            check(status)

    def summarize(self, size_t workspace, size_t start, size_t stop):
        with nogil:
            status = summarize(&self.count, self.count.workspaces + workspace, start, stop)
        check(status)


def occupancy_rows(cnp.ndarray words, size_t d, size_t k, workers):
    """The occupancy table as an array of rows (fuller, emptier, pairs)."""
    cdef ThreadedCount counted = ThreadedCount(words, d, k, False, workers)
    cdef Occupancy occupancy
    check(count_read(&counted.count, &occupancy))
    return rows_as_array(&occupancy)


def method_used(cnp.ndarray words, size_t d, size_t k, bint for_antipodes):
    """Counts, and names the method that finished. It lets tests show that they reach each one."""
    names = "NO_SUFFIX", "HISTOGRAM", "BYTES", "BYTES_IN_PARTS", "BITMAP", "HASHING", "BLOOM_FILTER"
    return names[<int>ThreadedCount(words, d, k, for_antipodes, 1).count.method]
