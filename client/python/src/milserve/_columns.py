"""Finds columns by name, as the command line does: letter case, spaces and underscores do not matter."""

import numbers
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from ._text import listed
from .errors import InvalidArgumentError


def name_key(name: object) -> str:
    return "".join(unicodedata.normalize("NFKC", str(name)).split()).replace("_", "").lower()


def names_of(columns: Iterable[object]) -> tuple[str, ...]:
    """Columns that are only numbered, in rising order, have no names: they are those of a plain array."""
    names: list[Any] = list(columns)
    plain = all(isinstance(name, numbers.Real) for name in names) and names == sorted(names)
    return () if plain else tuple(map(str, names))


def has_columns(wanted: Iterable[object], columns: Iterable[object]) -> bool:
    return set(map(name_key, wanted)) <= set(map(name_key, columns))


def find_columns(wanted: Sequence[object], columns: Sequence[object], owner: str = "the data") -> list[int]:
    exact, loose = defaultdict(list), defaultdict(list)
    for position, column in enumerate(columns):
        exact[str(column)].append(position)
        loose[name_key(column)].append(position)
    # Two wanted names may differ only in case, and one column cannot stand for both.
    claims = Counter(map(name_key, wanted))
    found = [exact[str(name)] or (loose[name_key(name)] if claims[name_key(name)] == 1 else []) for name in wanted]
    if missing := [name for name, positions in zip(wanted, found, strict=True) if not positions]:
        raise InvalidArgumentError(f"{owner} has no column {listed(missing)}; its columns are {listed(columns)}")
    if doubled := [name for name, positions in zip(wanted, found, strict=True) if len(positions) > 1]:
        raise InvalidArgumentError(f"{owner} has more than one column {listed(doubled)}; rename or drop one")
    return [positions[0] for positions in found]
