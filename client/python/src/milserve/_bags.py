"""Users' bags, in the one form that the rest of the package takes."""

import copy
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from ._anndata import ROW, cells_frame, is_anndata, matrix_of
from ._arrays import FLOAT16, FLOAT32, LazyRows, Matrix, count_missing, row_blocks, take_columns, to_array, to_matrix
from ._columns import find_columns, has_columns, names_of
from ._extraction import checked_extraction
from ._frames import split_frame
from ._instances import Slide
from ._origin import Origin
from ._outcome import LabelsLike, Outcome, Survival
from ._per_bag import BagOrder, PerBag, Table, doubled, to_list
from ._places import names_a_tile_corner, usual_positions
from ._spelling import text_key, value_key
from ._subjects import named_subjects
from ._text import is_pandas, listed, to_text
from .errors import InvalidArgumentError

# Matrices in a list, or by id in a mapping; a data frame or AnnData with a row for each instance; or `Bags`.
BagsLike: TypeAlias = Iterable[Any]
# A frame, a structured array or a dict of columns, or a dict of values for each bag.
CovariatesLike: TypeAlias = Iterable[Any]
# A group for each bag, the name of a column, or False for none.
GroupsLike: TypeAlias = PerBag | Literal[False]
Role: TypeAlias = str | int | Literal[False] | None

# The attributes of `Bags` that are None, or have an entry for each bag.
_PER_INSTANCE = ("_matrices", "instance_ids", "instance_labels", "instance_types", "coords", "sections")
_PER_BAG = (*_PER_INSTANCE, "groups", "folds", "_slides", "_marks")


@dataclass(frozen=True)
class Inspection:
    bags: int
    instances: int
    features: int
    # None without labels.
    task: str | None
    # Bags in each class, or with each of several labels.
    classes: dict[str, int]
    # Of survival: the bags with an event, and what is taken for one.
    events: int | None
    event_meaning: str | None
    covariates: tuple[str, ...]
    groups: int
    smallest_bag: int
    largest_bag: int
    # Positions of the features that never vary. Training ignores them.
    constant_features: tuple[int, ...]
    # Features that are NaN, counted over all instances.
    missing_values: int


