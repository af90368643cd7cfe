from typing import final

import numpy as np
from numpy.typing import NDArray

@final
class Numbering:
    def number(self, starts: NDArray[np.int64], data: NDArray[np.uint8]) -> NDArray[np.int32]: ...
    def labels(self) -> tuple[NDArray[np.int64], NDArray[np.uint8]]: ...
