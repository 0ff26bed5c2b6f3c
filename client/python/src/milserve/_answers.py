"""What predictions and held-out predictions have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._schema import Message


def positive_of(task: str, classes: tuple[str, ...]) -> str | None:
    return classes[1] if task == "classes" and len(classes) == 2 else None


def gather(answers: Sequence[Message], name: str, dtype: type = np.float64) -> NDArray[Any]:
    """One optional or repeated field of all answers; empty if they lack it."""
    present = any(field.name == name for field, _ in answers[0].ListFields())
    values = [getattr(answer, name) for answer in answers] if present else []
    return np.array([value if isinstance(value, float) else list(value) for value in values], dtype)


def columns_by_name(prefix: str, names: Sequence[object], matrix: NDArray[Any]) -> dict[str, Any]:
    return {f"{prefix}_{name}": column for name, column in zip(names, matrix.T, strict=True)}
