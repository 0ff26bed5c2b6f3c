"""How an evaluation divides the bags, into folds and into subgroups."""

from collections.abc import Mapping
from typing import Any

from ._bags import Bags
from ._columns import find_columns, has_columns
from ._per_bag import PerBag, is_row
from ._settings import whole_number
from ._subjects import names_a_site
from ._text import listed, to_text
from .errors import InvalidArgumentError


def bag_column(bags: Bags, given: PerBag | None, what: str) -> dict[str, Any] | None:
    """The fields of a BagColumn, from a column's name or from a value for each bag."""
    if given is None:
        return None
    if not isinstance(given, str):
        name = getattr(given, "name", None)
        return {"name": name if isinstance(name, str) else "subgroup", "values": bags._order.column(given, what).cells}
    known = {column.name: column.cells for column in bags._covariates} | bags.columns
    if not has_columns([given], known):
        raise InvalidArgumentError(
            f"{what} names the column {given!r}, but the bags have {listed(known) or 'none'}; give a value for each "
            f"bag, or keep the column with read(..., columns=[{given!r}]) or Bags(..., columns=...)"
        )
    name = list(known)[find_columns([given], list(known), "the bags' table")[0]]
    return {"name": name, "values": known[name]}


def site_columns(bags: Bags) -> list[dict[str, Any]]:
    """The fields of a BagColumn for each column that is named like a site or a batch."""
    known = {column.name: column.cells for column in bags._covariates} | bags.columns
    return [{"name": name, "values": known[name]} for name in sorted(known) if names_a_site(name)]


def fold_plan(
    bags: Bags, cv: int | None, repeats: int | None, folds: PerBag | None, folds_by: PerBag | None
) -> dict[str, Any]:
    """The fields of a FoldPlan."""
    drawn = cv is not None or repeats is not None
    if folds is not None and (drawn or folds_by is not None):
        raise InvalidArgumentError("give either folds, or folds_by, cv and repeats")
    if folds is None and folds_by is None and not drawn:
        folds = bags.folds
    if folds is None:
        return {
            "folds": 0 if cv is None else whole_number(cv, "cv", least=2),
            "repeats": 0 if repeats is None else whole_number(repeats, "repeats", least=1),
            "by": bag_column(bags, folds_by, "folds_by"),
        }
    if not isinstance(folds, Mapping) and not hasattr(folds, "__len__"):
        raise InvalidArgumentError("folds needs an entry for each bag; for a number of folds, give cv")
    rows = []
    for bag_id, entry in zip(bags.ids, bags._order.arrange(folds, "folds"), strict=True):
        cells = entry if is_row(entry) else [entry]
        rows.append([to_text(cell, f"the fold of bag {bag_id!r}") for cell in cells])
        if not rows[-1] or len(rows[-1]) != len(rows[0]):
            raise InvalidArgumentError(f"bag {bag_id!r} needs one fold for each repeat, but has {len(rows[-1])}")
    return {"assignments": [{"folds": repeat} for repeat in zip(*rows, strict=True)]}
