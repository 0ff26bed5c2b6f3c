# mypy: disable-error-code="import-untyped,import-not-found"
"""What the server keeps: models, data sets, jobs and their evaluations."""

from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._schema import Message, enum_word, optional
from ._settings import to_keywords


@dataclass(frozen=True)
class ModelId:
    """One version of a model, which never changes. As text it is NAME:VERSION."""

    name: str
    version: int
    # SHA-256 of its content, in hexadecimal.
    digest: str = field(repr=False)

    def __str__(self) -> str:
        return f"{self.name}:{self.version}"


@dataclass(frozen=True)
class ModelVersion(ModelId):
    # Whether the bare name points here, and whether it is held here.
    serving: bool
    pinned: bool
    create_time: datetime = field(repr=False)
    file_bytes: int = field(repr=False)
    # The job that made it, unless it came as a file.
    job_id: str | None = field(repr=False)
    # Why the server cannot load it.
    error: str | None = field(repr=False)


@dataclass(frozen=True)
class Model(ModelVersion):
    """A version with what it takes and gives, and where it came from."""

    features: int
    feature_names: tuple[str, ...] = field(repr=False)
    # Of two, the second is the positive one.
    classes: tuple[str, ...]
    positive_class: str | None
    # Of two classes, a bag is positive from this probability up.
    threshold: float | None
    # Of two classes, the one that `Client.localize` explains by default.
    witness_class: str | None = field(repr=False)
    # As in the `Bags` that it was trained on.
    encoder: str | None = field(repr=False)
    bag_by: str | None = field(repr=False)
    # The fields of ModelCard in model.proto. Its "settings" are keyword arguments for `Client.train`.
    card: dict[str, Any] = field(repr=False, hash=False)


@dataclass(frozen=True)
class Dataset:
    # A hash of the features and labels.
    id: str
    description: str
    bags: int
    instances: int
    features: int
    # Bags in each class.
    classes: dict[str, int] = field(hash=False)
    feature_bytes: int
    create_time: datetime


