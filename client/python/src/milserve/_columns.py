"""Finds columns by name, as the command line does: letter case, spaces and underscores do not matter."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ._text import listed
from .errors import InvalidArgumentError


def name_key(name: object) -> str:
    return "".join(str(name).split()).replace("_", "").lower()


def names_of(columns: Iterable[object]) -> tuple[str, ...]:
    """Columns that are only numbered have no names."""
    names = list(columns)
    return tuple(map(str, names)) if any(isinstance(name, str) for name in names) else ()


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
