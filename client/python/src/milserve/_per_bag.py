"""Brings what users say about each bag into the order of the bags."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, TypeAlias

from ._columns import names_of
from ._text import is_pandas, listed, to_text
from .errors import InvalidArgumentError

# One value for each bag: in the bags' order, or by id in a mapping.
PerBag: TypeAlias = Iterable[Any]


@dataclass(frozen=True)
class Column:
    """A text for each bag, blank where its value is missing."""

    # Empty if the user gave none.
    name: str
    cells: tuple[str, ...]
    categorical: bool = False

    def take(self, positions: Sequence[int]) -> "Column":
        return replace(self, cells=tuple(self.cells[position] for position in positions))


class Table(tuple[Column, ...]):
    """Columns that are in the order of the bags already."""


@dataclass(frozen=True)
class BagOrder:
    """In each method, `what` is the name of the user's argument."""

    ids: tuple[str, ...]
    # Whether the user chose the ids.
    named: bool

    def arrange(self, values: PerBag, what: str) -> list[Any]:
        if isinstance(values, Mapping):
            keys = [to_text(key, f"a key of {what}") for key in values]
            by_id = dict(zip(keys, values.values(), strict=True))
            if twice := doubled(keys):
                raise InvalidArgumentError(f"{what} has more than one entry for bags {listed(twice)}")
            if missing := [bag_id for bag_id in self.ids if bag_id not in by_id]:
                raise InvalidArgumentError(f"{what} has no entry for bags {listed(missing)}")
            return [by_id[bag_id] for bag_id in self.ids]
        if self.named and is_pandas(values, "Series") and self._index_disagrees(values):
            raise InvalidArgumentError(
                f"the index of {what} holds bag ids, but not in the order of the bags; "
                f"give {what}.to_dict() to match by id, or {what}.tolist() to take them in order"
            )
        ordered = to_list(values, what)
        if len(ordered) != len(self.ids):
            raise InvalidArgumentError(f"there are {len(self.ids)} bags, but {what} has {len(ordered)} entries")
        return ordered

    def column(self, values: PerBag, what: str, name: str = "") -> Column:
        pairs = zip(self.ids, self.arrange(values, what), strict=True)
        cells = tuple(to_text(value, f"the entry of bag {bag_id!r} in {what}") for bag_id, value in pairs)
        return Column(name, cells, is_categorical(values))

    def table(self, values: Any, what: str) -> Table:
        """From a frame, a structured array or a dict of columns, or from a value or a row for each bag."""
        if isinstance(values, Table):
            return values
        if columns := self._columns_of(values):
            return Table(self.column(one, f"{what}[{name!r}]" if name else what, name) for name, one in columns)
        rows = self.arrange(values.toarray() if hasattr(values, "toarray") else values, what)
        if all(isinstance(row, Mapping) for row in rows):
            keys = dict.fromkeys(key for row in rows for key in row)
            return Table(self.column([row.get(key) for row in rows], what, str(key)) for key in keys)
        if not all(map(is_row, rows)):
            name = getattr(values, "name", None)
            column = self.column(rows, what, name if isinstance(name, str) else "")
            return Table([replace(column, categorical=is_categorical(values))])
        if uneven := [bag_id for bag_id, row in zip(self.ids, rows, strict=True) if len(row) != len(rows[0])]:
            raise InvalidArgumentError(
                f"{what} has {len(rows[0])} values for the first bag, but not for {listed(uneven)}"
            )
        return Table(self.column(cells, what) for cells in zip(*rows, strict=True))

    def filled(self, column: Column, what: str) -> tuple[str, ...]:
        """Its cells, none of which may be blank. `what` is such as "label"."""
        if blank := [bag_id for bag_id, cell in zip(self.ids, column.cells, strict=True) if not cell]:
            raise InvalidArgumentError(f"these bags have no {what}: {listed(blank)}")
        return column.cells

    def _columns_of(self, values: Any) -> list[tuple[str, Any]]:
        """Empty unless `values` is made of columns, and not of an entry for each bag."""
        if is_pandas(values, "DataFrame"):
            names = names_of(values.columns) or [""] * values.shape[1]
            return [(name, values.iloc[:, position]) for position, name in enumerate(names)]
        if fields := field_names(values):
            return [(name, values[name]) for name in fields]
        if not isinstance(values, Mapping) or not all(
            is_row(one) or isinstance(one, Mapping) for one in values.values()
        ):
            return []
        shared = set(map(str, values)) & set(self.ids)
        by_id = bool(shared) if self.named else len(shared) == len(self.ids)
        return [] if by_id else [(str(name), column) for name, column in values.items()]

    def _index_disagrees(self, series: Any) -> bool:
        """Whether taking the series in order and looking the ids up in it could both be meant, and differ."""
        index = tuple(str(key).strip() for key in series.index)
        shared = set(index) & set(self.ids)
        only_counts = index == tuple(map(str, range(len(index))))
        return index != self.ids and (len(shared) == len(self.ids) or (bool(shared) and not only_counts))


def is_row(value: object) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1


def is_categorical(values: object) -> bool:
    return str(getattr(values, "dtype", "")) == "category"


def field_names(values: object) -> tuple[str, ...]:
    """Empty unless it is a structured array."""
    return getattr(getattr(values, "dtype", None), "names", None) or ()


def to_list(values: Any, what: str) -> list[Any]:
    # A set has no order, and a frame would give the names of its columns.
    wrong = isinstance(values, str | bytes | PathLike | set | frozenset) or is_pandas(values, "DataFrame")
    if wrong or not (hasattr(values, "__iter__") or hasattr(values, "__getitem__")):
        raise InvalidArgumentError(f"{what} needs a list with an entry for each bag, not a {type(values).__name__}")
    return list(values)


def doubled(texts: Iterable[str]) -> list[str]:
    return [text for text, count in Counter(texts).items() if count > 1]
