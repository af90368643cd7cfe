"""Kernels on tables of examples by functions, as one extension built from the files in table/."""

cimport numpy as cnp

cnp.import_array()

include "table/arrays.pxi"
include "table/packing.pxi"
include "table/column_sums.pxi"
include "table/signs.pxi"
include "table/hamming.pxi"
include "table/wins.pxi"
include "table/signed_sums.pxi"
