"""From the arguments of a call to the bags that it sends, checked against the model that is to read them."""

import copy
from collections import Counter
from typing import Any

from ._bags import Bags, BagsLike, PerBag
from ._columns import find_columns, has_columns
from ._precision import lost_columns
from ._records import Model
from ._spelling import names_a_subject, text_key
from ._text import is_pandas, listed
from .errors import InvalidArgumentError


def _read_frame(frame: Any, model: Model | None, by_position: bool, **roles: Any) -> Bags:
    """Reads only the model's features, and joins the rows as its training bags were joined."""
    if model is None:
        return Bags.from_frame(frame, **roles)
    if model.bag_by and not has_columns([model.bag_by], frame.columns):
        raise InvalidArgumentError(
            f"{model} takes one bag for each {model.bag_by!r}, and the frame has no such column; "
            "add it, or use Bags.from_frame(frame, bag=COLUMN) with the column that stands for it"
        )
    by_name = model.feature_names and (not by_position or has_columns(model.feature_names, frame.columns))
    return Bags.from_frame(frame, bag=model.bag_by, features=model.feature_names if by_name else None, **roles)


def labelled(
    data: BagsLike, labels: PerBag | None, groups: PerBag | None, model: Model | None = None, by_position: bool = False
) -> Bags:
    """Bags to learn from, or to test `model` on. With a frame, `labels` and `groups` may name columns."""
    if is_pandas(data, "DataFrame"):
        label, group = (one if isinstance(one, str | None) else False for one in (labels, groups))
        data = _read_frame(data, model, by_position, label=label, group=group)
        data.bag_by = data.bag_by or (model.bag_by if model else None)
        labels, groups = (None if isinstance(one, str) else one for one in (labels, groups))
    bags = copy.copy(data) if isinstance(data, Bags) else Bags(data)
    bags.labels = bags._texts(labels, "label") or bags.labels
    bags.groups = bags._texts(groups, "group") or bags.groups
    if bags.labels is None:
        raise InvalidArgumentError("the bags have no labels; give labels, or a frame with a column called label")
    return bags


def unlabelled(data: BagsLike, model: Model, by_position: bool) -> Bags:
    """Bags for `model` to score."""
    if is_pandas(data, "DataFrame"):
        return _read_frame(data, model, by_position, label=False, group=False, instance_label=False)
    bags = data if isinstance(data, Bags) else Bags(data)
    if bags.groups and not bags.bag_by and names_a_subject(model.bag_by):
        group, count = Counter(map(text_key, bags.groups)).most_common(1)[0]
        if count > 1:
            raise InvalidArgumentError(
                f"{model} takes one bag for each {model.bag_by!r}, but the group {group!r} has {count}; "
                f"join them, or give Bags(..., bag_by={model.bag_by!r}) if they are joined already"
            )
    return bags


def model_columns(bags: Bags, model: Model, by_position: bool) -> list[int] | None:
    """Where the model's features are in the bags; None if the bags hold just those, in order."""
    wanted, given = model.feature_names, bags.feature_names or bags._column_labels
    must_match = bool(bags.feature_names) and not by_position
    if wanted and wanted != given and (must_match or has_columns(wanted, given)):
        return find_columns(wanted, given)
    if bags.features != model.features:
        raise InvalidArgumentError(f"the model takes {model.features} features, but the bags have {bags.features}")
    if must_match and not wanted:
        raise InvalidArgumentError(
            f"the bags have the columns {listed(given)}, but {model} was trained without names, so their order "
            "cannot be checked; if it is that of training, give by_position=True or plain arrays"
        )
    return None


def check_precision(bags: Bags, columns: list[int] | None) -> None:
    if lost := lost_columns(bags, list(range(bags.features)) if columns is None else columns):
        names = (bags.feature_names[column] if bags.feature_names else column + 1 for column in lost)
        raise InvalidArgumentError(
            f"features are sent as float32, which cannot hold the variation in columns {listed(names)}; "
            "subtract a constant from each, the same one when you train and when you predict"
        )
