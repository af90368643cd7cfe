"""Tails and intervals, as one extension built from the files in numerics/."""

include "numerics/binomial.pxi"
include "numerics/means.pxi"
include "numerics/ends.pxi"