@dataclass(frozen=True)
class Evaluation:
    """Figures on bags that the model did not see, as means over the test folds. None where undefined."""

    accuracy: float | None
    balanced_accuracy: float | None
    auc: float | None
    average_precision: float | None
    brier_score: float | None
    calibration_error: float | None
    sensitivity: float | None
    specificity: float | None
    instance_average_precision: float | None
    top1_hit_rate: float | None
    classes: tuple[str, ...]
    positive_class: str | None
    # The 95% interval of each figure, by its name.
    intervals: dict[str, tuple[float, float]] = field(repr=False)
    # [true class, predicted class]
    confusion: NDArray[np.int64] = field(repr=False, compare=False)
    # For each: "repeat", "fold", "bags", "fit_seconds" and its figures.
    folds: tuple[dict[str, Any], ...] = field(repr=False)
    fit_seconds: float = field(repr=False)
    tested_bags: int
    tested_groups: int
    warnings: tuple[str, ...]
    job_id: str


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The predictions behind an evaluation, with an entry for each time that a bag was tested."""

    classes: tuple[str, ...]
    bag_ids: NDArray[np.str_]
    # Positions in the evaluated bags.
    bag_indexes: NDArray[np.int64]
    # From 1.
    repeats: NDArray[np.int64]
    folds: NDArray[np.str_]
    labels: NDArray[np.str_]
    predicted: NDArray[np.str_]
    # (entries, classes)
    probabilities: NDArray[np.float64]

    def to_frame(self) -> Any:
        """A pandas frame with the columns of `milserve evaluate --output`."""
        import pandas

        columns = {"bag_id": self.bag_ids, "repeat": self.repeats, "fold": self.folds, "label": self.labels}
        columns |= {"predicted": self.predicted, **probability_columns(self.classes, self.probabilities)}
        return pandas.DataFrame(columns)


@dataclass(frozen=True)
class Job:
    """A job as it was when the server was asked."""

    id: str
    # "train", "cross_validate" or "test".
    kind: str
    # "QUEUED", "RUNNING", "SUCCEEDED", "FAILED" or "CANCELLED".
    state: str
    # 0 to 1.
    progress: float
    estimated_seconds: float = field(repr=False)
    attempts: int = field(repr=False)
    dataset_id: str = field(repr=False)
    create_time: datetime = field(repr=False)
    end_time: datetime | None = field(repr=False)
    error: str | None
    # The model that it tests, or has made.
    model: ModelId | None
    # Of a training that succeeded.
    fit_seconds: float | None = field(repr=False)
    # Of a training that succeeded: whether the bare name pointed to the new version once it was added.
    serving: bool | None = field(repr=False)
    # What the server made of the data, such as spellings that became one class.
    warnings: tuple[str, ...] = field(repr=False)
    # Of an evaluation that succeeded. `Client.list_jobs` leaves it out.
    evaluation: Evaluation | None = field(repr=False, hash=False)

    @property
    def done(self) -> bool:
        return self.state in ("SUCCEEDED", "FAILED", "CANCELLED")


def positive_of(classes: tuple[str, ...]) -> str | None:
    return classes[1] if len(classes) == 2 else None


def probability_columns(classes: tuple[str, ...], probabilities: NDArray[np.float64]) -> dict[str, Any]:
    return {f"probability_{name}": column for name, column in zip(classes, probabilities.T, strict=True)}


def _time(stamp: Message) -> datetime:
    return datetime.fromtimestamp(stamp.seconds + stamp.nanos / 1e9, timezone.utc)


def _plain(value: Any) -> Any:
    """A message as dicts and lists, with None for what is absent."""
    if isinstance(value, str | int | float):
        return value
    if not hasattr(value, "ListFields"):
        return [_plain(item) for item in value]
    if value.DESCRIPTOR.name == "TrainingSettings":
        return to_keywords(value)
    return {
        one.name: None if one.containing_oneof and not value.HasField(one.name) else _plain(getattr(value, one.name))
        for one in value.DESCRIPTOR.fields
    }


def read_model_id(model: Message) -> ModelId:
    return ModelId(model.name, model.version, model.digest)


def read_version(version: Message) -> ModelVersion:
    return ModelVersion(
        **vars(read_model_id(version.id)),
        serving=version.serving,
        pinned=version.pinned,
        create_time=_time(version.create_time),
        file_bytes=version.file_bytes,
        job_id=version.job_id or None,
        error=version.error or None,
    )


def read_model(model: Message) -> Model:
    signature = model.signature
    return Model(
        **vars(read_version(model.version)),
        features=signature.features,
        feature_names=tuple(signature.feature_names),
        classes=tuple(signature.classes),
        positive_class=positive_of(tuple(signature.classes)),
        threshold=signature.threshold.probability if signature.HasField("threshold") else None,
        witness_class=signature.witness_class or positive_of(tuple(signature.classes)),
        encoder=signature.encoder or None,
        bag_by=signature.bag_by or None,
        card=_plain(model.card),
    )


def read_dataset(dataset: Message) -> Dataset:
    return Dataset(
        id=dataset.id,
        description=dataset.description,
        bags=dataset.bags,
        instances=dataset.instances,
        features=dataset.features,
        classes=dict(sorted(dataset.classes.items())),
        feature_bytes=dataset.feature_bytes,
        create_time=_time(dataset.create_time),
    )


def _figures(figures: Message) -> dict[str, Any]:
    defined = {one.name: figure.value for one, figure in figures.ListFields()}
    return {one.name: defined.get(one.name) for one in figures.DESCRIPTOR.fields}


def _read_evaluation(report: Message, job_id: str) -> Evaluation:
    classes = tuple(report.classes)
    figures = report.figures.ListFields()
    return Evaluation(
        **_figures(report.figures),
        classes=classes,
        positive_class=positive_of(classes),
        intervals={one.name: (figure.low, figure.high) for one, figure in figures if figure.HasField("low")},
        confusion=np.array(report.confusion, np.int64).reshape(len(classes), len(classes)),
        folds=tuple(
            {"repeat": one.repeat, "fold": one.fold, "bags": one.bags, "fit_seconds": one.fit_seconds}
            | _figures(one.figures)
            for one in report.folds
        ),
        fit_seconds=report.fit_seconds,
        tested_bags=report.bags,
        tested_groups=report.groups,
        warnings=tuple(report.warnings),
        job_id=job_id,
    )


def read_held_out(classes: tuple[str, ...], predictions: list[Message]) -> HeldOut:
    return HeldOut(
        classes=classes,
        bag_ids=np.array([one.bag_id for one in predictions]),
        bag_indexes=np.array([one.bag_index for one in predictions], np.int64),
        repeats=np.array([one.repeat for one in predictions], np.int64),
        folds=np.array([one.fold for one in predictions]),
        labels=np.array([classes[one.true_class] for one in predictions]),
        predicted=np.array([classes[one.predicted_class] for one in predictions]),
        probabilities=np.array([list(one.probabilities) for one in predictions]),
    )


def read_job(job: Message) -> Job:
    kind, state = enum_word(job, "kind"), enum_word(job, "state").upper()
    report, end_time = optional(job, "report"), optional(job, "end_time")
    trained = (kind, state) == ("train", "SUCCEEDED")
    return Job(
        id=job.id,
        kind=kind,
        state=state,
        progress=job.progress,
        estimated_seconds=job.estimated_seconds,
        attempts=job.attempts,
        dataset_id=job.dataset_id,
        create_time=_time(job.create_time),
        end_time=None if end_time is None else _time(end_time),
        error=job.error or None,
        model=read_model_id(job.model) if job.model.version else None,
        fit_seconds=job.fit_seconds if trained else None,
        serving=job.serving if trained else None,
        warnings=tuple(job.warnings),
        evaluation=None if report is None else _read_evaluation(report, job.id),
    )
