"""Users' bags, in the one form that the rest of the package takes."""

import copy
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from ._arrays import FLOAT16, FLOAT32, Matrix, to_array, to_matrix
from ._columns import find_columns, has_columns, names_of
from ._frames import split_frame
from ._spelling import text_key, unify_spellings, value_key
from ._text import is_pandas, listed, to_text
from .errors import InvalidArgumentError

# Matrices in a list, or by id in a mapping; a data frame with a row for each instance; or `Bags`.
BagsLike: TypeAlias = Iterable[Any]
# One value for each bag: in the bags' order, or by id in a mapping.
PerBag: TypeAlias = Iterable[Any]
Role: TypeAlias = str | int | Literal[False] | None


@dataclass(frozen=True)
class Inspection:
    bags: int
    instances: int
    features: int
    # Bags in each class; empty without labels.
    classes: dict[str, int]
    groups: int
    smallest_bag: int
    largest_bag: int
    # Positions of the features that never vary. Training ignores them.
    constant_features: tuple[int, ...]


class Bags(Sequence[Matrix]):
    """Matrices of (instances, features), and what is known about them. Arrays are not copied.

    `bags` is a list of arrays, tensors or frames, or a mapping of them by id. Without ids, they are
    "0", "1" and so on. `labels`, `groups`, `instance_ids` and `instance_labels` have one entry for each
    bag, in order or in a mapping by id. Ids, labels and groups become text. Bags of one group stay on
    one side of every split. Instance labels are 0 or 1, and only measure localization.

    `encoder` names what made the features, and `bag_by` the column by which smaller bags were joined into
    these, such as "patient_id". A model records both, and refuses the features of another encoder.
    """

    def __init__(
        self,
        bags: BagsLike,
        labels: PerBag | None = None,
        *,
        ids: Iterable[object] | None = None,
        groups: PerBag | None = None,
        feature_names: Iterable[str] | None = None,
        instance_ids: PerBag | None = None,
        instance_labels: PerBag | None = None,
        encoder: str | None = None,
        bag_by: str | None = None,
    ) -> None:
        if is_pandas(bags, "DataFrame"):
            raise InvalidArgumentError("use Bags.from_frame for a frame of all instances, or [frame] for one bag")
        if isinstance(bags, Mapping):
            if ids is not None:
                raise InvalidArgumentError("the keys of a mapping are the ids of its bags; leave out ids")
            ids, bags = bags.keys(), bags.values()
        given = _to_list(bags, "bags")
        if not given:
            raise InvalidArgumentError("there are no bags")
        self._named = ids is not None
        self.ids = _check_ids(range(len(given)) if ids is None else _to_list(ids, "ids"), len(given))
        given, columns = _align_frames(given, self.ids)
        self._column_labels = tuple(map(str, columns))
        self._matrices = [to_matrix(bag, bag_id) for bag, bag_id in zip(given, self.ids, strict=True)]
        self.features: int = self._matrices[0].shape[1]
        self.feature_names = names_of(columns) if feature_names is None else tuple(map(str, feature_names))
        self._check_widths()
        self.encoder = to_text(encoder, "encoder") or None
        self.bag_by = to_text(bag_by, "bag_by") or None
        self.dtype: np.dtype[Any] = FLOAT16 if all(one.dtype == np.float16 for one in self._matrices) else FLOAT32
        self.labels = self._texts(labels, "label")
        self.groups = self._texts(groups, "group")
        self.instance_ids = self._per_instance(instance_ids, "instance_ids")
        self.instance_labels = self._per_instance(instance_labels, "instance_labels")
        for bag_id, flags in zip(self.ids, self.instance_labels or (), strict=False):
            if flags.dtype.kind not in "biuf" or not np.isin(flags, (0, 1)).all():
                raise InvalidArgumentError(f"the instance labels of bag {bag_id!r} must each be 0 or 1")

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        *,
        bag: str | int | None = None,
        label: Role = None,
        group: Role = None,
        instance_id: Role = None,
        instance_label: Role = None,
        features: Sequence[str | int] | None = None,
        ignore: Sequence[str | int] = (),
        encoder: str | None = None,
    ) -> "Bags":
        """Splits a pandas frame with one row for each instance. Bags come in the order of their first rows.

        Each role names a column. None looks for the usual name (bag_id or slide_id; label; one such as
        patient_id or case_id; instance_id; instance_label), and False does without. By default the features are
        all columns without a role or such a name. A `bag` that joins several slides becomes `bag_by`.
        """
        roles: dict[str, object] = {"bag": bag, "label": label, "group": group}
        roles |= {"instance_id": instance_id, "instance_label": instance_label}
        return cls(**split_frame(frame, roles, features, ignore), encoder=encoder)

    def inspect(self) -> Inspection:
        """Counts what is there. Needs no server."""
        sizes = [len(matrix) for matrix in self]
        low, high = self[0][0], self[0][0]
        for matrix in self:
            low, high = np.minimum(low, matrix.min(axis=0)), np.maximum(high, matrix.max(axis=0))
        return Inspection(
            bags=len(self),
            instances=sum(sizes),
            features=self.features,
            classes=dict(sorted(Counter(unify_spellings(self.labels or ())).items())),
            groups=len(set(map(value_key, self.groups or ()))),
            smallest_bag=min(sizes),
            largest_bag=max(sizes),
            constant_features=tuple(np.flatnonzero(low == high).tolist()),
        )

    def __len__(self) -> int:
        return len(self._matrices)

    @overload
    def __getitem__(self, index: int) -> Matrix: ...
    @overload
    def __getitem__(self, index: slice) -> "Bags": ...
    def __getitem__(self, index: int | slice) -> "Matrix | Bags":
        if not isinstance(index, slice):
            return self._matrices[index]
        if not self._matrices[index]:
            raise InvalidArgumentError("there are no bags in that slice")
        part = copy.copy(self)
        for name in ("_matrices", "ids", "labels", "groups", "instance_ids", "instance_labels"):
            if (column := getattr(self, name)) is not None:
                setattr(part, name, column[index])
        return part

    def __repr__(self) -> str:
        return f"<Bags: {len(self)} bags, {sum(map(len, self))} instances, {self.features} features>"

    def _check_widths(self) -> None:
        for bag_id, matrix in zip(self.ids, self._matrices, strict=True):
            if matrix.shape[1] != self.features:
                raise InvalidArgumentError(
                    f"bag {bag_id!r} has {matrix.shape[1]} features, but bag {self.ids[0]!r} has {self.features}"
                )
        if self.feature_names and len(self.feature_names) != self.features:
            raise InvalidArgumentError(f"there are {len(self.feature_names)} names for {self.features} features")
        if doubled := _doubled(self.feature_names):
            raise InvalidArgumentError(f"more than one feature is named {listed(doubled)}")

    def _in_order(self, values: PerBag, what: str) -> list[Any]:
        if isinstance(values, Mapping):
            keys = [to_text(key, f"a key of {what}") for key in values]
            by_id = dict(zip(keys, values.values(), strict=True))
            if doubled := _doubled(keys):
                raise InvalidArgumentError(f"{what} has more than one entry for bags {listed(doubled)}")
            if missing := [bag_id for bag_id in self.ids if bag_id not in by_id]:
                raise InvalidArgumentError(f"{what} has no entry for bags {listed(missing)}")
            return [by_id[bag_id] for bag_id in self.ids]
        if self._named and is_pandas(values, "Series") and _index_disagrees(values, self.ids):
            raise InvalidArgumentError(
                f"the index of {what} holds bag ids, but not in the order of the bags; "
                f"give {what}.to_dict() to match by id, or {what}.tolist() to take them in order"
            )
        ordered = _to_list(values, what)
        if len(ordered) != len(self):
            raise InvalidArgumentError(f"there are {len(self)} bags, but {what} has {len(ordered)} entries")
        return ordered

    def _texts(self, values: PerBag | None, what: str) -> tuple[str, ...] | None:
        if values is None:
            return None
        pairs = zip(self.ids, self._in_order(values, f"{what}s"), strict=True)
        texts = {bag_id: to_text(value, f"the {what} of bag {bag_id!r}") for bag_id, value in pairs}
        if blank := [bag_id for bag_id, text in texts.items() if not text]:
            raise InvalidArgumentError(f"these bags have no {what}: {listed(blank)}")
        return tuple(texts.values())

    def _per_instance(self, values: PerBag | None, what: str) -> tuple[NDArray[Any], ...] | None:
        if values is None:
            return None
        arrays = tuple(map(to_array, self._in_order(values, what)))
        for bag_id, matrix, array in zip(self.ids, self, arrays, strict=True):
            if array.shape != (len(matrix),):
                raise InvalidArgumentError(
                    f"bag {bag_id!r} has {len(matrix)} instances, but its {what} have the shape {array.shape}"
                )
        return arrays


