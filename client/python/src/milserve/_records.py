"""What the server keeps: models, data sets and jobs."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ._answers import positive_of
from ._evaluations import Evaluation, read_evaluation
from ._extraction import read_extraction
from ._findings import FeatureFinding, Provenance, read_feature_findings, read_provenance
from ._schema import Message, enum_word, form_of, optional, to_datetime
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
    # The newer version in whose place it serves, because the server cannot load that one.
    stands_in_for: int | None = field(repr=False)
    # The data that it was trained on, and in words where it came from if it was not trained.
    dataset_description: str | None = field(repr=False)
    origin: str | None = field(repr=False)


@dataclass(frozen=True)
class Model(ModelVersion):
    """A version with what it takes and gives, and where it came from."""

    features: int
    feature_names: tuple[str, ...] = field(repr=False)
    task: str
    # The names of several labels, of the measurement or of the time; empty for classes.
    targets: tuple[str, ...]
    # The classes, or the names of several labels. Of two classes, the second is the positive one.
    classes: tuple[str, ...]
    positive_class: str | None
    # Of two classes, a bag is positive from this probability up.
    threshold: float | None
    # The same for each of several labels.
    label_thresholds: dict[str, float] = field(repr=False, hash=False)
    # Of survival, what was taken for an event.
    event_meaning: str | None
    # By name, the categories of each; none for a number.
    covariates: dict[str, tuple[str, ...]] = field(repr=False, hash=False)
    # Whether it fills missing features and covariates.
    imputes: bool = field(repr=False)
    # Of two classes, the one that `Client.localize` explains by default.
    witness_class: str | None = field(repr=False)
    # As in the `Bags` that it was trained on.
    encoder: str | None = field(repr=False)
    extraction: dict[str, Any] = field(repr=False, hash=False)
    bag_by: str | None = field(repr=False)
    # What the server makes of raw instances. The transform is as the setting takes it, such as "arcsinh:150". With
    # neighbours each bag needs coords, and with types `instance_types`.
    transform: str = field(repr=False)
    neighbours: int = field(repr=False)
    types: tuple[str, ...] = field(repr=False)
    type_column: str | None = field(repr=False)
    # For each class, the share of its bags for which it can be expected to be missing from `possible`.
    class_errors: dict[str, float] = field(repr=False, hash=False)
    # None for a model of a release that recorded none.
    provenance: Provenance | None = field(repr=False)
    # With named features, those that matter most, from training bags.
    feature_findings: tuple[FeatureFinding, ...] = field(repr=False)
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
    task: str
    # Bags in each class.
    classes: dict[str, int] = field(hash=False)
    feature_bytes: int
    create_time: datetime


@dataclass(frozen=True)
class Deletion:
    """What went with a data set, and what is left of it."""

    deleted_jobs: tuple[str, ...]
    kept_jobs: tuple[str, ...]
    # Other data sets that hold some of the same bags, whose features therefore stay.
    sharing_datasets: tuple[str, ...]
    trained_models: tuple[ModelId, ...]
    warnings: tuple[str, ...]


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
    # While it runs, a forecast from its pace.
    remaining_seconds: float | None = field(repr=False)
    attempts: int = field(repr=False)
    dataset_id: str = field(repr=False)
    create_time: datetime = field(repr=False)
    end_time: datetime | None = field(repr=False)
    error: str | None
    # Why it stays queued, if no running worker can take it.
    waiting_for: str | None = field(repr=False)
    # The name of the token that made it.
    created_by: str | None = field(repr=False)
    dataset_description: str = field(repr=False)
    provenance: Provenance | None = field(repr=False)
    # The model that it tests, or has made.
    model: ModelId | None
    # Of a training that succeeded.
    fit_seconds: float | None = field(repr=False)
    # Of a training that succeeded: whether the bare name pointed to the new version once it was added.
    serving: bool | None = field(repr=False)
    # What the readers and the server made of the data, such as spellings that became one class.
    warnings: tuple[str, ...] = field(repr=False)
    # Of an evaluation that succeeded. `Client.list_jobs` leaves it out.
    evaluation: Evaluation | None = field(repr=False, hash=False)

    @property
    def done(self) -> bool:
        return self.state in ("SUCCEEDED", "FAILED", "CANCELLED")


def _plain(value: Any) -> Any:
    """A message as dicts and lists, with None for what is absent."""
    if isinstance(value, str | int | float):
        return value
    if not hasattr(value, "ListFields"):
        return [_plain(item) for item in value]
    if value.DESCRIPTOR.name == "TrainingSettings":
        return to_keywords(value)
    return {
        one.name: None
        if (one.containing_oneof or one.name == "recalibration") and not value.HasField(one.name)
        else _plain(getattr(value, one.name))
        for one in value.DESCRIPTOR.fields
    }


def read_model_id(model: Message) -> ModelId:
    return ModelId(model.name, model.version, model.digest)


def read_version(version: Message) -> ModelVersion:
    return ModelVersion(
        **vars(read_model_id(version.id)),
        serving=version.serving,
        pinned=version.pinned,
        create_time=to_datetime(version.create_time),
        file_bytes=version.file_bytes,
        job_id=version.job_id or None,
        error=version.error or None,
        stands_in_for=version.stands_in_for or None,
        dataset_description=version.dataset_description or None,
        origin=version.origin or None,
    )


def read_model(model: Message) -> Model:
    signature, intake = model.signature, model.signature.intake
    task, classes = enum_word(signature.outcome, "task"), tuple(signature.classes)
    return Model(
        **vars(read_version(model.version)),
        features=signature.features,
        feature_names=tuple(signature.feature_names),
        task=task,
        targets=tuple(signature.outcome.names),
        classes=classes,
        positive_class=positive_of(task, classes),
        threshold=signature.threshold.probability if signature.HasField("threshold") else None,
        label_thresholds={
            name: one.probability for name, one in zip(classes, signature.label_thresholds, strict=False)
        },
        event_meaning=signature.outcome.event_meaning or None,
        covariates={one.name: tuple(one.categories) for one in signature.covariates},
        imputes=signature.imputes,
        witness_class=signature.witness_class or positive_of(task, classes),
        encoder=signature.encoder or None,
        extraction=read_extraction(signature.extraction),
        transform=enum_word(intake, "transform") + (f":{intake.cofactor:g}" if intake.cofactor else ""),
        neighbours=intake.neighbours,
        types=tuple(intake.types),
        type_column=intake.type_column or None,
        class_errors={
            name: one.error for name, one in zip(classes, signature.rule_outs, strict=False) if form_of(task) == "class"
        },
        bag_by=signature.bag_by or None,
        provenance=read_provenance(model.card),
        feature_findings=read_feature_findings(model.card),
        card=_plain(model.card),
    )


def read_dataset(dataset: Message) -> Dataset:
    return Dataset(
        id=dataset.id,
        description=dataset.description,
        bags=dataset.bags,
        instances=dataset.instances,
        features=dataset.features,
        task=enum_word(dataset, "task"),
        classes=dict(sorted(dataset.classes.items())),
        feature_bytes=dataset.feature_bytes,
        create_time=to_datetime(dataset.create_time),
    )


def read_deletion(answer: Message) -> Deletion:
    return Deletion(
        deleted_jobs=tuple(answer.deleted_jobs),
        kept_jobs=tuple(answer.kept_jobs),
        sharing_datasets=tuple(answer.sharing_datasets),
        trained_models=tuple(map(read_model_id, answer.trained_models)),
        warnings=tuple(answer.warnings),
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
        remaining_seconds=optional(job, "remaining_seconds"),
        attempts=job.attempts,
        dataset_id=job.dataset_id,
        create_time=to_datetime(job.create_time),
        end_time=None if end_time is None else to_datetime(end_time),
        error=job.error or None,
        waiting_for=job.waiting_for or None,
        created_by=job.created_by or None,
        dataset_description=job.dataset_description,
        provenance=read_provenance(job),
        model=read_model_id(job.model) if job.model.version else None,
        fit_seconds=job.fit_seconds if trained else None,
        serving=job.serving if trained else None,
        warnings=tuple(job.warnings),
        evaluation=None if report is None else read_evaluation(report, job.id),
    )
