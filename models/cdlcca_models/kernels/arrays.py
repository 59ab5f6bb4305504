"""The array types. Each carries its element type and rank, from which `kernel` builds its signature."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

Vector = Annotated[NDArray[np.float32], "float32", 1]
Matrix = Annotated[NDArray[np.float32], "float32", 2]
Codes = Annotated[NDArray[np.int32], "int32", 1]
CodeTable = Annotated[NDArray[np.int32], "int32", 2]
ByteTable = Annotated[NDArray[np.int8], "int8", 2]
Positions = Annotated[NDArray[np.int64], "int64", 1]
Mask = Annotated[NDArray[np.bool_], "boolean", 1]

# What a kernel writes into. All its other arrays may be read-only, as those of a mapped model are.
MatrixOut = Annotated[Matrix, "writable"]
VectorOut = Annotated[Vector, "writable"]
ByteTableOut = Annotated[ByteTable, "writable"]
CodesOut = Annotated[Codes, "writable"]
CodeTableOut = Annotated[CodeTable, "writable"]

# For the k × k steps and for statistics, where float32 would lose small differences.
Doubles = NDArray[np.float64]

NO_ITEM = -1
