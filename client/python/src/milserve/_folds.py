"""How an evaluation divides the bags."""

from collections.abc import Mapping
from typing import Any

from ._bags import Bags
from ._per_bag import PerBag, is_row
from ._settings import whole_number
from ._text import to_text
from .errors import InvalidArgumentError


def fold_plan(bags: Bags, cv: int | None, repeats: int | None, folds: PerBag | None) -> dict[str, Any]:
    """The fields of a FoldPlan."""
    if folds is None:
        return {
            "folds": 0 if cv is None else whole_number(cv, "cv", least=2),
            "repeats": 0 if repeats is None else whole_number(repeats, "repeats", least=1),
        }
    if cv is not None or repeats is not None:
        raise InvalidArgumentError("give either folds, or cv and repeats")
    if not isinstance(folds, Mapping) and not hasattr(folds, "__len__"):
        raise InvalidArgumentError("folds needs an entry for each bag; for a number of folds, give cv")
    rows = []
    for bag_id, entry in zip(bags.ids, bags._order.arrange(folds, "folds"), strict=True):
        cells = entry if is_row(entry) else [entry]
        rows.append([to_text(cell, f"the fold of bag {bag_id!r}") for cell in cells])
        if not rows[-1] or len(rows[-1]) != len(rows[0]):
            raise InvalidArgumentError(f"bag {bag_id!r} needs one fold for each repeat, but has {len(rows[-1])}")
    return {"assignments": [{"folds": repeat} for repeat in zip(*rows, strict=True)]}
