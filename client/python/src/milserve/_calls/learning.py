"""Uploads labelled bags, and makes jobs of them."""

import inspect
import uuid
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, ParamSpec, TypeVar

from .. import _settings
from .._bags import Bags, BagsLike, CovariatesLike, GroupsLike
from .._connection import Fields
from .._details import check_details, wire_details
from .._evaluations import Evaluation
from .._folds import bag_column, fold_plan, site_columns
from .._inputs import check_precision, labelled, model_columns
from .._keywords import in_keywords
from .._marks import MarksLike, marked
from .._outcome import LabelsLike, texts_of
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


def _numbers_by_column(given: object, what: str) -> list[str]:
    if not isinstance(given, Mapping):
        return list(texts_of(given, what))
    return [f"{column}={number}" for column, numbers in given.items() for number in texts_of(numbers, what)]


def _study_options(bags: Bags, missing_codes: object, real_values: object) -> Fields | None:
    assert bags._outcome is not None
    read_as_real = ",".join(texts_of(bags._origin.flags.get("real_values"), "real_values"))
    options = {
        "no_groups": bags._origin.groups_stated and not bags.groups,
        "classes": bags._outcome.form == "class" and not bags._outcome.implied,
        "event_value": bags._outcome.event_value,
        "missing_codes": _numbers_by_column(missing_codes, "missing_codes"),
        "real_values": _numbers_by_column(real_values, "real_values") + list(filter(None, read_as_real.split(","))),
    }
    return options if any(options.values()) else None


class _Needs(NamedTuple):
    """What a job makes of the instances."""

    imputing: bool
    positions: bool
    types: bool

    @classmethod
    def of_model(cls, model: Model) -> "_Needs":
        return cls(model.imputes, model.neighbours > 0, bool(model.types))


