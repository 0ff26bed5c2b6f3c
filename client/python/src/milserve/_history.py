"""Which versions a name has pointed to, and how each was evaluated."""

from dataclasses import dataclass, field
from datetime import datetime

from ._figures import intervals_of, values_of
from ._schema import Message, enum_word, to_datetime


@dataclass(frozen=True)
class ServingChange:
    # What the bare name pointed to from then on; None for nothing.
    version: int | None
    # "added", "promoted", "rollback", "unpinned" or "deleted"; "unspecified" from before the store kept a history.
    cause: str
    time: datetime
    # Whether a later rollback undid it.
    rolled_back: bool


@dataclass(frozen=True)
class VersionEvaluation:
    version: int
    job_id: str
    # True for a cross-validation with the version's data and settings; False for a test of the version itself.
    cross_validated: bool
    dataset_id: str = field(repr=False)
    end_time: datetime = field(repr=False)
    bags: int
    figures: dict[str, float] = field(hash=False)
    intervals: dict[str, tuple[float, float]] = field(repr=False, hash=False)


@dataclass(frozen=True)
class History:
    """Newest first."""

    changes: tuple[ServingChange, ...]
    evaluations: tuple[VersionEvaluation, ...]


def _read_change(one: Message) -> ServingChange:
    return ServingChange(one.version or None, enum_word(one, "cause"), to_datetime(one.time), one.rolled_back)


def _read_evaluation(one: Message) -> VersionEvaluation:
    return VersionEvaluation(
        version=one.version,
        job_id=one.job_id,
        cross_validated=one.cross_validated,
        dataset_id=one.dataset_id,
        end_time=to_datetime(one.end_time),
        bags=one.bags,
        figures=values_of(one.figures),
        intervals=intervals_of(one.figures),
    )


def read_history(answer: Message) -> History:
    return History(tuple(map(_read_change, answer.changes)), tuple(map(_read_evaluation, answer.evaluations)))
