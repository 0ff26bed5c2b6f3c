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
from ._columns import find_columns, names_of
from ._frames import split_frame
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
        given, own_names = _align_frames(given, self.ids)
        self._matrices = [to_matrix(bag, bag_id) for bag, bag_id in zip(given, self.ids, strict=True)]
        self.features: int = self._matrices[0].shape[1]
        self.feature_names = own_names if feature_names is None else tuple(map(str, feature_names))
        self._check_widths()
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
    ) -> "Bags":
        """Splits a pandas frame with one row for each instance. Bags come in the order of their first rows.

        Each role names a column. None looks for the usual name (bag_id or slide_id; label; case_id or
        PATIENT; instance_id; instance_label), and False does without. By default all other columns are features.
        """
        roles: dict[str, object] = {"bag": bag, "label": label, "group": group}
        roles |= {"instance_id": instance_id, "instance_label": instance_label}
        return cls(**split_frame(frame, roles, features, ignore))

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
            classes=dict(sorted(Counter(self.labels or ()).items())),
            groups=len(set(self.groups or ())),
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
    return ids


def _index_disagrees(series: Any, ids: tuple[str, ...]) -> bool:
    """Whether taking the series in order and looking the ids up in it could both be meant, and differ."""
    index = tuple(str(key).strip() for key in series.index)
    shared = set(index) & set(ids)
    only_counts = index == tuple(map(str, range(len(index))))
    return index != ids and (len(shared) == len(ids) or (bool(shared) and not only_counts))


def _align_frames(bags: list[Any], ids: tuple[str, ...]) -> tuple[list[Any], tuple[str, ...]]:
    """Gives bags that are frames the column order of the first such bag, and returns its names too."""
    names: tuple[str, ...] = ()
    aligned = []
    for bag, bag_id in zip(bags, ids, strict=True):
        own = names_of(bag.columns) if is_pandas(bag, "DataFrame") else ()
        names = names or own
        reorder = own and own != names and len(own) == len(names)
        aligned.append(bag.iloc[:, find_columns(names, own, f"bag {bag_id!r}")] if reorder else bag)
    return aligned, names


def labelled(data: BagsLike, labels: PerBag | None, groups: PerBag | None, feature_names: Sequence[str] = ()) -> Bags:
    """Bags to learn from or test on. With a frame, `labels` and `groups` may name columns."""
    if is_pandas(data, "DataFrame"):
        label, group = (one if isinstance(one, str | None) else False for one in (labels, groups))
        data = Bags.from_frame(data, label=label, group=group, features=feature_names or None)
        labels, groups = (None if isinstance(one, str) else one for one in (labels, groups))
    bags = copy.copy(data) if isinstance(data, Bags) else Bags(data)
    bags.labels = bags._texts(labels, "label") or bags.labels
    bags.groups = bags._texts(groups, "group") or bags.groups
    if bags.labels is None:
        raise InvalidArgumentError("the bags have no labels; give labels, or a frame with a column called label")
    return bags


def unlabelled(data: BagsLike, feature_names: Sequence[str]) -> Bags:
    """Bags to score. Of a frame, only the model's features are read."""
    if not is_pandas(data, "DataFrame"):
        return data if isinstance(data, Bags) else Bags(data)
    return Bags.from_frame(data, label=False, group=False, instance_label=False, features=feature_names or None)


def model_columns(bags: Bags, features: int, feature_names: Sequence[str]) -> list[int] | None:
    """Where the model's features are in the bags; None if the bags hold just those, in order."""
    if feature_names and bags.feature_names and tuple(feature_names) != bags.feature_names:
        return find_columns(feature_names, bags.feature_names)
    if bags.features != features:
        raise InvalidArgumentError(f"the model takes {features} features, but the bags have {bags.features}")
    return None
