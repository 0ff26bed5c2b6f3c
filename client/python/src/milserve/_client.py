"""The calls of the command line, on bags that are in memory."""

import re
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeAlias

from . import _records, _settings
from ._arrays import BLOCK_BYTES
from ._bags import Bags, BagsLike, CovariatesLike
from ._connection import Connection, Fields
from ._endpoint import Endpoint, FilePath
from ._evaluations import Evaluation, HeldOut, read_held_out
from ._files import write_whole
from ._folds import fold_plan
from ._inputs import check_precision, labelled, model_columns, unlabelled
from ._outcome import LabelsLike
from ._per_bag import PerBag
from ._progress import Progress, Report, reporting
from ._records import Dataset, Job, Model, ModelId, ModelVersion
from ._results import Localizations, Predictions, read_localization, read_predictions
from ._schema import enum_word
from ._scoring import Scorer
from ._text import listed, to_text, warn
from ._upload import Upload, outline
from .errors import (
    DeadlineExceededError,
    FailedPreconditionError,
    InvalidArgumentError,
    JobError,
    MilserveError,
    NotFoundError,
    UnavailableError,
)

# NAME, NAME:VERSION, or what another call returned.
ModelLike: TypeAlias = str | ModelId

_NAME = "[A-Za-z0-9][A-Za-z0-9._-]{0,127}"
_NAME_RULE = "1 to 128 letters, digits, '.', '_' and '-', starting with a letter or digit"


