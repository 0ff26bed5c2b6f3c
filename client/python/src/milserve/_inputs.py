"""From the arguments of a call to the bags that it sends, checked against the model that is to read them."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ._anndata import is_anndata, known_coords, names_a_matrix, table_of
from ._arrays import to_matrix
from ._bags import Bags, BagsLike, CovariatesLike, GroupsLike
from ._columns import find_columns, has_columns, name_key
from ._outcome import LabelsLike, Survival
from ._per_bag import Table, doubled, to_list
from ._places import names_a_section
from ._precision import lost_columns
from ._reading import read
from ._records import Model
from ._schema import form_of
from ._spelling import number_of, text_key, value_key
from ._subjects import names_a_subject, names_a_type
from ._text import is_pandas, listed
from .errors import InvalidArgumentError


def _names_columns(given: object, frame: Any) -> bool:
    """Whether an argument names columns of the frame, and does not hold a value for each bag."""
    if isinstance(given, Survival):
        return isinstance(given.censored if given.events is None else given.events, str)
    if isinstance(given, list | tuple) and all(isinstance(name, str) for name in given):
        return not doubled(given) and any(has_columns([name], frame.columns) for name in given)
    return isinstance(given, str)


def _covariate_columns(given: CovariatesLike | None, model: Model | None) -> Any:
    """The `covariates` of Bags.from_frame; None if they are given apart from the frame."""
    if given is None:
        return tuple(model.covariates) if model else ()
    is_text = isinstance(given, list | tuple) and all(isinstance(name, str) for name in given)
    return given if is_text or isinstance(given, str) else None


def _label_columns(given: LabelsLike | None, frame: Any, model: Model | None) -> Any:
    """The `label` of Bags.from_frame."""
    if given is not None:
        return given if _names_columns(given, frame) else False
    names = model.targets if model and form_of(model.task) != "time" else ()
    return [name for name in names if has_columns([name], frame.columns)] or None


def _trained_columns(model: Model, role: str) -> Sequence[str]:
    names: Sequence[str] = (model.card["provenance"] or {}).get("origin", {}).get(f"{role}_columns", ())
    return names


def _unusual_sections(model: Model) -> Sequence[str]:
    """The columns that divided the training bags, unless their names would be recognized anyway."""
    names = _trained_columns(model, "section") if model.neighbours else ()
    return () if all(map(names_a_section, names)) else names


def _read_table(data: Any, model: Model | None, by_position: bool, **roles: Any) -> Bags:
    """Reads only the model's features, and joins the rows as its training bags were joined."""
    frame, split = table_of(data), Bags.from_anndata if is_anndata(data) else Bags.from_frame
    if model is None:
        return split(data, **roles)
    if model.bag_by and not has_columns([model.bag_by], frame.columns):
        raise InvalidArgumentError(
            f"{model} takes one bag for each {model.bag_by!r}, and the frame has no such column; "
            "add it, or use Bags.from_frame(frame, bag=COLUMN) with the column that stands for it"
        )
    if is_anndata(data):
        roles["variable"] = model.encoder if names_a_matrix(model.encoder) else "X"
    elif model.feature_names and (not by_position or has_columns(model.feature_names, frame.columns)):
        roles["features"] = model.feature_names
    elif roles["label"] is False:
        roles["ignore"] = [name for name in (*model.targets, *model.covariates) if has_columns([name], frame.columns)]
    if model.type_column and has_columns([model.type_column], frame.columns):
        roles["instance_type"] = model.type_column
    if sections := _unusual_sections(model):
        roles["section"] = sections
    bags = split(data, bag=model.bag_by, coords=known_coords(data, _trained_columns(model, "position")), **roles)
    bags.bag_by = bags.bag_by or model.bag_by
    return bags