class LearningCalls(JobCalls, ModelCalls):
    def start_training(
        self,
        name: str,
        bags: BagsLike,
        labels: LabelsLike | None = None,
        *,
        task: str | None = None,
        groups: GroupsLike | None = None,
        covariates: CovariatesLike | None = None,
        missing_codes: object = None,
        real_values: object = None,
        marks: MarksLike | None = None,
        promote: bool = True,
        replace: bool = False,
        request_id: str | None = None,
        **settings: Any,
    ) -> Job:
        """As `train`, but returns once the job is queued. See `wait`."""
        message = _settings.to_message(settings)
        work = {"model_name": checked_name(name), "settings": message, "no_promote": not promote, "replace": replace}
        data = labelled(bags, labels, task=task, groups=groups, covariates=covariates, keep=message.keep_features)
        request = {"request_id": request_id, "train": work, "study": _study_options(data, missing_codes, real_values)}
        return self._submit_learning(data, marks, message, request)

    @_with_arguments_of(start_training)
    def train(self, *arguments: Any, **options: Any) -> Model:
        """Trains a new version of the model `name`, and waits for it. An interrupt cancels the job.

        `bags` is a list of arrays or tensors of (instances, features), a dict of them by id, a pandas frame or AnnData
        with a row for each instance, or `Bags`. `labels`, `task`, `groups` and `covariates` are as in `Bags`, or
        name columns of the frame. `settings` are the fields of settings.proto, such as `algorithm="jc2mil"`,
        `missing="impute"`, `transform="arcsinh:150"`, `neighbours=10` or `use_types=True`; what is not given is
        searched. `marks` are as in `marked`.

        `missing_codes` are numbers such as 999 that stand for a missing outcome or covariate, and `real_values` those
        that only look like it. Each is a number, a list, or a dict of them by column.

        With `promote=False` the bare name keeps its version. A version with other inputs or answers than the
        one that serves needs that or `replace=True`. The same call with the same `request_id` finds the first
        job and makes no second.
        """
        model = self._finish(self.start_training(*arguments, **options)).model
        assert model is not None
        return self._added(model, options.get("promote", True))

    def recalibrate(
        self,
        model: ModelLike,
        bags: BagsLike,
        labels: LabelsLike | None = None,
        *,
        groups: GroupsLike | None = None,
        covariates: CovariatesLike | None = None,
        missing_codes: object = None,
        real_values: object = None,
        promote: bool = True,
        leave_out_seen: bool = False,
        other_cohort: bool = False,
        by_position: bool = False,
    ) -> Model:
        """Adds a version whose probabilities, threshold and novelty are fitted to labelled bags of a new site.

        A few dozen bags are enough. The version's `card["recalibration"]` names its origin. The arguments are those
        of `evaluate` with a `model`, and `promote` is that of `train`.
        """
        found = self.get_model(model)
        data = labelled(
            bags, labels, task=None, groups=groups, covariates=covariates, model=found, by_position=by_position
        )
        columns = model_columns(data, found, by_position)
        work = {"version": found.version, "leave_out_seen": leave_out_seen, "other_cohort": other_cohort}
        work["by_position"] = by_position or columns is not None
        train = {"model_name": found.name, "no_promote": not promote, "recalibrate": work}
        request = {"request_id": None, "train": train, "study": _study_options(data, missing_codes, real_values)}
        made = self._finish(self._submit(data, columns, _Needs.of_model(found), request)).model
        assert made is not None
        return self._added(made, promote)

    def start_evaluation(
        self,
        bags: BagsLike,
        labels: LabelsLike | None = None,
        *,
        task: str | None = None,
        groups: GroupsLike | None = None,
        covariates: CovariatesLike | None = None,
        missing_codes: object = None,
        real_values: object = None,
        marks: MarksLike | None = None,
        cv: int | None = None,
        repeats: int | None = None,
        folds: PerBag | None = None,
        folds_by: PerBag | None = None,
        by: PerBag | None = None,
        learning_curve: bool = False,
        heat_maps: bool = False,
        populations: bool = False,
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
            _refuse_given(
                "testing a trained model fits nothing; leave out {}",
                **plan,
                **settings,
                learning_curve=learning_curve,
                marks=marks,
            )
        heat_maps = heat_maps or populations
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
            keep=message.keep_features,
            columns=[name for name in (by, folds_by) if isinstance(name, str)],
            model=found,
            by_position=by_position,
        )
        evidence: Fields = {"keep_heat_maps": bool(heat_maps), "heat_map_target": to_text(class_name, "class_name")}
        evidence |= {
            "sites": site_columns(data),
            "learning_curve": bool(learning_curve),
            "populations": bool(populations),
        }
        request: Fields = {"request_id": request_id, "evidence": evidence | {"by": bag_column(data, by, "by")}}
        request["study"] = _study_options(data, missing_codes, real_values)
        if found is None:
            request["cross_validate"] = {"settings": message, "plan": fold_plan(data, **plan)}
            return self._submit_learning(data, marks, message, request)
        columns = model_columns(data, found, by_position)
        # The columns are matched by now, also those that differ from the model's in letter case.
        request["test"] = test | {"model": reference(found), "by_position": by_position or columns is not None}
        return self._submit(data, columns, _Needs.of_model(found), request)

    @_with_arguments_of(start_evaluation)
    def evaluate(self, *arguments: Any, **options: Any) -> Evaluation:
        """Cross-validates the whole recipe, tuning included, and waits. An interrupt cancels the job.

        The default is `cv=5` stratified folds, once, or the folds that were `read` with the bags. Or `folds` gives
        each bag the fold that tests it (None if it is only trained on), or a list of these with one for each repeat.
        Or `folds_by` leaves out one site at a time, or with `cv` deals whole sites into that many folds. `by` adds the
        figures of each subgroup. Each of these two names a column of the frame or of the `Bags`, or has a value for
        each bag. Columns that are named like a site or a batch give `shortcuts`. `learning_curve` also trains on fewer
        groups. `heat_maps` keeps a map of each tested bag, which explains `class_name` as `localize` does.
        `populations` keeps them too, and finds the groups of like instances whose share goes with the outcome. The
        other arguments are those of `train`.

        With `model`, it fits nothing and tests that model on the bags. It fails if the model was trained on some of
        them or of their groups. `leave_out_seen` then tests the rest, and `other_cohort` says that the groups only
        happen to have the same ids. `by_position` is as in `predict`.
        """
        evaluation = self._finish(self.start_evaluation(*arguments, **options)).evaluation
        assert evaluation is not None
        return evaluation

    def _submit_learning(self, bags: Bags, marks: MarksLike | None, settings: Message, request: Fields) -> Job:
        """`settings` is the message within `request`."""
        settings.keep_features.extend(name for name in bags._origin.kept if name not in settings.keep_features)
        settings.transform = settings.transform or to_text(bags._origin.flags.get("transform"), "transform")
        bags = bags if marks is None else marked(bags, marks)
        request["marks"] = [one for own in bags._marks or () for one in own]
        needs = _Needs(_settings.imputes(settings), settings.neighbours > 0, settings.use_types)
        return self._submit(bags, None, needs, request)

    def _submit(self, bags: Bags, columns: list[int] | None, needs: _Needs, request: Fields) -> Job:
        # The id makes it safe to repeat.
        request["request_id"] = request["request_id"] or uuid.uuid4().hex
        stated = ("outcome_columns", "group_column", "position_columns", "section_columns")
        origin = {name: getattr(bags._origin, name) for name in stated}
        request |= {"origin": origin, "warnings": bags.warnings}
        # Hashing may take minutes, so all that can be refused without it is refused first.
        try:
            study = self._connection.ask("CheckJob", job=request, **outline(bags, columns, needs.imputing)).study
        except InvalidArgumentError as error:
            raise InvalidArgumentError(in_keywords(str(error))) from None
        request["warnings"] = (*bags.warnings, *study.warnings)
        if not study.groups_from_ids:
            origin["group_column"] = study.group_column
        manifest = study.manifest
        if study.position_features:
            bags._take_positions([manifest.feature_names[feature] for feature in study.position_features])
        check_details(bags, positions=needs.positions, types=needs.types)
        used = sorted(set(range(bags.features)) - set(study.unused_features))
        check_precision(bags, used if columns is None else columns)
        with reporting(self._progress, "Uploading") as report:
            upload = Upload(bags, columns, manifest, report)
            return read_job(self._connection.repeat(lambda: self._create_job(bags, upload, needs, request)))

    def _create_job(self, bags: Bags, upload: Upload, needs: _Needs, request: Fields) -> Message:
        """One step to repeat, since an upload that no job names yet may be gone when CreateJob comes."""
        dataset = upload.send(self._connection, bags._origin.description)
        maps = request.get("evidence", {}).get("keep_heat_maps", False)
        wanted = {"types": needs.types or "train" not in request, "layout": needs.positions or maps, "ids": maps}
        if wire_details(bags, 0, **wanted):
            each = ({"bag_index": bag, "details": wire_details(bags, bag, **wanted)} for bag in range(len(bags)))
            (answer,) = self._connection.call("UploadInstanceDetails", each)
            request.setdefault("evidence", {})["instance_details_id"] = answer.id
        return self._connection.ask_once("CreateJob", dataset_id=dataset.id, **request)
