"""Names for array types. They say what an array holds; docstrings give its shape."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Texts: TypeAlias = NDArray[np.str_]
Pixels: TypeAlias = NDArray[np.uint8]
Array: TypeAlias = NDArray[Any]
