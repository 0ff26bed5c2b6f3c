"""What is known of single instances beside their features: where each lies, and what it is."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._connection import Fields

if TYPE_CHECKING:
    from ._bags import Bags


@dataclass(frozen=True)
class Slide:
    """The consecutive rows of a bag that came from one slide."""

    id: str
    first_row: int
    rows: int
    # The side of a tile in the unit of the coords, and that unit, where they are known.
    tile_size: float | None
    unit: str

    @classmethod
    def of_json(cls, one: dict[str, Any]) -> "Slide":
        return cls(one["id"], one["first_row"], one["rows"], one.get("tile_size"), one.get("unit", ""))


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class InstanceDetails:
    """What the bag said of its instances, in the order of its rows. None where it said nothing."""

    instance_ids: NDArray[Any] | None = None
    # A text for each, such as its cell type, and the name of that column.
    instance_types: NDArray[np.str_] | None = None
    type_column: str = "instance_type"
    # (instances, 2): the top left corner of each tile.
    coords: NDArray[Any] | None = None
    slides: tuple[Slide, ...] = ()

    def _detail_columns(self) -> dict[str, NDArray[Any] | None]:
        slides = np.repeat([one.id for one in self.slides], [one.rows for one in self.slides]) if self.slides else None
        x, y = (None, None) if self.coords is None else self.coords.T
        columns = {"instance_id": self.instance_ids, self.type_column: self.instance_types}
        return columns | {"slide": slides if len(self.slides) > 1 else None, "x": x, "y": y}


def details_of(bags: "Bags", position: int) -> InstanceDetails:
    each = {name: getattr(bags, name) for name in ("instance_ids", "instance_types", "coords")}
    own = {name: values[position] for name, values in each.items() if values}
    return InstanceDetails(**own, type_column=bags.type_column, slides=bags._slides[position])


def detail_requests(bags: "Bags", for_maps: bool) -> Iterator[Fields]:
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
