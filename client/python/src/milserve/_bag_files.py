"""Writes bags that are in memory as files for the command line."""

import csv
import re
from pathlib import Path
from typing import Any

import numpy as np

from ._arrays import Matrix
from ._bags import Bags

# No folder, no hidden file, and short enough in any script.
_FILE_NAME = re.compile(r"[^/\0.][^/\0]{0,59}")


def write_bags(bags: Bags, columns: list[int] | None, folder: Path) -> tuple[Path, dict[str, Any]]:
    """Gives the DATA and the flags with which a model, whose features are `columns`, takes them as they are."""
    features = slice(None) if columns is None else columns
    has_text = bags.instance_ids or bags.instance_types
    flags = {"by_position": True, "whole_bags": True}
    if (bags.coords or not has_text) and all(map(_FILE_NAME.fullmatch, bags.ids)):
        return folder / "bags", flags | _write_arrays(bags, features, folder)
    return folder / "bags.csv", flags | _write_table(bags, features, folder / "bags.csv")


def _features_of(bags: Bags, position: int, features: slice | list[int]) -> Matrix:
    with np.errstate(over="ignore"):
        return np.asarray(bags[position][:, features], bags.dtype)


def _write_arrays(bags: Bags, features: slice | list[int], folder: Path) -> dict[str, Any]:
    (folder / "bags").mkdir()
    for position, bag_id in enumerate(bags.ids):
        np.save(folder / "bags" / f"{bag_id}.npy", _features_of(bags, position, features))
        # One file is one slide, and the tiles of several would lie on top of each other.
        if bags.coords and len(bags._slides[position]) <= 1:
            centres = any(slide.unit == "pixels, to centres" for slide in bags._slides[position])
            arrays: dict[str, Any] = {"arr_0" if centres else "corners": bags.coords[position]}
            np.savez(folder / "bags" / f"{bag_id}.index.npz", **arrays)
    sizes = {slide.tile_size for slides in bags._slides for slide in slides}
    flags = {"tile_size": sizes.pop() if len(sizes) == 1 else None}
    if not bags._covariates:
        return flags
    with (folder / "covariates.csv").open("w", newline="", encoding="utf-8") as file:
        header = ["bag_id", *(one.name for one in bags._covariates)]
        csv.writer(file).writerows([header, *zip(bags.ids, *(one.cells for one in bags._covariates), strict=True)])
    return flags | {"labels": folder / "covariates.csv"}


def _write_table(bags: Bags, features: slice | list[int], path: Path) -> dict[str, Any]:
    given = {"instance_id": bags.instance_ids, bags.type_column: bags.instance_types}
    texts = {name: values for name, values in given.items() if values}
    numbered = [f"feature {column + 1}" for column in np.arange(bags.features)[features]]
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["bag_id", *(one.name for one in bags._covariates), *texts, *numbered])
        for position, bag_id in enumerate(bags.ids):
            facts = [bag_id, *(one.cells[position] for one in bags._covariates)]
            for row, numbers in enumerate(_features_of(bags, position, features)):
                table.writerow([*facts, *(values[position][row] for values in texts.values()), *numbers.tolist()])
    return {"header": "yes", "decimal": "point", "instance_type": bags.type_column if bags.instance_types else None}
