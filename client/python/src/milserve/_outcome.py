"""What is to be learned of each bag: a class, several labels, a measurement or the time to an event."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._per_bag import BagOrder, Column, PerBag, Table, field_names, is_row
from ._schema import enum_words, form_of, message_class
from ._spelling import number_of, unify_spellings, value_key
from ._text import listed, to_text
from .errors import InvalidArgumentError

TASK_NUMBERS = {word: n for n, word in enum_words(message_class("Outcome").DESCRIPTOR.fields_by_name["task"]).items()}


@dataclass(frozen=True, eq=False)
class Survival:
    """Times to an event, as the labels of bags. Give one of `events` and `censored`.

    `events` is 1 or True where the event came at that time, and `censored` where observation ended without it.
    Each has an entry for each bag, or names a column of the frame of instances. Words such as "Dead" speak for
    themselves, and `event_value` names the values of `events` that are an event, such as R's 2. `times` may be two
    columns: that of the bags with an event, and that of the others.
    """

    times: PerBag
    events: PerBag | None = field(default=None, kw_only=True)
    censored: PerBag | None = field(default=None, kw_only=True)
    event_value: object = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if (self.events is None) == (self.censored is None):
            raise InvalidArgumentError("give either events (1 for an event) or censored (1 for none) beside the times")


LabelsLike: TypeAlias = PerBag | Survival


@dataclass(frozen=True)
class Outcome:
    """The user's columns, for the server to read. For survival they are the times, and then the status."""

    columns: Table
    # None until the user, a model or `settled` decides it.
    task: str | None
    censoring: bool = False
    # What a reader took for an event, where it has turned words into 1 and 0.
    meaning: str = ""
    event_value: tuple[str, ...] = ()
    # Whether only the shape of the labels gave the task.
    implied: bool = False

    @classmethod
    def read(cls, labels: LabelsLike, order: BagOrder) -> "Outcome":
        if field_names(labels):
            return _as_first_given(_read_survival(_from_structured(labels), order), labels)
        if isinstance(labels, Survival):
            return _read_survival(labels, order)
        if not (columns := order.table(labels, "labels")):
            raise InvalidArgumentError("labels has no columns")
        return cls(columns, None)

    @property
    def form(self) -> str | None:
        return form_of(self.task)

    def take(self, positions: Sequence[int]) -> "Outcome":
        return replace(self, columns=Table(column.take(positions) for column in self.columns))

    def for_task(self, task: str) -> "Outcome":
        if task not in TASK_NUMBERS:
            raise InvalidArgumentError(f"task takes one of {listed(TASK_NUMBERS)}, not {task!r}")
        if self.task not in (None, task):
            raise InvalidArgumentError(f"the task is {task}, but the labels are for {self.task}")
        if self.task is None and form_of(task) == "time":
            raise InvalidArgumentError(
                "survival needs to know which times ended in an event; give as the labels "
                "milserve.Survival(times, events=...) or milserve.Survival(times, censored=...)"
            )
        if self.task is None and form_of(task) != "labels" and len(self.columns) > 1:
            raise InvalidArgumentError(f"for {task}, a bag's label must be one value, not {len(self.columns)}")
        return replace(self, task=task, implied=False)

    def settled(self) -> "Outcome":
        """With the task that its shape implies, unless it has one. Stops where two could be meant."""
        if self.task is not None:
            return self
        if len(self.columns) > 1 and _look_one_hot(self.columns):
            raise InvalidArgumentError(
                "every bag has exactly one of the labels, as if they were classes; "
                "give each bag's class as one value, or task='multilabel' if a bag could have none or several"
            )
        return replace(self, task="classes" if len(self.columns) == 1 else "multilabel", implied=True)

    def named_as(self, names: Sequence[str]) -> "Outcome":
        """Several labels without names are a model's, in its order."""
        if self.form != "labels" or any(column.name for column in self.columns):
            return self
        if len(names) != len(self.columns):
            raise InvalidArgumentError(
                f"the model has the labels {listed(names)}, but each bag has {len(self.columns)}"
            )
        pairs = zip(self.columns, names, strict=True)
        return replace(self, columns=Table(replace(column, name=name) for column, name in pairs))

    @property
    def labels(self) -> tuple[str, ...] | None:
        """Of one column that may be classes."""
        return self.columns[0].cells if self.form in (None, "class") and len(self.columns) == 1 else None

    @property
    def names(self) -> list[str]:
        """Of the columns, with a usual one for each that has none."""
        count = len(self.columns)
        usual = {
            "labels": list(map(str, range(count))),
            "number": ["value"],
            "time": [*("time", "other time")[: count - 1], "censored" if self.censoring else "event"],
        }.get(self.form or "", [""])
        return [column.name or name for column, name in zip(self.columns, usual, strict=True)]

    @property
    def event_meaning(self) -> str:
        if self.form != "time":
            return ""
        return self.meaning or f"{self.names[-1]} = {' or '.join(self.event_value) or int(not self.censoring)}"

    def count_classes(self, order: BagOrder) -> dict[str, int]:
        """Bags in each class, or with each of several labels."""
        if self.form == "labels":
            return dict(zip(self.names, (self.values(order) == 1).sum(axis=0).tolist(), strict=True))
        return dict(sorted(Counter(unify_spellings(self.labels or ())).items()))

    def as_array(self, order: BagOrder) -> NDArray[Any]:
        """As scikit-learn's and scikit-survival's `y`."""
        if self.labels:
            return np.array(self.labels)
        values = self.values(order)
        if self.form == "time":
            # The server judges the status by its name, also once it has been through scikit-learn.
            stated = self.event_meaning if self.meaning or self.event_value else ""
            source = {"milserve": (self.names[-1], self.censoring, stated, self.event_value)}
            dtype = np.dtype([("event", bool), ("time", np.float64)], metadata=source)
            return np.array([(event, time) for time, event in values], dtype)
        return values[:, 0] if self.form == "number" else values

    def values(self, order: BagOrder) -> NDArray[np.float64]:
        """For any task but classes, a row for each bag. Without a server, only numbers and booleans are read."""
        if self.form == "labels":
            pairs = zip(self.columns, self.names, strict=True)
            return np.column_stack([_flags(column, order, f"the label {name!r}") for column, name in pairs])
        if self.form == "number":
            return np.column_stack([_numbers(self.columns[0], order, "label")])
        what = "censoring" if self.censoring else "event"
        cells = order.filled(self.columns[-1], what)
        if self.event_value and not self.meaning:
            events = np.isin(list(map(value_key, cells)), list(map(value_key, self.event_value))).astype(np.float64)
        else:
            events = abs(_flags(self.columns[-1], order, f"the {what}") - self.censoring)
        if len(self.columns) > 2:
            raise InvalidArgumentError("only the server joins two columns of times; for an array, give one")
        return np.column_stack([_numbers(self.columns[0], order, "time"), events])


