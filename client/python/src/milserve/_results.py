# mypy: disable-error-code="import-untyped,import-not-found"
"""What a model says about bags."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from ._records import ModelId, positive_of, probability_columns
from ._schema import Message, enum_words, message_class

_MILES_WORDS = enum_words(message_class("InstanceEvidence").DESCRIPTOR.fields_by_name["labels"])


@dataclass(frozen=True, eq=False)
class Predictions:
    """An entry for each bag, in the order in which they were given."""

    model: ModelId
    # Of two, the second is the positive one.
    classes: tuple[str, ...]
    bag_ids: NDArray[np.str_]
    # Text, whatever type the training labels had.
    labels: NDArray[np.str_]
    # (bags, classes)
    probabilities: NDArray[np.float64]
    # By bag id, for the bags that lie far from all training data.
    warnings: dict[str, tuple[str, ...]]

    @property
    def positive_class(self) -> str | None:
        return positive_of(self.classes)

    def __len__(self) -> int:
        return len(self.labels)

    def to_frame(self) -> Any:
        """A pandas frame with the columns of `milserve predict --output`."""
        import pandas

        columns = {
            "bag_id": self.bag_ids,
            "label": self.labels,
            **probability_columns(self.classes, self.probabilities),
        }
        return pandas.DataFrame(columns | {"warnings": ["; ".join(self.warnings.get(i, ())) for i in self.bag_ids]})


@dataclass(frozen=True)
class Match:
    """The instance that is nearest to one concept or prototype of one member of the model."""

    member: int
    point: int
    # Row in the bag.
    instance: int
    distance: float
    contribution: float


@dataclass(frozen=True, eq=False)
class Localization:
    """The evidence in one bag. Every array but `ranking` is in the order of the bag's rows."""

    bag_id: str
    # The predicted class, and the probability of each.
    label: str
    probabilities: dict[str, float]
    # The class that is explained. Its log-odds, `score`, is `base` plus the contributions of all instances.
    class_name: str
    score: float
    base: float
    # Rows, best first; with `top`, only that many.
    ranking: NDArray[np.int64] = field(repr=False)
    # How strongly each instance alone shows the class, in log-odds. NaN where `top` left it out.
    scores: NDArray[np.float32] = field(repr=False)
    # The signed share of each instance in `score`. NaN where `top` left it out.
    contributions: NDArray[np.float64] = field(repr=False)
    # "positive", "negative" or "void", and "" where `top` left it out. None unless all members are JC2MIL models.
    miles_labels: NDArray[np.str_] | None = field(repr=False)
    instance_ids: NDArray[Any] | None = field(repr=False)
    # Largest effect first.
    matches: tuple[Match, ...] = field(repr=False)
    warnings: tuple[str, ...]

    def to_frame(self) -> Any:
        """A pandas frame with the columns of `milserve localize --output`, best instance first."""
        import pandas

        per_row: dict[str, Any] = {"score": self.scores, "contribution": self.contributions}
        extra = {"instance_id": self.instance_ids, "miles_label": self.miles_labels}
        columns = {name: column[self.ranking] for name, column in (per_row | extra).items() if column is not None}
        return pandas.DataFrame({"bag_id": self.bag_id, "class": self.class_name, "index": self.ranking, **columns})


@dataclass(frozen=True, eq=False)
class Localizations(Sequence[Localization]):
    """A `Localization` for each bag, in the order in which they were given."""

    model: ModelId
    classes: tuple[str, ...]
    bags: tuple[Localization, ...]

    def __len__(self) -> int:
        return len(self.bags)

    def __iter__(self) -> Iterator[Localization]:
        return iter(self.bags)

    @overload
    def __getitem__(self, index: int) -> Localization: ...
    @overload
    def __getitem__(self, index: slice) -> "Localizations": ...
    def __getitem__(self, index: int | slice) -> "Localization | Localizations":
        if isinstance(index, slice):
            return Localizations(self.model, self.classes, self.bags[index])
        return self.bags[index]

    def __repr__(self) -> str:
        return f"<Localizations: {len(self)} bags by {self.model}>"

    def to_frame(self) -> Any:
        """The frames of all bags in one."""
        import pandas

        return pandas.concat([bag.to_frame() for bag in self], ignore_index=True)


def read_predictions(model: ModelId, classes: tuple[str, ...], answers: list[Message]) -> Predictions:
    return Predictions(
        model=model,
        classes=classes,
        bag_ids=np.array([one.bag_id for one in answers]),
        labels=np.array([one.label for one in answers]),
        probabilities=np.array([list(one.probabilities) for one in answers]),
        warnings={one.bag_id: tuple(one.warnings) for one in answers if one.warnings},
    )


def read_localization(
    answer: Message, classes: tuple[str, ...], rows: int, instance_ids: NDArray[Any] | None
) -> Localization:
    evidence, prediction = answer.instances, answer.prediction
    ranking = np.array(evidence.indexes, np.int64)

    def by_row(ranked: NDArray[Any], blank: object) -> NDArray[Any]:
        column = np.full(rows, blank, ranked.dtype)
        column[ranking] = ranked
        return column

    miles_labels = [_MILES_WORDS.get(label, "unknown") for label in evidence.labels]
    return Localization(
        bag_id=prediction.bag_id,
        label=prediction.label,
        probabilities=dict(zip(classes, prediction.probabilities, strict=True)),
        class_name=answer.class_name,
        score=answer.score,
        base=answer.base,
        ranking=ranking,
        scores=by_row(np.array(evidence.scores, np.float32), np.nan),
        contributions=by_row(np.array(evidence.contributions, np.float64), np.nan),
        miles_labels=by_row(np.array(miles_labels), "") if miles_labels else None,
        instance_ids=instance_ids,
        matches=tuple(Match(m.member, m.point, m.instance, m.distance, m.contribution) for m in answer.matches),
        warnings=tuple(prediction.warnings),
    )
