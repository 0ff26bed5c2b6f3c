"""Bags from users' files. The command line reads them, and hands them over as one array."""

import json
import math
import mmap
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._bags import Bags
from ._columns import name_key
from ._command import flags_of, run_command
from ._endpoint import FilePath
from ._instances import Slide
from ._origin import Origin
from ._outcome import Outcome
from ._per_bag import Column, Table
from ._private_folder import private_folder
from ._schema import form_of
from .errors import InvalidArgumentError


def read(
    *data: FilePath,
    labels: FilePath | Sequence[FilePath] | None = None,
    unlabelled: bool = False,
    columns: str | Sequence[str] = (),
    folds: FilePath | None = None,
    program: FilePath = "milserve",
    **flags: Any,
) -> Bags:
    """Reads tables, arrays or FCS files as the command line does, which `program` names. Needs no server.

    `labels` are label tables. Without `unlabelled`, every bag needs an outcome. `columns` keeps further columns of
    the tables, for `by` and `folds_by`. `folds` is a folds file, which `Client.evaluate` then follows. `flags` are
    the other flags of `milserve convert`: `label_column="TP53"` is --label-column TP53. A plain flag takes True.

    The features are copied to a file in the folder for temporary files, and mapped, so they need not fit in memory.
    """
    if not data:
        raise InvalidArgumentError("give the path of a table or folder to read")
    tables = [labels] if isinstance(labels, str | os.PathLike) else labels or []
    paths = tuple(os.path.abspath(path) for path in data)
    flags["labels"] = [os.path.abspath(path) for path in tables]
    with private_folder() as name:
        folder = Path(name, "bags")
        own = {"output": folder, "unlabelled": unlabelled or None, "columns": columns, "folds": folds}
        run_command(program, ["convert", *flags_of(flags | own), "--", *paths])
        about = json.loads((folder / "bags.json").read_bytes())
        bags = _bags_of(about, _mapped(folder / "features.npy"))
    roles = about["columns"]
    bags._origin = Origin(
        description=Path(paths[0]).name,
        outcome_columns=tuple(about["outcome_columns"]),
        group_column=roles.get("group", ""),
        position_columns=tuple(about["position_columns"]),
        section_columns=tuple(filter(None, roles.get("section", "").split(","))),
        groups_stated=bool(roles.get("group") or flags.get("no_groups")),
        set_aside=(
            *about["position_columns"],
            *roles["ignored"],
            roles.get("instance_type", ""),
            *roles.get("section", "").split(","),
        ),
        program=os.fspath(program),
        bag_column=roles.get("bag", ""),
        from_table=about["from_table"],
        kept=tuple(about["keep_features"]),
        paths=paths,
        flags={name: value for name, value in flags.items() if name_key(name) != "keep"},
    )
    return bags


def _mapped(path: Path) -> NDArray[Any]:
    """Outlives the file's name. It is no np.memmap, which joblib would hand to its workers by that name."""
    layout = np.load(path, mmap_mode="r")
    with path.open("rb") as file:
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return np.frombuffer(memory, layout.dtype, layout.size, layout.offset).reshape(layout.shape)


def _bags_of(about: dict[str, Any], features: NDArray[Any]) -> Bags:
    entries = about["bags"]

    def each(key: str) -> list[Any] | None:
        """None unless every bag has it."""
        values = [entry.get(key) for entry in entries]
        return values if all(values) else None

    covariates = (
        Column(one["name"], tuple(entry["covariates"][index] for entry in entries), one["categorical"])
        for index, one in enumerate(about["covariates"])
    )
    columns = {name: tuple(entry["columns"][name] for entry in entries) for name in entries[0].get("columns", ())}
    for name in sorted({name for entry in entries for name in entry["sites"]} - columns.keys()):
        columns[name] = tuple(entry["sites"].get(name, "") for entry in entries)
    sectioned = any(entry.get("sections") for entry in entries)
    bags = Bags(
        np.split(features, np.cumsum([entry["rows"] for entry in entries[:-1]], dtype=np.int64)),
        ids=[entry["id"] for entry in entries],
        groups=each("group") or False,
        covariates=Table(covariates),
        columns=Table(Column(name, cells) for name, cells in columns.items()),
        feature_names=about["feature_names"],
        instance_ids=each("instance_ids"),
        instance_labels=each("instance_labels"),
        instance_types=each("instance_types"),
        type_column=about.get("instance_type_column") or "instance_type",
        coords=each("coords"),
        points=any(entry.get("points") for entry in entries),
        sections=[entry["sections"] or np.zeros(entry["rows"], np.int64) for entry in entries] if sectioned else None,
        encoder=about.get("encoder"),
        extraction=about.get("extraction"),
        bag_by=about.get("bag_by"),
    )
    bags._outcome = _outcome_of(about, each("label"), each("values"))
    if bags._outcome:
        bags._outcome = replace(bags._outcome, event_value=tuple(about["event_value"]))
    bags._slides = tuple(tuple(map(Slide.of_json, entry.get("slides", ()))) for entry in entries)
    bags.folds = tuple(zip(*about["folds"], strict=True)) if about.get("folds") else None
    bags.warnings = tuple(about["warnings"])
    return bags


def _outcome_of(
    about: dict[str, Any], labels: list[str] | None, values: list[list[float | None]] | None
) -> Outcome | None:
    if form_of(about["task"]) == "class":
        return Outcome(Table([Column("", tuple(labels))]), "classes") if labels else None
    if not values:
        return None
    cells = (
        tuple("" if one is None or math.isnan(one) else repr(one) for one in row) for row in zip(*values, strict=True)
    )
    names = [*about["outcome"], "event"] if form_of(about["task"]) == "time" else about["outcome"]
    table = Table(Column(name, column) for name, column in zip(names, cells, strict=True))
    return Outcome(table, about["task"], meaning=about.get("event_meaning", ""))
