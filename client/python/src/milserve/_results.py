# mypy: disable-error-code="import-untyped,import-not-found"
"""What a model says about bags."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from ._answers import frame_of, gather, positive_of
from ._bags import Bags
from ._details import details_of
from ._instances import InstanceDetails
from ._records import Model, ModelId
from ._schema import Message, enum_word, enum_words, form_of, message_class, optional

_MILES_WORDS = enum_words(message_class("InstanceEvidence").DESCRIPTOR.fields_by_name["labels"])


@dataclass(frozen=True, eq=False)
class Predictions:
    """An entry for each bag, in the order in which they were given. An array of another task is empty."""

    model: ModelId
    task: str
    # The classes, or the names of several labels. Of two classes, the second is the positive one.
    classes: tuple[str, ...]
    bag_ids: NDArray[np.str_]
    # Classes: text, whatever type the training labels had. Several labels: (bags, labels) of booleans.
    labels: NDArray[Any]
    # (bags, classes)
    probabilities: NDArray[np.float64]
    # Regression: the measurements, and (bags, 2) of intervals that hold 90% of the true ones.
    values: NDArray[np.float64]
    intervals: NDArray[np.float64]
    # Survival: higher is sooner. `survival` is (bags, times), the chance to pass each time without an event.
    risks: NDArray[np.float64]
    survival_times: NDArray[np.float64]
    survival: NDArray[np.float64]
    # "high" above the median risk of the training bags, else "low".
    risk_groups: NDArray[np.str_]
    # The share of held-out training bags that were less unusual, and "ok", "uncertain" or "unfamiliar". These and
    # `possible` are empty for a model of a release before 0.3.0.
    novelty: NDArray[np.float64]
    status: NDArray[np.str_]
    # The classes that cannot be ruled out; of several labels, those that are undecided.
    possible: tuple[tuple[str, ...], ...]
    # How many missing features and covariates were filled in each bag.
    imputed: NDArray[np.int64]
    # By bag id, for the bags that lie far from all training data or had values filled.
    warnings: dict[str, tuple[str, ...]]
    # With `keep_going`, by bag id, why a bag has no answer. Its numbers are then NaN, and its label is "".
    errors: dict[str, str]

    @property
    def positive_class(self) -> str | None:
        return positive_of(self.task, self.classes)

    @property
    def median_times(self) -> NDArray[np.float64]:
        """Where each survival curve first falls to a half; NaN if it stays above."""
        return np.array([next(iter(self.survival_times[curve <= 0.5]), np.nan) for curve in self.survival])

    def __len__(self) -> int:
        return len(self.bag_ids)

    def to_frame(self) -> Any:
        """A pandas frame with the columns of `milserve predict --output`, but with whole survival curves."""
        several = self.labels.ndim == 2
        labels = np.where(np.isnan(self.probabilities), np.nan, self.labels) if several and self.errors else self.labels
        columns: dict[str, Any] = {"bag_id": self.bag_ids, "predicted" if several else "label": labels}
        columns |= {"value": self.values, "interval": self.intervals, "risk": self.risks}
        columns |= {"median_time": self.median_times, "survival": self.survival, "probability": self.probabilities}
        columns["warnings"] = ["; ".join(self.warnings.get(bag_id, ())) for bag_id in self.bag_ids]
        columns["error"] = [self.errors.get(bag_id, "") for bag_id in self.bag_ids if self.errors]
        columns |= {"risk_group": self.risk_groups, "novelty": self.novelty, "status": self.status}
        return frame_of(columns, self.classes, survival=[f"{time:.10g}" for time in self.survival_times])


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
class Localization(InstanceDetails):
    """The evidence in one bag. Every array but `ranking` is in the order of the bag's rows."""

    bag_id: str
    # The bag's answer, as in `Predictions`: its class, or those of several labels that it has, and so on.
    # What belongs to another task is empty or None.
    label: str
    labels: tuple[str, ...]
    probabilities: dict[str, float]
    value: float | None
    interval: tuple[float, ...]
    risk: float | None
    survival_times: NDArray[np.float64] = field(repr=False)
    survival: NDArray[np.float64] = field(repr=False)
    risk_group: str | None = field(repr=False)
    novelty: float | None
    status: str | None
    possible: tuple[str, ...] = field(repr=False)
    imputed: int = field(repr=False)
    # The class, label, measurement or time that is explained. Its log-odds, value or risk, `score`, is `base` plus
    # the contributions of all instances.
    class_name: str
    score: float
    base: float
    # The part of `base` that each covariate gave.
    covariate_terms: dict[str, float]
    # Rows, best first; with `top`, only that many.
    ranking: NDArray[np.int64] = field(repr=False)
    # How strongly each instance alone shows the outcome, on one scale for all bags. NaN where `top` left it out.
    scores: NDArray[np.float32] = field(repr=False)
    # The signed share of each instance in `score`. NaN where `top` left it out.
    contributions: NDArray[np.float64] = field(repr=False)
    # Whether each score is above `flag_above`, and False where `top` left it out. None if there is no such cut-off.
    flagged: NDArray[np.bool_] | None = field(repr=False)
    flag_above: float | None = field(repr=False)
    # Of all the bag's instances, whatever `top` is.
    flagged_share: float | None = field(repr=False)
    # "witnesses" if flags mark what other bags lack, or "proportion" if they mark a population whose share decides.
    evidence: str | None = field(repr=False)
    # "positive", "negative" or "void", and "" where `top` left it out. None unless all members are JC2MIL models.
    miles_labels: NDArray[np.str_] | None = field(repr=False)
    # Largest effect first.
    matches: tuple[Match, ...] = field(repr=False)
    warnings: tuple[str, ...]
    # With `keep_going`, why the bag has no answer. Its ranking is then empty, and its numbers are NaN.
    error: str | None

    def to_frame(self) -> Any:
        """A pandas frame with the columns of `milserve localize --output`, best instance first."""
        import pandas

        per_row: dict[str, Any] = {"score": self.scores, "contribution": self.contributions}
        flags = None if self.flagged is None else self.flagged.astype(int)
        extra = self._detail_columns() | {"miles_label": self.miles_labels, "flagged": flags}
        columns = {name: column[self.ranking] for name, column in (per_row | extra).items() if column is not None}
        return pandas.DataFrame({"bag_id": self.bag_id, "class": self.class_name, "index": self.ranking, **columns})


