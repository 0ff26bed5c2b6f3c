"""What `Bags` know of their instances, for results and for the server."""

from dataclasses import asdict

import numpy as np

from ._bags import Bags
from ._connection import Fields
from ._instances import InstanceDetails
from ._schema import WORDS
from .errors import InvalidArgumentError


def details_of(bags: Bags, position: int) -> InstanceDetails:
    each = {name: getattr(bags, name) for name in ("instance_ids", "instance_types", "coords", "sections")}
    own = {name: values[position] for name, values in each.items() if values}
    return InstanceDetails(**own, type_column=bags.type_column, points=bags.points, slides=bags._slides[position])


def wire_details(bags: Bags, position: int, *, types: bool = False, layout: bool = False, ids: bool = False) -> Fields:
    """The fields of an InstanceDetails, as far as they are asked for and known."""
    known = details_of(bags, position)
    details: Fields = {}
    if types and known.instance_types is not None:
        names, codes = np.unique(known.instance_types, return_inverse=True)
        details |= {"type_names": [name or WORDS["kMissingName"] for name in names.tolist()], "types": codes.tolist()}
        details["type_column"] = known.type_column
    if layout and known.slides:
        details["slides"] = list(map(asdict, known.slides))
    if layout and known.coords is not None:
        details |= dict(zip("xy", known.coords.T.tolist(), strict=True)) | {"points": known.points}
    if layout and known.sections is not None:
        details["sections"] = np.unique(known.sections, return_inverse=True)[1].tolist()
    if ids and known.instance_ids is not None:
        details["ids"] = list(map(str, known.instance_ids))
    return details


def check_details(bags: Bags, *, positions: bool, types: bool) -> None:
    """Stops unless the bags have those that are needed."""
    if positions and not bags.coords:
        raise InvalidArgumentError(
            "neighbours need a position for every instance; give columns x and y, obsm['spatial'], or coords="
        )
    if types and not bags.instance_types:
        raise InvalidArgumentError(
            "each instance's type is to be a feature; give a column cell_type, or Bags(..., instance_types=)"
        )