class Bags(Sequence[Matrix]):
    """Matrices of (instances, features), and what is known about them. Arrays are not copied.

    A sparse matrix is sent a few rows at a time, and is dense only where a bag is taken out, as by `bags[0]`.

    `bags` is a list of arrays, tensors or frames, or a mapping of them by id. Without ids, they are
    "0", "1" and so on. `labels`, `groups`, `instance_ids` and `instance_labels` have one entry for each
    bag, in order or in a mapping by id. Ids, labels and groups become text. Bags of one group stay on
    one side of every split. Without `groups`, a column such as patient_id or the ids may give them, and
    `groups=False` does without. Instance labels are 0 or 1, and only measure localization.

    Labels are classes unless `task` is "regression", or they are a table of 1, 0 and NaN with a column for each of
    several labels, or a `Survival` or scikit-survival's structured array. `covariates` is a frame or a dict of
    columns with a value for each bag. A column is categorical if its dtype is, or if it holds words.

    `columns` is such a table too. No model learns from it, and it is there for `by` and `folds_by`.

    `instance_types` gives each instance a text, such as its cell type, and `type_column` says what to call it.
    `coords` gives each bag a matrix of (instances, 2), the top left corners of its tiles or, with `points`, the
    centres of its cells. Instances that differ in `sections`, such as two cores, are never neighbours. All of these
    come back in results.

    `encoder` names what made the features, and `bag_by` the column by which smaller bags were joined into
    these, such as "patient_id". A model records both, and refuses the features of another encoder. It does the
    same with `extraction`, such as `{"magnification": 20, "tile_pixels": 256}`. There `"projected": True` confirms
    that the instances lie in the PCA of a model's training.
    """

    def __init__(
        self,
        bags: BagsLike,
        labels: LabelsLike | None = None,
        *,
        task: str | None = None,
        covariates: CovariatesLike | None = None,
        ids: Iterable[object] | None = None,
        groups: GroupsLike | None = None,
        feature_names: Iterable[str] | None = None,
        instance_ids: PerBag | None = None,
        instance_labels: PerBag | None = None,
        instance_types: PerBag | None = None,
        type_column: str = "instance_type",
        coords: PerBag | None = None,
        points: bool = False,
        sections: PerBag | None = None,
        columns: CovariatesLike | None = None,
        encoder: str | None = None,
        extraction: Mapping[str, Any] | None = None,
        bag_by: str | None = None,
    ) -> None:
        if is_pandas(bags, "DataFrame"):
            raise InvalidArgumentError("use Bags.from_frame for a frame of all instances, or [frame] for one bag")
        if is_anndata(bags):
            raise InvalidArgumentError("use Bags.from_anndata for AnnData")
        if isinstance(bags, str | PathLike):
            raise InvalidArgumentError(f"for the bags in a file or folder, give milserve.read({str(bags)!r})")
        if isinstance(bags, Mapping):
            if ids is not None:
                raise InvalidArgumentError("the keys of a mapping are the ids of its bags; leave out ids")
            ids, bags = bags.keys(), bags.values()
        given = to_list(bags, "bags")
        if not given:
            raise InvalidArgumentError("there are no bags")
        checked = _check_ids(range(len(given)) if ids is None else to_list(ids, "ids"), len(given))
        self._order = BagOrder(checked, named=ids is not None)
        given, header = _align_frames(given, self.ids)
        self._column_labels = tuple(map(str, header))
        self._matrices = [to_matrix(bag, bag_id) for bag, bag_id in zip(given, self.ids, strict=True)]
        self.features: int = self._matrices[0].shape[1]
        self.feature_names = names_of(header) if feature_names is None else tuple(map(str, feature_names))
        self._check_widths()
        self.encoder = to_text(encoder, "encoder") or None
        self.extraction = checked_extraction(extraction)
        self.bag_by = to_text(bag_by, "bag_by") or None
        self.dtype: np.dtype[Any] = FLOAT16 if all(one.dtype == np.float16 for one in self._matrices) else FLOAT32
        self._outcome: Outcome | None = None
        self._covariates = Table()
        self._origin = Origin()
        self._columns = Table() if columns is None else self._named_table(columns, "columns")
        self.groups: tuple[str, ...] | None = named_subjects(self.ids, self._columns)
        self._describe(labels, task, groups, covariates)
        self.instance_ids = self._per_instance(instance_ids, "instance_ids")
        self.instance_labels = self._per_instance(instance_labels, "instance_labels")
        for bag_id, flags in zip(self.ids, self.instance_labels or (), strict=False):
            if flags.dtype.kind not in "biuf" or not np.isin(flags, (0, 1)).all():
                raise InvalidArgumentError(f"the instance labels of bag {bag_id!r} must each be 0 or 1")
        types = self._per_instance(instance_types, "instance_types")
        self.instance_types = types and tuple(map(_as_texts, types))
        self.type_column = type_column
        self.coords = self._per_instance(coords, "coords", 2)
        for bag_id, corners in zip(self.ids, self.coords or (), strict=False):
            if corners.dtype.kind not in "iuf" or not np.isfinite(corners).all():
                raise InvalidArgumentError(f"the coords of bag {bag_id!r} must be finite numbers")
        self.points = bool(points)
        parts = self._per_instance(sections, "sections")
        self.sections = parts and tuple(one if one.dtype.kind in "iu" else _as_texts(one) for one in parts)
        # For each bag, the fields of its BagMarks. `marked` sets them.
        self._marks: tuple[tuple[dict[str, Any], ...], ...] | None = None
        # The rest is set by `read`. For each bag, the fold that tests it in each repeat.
        self.folds: tuple[tuple[str, ...], ...] | None = None
        # What the readers noticed. A job keeps them.
        self.warnings: tuple[str, ...] = ()
        self._slides: tuple[tuple[Slide, ...], ...] = ((),) * len(self)

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        *,
        bag: str | int | None = None,
        label: Role | Sequence[str | int] | Survival = None,
        task: str | None = None,
        covariates: Sequence[str | int] = (),
        group: Role = None,
        instance_id: Role = None,
        instance_label: Role = None,
        instance_type: Role = None,
        coords: Sequence[str | int] = (),
        section: Role | Sequence[str | int] = None,
        columns: Sequence[str | int] = (),
        features: Sequence[str | int] | None = None,
        ignore: Sequence[str | int] = (),
        encoder: str | None = None,
        extraction: Mapping[str, Any] | None = None,
    ) -> "Bags":
        """Splits a pandas frame with one row for each instance. Bags come in the order of their first rows.

        Each role names a column. None looks for the usual name (bag_id or slide_id; label; one such as
        patient_id or case_id; instance_id; instance_label; cell_type), and False does without. By
        default the features are all columns without a role or such a name, and not among `covariates` or `columns`.
        A `bag` that joins several slides becomes `bag_by`. `coords` names the columns of x and y, and `section`
        those of the core or field of view; usual names need neither.

        `label` may also list the columns of several labels, or be a `Survival` that names its two.
        """
        roles: dict[str, object] = {"bag": bag, "group": group}
        roles |= {"instance_id": instance_id, "instance_label": instance_label, "instance_type": instance_type}
        parts, origin = split_frame(frame, roles, label, covariates, coords, section, columns, features, ignore)
        bags = cls(**parts, task=task, encoder=encoder, extraction=extraction)
        bags._origin = origin
        return bags

    @classmethod
    def from_anndata(
        cls,
        cells: Any,
        *,
        variable: str = "X",
        coords: str | Sequence[str] = (),
        projected: bool = False,
        **roles: Any,
    ) -> "Bags":
        """Splits an AnnData object by the columns of `obs`, whose `roles` are as in `from_frame`. Nothing is copied.

        `variable` is the matrix of features: "X", "raw/X", or one such as "layers/counts" or "obsm/X_pca". `coords` is
        an entry of `obsm`, or two columns; obsm["spatial"] needs no naming. `projected` is as in `extraction`.
        """
        matrix, about = matrix_of(cells, variable)
        if projected:
            about["extraction"] = about.get("extraction", {}) | {"projected": True}
        frame, placed = cells_frame(cells, coords)
        bags = cls.from_frame(frame, features=[ROW], coords=placed, **roles)
        described = cls([LazyRows(matrix)], **about)
        bags._matrices = [LazyRows(matrix, rows[:, 0].astype(np.int64)) for rows in bags]
        for name in ("features", "feature_names", "dtype", "encoder", "extraction"):
            setattr(bags, name, getattr(described, name))
        return bags

    @property
    def _sizes(self) -> list[int]:
        return list(map(len, self._matrices))

    @property
    def ids(self) -> tuple[str, ...]:
        return self._order.ids

    @property
    def labels(self) -> tuple[str, ...] | None:
        """The class of each bag; None for other tasks."""
        return self._outcome.labels if self._outcome else None

    @property
    def y(self) -> NDArray[Any] | None:
        """The outcome of any task, as the estimators take it."""
        return self._outcome.settled().as_array(self._order) if self._outcome else None

    @property
    def columns(self) -> dict[str, tuple[str, ...]]:
        return {column.name: column.cells for column in self._columns}

    @property
    def shape(self) -> tuple[int]:
        """With this, scikit-learn's splits are `Bags` too, and keep their covariates."""
        return (len(self),)

    def inspect(self) -> Inspection:
        """Counts what is there. Needs no server."""
        sizes = self._sizes
        low = high = self._matrices[0][:1][0]
        for block in (block for matrix in self._matrices for block in row_blocks(matrix)):
            low, high = np.fmin(low, np.fmin.reduce(block)), np.fmax(high, np.fmax.reduce(block))
        outcome = self._outcome.settled() if self._outcome else None
        survival = outcome if outcome and outcome.form == "time" else None
        return Inspection(
            bags=len(self),
            instances=sum(sizes),
            features=self.features,
            task=outcome.task if outcome else None,
            classes=outcome.count_classes(self._order) if outcome else {},
            events=int(survival.values(self._order)[:, 1].sum()) if survival else None,
            event_meaning=survival.event_meaning if survival else None,
            covariates=tuple(column.name for column in self._covariates),
            groups=len(set(map(value_key, self.groups or ()))),
            smallest_bag=min(sizes),
            largest_bag=max(sizes),
            constant_features=tuple(np.flatnonzero(low == high).tolist()),
            missing_values=sum(map(count_missing, self._matrices)),
        )

    def __len__(self) -> int:
        return len(self._matrices)

    @overload
    def __getitem__(self, index: int) -> Matrix: ...
    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[Any]) -> "Bags": ...
    def __getitem__(self, index: Any) -> "Matrix | Bags":
        if hasattr(index, "__index__") and np.ndim(index) == 0:
            matrix = self._matrices[int(index)]
            return matrix[:] if isinstance(matrix, LazyRows) else matrix
        if not (positions := np.arange(len(self))[index].tolist()):
            raise InvalidArgumentError("there are no bags in that slice")
        part = copy.copy(self)
        for name in _PER_BAG:
            if (column := getattr(self, name)) is not None:
                setattr(part, name, type(column)(column[position] for position in positions))
        part._order = replace(self._order, ids=tuple(self.ids[position] for position in positions))
        part._outcome = self._outcome.take(positions) if self._outcome else None
        part._covariates = Table(column.take(positions) for column in self._covariates)
        part._columns = Table(column.take(positions) for column in self._columns)
        part._origin = replace(self._origin, paths=())
        return part

    def __iter__(self) -> Iterator[Matrix]:
        return (self[position] for position in range(len(self)))

    def __repr__(self) -> str:
        return f"<Bags: {len(self)} bags, {sum(self._sizes)} instances, {self.features} features>"

    def _check_widths(self) -> None:
        for bag_id, matrix in zip(self.ids, self._matrices, strict=True):
            if matrix.shape[1] != self.features:
                raise InvalidArgumentError(
                    f"bag {bag_id!r} has {matrix.shape[1]} features, but bag {self.ids[0]!r} has {self.features}"
                )
        if self.feature_names and len(self.feature_names) != self.features:
            raise InvalidArgumentError(f"there are {len(self.feature_names)} names for {self.features} features")
        if twice := doubled(self.feature_names):
            raise InvalidArgumentError(f"more than one feature is named {listed(twice)}")

    def _describe(
        self, labels: LabelsLike | None, task: str | None, groups: GroupsLike | None, covariates: CovariatesLike | None
    ) -> None:
        """What is None stays as it is."""
        if labels is not None:
            self._outcome = Outcome.read(labels, self._order)
            names = tuple(column.name for column in self._outcome.columns if column.name)
            self._origin = replace(self._origin, outcome_columns=names)
        if self._outcome and task is not None:
            self._outcome = self._outcome.for_task(task)
        if self._outcome and self._outcome.labels:
            self._order.filled(self._outcome.columns[0], "label")
        if groups is False:
            self.groups, self._origin = None, replace(self._origin, group_column="", groups_stated=True)
        elif groups is not None:
            column = (
                self._columns[find_columns([groups], list(self.columns), "the bags' table")[0]]
                if isinstance(groups, str)
                else self._order.column(groups, "groups", str(getattr(groups, "name", None) or ""))
            )
            self.groups = self._order.filled(column, "group")
            self._origin = replace(self._origin, group_column=column.name, groups_stated=True)
        if covariates is not None:
            self._covariates = self._named_table(covariates, "covariates")

    def _take_positions(self, names: Sequence[str] = ()) -> None:
        """Unless they have coords, these two features give them, or else two of usual names."""
        if self.coords:
            return
        if names := names if names and has_columns(names, self.feature_names) else usual_positions(self.feature_names):
            columns = find_columns(names, self.feature_names)
            places = tuple(take_columns(matrix, columns) for matrix in self._matrices)
            self.points = not names_a_tile_corner(names[0])
            self.coords = places if all(np.isfinite(one).all() for one in places) else None

    def _named_table(self, values: CovariatesLike, what: str) -> Table:
        table = self._order.table(values, what)
        if not all(column.name for column in table):
            raise InvalidArgumentError(f"{what} need names; give a frame, or a dict such as {{'age': ages}}")
        if twice := doubled(column.name for column in table):
            raise InvalidArgumentError(f"more than one {what.removesuffix('s')} is named {listed(twice)}")
        return table

    def _per_instance(self, values: PerBag | None, what: str, *entry_shape: int) -> tuple[NDArray[Any], ...] | None:
        if values is None:
            return None
        arrays = tuple(map(to_array, self._order.arrange(values, what)))
        for bag_id, matrix, array in zip(self.ids, self._matrices, arrays, strict=True):
            if array.shape != (len(matrix), *entry_shape):
                raise InvalidArgumentError(
                    f"bag {bag_id!r} has {len(matrix)} instances, but its {what} have the shape {array.shape}"
                )
        return arrays


