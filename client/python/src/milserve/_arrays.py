"""From users' arrays and tensors to the bytes that are sent."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._text import is_pandas, listed
from .errors import InvalidArgumentError

Matrix: TypeAlias = NDArray[Any]

BLOCK_BYTES = 1 << 20
FLOAT16, FLOAT32 = np.dtype("<f2"), np.dtype("<f4")
_NUMBER_KINDS = "biuf"


def to_array(value: Any) -> NDArray[Any]:
    """Shares the memory of arrays, memory maps and tensors on the CPU. Missing values become NaN."""
    if hasattr(value, "detach"):
        tensor = value.detach().cpu()
        return np.asarray((tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor).numpy())
    if hasattr(value, "toarray"):
        return np.asarray(value.toarray())
    if isinstance(value, np.ma.MaskedArray):
        return np.where(value.mask, np.nan, value.data)
    if is_pandas(value, "DataFrame"):
        if others := [name for name, dtype in value.dtypes.items() if dtype.kind not in _NUMBER_KINDS]:
            raise ValueError(f"columns {listed(others)} do not hold numbers; drop or convert them")
        half = all(dtype == np.float16 for dtype in value.dtypes)
        single = all(isinstance(dtype, np.dtype) and np.can_cast(dtype, FLOAT32) for dtype in value.dtypes)
        return np.asarray(value.to_numpy(FLOAT16 if half else FLOAT32 if single else np.float64, na_value=np.nan))
    return np.asarray(value)


def to_matrix(value: Any, bag_id: str) -> Matrix:
    try:
        matrix = to_array(value)
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"bag {bag_id!r} is not a matrix of numbers: {error}") from None
    if matrix.dtype.kind not in _NUMBER_KINDS:
        raise InvalidArgumentError(f"bag {bag_id!r} must hold real numbers, but it is of type {matrix.dtype}")
    if matrix.size == 0:
        raise InvalidArgumentError(f"bag {bag_id!r} is empty; a bag needs at least one instance and one feature")
    if matrix.ndim != 2:
        raise InvalidArgumentError(
            f"bag {bag_id!r} has the shape {matrix.shape}, but a bag is a matrix of (instances, features); "
            "give a list of such matrices, even for one bag"
        )
    return matrix


def _row_blocks(matrix: Matrix, itemsize: int) -> Iterator[Matrix]:
    step = max(1, BLOCK_BYTES // (matrix.shape[1] * itemsize))
    return (matrix[first : first + step] for first in range(0, len(matrix), step))


def count_missing(matrix: Matrix) -> int:
    return sum(int(np.isnan(block).sum()) for block in _row_blocks(matrix, 1))


def wire_type(dtype: np.dtype[Any]) -> str:
    return "ELEMENT_TYPE_FLOAT16" if dtype == FLOAT16 else "ELEMENT_TYPE_FLOAT32"


def packed_blocks(matrix: Matrix, dtype: np.dtype[Any], columns: list[int] | None = None) -> Iterator[bytes]:
    """Whole rows, about a MiB at a time, so that a large bag is never copied whole."""
    for block in _row_blocks(matrix, dtype.itemsize):
        # What overflows becomes infinite, and the server then names its place.
        with np.errstate(over="ignore"):
            packed = np.asarray(block if columns is None else block[:, columns], dtype)
        yield packed.tobytes()
