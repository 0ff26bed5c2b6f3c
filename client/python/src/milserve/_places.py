"""The columns that say where an instance lies, by the words of core/conventions."""

import re
from collections.abc import Sequence

from ._schema import WORDS
from ._subjects import letters_of, words_of


def _axis_of(column: object) -> tuple[str, str] | None:
    """Of a name such as "Centroid X": the rest of its words, and the axis."""
    for pair in WORDS["kPositionPairs"].split("|"):
        if letters_of(column) in (both := pair.split("/")):
            return pair, "xy"[both.index(letters_of(column))]
    words = words_of(column)
    if (axis := next((word for word in words if word in ("x", "y")), None)) is None:
        return None
    words.remove(axis)
    placed = (
        re.search(f"({WORDS['kPositionWords']})$", "".join(words))
        or any(re.fullmatch(WORDS["kPositionWords"], word) for word in words)
        or all(re.fullmatch(WORDS["kPositionQualifiers"], word) for word in words)
    )
    return ("".join(words), axis) if placed else None


def usual_positions(columns: Sequence[object]) -> list[str]:
    """The names of the first x and y that belong together, if there are any."""
    axes = {key: str(column) for column in reversed(columns) if (key := _axis_of(column))}
    pairs = [[x, axes[rest, "y"]] for (rest, axis), x in axes.items() if axis == "x" and (rest, "y") in axes]
    return pairs[-1] if pairs else []


def names_a_tile_corner(column: object) -> bool:
    return bool(re.search(WORDS["kTileWords"], letters_of(column)))


def names_a_section(column: object) -> bool:
    pattern = f"({WORDS['kSectionQualifiers']})?({WORDS['kSectionWords']})({WORDS['kBatchEndings']})?"
    return bool(re.fullmatch(pattern, letters_of(column)))
