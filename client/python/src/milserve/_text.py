"""Ids, labels and groups are text, whatever type they come in."""

import itertools
import sys
import traceback
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .errors import InvalidArgumentError, MilserveWarning

MAX_TEXT_BYTES = 1024


def is_pandas(value: object, type_name: str) -> bool:
    """Tells without importing pandas."""
    return any(kind.__name__ == type_name and kind.__module__.startswith("pandas") for kind in type(value).__mro__)


def to_text(value: Any, what: str) -> str:
    """Gives "" for a missing value. `what` is such as "the label of bag 'a'"."""
    if isinstance(value, list | tuple | set | dict) or getattr(value, "ndim", 0) != 0:
        raise InvalidArgumentError(f"{what} must be one value, not a {type(value).__name__}")
    if value is np.ma.masked:
        return ""
    if hasattr(value, "item") and not isinstance(value, np.generic):
        value = value.item()
    if value is None or type(value).__name__ in ("NAType", "NaTType") or value != value:
        return ""
    try:
        text = (value.decode() if isinstance(value, bytes) else str(value)).strip()
        size = len(text.encode())
    except UnicodeError:
        raise InvalidArgumentError(f"{what} is not valid UTF-8") from None
    if size > MAX_TEXT_BYTES:
        raise InvalidArgumentError(f"{what} is longer than {MAX_TEXT_BYTES} bytes")
    return text


def listed(items: Iterable[object], most: int = 10) -> str:
    words = [repr(item) for item in items]
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if len(words) > most else "")


def warn(*texts: str) -> None:
    """Blames the nearest caller outside this package."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
    inside = len(list(itertools.takewhile(lambda file: Path(file).is_relative_to(Path(__file__).parent), files)))
    for text in texts:
        warnings.warn(text, MilserveWarning, stacklevel=inside + 1)
