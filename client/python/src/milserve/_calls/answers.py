"""Asks a model about bags."""

from collections.abc import Iterator, Mapping

from .._bags import BagsLike, CovariatesLike
from .._changes import Changes, find_changes
from .._inputs import model_columns, set_aside_faulty, unlabelled
from .._progress import Report, reporting
from .._records import Model, ModelId
from .._results import Localizations, Predictions, read_localization, read_predictions
from .._scoring import Scorer
from .._settings import whole_number
from .._text import listed, to_text, warn
from .base import ModelLike
from .models import ModelCalls


class AnswerCalls(ModelCalls):
    def predict(
        self,
        model: ModelLike,
        bags: BagsLike,
        *,
        covariates: CovariatesLike | None = None,
        by_position: bool = False,
        keep_going: bool = False,
        allow_out_of_range: bool = False,
    ) -> Predictions:
        """What is each bag? One version answers for all.

        Features are matched by name if both sides have names. Plain arrays are taken in their order, and so, with
        `by_position`, are columns whose names the model does not know. A model's covariates come from `covariates`,
        the `Bags` or the frame.

        One bad bag fails the call. With `keep_going` it is listed in `errors`, and the others are answered. A bag
        that is foreign beyond doubt, or has a feature that is dead or far out of its training range, is bad unless
        `allow_out_of_range`. Of the others, read the `status`.
        """
        found = self.get_model(model)
        with reporting(self._progress, "Predicting") as report:
            scorer = self._scorer(found, bags, covariates, by_position, keep_going, allow_out_of_range, report)
            result = read_predictions(found, list(scorer.predict()))
        _warn_of_bags(result.warnings, result.errors, list(result.status))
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
        keep_going: bool = False,
        allow_out_of_range: bool = False,
    ) -> Localizations:
        """Which instances say so? Explains `class_name`, else the model's `witness_class`, else the predicted one.

        Of several labels, `class_name` names one; the default is the most probable. Regression and survival explain
        their value or risk.

        `top` asks for only the best instances of each bag, and `matches` for only the strongest concepts.
        None means all. The other arguments are those of `predict`.
        """
        options = {
            "class_name": to_text(class_name, "class_name"),
            "top": 0 if top is None else whole_number(top, "top", least=1, bits=64),
            "top_matches": 0 if matches is None else whole_number(matches, "matches", least=1),
        }
        found = self.get_model(model)
        with reporting(self._progress, "Localizing") as report:
            scorer = self._scorer(found, bags, covariates, by_position, keep_going, allow_out_of_range, report)
            answers = enumerate(scorer.localize(options))
            each = tuple(read_localization(answer, found.classes, scorer.bags, index) for index, answer in answers)
        result = Localizations(ModelId(found.name, found.version, found.digest), found.classes, each)
        _warn_of_bags(
            {one.bag_id: one.warnings for one in each if one.warnings}, result.errors, [one.status for one in each]
        )
        return result

    def changed_answers(
        self,
        old: ModelLike,
        new: ModelLike,
        bags: BagsLike,
        *,
        tolerance: float | None = None,
        covariates: CovariatesLike | None = None,
        by_position: bool = False,
        allow_out_of_range: bool = False,
    ) -> Changes:
        """Which bags would another version answer differently? Needs no labels.

        An answer changes if its class or labels do, if only one version refuses the bag, or if a probability or the
        value moves by more than `tolerance`. By default that is a quarter of the old 90% interval for regression, 0.1
        for the chance to survive, and no limit otherwise. The other arguments are those of `predict`.
        """
        # An iterator could be read only once.
        bags = list(bags) if isinstance(bags, Iterator) else bags
        options = {"by_position": by_position, "keep_going": True, "allow_out_of_range": allow_out_of_range}
        before, after = (self.predict(model, bags, covariates=covariates, **options) for model in (old, new))
        return find_changes(before, after, tolerance)

    def _scorer(
        self,
        model: Model,
        bags: BagsLike,
        covariates: CovariatesLike | None,
        by_position: bool,
        keep_going: bool,
        allow_out_of_range: bool,
        report: Report,
    ) -> Scorer:
        bags, faults = set_aside_faulty(bags, model) if keep_going else (bags, None)
        data = unlabelled(bags, covariates, model, by_position)
        columns = model_columns(data, model, by_position)
        return Scorer(self._connection, model, data, columns, report, faults, bool(allow_out_of_range))


def _warn_of_bags(
    warnings: Mapping[str, tuple[str, ...]], errors: Mapping[str, str], statuses: list[str | None]
) -> None:
    # One in 30 is unfamiliar by chance.
    if (unfamiliar := statuses.count("unfamiliar")) > 2 + len(statuses) // 6:
        warn(f"{unfamiliar} of the {len(statuses)} bags are unfamiliar to the model, so do not rely on its answers")
    if warnings:
        first, *others = warnings
        warn(f"bag {first!r}: {'; '.join(warnings[first])}" + (f". Likewise bags {listed(others)}" if others else ""))
    if errors:
        warn(f"there is no answer for bags {listed(errors)}; `errors` says why. First, {next(iter(errors.values()))}")
