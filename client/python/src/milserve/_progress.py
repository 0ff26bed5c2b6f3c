"""Tells the user how far long work has come."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

# None draws a bar in a terminal or a notebook. A function gets the stage and the share that is done.
Progress: TypeAlias = bool | Callable[[str, float], object] | None
Report: TypeAlias = Callable[[float], object]

_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1
_WIDTH = 30


class _Bar:
    """One line on standard error, which work that ends quickly never shows."""

    def __init__(self, stage: str) -> None:
        self._stage = stage
        self._due = time.monotonic() + _QUIET_SECONDS
        self._line = ""

    def show(self, share: float) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due = now + _REDRAW_SECONDS
            self._line = f"{self._stage} [{'#' * round(share * _WIDTH):<{_WIDTH}}] {share:4.0%}"
            print(f"\r{self._line}", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._line:
            print(f"\r{' ' * len(self._line)}\r", end="", file=sys.stderr, flush=True)


@contextmanager
def reporting(progress: Progress, stage: str) -> Iterator[Report]:
    if callable(progress):
        yield lambda share: progress(stage, share)
    elif progress or (progress is None and ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty()))):
        bar = _Bar(stage)
        try:
            yield bar.show
        finally:
            bar.clear()
    else:
        yield lambda share: None