class Client:
    """Talks to a milserved. Threads may share it, and it can be pickled.

    Without `address` it reads MILSERVE_SERVER (default 127.0.0.1:50051) and the command line's other
    variables. `tls_ca`, `tls_cert` and `tls_key` are paths of PEM files, and imply `tls`. Without TLS, a
    token is sent only within this machine, unless `insecure_token` or MILSERVE_INSECURE_TOKEN allows more.

    `timeout` bounds each plain call in seconds, but neither streams nor jobs. If a server that has
    answered goes away or is full, calls that are safe to repeat are repeated for `retry_for` seconds.

    `progress` is True, False, or a function of the stage and the share done, which another thread may
    call. By default there is a bar in terminals and notebooks.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        tls: bool = False,
        tls_ca: FilePath | None = None,
        tls_cert: FilePath | None = None,
        tls_key: FilePath | None = None,
        token: str | None = None,
        token_file: FilePath | None = None,
        insecure_token: bool = False,
        timeout: float | None = 120,
        retry_for: float = 60,
        progress: Progress = None,
    ) -> None:
        endpoint = Endpoint(address or "", tls, tls_ca, tls_cert, tls_key, token_file, token, insecure_token)
        self._connection = Connection(endpoint.with_environment() if address is None else endpoint, timeout, retry_for)
        self._progress = progress

    @property
    def address(self) -> str:
        return self._connection.endpoint.address

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self.address!r})"

    def __deepcopy__(self, memo: object) -> "Client":
        # scikit-learn's clone copies every parameter, and all clones can share one channel.
        return self

    def check_health(self) -> None:
        """Raises UnavailableError unless the server is serving."""
        if enum_word(self._connection.ask_once("Check"), "status") != "serving":
            raise UnavailableError(f"the server at {self.address} is not serving; it may be starting or stopping")

    # Learning

    def train(
        self,
        name: str,
        bags: BagsLike,
        labels: LabelsLike | None = None,
        *,
        task: str | None = None,
        groups: PerBag | None = None,
        covariates: CovariatesLike | None = None,
        promote: bool = True,
        replace: bool = False,
        request_id: str | None = None,
        **settings: Any,
    ) -> Model:
        """Trains a new version of the model `name`, and waits for it. An interrupt cancels the job.

        `bags` is a list of arrays or tensors of (instances, features), a dict of them by id, a pandas frame
        with a row for each instance, or `Bags`. `labels`, `task`, `groups` and `covariates` are as in `Bags`, or
        name columns of the frame. `settings` are the fields of settings.proto, such as `algorithm="jc2mil"`,
        `missing="impute"`, `seed=1` or `concepts=40`; what is not given is searched.

        With `promote=False` the bare name keeps its version. A version with other inputs or answers than the
        one that serves needs that or `replace=True`. The same call with the same `request_id` finds the first
        job and makes no second.
        """
        options: Fields = {"task": task, "groups": groups, "covariates": covariates}
        options |= {"promote": promote, "replace": replace, "request_id": request_id}
        model = self._finish(self.start_training(name, bags, labels, **options, **settings)).model
        assert model is not None
        return self._added(model, promote)

    def start_training(
        self,
        name: str,
        bags: BagsLike,
        labels: LabelsLike | None = None,
        *,
        task: str | None = None,
        groups: PerBag | None = None,
        covariates: CovariatesLike | None = None,
        promote: bool = True,
        replace: bool = False,
        request_id: str | None = None,
        **settings: Any,
    ) -> Job:
        """As `train`, but returns once the job is queued. See `wait`."""
        message = _settings.to_message(settings)
        work = {"model_name": _checked_name(name), "settings": message, "no_promote": not promote, "replace": replace}
        data = labelled(bags, labels, task=task, groups=groups, covariates=covariates)
        return self._submit(data, None, _settings.imputes(message), request_id, train=work)

    def evaluate(
        self,
        bags: BagsLike,
        labels: LabelsLike | None = None,
        *,
        task: str | None = None,
        groups: PerBag | None = None,
        covariates: CovariatesLike | None = None,
        cv: int | None = None,
        repeats: int | None = None,
        folds: PerBag | None = None,
        model: ModelLike | None = None,
        leave_out_seen: bool = False,
        other_cohort: bool = False,
        by_position: bool = False,
        request_id: str | None = None,
        **settings: Any,
    ) -> Evaluation:
        """Cross-validates the whole recipe, tuning included, and waits. An interrupt cancels the job.

        The default is `cv=5` stratified folds, once. Or `folds` gives each bag the fold that tests it (None
        if it is only trained on), or a list of these with one for each repeat. The other arguments are those of
        `train`.

        With `model`, it fits nothing and tests that model on the bags. It fails if the model was trained on some of
        them or of their groups. `leave_out_seen` then tests the rest, and `other_cohort` says that the groups only
        happen to have the same ids. `by_position` is as in `predict`.
        """
        plan: Fields = {"cv": cv, "repeats": repeats, "folds": folds, "model": model}
        plan |= {"leave_out_seen": leave_out_seen, "other_cohort": other_cohort, "by_position": by_position}
        about: Fields = {"task": task, "groups": groups, "covariates": covariates, "request_id": request_id}
        job = self.start_evaluation(bags, labels, **about, **plan, **settings)
        evaluation = self._finish(job).evaluation
        assert evaluation is not None
        return evaluation

    def start_evaluation(
        self,
        bags: BagsLike,
        labels: LabelsLike | None = None,
        *,
        task: str | None = None,
        groups: PerBag | None = None,
        covariates: CovariatesLike | None = None,
        cv: int | None = None,
        repeats: int | None = None,
        folds: PerBag | None = None,
        model: ModelLike | None = None,
        leave_out_seen: bool = False,
        other_cohort: bool = False,
        by_position: bool = False,
        request_id: str | None = None,
        **settings: Any,
    ) -> Job:
        """As `evaluate`, but returns once the job is queued. See `wait`."""
        test = {"leave_out_seen": leave_out_seen, "other_cohort": other_cohort, "by_position": by_position}
        if model is None:
            if needless := [name for name, value in test.items() if value]:
                raise InvalidArgumentError(f"{listed(needless)} is for testing a trained model; give model too")
            message = _settings.to_message(settings)
            data = labelled(bags, labels, task=task, groups=groups, covariates=covariates)
            work = {"settings": message, "plan": fold_plan(data, cv, repeats, folds)}
            return self._submit(data, None, _settings.imputes(message), request_id, cross_validate=work)
        options = {"cv": cv, "repeats": repeats, "folds": folds, **settings}
        if needless := [name for name, value in options.items() if value is not None]:
            raise InvalidArgumentError(f"testing a trained model fits nothing; leave out {listed(needless)}")
        found = self.get_model(model)
        data = labelled(
            bags, labels, task=task, groups=groups, covariates=covariates, model=found, by_position=by_position
        )
        columns = model_columns(data, found, by_position)
        # The columns are matched by now, also those that differ from the model's in letter case.
        work = test | {"model": _reference(found), "by_position": by_position or columns is not None}
        return self._submit(data, columns, found.imputes, request_id, test=work)

    def held_out(self, evaluation: Evaluation | Job | str) -> HeldOut:
        """The predictions behind an evaluation, given itself or its job."""
        job = self.get_job(evaluation.job_id if isinstance(evaluation, Evaluation) else evaluation)
        if job.evaluation is None:
            raise FailedPreconditionError(f"job {job.id} is not an evaluation that succeeded")
        parts = self._connection.repeat(lambda: list(self._connection.call("ReadPredictions", [{"job_id": job.id}])))
        return read_held_out(job.evaluation, [one for part in parts for one in part.predictions])

    # Asking a model

    def predict(
        self, model: ModelLike, bags: BagsLike, *, covariates: CovariatesLike | None = None, by_position: bool = False
    ) -> Predictions:
        """What is each bag? One version answers for all.

        Features are matched by name if both sides have names. Plain arrays are taken in their order, and so, with
        `by_position`, are columns whose names the model does not know. A model's covariates come from `covariates`,
        the `Bags` or the frame.
        """
        found = self.get_model(model)
        data = unlabelled(bags, covariates, found, by_position)
        columns = model_columns(data, found, by_position)
        with reporting(self._progress, "Predicting") as report:
            answers = list(Scorer(self._connection, found, data, columns, report).predict())
        result = read_predictions(found, answers)
        _warn_of_bags(result.warnings)
        return result

    def localize(
        self,
        model: ModelLike,
        bags: BagsLike,
        *,
        covariates: CovariatesLike | None = None,
        top: int | None = None,
        class_name: object = None,
        matches: int | None = 10,
        by_position: bool = False,
    ) -> Localizations:
        """Which instances say so? Explains `class_name`, else the model's `witness_class`, else the predicted one.

        Of several labels, `class_name` names one; the default is the most probable. Regression and survival explain
        their value or risk.

        `top` asks for only the best instances of each bag, and `matches` for only the strongest concepts.
        None means all. `covariates` and `by_position` are as in `predict`.
        """
        options = {
            "class_name": to_text(class_name, "class_name"),
            "top": 0 if top is None else _settings.whole_number(top, "top", least=1, bits=64),
            "top_matches": 0 if matches is None else _settings.whole_number(matches, "matches", least=1),
        }
        found = self.get_model(model)
        classes = found.classes
        data = unlabelled(bags, covariates, found, by_position)
        columns = model_columns(data, found, by_position)
        with reporting(self._progress, "Localizing") as report:
            answers = Scorer(self._connection, found, data, columns, report).localize(options)
            rows = zip(answers, data, data.instance_ids or [None] * len(data), strict=True)
            results = tuple(read_localization(answer, classes, len(bag), ids) for answer, bag, ids in rows)
        _warn_of_bags({one.bag_id: one.warnings for one in results if one.warnings})
        return Localizations(ModelId(found.name, found.version, found.digest), classes, results)

    # Jobs

    def list_jobs(self) -> list[Job]:
        return [_records.read_job(job) for job in self._connection.ask_for_all("ListJobs", "jobs")]

    def get_job(self, job: Job | str) -> Job:
        return _records.read_job(self._connection.ask("GetJob", id=_id_of(job)))

    def cancel_job(self, job: Job | str) -> Job:
        """Changes nothing if it has ended."""
        return _records.read_job(self._connection.ask("CancelJob", id=_id_of(job)))

    def wait(self, job: Job | str, *, timeout: float | None = None) -> Job:
        """Returns the job once it has succeeded, and raises JobError if it fails or is cancelled.

        After an interrupt, or DeadlineExceededError at `timeout` seconds, the job goes on.
        """
        deadline = None if timeout is None else time.monotonic() + timeout
        latest = self.get_job(job)
        with reporting(self._progress, "Training" if latest.kind == "train" else "Evaluating") as report:
            # Each watch that was answered earns the next its full patience.
            while not latest.done:
                latest = self._connection.repeat(lambda: self._watch(_id_of(job), deadline, report))
            if latest.state == "SUCCEEDED":
                report(1.0)
        if latest.state == "SUCCEEDED":
            for text in dict.fromkeys(latest.warnings + (latest.evaluation.warnings if latest.evaluation else ())):
                warn(text)
            return latest
        cause = "was cancelled" if latest.state == "CANCELLED" else f"failed: {latest.error}"
        raise JobError(f"job {latest.id} {cause}", latest.id)

    # Models

    def list_models(self) -> list[ModelVersion]:
        """Every version, by name and then number."""
        return [_records.read_version(one) for one in self._connection.ask_for_all("ListModels", "versions")]

    def get_model(self, model: ModelLike) -> Model:
        found = _records.read_model(self._connection.ask("GetModel", model=_reference(model)))
        if isinstance(model, ModelId) and found.digest != model.digest:
            raise NotFoundError(f"{model} at {self.address} is another model than the one given: the digests differ")
        return found

    def export_model(self, model: ModelLike, path: FilePath) -> None:
        """Writes the model file, which `import_model` and `milserved --model` read. A failure leaves the old file."""
        write_whole(path, self._export(model))

    def import_model(self, name: str, path: FilePath, *, promote: bool = True, replace: bool = False) -> Model:
        """Adds a model file as a new version of `name`, with the options of `train`. Never repeated."""
        with Path(path).open("rb") as file:
            return self._import(name, iter(lambda: file.read(BLOCK_BYTES), b""), promote, replace)

    def set_threshold(
        self,
        model: ModelLike,
        threshold: float | None = None,
        *,
        target_sensitivity: float | None = None,
        positive_class: object = None,
        promote: bool = True,
    ) -> Model:
        """Adds a version of a model of two classes that differs only in its threshold. Never repeated.

        Give the probability from which a bag is positive, or the share of positive bags to find. If neither the
        names nor training said which class is positive, confirm the model's second as `positive_class`.
        """
        given = {"threshold": threshold, "target_sensitivity": target_sensitivity, "positive_class": positive_class}
        wanted = _settings.to_keywords(_settings.to_message(given))
        version = self._connection.ask_once("SetThreshold", model=self._exact(model), no_promote=not promote, **wanted)
        return self._added(_records.read_model_id(version.id), promote)

    def promote_model(self, model: ModelLike) -> ModelVersion:
        """Pins the name to this version; a bare name, to its newest, unless that could undo a rollback."""
        return _records.read_version(self._connection.ask("PromoteModel", model=self._exact(model)))

    def unpin_model(self, name: str) -> int | None:
        """Lets the name follow new versions again. Returns the version that it now points to."""
        return self._connection.ask("UnpinModel", name=_checked_name(name)).serving_version or None

    def delete_model(self, model: ModelLike, *, force: bool = False) -> list[int]:
        """Deletes a version, or with a bare name all of them, and returns their numbers. Never repeated.

        A name with a pinned version needs `force`.
        """
        return list(self._connection.ask_once("DeleteModel", model=self._exact(model), force=force).deleted_versions)

    # Data sets

    def list_datasets(self) -> list[Dataset]:
        return [_records.read_dataset(one) for one in self._connection.ask_for_all("ListDatasets", "datasets")]

    def delete_dataset(self, dataset: Dataset | str) -> None:
        """Never repeated."""
        self._connection.ask_once("DeleteDataset", id=_id_of(dataset))

    def _added(self, model: ModelId, promote: bool) -> Model:
        found = self.get_model(model)
        if promote and not found.serving:
            warn(
                f"{found} was added, but {found.name!r} stays with another version; promote_model('{found}') serves it"
            )
        return found

    def _exact(self, model: ModelLike) -> Fields:
        """A result from one server must not stand for its namesake on another."""
        if isinstance(model, ModelId):
            self.get_model(model)
        return _reference(model)

    def _export(self, model: ModelLike) -> bytes:
        request = {"model": self._exact(model)}
        return self._connection.repeat(
            lambda: b"".join(part.chunk for part in self._connection.call("ExportModel", [request]))
        )

    def _import(self, name: str, chunks: Iterator[bytes], promote: bool, replace: bool = False) -> Model:
        opening = {"name": _checked_name(name), "no_promote": not promote, "replace": replace}

        def requests() -> Iterator[Fields]:
            yield opening
            yield from ({"chunk": chunk} for chunk in chunks)

        (version,) = self._connection.call("ImportModel", requests())
        return self._added(_records.read_model_id(version.id), promote)

    def _submit(
        self, bags: Bags, columns: list[int] | None, imputing: bool, request_id: str | None, **work: Fields
    ) -> Job:
        # The id makes it safe to repeat.
        request = {"request_id": request_id or uuid.uuid4().hex, **work}
        manifest = outline(bags, columns, imputing)
        # Hashing may take minutes, so all that can be refused without it is refused first.
        self._connection.ask("CheckJob", job=request, manifest=manifest)
        check_precision(bags, columns)
        with reporting(self._progress, "Uploading") as report:
            upload = Upload(bags, columns, manifest, report)
            dataset = self._connection.repeat(lambda: upload.send(self._connection, "from Python"))
        return _records.read_job(self._connection.ask("CreateJob", dataset_id=dataset.id, **request))

    def _finish(self, job: Job) -> Job:
        try:
            return self.wait(job)
        except KeyboardInterrupt:
            with suppress(MilserveError):
                self._connection.ask_once("CancelJob", id=job.id)
            raise

    def _watch(self, job_id: str, deadline: float | None, report: Report) -> Job:
        """The job as it was last seen, when it has ended or the stream broke off."""
        seen = None
        timeout = None if deadline is None else max(0, deadline - time.monotonic())
        try:
            with closing(self._connection.call("WatchJob", [{"id": job_id}], timeout)) as changes:
                for seen in changes:
                    report(seen.progress)
        except DeadlineExceededError:
            raise DeadlineExceededError(f"job {job_id} has not ended in time; it goes on") from None
        except UnavailableError:
            if seen is None:
                raise
        if seen is None:
            raise UnavailableError(f"the server at {self.address} ended the watch of job {job_id} early")
        job = _records.read_job(seen)
        if not job.done:
            time.sleep(0.2)
        return job


def _checked_name(name: object) -> str:
    if not isinstance(name, str):
        raise InvalidArgumentError(f"the model's name comes first and is text, not a {type(name).__name__}")
    if not re.fullmatch(_NAME, name):
        raise InvalidArgumentError(f"a model's name is {_NAME_RULE}, not {name!r}")
    return name


def _reference(model: ModelLike) -> Fields:
    if isinstance(model, ModelId):
        return {"name": model.name, "version": model.version}
    if not isinstance(model, str) or ":" not in model:
        return {"name": _checked_name(model)}
    name, _, version = model.partition(":")
    if not re.fullmatch("[1-9][0-9]{0,17}", version):
        raise InvalidArgumentError(f"a model is NAME or NAME:VERSION, with versions from 1, not {model!r}")
    return {"name": _checked_name(name), "version": int(version)}


def _id_of(thing: Job | Dataset | str) -> str:
    return thing if isinstance(thing, str) else thing.id


def _warn_of_bags(warnings: Mapping[str, tuple[str, ...]]) -> None:
    if warnings:
        first, *others = warnings
        warn(f"bag {first!r}: {'; '.join(warnings[first])}" + (f". Likewise bags {listed(others)}" if others else ""))
