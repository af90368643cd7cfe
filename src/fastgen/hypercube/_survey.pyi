import numpy as np
from numpy.typing import NDArray

from fastgen._util.arrays import Words

def occupancy_rows(words: Words, d: int, k: int, workers: int | None) -> Words: ...
def has_antipode(words: Words, d: int, workers: int | None) -> NDArray[np.bool_]: ...
