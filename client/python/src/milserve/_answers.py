# mypy: disable-error-code="import-untyped,import-not-found"
"""What predictions and held-out predictions have in common."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._schema import Message, form_of


def positive_of(task: str, classes: tuple[str, ...]) -> str | None:
    return classes[1] if form_of(task) == "class" and len(classes) == 2 else None


def gather(answers: Sequence[Message], name: str, dtype: type = np.float64) -> NDArray[Any]:
    """One optional or repeated field of all answers: NaN for those that lack it, and empty if all do."""
    found = [next((value for one, value in answer.ListFields() if one.name == name), None) for answer in answers]
    values = [value if value is None or isinstance(value, float) else list(value) for value in found]
    example = next((value for value in values if value is not None), None)
    blank = np.full(np.shape(example or 0), np.nan)
    return np.array([] if example is None else [blank if value is None else value for value in values], dtype)


def frame_of(arrays: Mapping[str, Any], classes: Sequence[str], **parts: Sequence[str]) -> Any:
    """A pandas frame without the empty arrays. A matrix gives a column for each class, or for each of its `parts`."""
    import pandas

    names = {"interval": ("low", "high"), **parts}
    columns: dict[str, Any] = {}
    for name, given in arrays.items():
        array = np.asarray(given)
        array = array.astype(int) if array.dtype == bool else array
        if array.ndim == 2:
            columns |= {f"{name}_{part}": one for part, one in zip(names.get(name, classes), array.T, strict=True)}
        elif len(array):
            columns[name] = array
    return pandas.DataFrame(columns)
