"""Where bags came from, as far as a later call needs to know."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Origin:
    # For the data set, and the job's provenance.
    description: str = "from Python"
    outcome_columns: tuple[str, ...] = ()
    group_column: str = ""

    # The rest is set by `read` alone. The column that named the bags; None for bags that were not read.
    bag_column: str | None = None
    # Whether the features are a table's columns, whose order is free.
    from_table: bool = False
    # Features that the user confirmed.
    kept: tuple[str, ...] = ()
    # What gives the command line these very bags; no paths for a part of them.
    paths: tuple[str, ...] = ()
    flags: dict[str, Any] = field(default_factory=dict)