def _keep_covariates(bags: Bags, model: Model) -> None:
    """Only those that the model takes, under its names for them."""
    given = [column.name for column in bags._covariates]
    if missing := [name for name in model.covariates if not has_columns([name], given)]:
        raise InvalidArgumentError(f"{model} needs the covariates {listed(missing)}; give them as covariates=")
    pairs = zip(model.covariates, find_columns(list(model.covariates), given, "covariates"), strict=True)
    bags._covariates = Table(replace(bags._covariates[position], name=name) for name, position in pairs)


def _check_joined(bags: Bags, model: Model) -> None:
    """Only a plain list is taken to be joined already, unless its groups say otherwise."""
    if not model.bag_by or bags.bag_by or name_key(bags._origin.bag_column) == name_key(model.bag_by):
        return
    if bags._order.named or (names_a_subject(model.bag_by) and doubled(map(text_key, bags.groups or ()))):
        raise InvalidArgumentError(
            f"{model} takes one bag for each {model.bag_by!r}, and would misjudge their parts. Join them with "
            f"read(..., bag_by={model.bag_by!r}) or Bags.from_frame, or give Bags(..., bag_by={model.bag_by!r}) "
            "if each is complete already"
        )


def _is_transform_of(model: Model, given: str) -> bool:
    """A bare "arcsinh" agrees with any cofactor."""
    pairs = zip(given.split(":"), model.transform.split(":"), strict=False)
    return all(value_key(one) == value_key(other) for one, other in pairs)


def _own_copy(data: BagsLike, model: Model | None) -> Bags:
    bags = copy.copy(data) if isinstance(data, Bags) else Bags(data)
    if model is None:
        return bags
    # `read` and `from_frame` know no model, and may have set aside columns that this one takes.
    origin = bags._origin
    if origin.paths and (lost := [name for name in origin.set_aside if name in model.feature_names]):
        flags: dict[str, Any] = origin.flags | {"keep": [*origin.kept, *lost]}
        again = read(*origin.paths, unlabelled=True, program=origin.program, **flags)
        matrices = dict(zip(again.ids, again, strict=True))
        bags._matrices = [matrices[bag_id] for bag_id in bags.ids]
        bags.features, bags.feature_names = again.features, again.feature_names
    if bags.instance_types and bags.type_column in set(model.feature_names) - set(bags.feature_names):
        types = ([number_of(text) for text in own] for own in bags.instance_types)
        bags._matrices = [np.column_stack([bag, np.array(own, float)]) for bag, own in zip(bags, types, strict=True)]
        bags.features, bags.feature_names = bags.features + 1, (*bags.feature_names, bags.type_column)
    if _unusual_sections(model) and not bags.sections and not bags._origin.section_columns:
        raise InvalidArgumentError(
            f"{model} takes neighbours within the sections of {listed(_unusual_sections(model))}; "
            "name those columns with section=, or give Bags(..., sections=)"
        )
    if model.neighbours or _trained_columns(model, "position"):
        bags._take_positions(_trained_columns(model, "position"))
    if (transform := origin.flags.get("transform")) and not _is_transform_of(model, str(transform)):
        raise InvalidArgumentError(f"the transform of {model} is {model.transform}; leave out transform={transform!r}")
    return bags


def labelled(
    data: BagsLike,
    labels: LabelsLike | None,
    *,
    task: str | None = None,
    groups: GroupsLike | None = None,
    keep: Sequence[str] = (),
    covariates: CovariatesLike | None = None,
    columns: Sequence[str] = (),
    model: Model | None = None,
    by_position: bool = False,
) -> Bags:
    """Bags to learn from, or to test `model` on. With a frame, labels, groups and covariates may name columns.

    Of a frame, `columns` are kept beside the bags. `keep` is the setting keep_features.
    """
    task = task or (model.task if model else None)
    if (frame := table_of(data)) is not None:
        label, facts = _label_columns(labels, frame, model), _covariate_columns(covariates, model)
        group = groups if isinstance(groups, str | None) else False
        roles = {"label": label, "group": group, "covariates": facts or (), "columns": list(dict.fromkeys(columns))}
        roles["instance_type"] = False if any(map(names_a_type, keep)) else None
        roles["section"] = False if any(map(names_a_section, keep)) else None
        data = _read_table(data, model, by_position, task=task, **roles)
        labels, groups = labels if label is False else None, groups if group is False else None
        covariates = covariates if facts is None else None
    bags = _own_copy(data, model)
    bags._describe(labels, task, groups, covariates)
    if bags._outcome is None:
        raise InvalidArgumentError("the bags have no labels; give labels, or a frame with a column called label")
    bags._outcome = bags._outcome.settled()
    if model:
        bags._outcome = bags._outcome.named_as(model.targets)
        _keep_covariates(bags, model)
        _check_joined(bags, model)
    return bags


