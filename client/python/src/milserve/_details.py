"""What `Bags` know of their instances, for results and for the server."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from ._bags import Bags
from ._connection import Fields
from ._instances import InstanceDetails


def details_of(bags: Bags, position: int) -> InstanceDetails:
    each = {name: getattr(bags, name) for name in ("instance_ids", "instance_types", "coords")}
    own = {name: values[position] for name, values in each.items() if values}
    return InstanceDetails(**own, type_column=bags.type_column, slides=bags._slides[position])


def detail_requests(bags: Bags, for_maps: bool) -> Iterator[Fields]:
    """The stream of UploadInstanceDetails. Without heat maps, only the types are of use."""
    for position in range(len(bags)):
        known = details_of(bags, position)
        details: Fields = {}
        if known.instance_types is not None:
            names, types = np.unique(known.instance_types, return_inverse=True)
            details |= {"type_column": known.type_column, "type_names": names.tolist(), "types": types.tolist()}
        if for_maps and known.coords is not None:
            details |= dict(zip("xy", known.coords.T.tolist(), strict=True))
            details["slides"] = list(map(asdict, known.slides))
        if for_maps and known.instance_ids is not None:
            details["ids"] = list(map(str, known.instance_ids))
        yield {"bag_index": position, "details": details}
