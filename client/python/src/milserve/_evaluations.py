# mypy: disable-error-code="import-untyped,import-not-found"
"""How well a model or a recipe did on bags that it did not see."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._answers import frame_of, gather, positive_of
from ._figures import FIGURES, all_judged, all_values_of, intervals_of, judged, values_of
from ._findings import (
    FeatureFinding,
    Provenance,
    TypeContrast,
    read_feature_findings,
    read_provenance,
    read_type_contrast,
)
from ._populations import Association, Population, read_populations, read_type_shares
from ._schema import Message, enum_word, form_of, optional


@dataclass(frozen=True, eq=False)
class RiskGroup:
    """The Kaplan-Meier curve of the tested bags on one side of their model's median training risk."""

    name: str
    bags: int
    events: int
    times: NDArray[np.float64] = field(repr=False)
    # The share without an event just after each time, and the bags at risk just before it.
    survival: NDArray[np.float64] = field(repr=False)
    at_risk: NDArray[np.int64] = field(repr=False)


@dataclass(frozen=True)
class Subgroup:
    """The tested bags that share a value of the column `by`."""

    bags: int
    groups: int
    # Bags in each class, or with each of several labels.
    classes: dict[str, int]
    # Of survival.
    events: int | None
    # Over all its held-out predictions at once, and their 95% intervals.
    figures: dict[str, float]
    intervals: dict[str, tuple[float, float]] = field(repr=False)