def _to_list(values: Any, what: str) -> list[Any]:
    # A set has no order, and a frame would give the names of its columns.
    wrong = isinstance(values, str | bytes | PathLike | set | frozenset) or is_pandas(values, "DataFrame")
    if wrong or not (hasattr(values, "__iter__") or hasattr(values, "__getitem__")):
        raise InvalidArgumentError(f"{what} needs a list with an entry for each bag, not a {type(values).__name__}")
    return list(values)


def _doubled(texts: Iterable[str]) -> list[str]:
    return [text for text, count in Counter(texts).items() if count > 1]


def _check_ids(given: Sequence[object], count: int) -> tuple[str, ...]:
    ids = tuple(to_text(value, f"ids[{position}]") for position, value in enumerate(given))
    if len(ids) != count:
        raise InvalidArgumentError(f"there are {count} bags, but {len(ids)} ids")
    if "" in ids:
        raise InvalidArgumentError(f"ids[{ids.index('')}] is blank")
    if doubled := _doubled(ids):
        raise InvalidArgumentError(f"more than one bag has the id {listed(doubled)}")
    keys = Counter(map(text_key, ids))
    if alike := [bag_id for bag_id in ids if keys[text_key(bag_id)] > 1]:
        raise InvalidArgumentError(
            f"the bag ids {listed(alike)} differ only in letter case or spacing; "
            "spell them alike if they are one bag, and rename them if not"
        )
    return ids


def _index_disagrees(series: Any, ids: tuple[str, ...]) -> bool:
    """Whether taking the series in order and looking the ids up in it could both be meant, and differ."""
    index = tuple(str(key).strip() for key in series.index)
    shared = set(index) & set(ids)
    only_counts = index == tuple(map(str, range(len(index))))
    return index != ids and (len(shared) == len(ids) or (bool(shared) and not only_counts))


def _align_frames(bags: list[Any], ids: tuple[str, ...]) -> tuple[list[Any], list[Any]]:
    """Gives bags that are frames one order of columns, and returns those too: the first with names, if any."""
    headers = [list(bag.columns) if is_pandas(bag, "DataFrame") else [] for bag in bags]
    first = next(filter(names_of, headers), None) or next(filter(None, headers), [])
    aligned = []
    for bag, bag_id, own in zip(bags, ids, headers, strict=True):
        reorder = own != first and len(own) == len(first) and (names_of(own) or has_columns(first, own))
        aligned.append(bag.iloc[:, find_columns(first, own, f"bag {bag_id!r}")] if reorder else bag)
    return aligned, first
