"""Names for the arrays that every topic passes around."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
# Packed bits: bit j of a row is bit j % 64 of its word j // 64.
Words: TypeAlias = NDArray[np.uint64]
