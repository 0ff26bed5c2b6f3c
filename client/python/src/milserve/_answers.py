"""What predictions and held-out predictions have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._schema import Message


def positive_of(task: str, classes: tuple[str, ...]) -> str | None:
    return classes[1] if task == "classes" and len(classes) == 2 else None


def gather(answers: Sequence[Message], name: str, dtype: type = np.float64) -> NDArray[Any]:
    """One optional or repeated field of all answers: NaN for those that lack it, and empty if all do."""
    found = [next((value for one, value in answer.ListFields() if one.name == name), None) for answer in answers]
    values = [value if value is None or isinstance(value, float) else list(value) for value in found]
    example = next((value for value in values if value is not None), None)
    blank = np.full(np.shape(example or 0), np.nan)
    return np.array([] if example is None else [blank if value is None else value for value in values], dtype)


def columns_by_name(prefix: str, names: Sequence[object], matrix: NDArray[Any]) -> dict[str, Any]:
    return {f"{prefix}_{name}": column for name, column in zip(names, matrix.T, strict=True)}
