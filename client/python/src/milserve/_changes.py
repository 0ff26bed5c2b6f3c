# mypy: disable-error-code="import-untyped,import-not-found"
"""The bags that two versions answer differently, by the rules of `milserve models diff`."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._results import Predictions
from .errors import InvalidArgumentError

_SURVIVAL_TOLERANCE = 0.1


@dataclass(frozen=True, eq=False)
class Changes:
    """The bags whose answer changed, in the order in which they were given."""

    bag_ids: NDArray[np.str_]
    # Positions in the bags.
    bag_indexes: NDArray[np.int64] = field(repr=False)
    # The largest difference of a probability, of the value, or of the chance to survive. NaN if one has no answer.
    sizes: NDArray[np.float64] = field(repr=False)
    # The answers for all bags.
    old: Predictions = field(repr=False)
    new: Predictions = field(repr=False)

    def __len__(self) -> int:
        return len(self.bag_ids)

    def to_frame(self) -> Any:
        """A pandas frame with `change`, and with the columns of `Predictions.to_frame` after old_ and new_."""
        import pandas

        sides = {"old_": self.old, "new_": self.new}
        frames = [one.to_frame().set_index("bag_id").add_prefix(prefix) for prefix, one in sides.items()]
        return pandas.concat(frames, axis=1).iloc[self.bag_indexes].assign(change=self.sizes).reset_index()


def find_changes(old: Predictions, new: Predictions, tolerance: float | None) -> Changes:
    if (old.task, set(old.classes)) != (new.task, set(new.classes)):
        raise InvalidArgumentError(f"{old.model} and {new.model} differ in their task or classes, so all answers do")
    order = [new.classes.index(name) for name in old.classes]
    if len(old.values):
        sizes = abs(new.values - old.values)
        changed = sizes > (np.ptp(old.intervals, axis=1) / 4 if tolerance is None else tolerance)
    elif len(old.risks):
        passed = np.searchsorted(new.survival_times, old.survival_times, side="right")
        sizes = abs(np.insert(new.survival, 0, 1, axis=1)[:, passed] - old.survival).max(axis=1, initial=0)
        changed = sizes > (_SURVIVAL_TOLERANCE if tolerance is None else tolerance)
    else:
        sizes = abs(new.probabilities[:, order] - old.probabilities).max(axis=1)
        changed = old.labels != new.labels if old.labels.ndim == 1 else (old.labels != new.labels[:, order]).any(axis=1)
        changed |= sizes > (np.inf if tolerance is None else tolerance)
    old_failed, new_failed = (np.array([bag_id in one.errors for bag_id in one.bag_ids]) for one in (old, new))
    indexes = np.flatnonzero(np.where(old_failed | new_failed, old_failed != new_failed, changed))
    return Changes(old.bag_ids[indexes], indexes, np.where(old_failed | new_failed, np.nan, sizes)[indexes], old, new)