def unlabelled(data: BagsLike, covariates: CovariatesLike | None, model: Model, by_position: bool) -> Bags:
    """Bags for `model` to score."""
    if table_of(data) is not None:
        facts = _covariate_columns(covariates, model)
        data = _read_table(
            data, model, by_position, label=False, group=False, instance_label=False, covariates=facts or ()
        )
        covariates = covariates if facts is None else None
    bags = _own_copy(data, model)
    bags._describe(None, None, None, covariates)
    _keep_covariates(bags, model)
    _check_joined(bags, model)
    return bags


def set_aside_faulty(data: BagsLike, model: Model) -> tuple[BagsLike, dict[int, str]]:
    """Puts a sound bag in the place of each that is no matrix of the model's width, and gives the causes by place."""
    if isinstance(data, Bags | str) or table_of(data) is not None:
        return data, {}
    given = dict(data) if isinstance(data, Mapping) else dict(enumerate(to_list(data, "bags")))
    faults, sound = {}, np.zeros((1, model.features), np.float32)
    for position, (key, bag) in enumerate(given.items()):
        try:
            width = to_matrix(bag, str(key)).shape[1]
            by_name = model.feature_names and is_pandas(bag, "DataFrame") and has_columns(model.feature_names, bag)
            if width != model.features and not by_name:
                raise InvalidArgumentError(
                    f"bag {str(key)!r} has {width} features, but the model takes {model.features}"
                )
            sound = bag
        except InvalidArgumentError as error:
            faults[position] = str(error)
    mended = {key: sound if position in faults else bag for position, (key, bag) in enumerate(given.items())}
    return mended if isinstance(data, Mapping) else list(mended.values()), faults


def model_columns(bags: Bags, model: Model, by_position: bool) -> list[int] | None:
    """Where the model's features are in the bags; None if the bags hold just those, in order."""
    wanted, given = model.feature_names, bags.feature_names or bags._column_labels
    must_match = bool(bags.feature_names) and not by_position
    if wanted and wanted != given and (must_match or has_columns(wanted, given)):
        return find_columns(wanted, given)
    if bags.features != model.features:
        raise InvalidArgumentError(f"the model takes {model.features} features, but the bags have {bags.features}")
    if wanted and not given and bags._origin.from_table and not by_position:
        raise InvalidArgumentError(
            f"the table has no header, so its columns cannot be matched to those of {model}; "
            "if their order is that of training, give by_position=True"
        )
    if must_match and not wanted:
        raise InvalidArgumentError(
            f"the bags have the columns {listed(given)}, but {model} was trained without names, so their order "
            "cannot be checked; if it is that of training, give by_position=True or plain arrays"
        )
    return None


def check_precision(bags: Bags, columns: list[int] | None) -> None:
    if lost := lost_columns(bags._matrices, list(range(bags.features)) if columns is None else columns):
        names = (bags.feature_names[column] if bags.feature_names else column + 1 for column in lost)
        raise InvalidArgumentError(
            f"features are sent as float32, which cannot hold the variation in columns {listed(names)}; "
            "subtract a constant from each, the same one when you train and when you predict"
        )
