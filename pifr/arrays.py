"""Names for array types. They say what an array holds; docstrings give its shape."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]
type Texts = NDArray[np.str_]
type Pixels = NDArray[np.uint8]
type Array = NDArray[Any]