@dataclass(frozen=True)
class Evaluation:
    """Figures on bags that the model did not see, as means over the test folds.

    Each field of Figures in evaluation.proto, such as `auc` or `c_index`, is an attribute: None where undefined.
    """

    task: str
    # Those that are defined, by name.
    figures: dict[str, float]
    # The classes, or the names of several labels.
    classes: tuple[str, ...]
    positive_class: str | None
    # The 95% interval of each figure, by its name.
    intervals: dict[str, tuple[float, float]] = field(repr=False)
    # The figures over all held-out predictions at once.
    pooled: dict[str, float] = field(repr=False)
    pooled_intervals: dict[str, tuple[float, float]] = field(repr=False)
    # With `by`: the column's name, and a subgroup for each of its values.
    subgroup_column: str | None = field(repr=False)
    subgroups: dict[str, Subgroup] = field(repr=False)
    # With named features, those that matter most in held-out bags.
    feature_findings: tuple[FeatureFinding, ...] = field(repr=False)
    # With types of instance: one for two classes, a measurement or survival, and else one for each class or label.
    type_contrasts: tuple[TypeContrast, ...] = field(repr=False)
    # With `populations`: those that are significant, clearest first; and the test of each given type's share.
    populations: tuple[Population, ...] = field(repr=False)
    type_shares: tuple[Association, ...] = field(repr=False)
    # With `heat_maps`: the least and greatest score in all of them, for a common colour scale.
    heat_map_range: tuple[float, float] | None = field(repr=False)
    # None for a job of a release that recorded none.
    provenance: Provenance | None = field(repr=False)
    # Those of a linear model on the bags' means, and of the covariates alone; empty where there is no such model.
    baseline: dict[str, float] = field(repr=False)
    covariates_alone: dict[str, float] = field(repr=False)
    # A sentence on whether the model is better than each of those two, and on each shortcut that explains it.
    verdicts: tuple[str, ...]
    # One-sided, against a model that ranks the bags by chance.
    chance_p_value: float | None
    # What "bag_size" alone reaches, and each site column alone, by figure. A column that is `confounded` with the
    # outcome also has the model's figures with its values held out, such as "held_out_auc", where they can be had.
    shortcuts: dict[str, dict[str, float]] = field(repr=False)
    shortcut_intervals: dict[str, dict[str, tuple[float, float]]] = field(repr=False)
    confounded: tuple[str, ...] = field(repr=False)
    # With covariates, by figure: the "value", "interval" and "p_value" of what the bags add to them.
    added_value: dict[str, dict[str, Any]] = field(repr=False)
    # With `learning_curve`: "groups", "intervals" and the figures of each point, and what the second half added.
    learning_curve: tuple[dict[str, Any], ...] = field(repr=False)
    learning_gain: dict[str, dict[str, Any]] = field(repr=False)
    # A paragraph for a paper.
    methods: str = field(repr=False)
    # Of two classes: the mean over the folds' models, and how it was chosen.
    threshold: float | None = field(repr=False)
    threshold_method: str | None = field(repr=False)
    # Of classes: [true class, predicted class].
    confusion: NDArray[np.int64] = field(repr=False, compare=False)
    # Of classes, for each "rule" of which bags to answer: their "share" and their "accuracy".
    answered: tuple[dict[str, Any], ...] = field(repr=False)
    # Of several labels, by name: "bags", "positives", "threshold", "intervals" and its figures.
    targets: dict[str, dict[str, Any]] = field(repr=False)
    # Of survival: the tested bags with an event, what was taken for one, and the test between the risk groups.
    events: int | None
    event_meaning: str | None
    risk_groups: tuple[RiskGroup, ...] = field(repr=False, compare=False)
    log_rank_statistic: float | None = field(repr=False)
    log_rank_p: float | None = field(repr=False)
    # A Cox model of "bag_score" and the covariates: "value", "interval" and "p_value", and the change each is for.
    hazard_ratios: dict[str, dict[str, Any]] = field(repr=False)
    hazard_ratio_contrasts: dict[str, str] = field(repr=False)
    # The first and last time of the integrated Brier score.
    brier_span: tuple[float, ...] | None = field(repr=False)
    # For each: "repeat", "fold", "bags", "fit_seconds" and its figures.
    folds: tuple[dict[str, Any], ...] = field(repr=False)
    fit_seconds: float = field(repr=False)
    tested_bags: int
    tested_groups: int
    warnings: tuple[str, ...]
    job_id: str

    def shares_frame(self) -> Any:
        """A pandas frame of each bag's share of each population, by bag id."""
        import pandas

        return pandas.DataFrame({one.name: one.frequencies for one in self.populations}).rename_axis("bag_id")

    def __getattr__(self, name: str) -> float | None:
        if name not in FIGURES:
            raise AttributeError(f"an Evaluation has no attribute {name!r}; its figures are {', '.join(FIGURES)}")
        return self.figures.get(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *FIGURES]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The predictions behind an evaluation, with an entry for each time that a bag was tested.

    An array that does not belong to the task is empty.
    """

    task: str
    classes: tuple[str, ...]
    bag_ids: NDArray[np.str_]
    # Positions in the evaluated bags.
    bag_indexes: NDArray[np.int64]
    # From 1.
    repeats: NDArray[np.int64]
    folds: NDArray[np.str_]
    # The truth: a class, a row of 1, 0 or NaN for several labels, the measurement, or the time.
    labels: NDArray[Any]
    # A class, or a row of booleans for several labels.
    predicted: NDArray[Any]
    # (entries, classes)
    probabilities: NDArray[np.float64]
    # Regression, as in `Predictions`.
    values: NDArray[np.float64]
    intervals: NDArray[np.float64]
    # Survival: whether the time ended in an event, the risk, and the risk group.
    events: NDArray[np.bool_]
    risks: NDArray[np.float64]
    high_risk: NDArray[np.bool_]
    # With covariates: the risk without their terms.
    bag_scores: NDArray[np.float64]
    # As in `Predictions`.
    novelty: NDArray[np.float64]
    status: NDArray[np.str_]

    def to_frame(self) -> Any:
        """A pandas frame with the columns of `milserve evaluate --output`."""
        columns: dict[str, Any] = {"bag_id": self.bag_ids, "repeat": self.repeats, "fold": self.folds}
        columns |= {"time" if len(self.events) else "label": self.labels, "predicted": self.predicted}
        columns |= {"value": self.values, "interval": self.intervals, "event": self.events, "risk": self.risks}
        columns |= {"risk_group": np.where(self.high_risk, "high", "low"), "bag_score": self.bag_scores}
        columns |= {"probability": self.probabilities, "novelty": self.novelty, "status": self.status}
        return frame_of(columns, self.classes)


def _read_risk_group(group: Message) -> RiskGroup:
    curve = np.array(group.times), np.array(group.survival), np.array(group.at_risk, np.int64)
    return RiskGroup(group.name, group.bags, group.events, *curve)


def _read_subgroup(one: Message, task: str, classes: tuple[str, ...]) -> Subgroup:
    counts, events = dict(zip(classes, one.class_bags, strict=False)), one.events if form_of(task) == "time" else None
    return Subgroup(one.bags, one.groups, counts, events, values_of(one.figures), intervals_of(one.figures))


def _read_shortcuts(report: Message, read: Callable[[Message], dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return {
        one.name: read(one.alone) | {f"held_out_{name}": value for name, value in read(one.held_out).items()}
        for one in report.shortcuts
    }


def read_evaluation(report: Message, job_id: str) -> Evaluation:
    task, classes = enum_word(report.outcome, "task"), tuple(report.classes)
    maps = optional(report, "heat_maps")
    side = len(classes) if form_of(task) == "class" else 0
    return Evaluation(
        task=task,
        figures=values_of(report.figures),
        classes=classes,
        positive_class=positive_of(task, classes),
        intervals=intervals_of(report.figures),
        pooled=values_of(report.pooled),
        pooled_intervals=intervals_of(report.pooled),
        subgroup_column=report.subgroup_column or None,
        subgroups={one.value: _read_subgroup(one, task, classes) for one in report.subgroups},
        feature_findings=read_feature_findings(report),
        type_contrasts=tuple(map(read_type_contrast, report.type_contrasts)),
        populations=read_populations(report.population_search),
        type_shares=read_type_shares(report.population_search),
        heat_map_range=None if maps is None else (maps.least_score, maps.most_score),
        provenance=read_provenance(report),
        baseline=values_of(report.baseline),
        covariates_alone=values_of(report.covariates_alone),
        verdicts=tuple(report.verdicts),
        chance_p_value=optional(report, "chance_p_value"),
        shortcuts=_read_shortcuts(report, values_of),
        shortcut_intervals=_read_shortcuts(report, intervals_of),
        confounded=tuple(one.name for one in report.shortcuts if one.confounded),
        added_value=all_judged(report.added_value),
        learning_curve=tuple(
            {"groups": one.groups, "intervals": intervals_of(one.figures)} | values_of(one.figures)
            for one in report.learning_curve
        ),
        learning_gain=all_judged(report.learning_gain),
        methods=report.methods,
        threshold=optional(report, "threshold"),
        threshold_method=report.threshold_method or None,
        confusion=np.array(report.confusion, np.int64).reshape(side, side),
        answered=tuple({"rule": one.rule, "share": one.share, "accuracy": one.accuracy} for one in report.answered),
        targets={
            one.name: {"bags": one.bags, "positives": one.positives, "threshold": one.threshold}
            | {"intervals": intervals_of(one.figures), **all_values_of(one.figures)}
            for one in report.targets
        },
        events=report.events if form_of(task) == "time" else None,
        event_meaning=report.outcome.event_meaning or None,
        risk_groups=tuple(map(_read_risk_group, report.risk_groups)),
        log_rank_statistic=optional(report, "log_rank_statistic"),
        log_rank_p=optional(report, "log_rank_p"),
        hazard_ratios={one.name: judged(one.ratio) for one in report.hazard_ratios},
        hazard_ratio_contrasts={one.name: one.contrast for one in report.hazard_ratios},
        brier_span=tuple(report.brier_span) or None,
        folds=tuple(
            {"repeat": one.repeat, "fold": one.fold, "bags": one.bags, "fit_seconds": one.fit_seconds}
            | all_values_of(one.figures)
            for one in report.folds
        ),
        fit_seconds=report.fit_seconds,
        tested_bags=report.bags,
        tested_groups=report.groups,
        warnings=tuple(report.warnings),
        job_id=job_id,
    )


def read_held_out(evaluation: Evaluation, predictions: list[Message]) -> HeldOut:
    task, classes = evaluation.task, evaluation.classes
    truth, predicted = gather(predictions, "truth"), gather(predictions, "predicted_labels", bool)
    if evaluation.confusion.size:
        truth = np.array([classes[one.true_class] for one in predictions])
        predicted = np.array([classes[one.predicted_class] for one in predictions])
    timed = [one for one in predictions if one.HasField("risk")]
    return HeldOut(
        task=task,
        classes=classes,
        bag_ids=np.array([one.bag_id for one in predictions]),
        bag_indexes=np.array([one.bag_index for one in predictions], np.int64),
        repeats=np.array([one.repeat for one in predictions], np.int64),
        folds=np.array([one.fold for one in predictions]),
        labels=truth if classes else truth[:, 0],
        predicted=predicted,
        probabilities=gather(predictions, "probabilities"),
        values=gather(predictions, "value"),
        intervals=gather(predictions, "interval"),
        events=np.array([one.truth[1] for one in timed], bool),
        risks=gather(predictions, "risk"),
        high_risk=np.array([one.high_risk for one in timed], bool),
        bag_scores=gather(predictions, "bag_score"),
        novelty=gather(predictions, "novelty"),
        status=np.array([one.status for one in predictions if one.status], str),
    )
