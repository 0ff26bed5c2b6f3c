"""Uploads labelled bags, and makes jobs of them."""

import inspect
import uuid
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from .. import _settings
from .._bags import Bags, BagsLike, CovariatesLike
from .._connection import Fields
from .._evaluations import Evaluation
from .._folds import bag_column, fold_plan
from .._inputs import check_nuisances, check_precision, labelled, model_columns
from .._instances import detail_requests
from .._outcome import LabelsLike
from .._per_bag import PerBag
from .._progress import reporting
from .._records import Job, Model, read_job
from .._schema import Message
from .._text import listed, to_text
from .._upload import Upload, outline
from ..errors import InvalidArgumentError
from .base import ModelLike, checked_name, reference
from .jobs import JobCalls
from .models import ModelCalls

P = ParamSpec("P")
T = TypeVar("T")


def _with_arguments_of(original: Callable[P, Job]) -> Callable[[Callable[..., T]], Callable[P, T]]:
    """For type checkers and `help`."""

    def decorate(method: Callable[..., T]) -> Callable[P, T]:
        returned = inspect.signature(method).return_annotation
        vars(method)["__signature__"] = inspect.signature(original).replace(return_annotation=returned)
        return method

    return decorate


def _refuse_given(reason: str, **options: object) -> None:
    if given := [name for name, value in options.items() if value is not None and value is not False]:
        raise InvalidArgumentError(reason.format(listed(given)))


class LearningCalls(JobCalls, ModelCalls):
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
        work = {"model_name": checked_name(name), "settings": message, "no_promote": not promote, "replace": replace}
        data = labelled(bags, labels, task=task, groups=groups, covariates=covariates)
        return self._submit_learning(data, message, {"request_id": request_id, "train": work})

    @_with_arguments_of(start_training)
    def train(self, *arguments: Any, **options: Any) -> Model:
        """Trains a new version of the model `name`, and waits for it. An interrupt cancels the job.

        `bags` is a list of arrays or tensors of (instances, features), a dict of them by id, a pandas frame
        with a row for each instance, or `Bags`. `labels`, `task`, `groups` and `covariates` are as in `Bags`, or
        name columns of the frame. `settings` are the fields of settings.proto, such as `algorithm="jc2mil"`,
        `missing="impute"`, `seed=1` or `concepts=40`; what is not given is searched.

        With `promote=False` the bare name keeps its version. A version with other inputs or answers than the
        one that serves needs that or `replace=True`. The same call with the same `request_id` finds the first
        job and makes no second.
        """
        model = self._finish(self.start_training(*arguments, **options)).model
        assert model is not None
        return self._added(model, options.get("promote", True))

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
        folds_by: PerBag | None = None,
        by: PerBag | None = None,
        heat_maps: bool = False,
        class_name: object = None,
        model: ModelLike | None = None,
        leave_out_seen: bool = False,
        other_cohort: bool = False,
        by_position: bool = False,
        request_id: str | None = None,
        **settings: Any,
    ) -> Job:
        """As `evaluate`, but returns once the job is queued. See `wait`."""
        plan: Fields = {"cv": cv, "repeats": repeats, "folds": folds, "folds_by": folds_by}
        test = {"leave_out_seen": leave_out_seen, "other_cohort": other_cohort, "by_position": by_position}
        if model is None:
            _refuse_given("{} is for testing a trained model; give model too", **test)
        else:
            _refuse_given("testing a trained model fits nothing; leave out {}", **plan, **settings)
        if not heat_maps:
            _refuse_given("{} says what the heat maps explain; give heat_maps=True too", class_name=class_name)
        message = _settings.to_message(settings)
        found = None if model is None else self.get_model(model)
        data = labelled(
            bags,
            labels,
            task=task,
            groups=groups,
            covariates=covariates,
            columns=[name for name in (by, folds_by) if isinstance(name, str)],
            model=found,
            by_position=by_position,
        )
        evidence = {"keep_heat_maps": bool(heat_maps), "heat_map_target": to_text(class_name, "class_name")}
        request: Fields = {"request_id": request_id, "evidence": evidence | {"by": bag_column(data, by, "by")}}
        if found is None:
            request["cross_validate"] = {"settings": message, "plan": fold_plan(data, **plan)}
            return self._submit_learning(data, message, request)
        columns = model_columns(data, found, by_position)
        # The columns are matched by now, also those that differ from the model's in letter case.
        request["test"] = test | {"model": reference(found), "by_position": by_position or columns is not None}
        return self._submit(data, columns, found.imputes, request)

    @_with_arguments_of(start_evaluation)
    def evaluate(self, *arguments: Any, **options: Any) -> Evaluation:
        """Cross-validates the whole recipe, tuning included, and waits. An interrupt cancels the job.

        The default is `cv=5` stratified folds, once, or the folds that were `read` with the bags. Or `folds` gives
        each bag the fold that tests it (None if it is only trained on), or a list of these with one for each repeat.
        Or `folds_by` leaves out one site at a time. `by` adds the figures of each subgroup. Each of these two names a
        column of the frame or of the `Bags`, or has a value for each bag. `heat_maps` keeps a map of each tested
        bag, which explains `class_name` as `localize` does. The other arguments are those of `train`.

        With `model`, it fits nothing and tests that model on the bags. It fails if the model was trained on some of
        them or of their groups. `leave_out_seen` then tests the rest, and `other_cohort` says that the groups only
        happen to have the same ids. `by_position` is as in `predict`.
        """
        evaluation = self._finish(self.start_evaluation(*arguments, **options)).evaluation
        assert evaluation is not None
        return evaluation

    def _submit_learning(self, bags: Bags, settings: Message, request: Fields) -> Job:
        """`settings` is the message within `request`."""
        settings.keep_features.extend(name for name in bags._origin.kept if name not in settings.keep_features)
        check_nuisances(bags, settings.keep_features)
        return self._submit(bags, None, _settings.imputes(settings), request)

    def _submit(self, bags: Bags, columns: list[int] | None, imputing: bool, request: Fields) -> Job:
        # The id makes it safe to repeat.
        request["request_id"] = request["request_id"] or uuid.uuid4().hex
        request["origin"] = {"outcome_columns": bags._origin.outcome_columns, "group_column": bags._origin.group_column}
        request["warnings"] = bags.warnings
        manifest = outline(bags, columns, imputing)
        # Hashing may take minutes, so all that can be refused without it is refused first.
        self._connection.ask("CheckJob", job=request, manifest=manifest)
        check_precision(bags, columns)
        with reporting(self._progress, "Uploading") as report:
            upload = Upload(bags, columns, manifest, report)
            return read_job(self._connection.repeat(lambda: self._create_job(bags, upload, request)))

    def _create_job(self, bags: Bags, upload: Upload, request: Fields) -> Message:
        """One step to repeat, since an upload that no job names yet may be gone when CreateJob comes."""
        dataset = upload.send(self._connection, bags._origin.description)
        if evidence := request.get("evidence"):
            evidence["instance_details_id"] = self._upload_details(bags, evidence["keep_heat_maps"])
        return self._connection.ask_once("CreateJob", dataset_id=dataset.id, **request)

    def _upload_details(self, bags: Bags, for_maps: bool) -> str:
        """Empty if the evaluation has no use for any."""
        if not (bags.instance_types or (for_maps and (bags.coords or bags.instance_ids))):
            return ""
        (answer,) = self._connection.call("UploadInstanceDetails", detail_requests(bags, for_maps))
        return str(answer.id)