def _as_texts(values: NDArray[Any]) -> NDArray[np.str_]:
    given = values.tolist()
    texts = {value: to_text(value, "an instance's type or section") for value in set(given)}
    return np.array([texts[value] for value in given])


def _check_ids(given: Sequence[object], count: int) -> tuple[str, ...]:
    ids = tuple(to_text(value, f"ids[{position}]") for position, value in enumerate(given))
    if len(ids) != count:
        raise InvalidArgumentError(f"there are {count} bags, but {len(ids)} ids")
    if "" in ids:
        raise InvalidArgumentError(f"ids[{ids.index('')}] is blank")
    if twice := doubled(ids):
        raise InvalidArgumentError(f"more than one bag has the id {listed(twice)}")
    keys = Counter(map(text_key, ids))
    if alike := [bag_id for bag_id in ids if keys[text_key(bag_id)] > 1]:
        raise InvalidArgumentError(
            f"the bag ids {listed(alike)} differ only in letter case or spacing; "
            "spell them alike if they are one bag, and rename them if not"
        )
    return ids


def _align_frames(bags: list[Any], ids: tuple[str, ...]) -> tuple[list[Any], list[Any]]:
    """Gives bags that are frames one order of columns, and returns those too: the first with names, if any."""
    headers = [list(bag.columns) if is_pandas(bag, "DataFrame") else [] for bag in bags]
    first = next(filter(names_of, headers), None) or next(filter(None, headers), [])
    aligned = []
    for bag, bag_id, own in zip(bags, ids, headers, strict=True):
        reorder = own != first and len(own) == len(first) and (names_of(own) or has_columns(first, own))
        aligned.append(bag.iloc[:, find_columns(first, own, f"bag {bag_id!r}")] if reorder else bag)
    return aligned, first