def _from_structured(labels: Any) -> Survival:
    """scikit-survival's y."""
    kinds = {name: labels.dtype[name].kind for name in field_names(labels)}
    flags, times = ([name for name, kind in kinds.items() if kind in wanted] for wanted in ("b", "iuf"))
    if (len(kinds), len(flags), len(times)) != (2, 1, 1):
        raise InvalidArgumentError(
            "a structured array of labels needs a boolean field for the event and a number for the time; "
            "else give milserve.Survival(times, events=...) or milserve.Survival(times, censored=...)"
        )
    return Survival(labels[times], events=labels[flags])


def _as_first_given(outcome: Outcome, array: Any) -> Outcome:
    """Undoes `as_array`."""
    metadata = array.dtype.metadata or {}
    if "milserve" not in metadata:
        return outcome
    name, censoring, meaning, event_value = metadata["milserve"]
    if meaning:
        return replace(outcome, meaning=meaning, event_value=event_value)
    times, events = outcome.columns
    status = Column(name, tuple(str(int(cell) ^ censoring) for cell in events.cells))
    return replace(outcome, columns=Table((times, status)), censoring=censoring)


def _read_survival(survival: Survival, order: BagOrder) -> Outcome:
    censoring = survival.events is None
    flags = order.table(survival.censored, "censored") if censoring else order.table(survival.events, "events")
    columns = Table((*order.table(survival.times, "times"), *flags))
    if len(columns) not in (2, 3) or len(flags) != 1:
        raise InvalidArgumentError("survival takes one or two times for each bag, and one event or censoring")
    status = replace(flags[0], cells=_as_digits(flags[0].cells))
    event_value = _as_digits(texts_of(survival.event_value, "event_value"))
    return Outcome(Table((*columns[:-1], status)), "survival", censoring, event_value=event_value)


def _as_digits(cells: Sequence[str]) -> tuple[str, ...]:
    return tuple({"True": "1", "False": "0"}.get(cell, cell) for cell in cells)


def texts_of(given: Any, what: str) -> tuple[str, ...]:
    """Of None, one value or a list."""
    return tuple(to_text(one, what) for one in (() if given is None else given if is_row(given) else [given]))


def _flag_of(cell: str) -> float | None:
    return {"true": 1.0, "false": 0.0}.get(cell.lower(), number_of(cell))


def _flags(column: Column, order: BagOrder, what: str) -> NDArray[np.float64]:
    """1, 0, or NaN for a blank."""
    for bag_id, cell in zip(order.ids, column.cells, strict=True):
        if cell and _flag_of(cell) not in (0, 1):
            raise InvalidArgumentError(f"{what} of bag {bag_id!r} is {cell!r}; map it to 1 or 0, or to True or False")
    return np.array([_flag_of(cell) if cell else math.nan for cell in column.cells], np.float64)


def _numbers(column: Column, order: BagOrder, what: str) -> NDArray[np.float64]:
    numbers = list(map(number_of, order.filled(column, what)))
    if None in numbers:
        first = numbers.index(None)
        raise InvalidArgumentError(f"the {what} of bag {order.ids[first]!r} is {column.cells[first]!r}, not a number")
    return np.array(numbers, np.float64)


def _look_one_hot(columns: Table) -> bool:
    rows = ([_flag_of(cell) for cell in row] for row in zip(*(column.cells for column in columns), strict=True))
    return all(row.count(1) == 1 and row.count(0) == len(row) - 1 for row in rows)