@dataclass(frozen=True, eq=False)
class Localizations(Sequence[Localization]):
    """A `Localization` for each bag, in the order in which they were given."""

    model: ModelId
    classes: tuple[str, ...]
    bags: tuple[Localization, ...]

    @property
    def errors(self) -> dict[str, str]:
        """As in `Predictions`."""
        return {one.bag_id: one.error for one in self if one.error}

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


def read_predictions(model: Model, answers: list[Message]) -> Predictions:
    form = form_of(model.task)
    labels: list[Any] = [one.label for one in answers if form == "class"]
    if form == "labels":
        labels = [[name in one.labels for name in model.classes] for one in answers]

    def numbers(name: str, belongs: bool, *shape: int) -> NDArray[np.float64]:
        """Has an entry for each bag if it belongs to the task, even if no bag was answered."""
        found = gather(answers, name)
        return found if len(found) or not belongs else np.full((len(answers), *shape), np.nan)

    judged = answers if any(one.status for one in answers) else []
    return Predictions(
        model=ModelId(model.name, model.version, model.digest),
        task=model.task,
        classes=model.classes,
        bag_ids=np.array([one.bag_id for one in answers]),
        labels=np.array(labels),
        probabilities=numbers("probabilities", bool(model.classes), len(model.classes)),
        values=numbers("value", form == "number"),
        intervals=numbers("interval", form == "number", 2),
        risks=numbers("risk", form == "time"),
        survival_times=np.array(max((one.survival_times for one in answers), key=len), np.float64),
        survival=numbers("survival", form == "time", 0),
        risk_groups=np.array([one.risk_group for one in answers if form == "time"], str),
        novelty=gather(judged, "novelty"),
        status=np.array([one.status for one in judged], str),
        possible=tuple(tuple(one.possible) for one in judged),
        imputed=np.array([one.imputed for one in answers], np.int64),
        warnings={one.bag_id: tuple(one.warnings) for one in answers if one.warnings},
        errors={one.bag_id: one.error.message for one in answers if one.HasField("error")},
    )


def read_localization(answer: Message, classes: tuple[str, ...], bags: Bags, position: int) -> Localization:
    evidence, prediction = answer.instances, answer.prediction
    error = prediction.error.message if prediction.HasField("error") else None
    probabilities = [np.nan] * len(classes) if error else prediction.probabilities
    ranking = np.array(evidence.indexes, np.int64)

    def by_row(ranked: NDArray[Any], blank: object) -> NDArray[Any]:
        column = np.full(len(bags._matrices[position]), blank, ranked.dtype)
        column[ranking] = ranked
        return column

    miles_labels = [_MILES_WORDS.get(label, "unknown") for label in evidence.labels]
    return Localization(
        bag_id=prediction.bag_id,
        label=prediction.label,
        probabilities=dict(zip(classes, probabilities, strict=True)),
        labels=tuple(prediction.labels),
        value=optional(prediction, "value"),
        interval=tuple(prediction.interval),
        risk=optional(prediction, "risk"),
        survival_times=np.array(prediction.survival_times, np.float64),
        survival=np.array(prediction.survival, np.float64),
        risk_group=prediction.risk_group or None,
        novelty=optional(prediction, "novelty"),
        status=prediction.status or None,
        possible=tuple(prediction.possible),
        imputed=prediction.imputed,
        class_name=answer.class_name,
        score=np.nan if error else answer.score,
        base=np.nan if error else answer.base,
        covariate_terms={term.name: term.contribution for term in answer.covariate_terms},
        ranking=ranking,
        scores=by_row(np.array(evidence.scores, np.float32), np.nan),
        contributions=by_row(np.array(evidence.contributions, np.float64), np.nan),
        flagged=by_row(np.array(evidence.flagged, bool), False) if evidence.flagged else None,
        flag_above=optional(answer, "flag_above"),
        flagged_share=optional(answer, "flagged_share"),
        evidence=enum_word(answer, "evidence") if answer.evidence else None,
        miles_labels=by_row(np.array(miles_labels), "") if miles_labels else None,
        matches=tuple(Match(m.member, m.point, m.instance, m.distance, m.contribution) for m in answer.matches),
        warnings=tuple(prediction.warnings),
        error=error,
        **vars(details_of(bags, position)),
    )
