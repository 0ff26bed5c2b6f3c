"""What the benchmarks share: the test harness, the machine's name, and tables in the docs."""

import os
import re
import resource
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e" / "support"))
import harness  # noqa: E402

DATA = harness.SHARED / "data"
BASELINE = harness.SHARED / "baseline"
PAPER_FIT = {
    "jc2mil": ["--recipe", "paper", "--algorithm", "jc2mil", "--set", "concepts=20", "--set", "width=1"],
    "misboost": ["--recipe", "paper", "--algorithm", "misboost", "--set", "rounds=60"],
}
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}


def output_of(*command: object) -> str:
    return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True, env=ONE_THREAD).stdout


def children_seconds() -> float:
    """The processor time of the child processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def study(name: str, *outcome: str) -> list[object]:
    """The arguments of `evaluate` for shared data with a table of outcomes, such as slides/lung, on its folds."""
    stem = DATA / name
    data = stem if stem.is_dir() else stem.with_suffix(".csv")
    return [data, "--labels", stem.with_suffix(".labels.csv"), *outcome, "--folds", stem.with_suffix(".folds.csv")]


def processor() -> str:
    info = Path("/proc/cpuinfo").read_text()
    name, family, model = (re.findall(rf"^{key}\s*: (.*)", info, re.M) for key in ("model name", "cpu family", "model"))
    return f"{name[0]} (family {family[0]}, model {model[0]}), {len(name)} cores"


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def duration(microseconds: float) -> str:
    value, unit = microseconds, 0
    while value >= 999.5 and unit < 2:
        value, unit = value / 1000, unit + 1
    return f"{value:.3g} {('µs', 'ms', 's')[unit]}"


def versus(work: str, peer: float, ours: float) -> list[str]:
    return [work, duration(peer), duration(ours), f"**{peer / ours:.1f}**"]


def publish(page: str, name: str, text: str, write: bool) -> None:
    """Prints `text` and, with `write`, puts it between the marks of that name in docs/`page`."""
    print(text, end="\n\n", flush=True)
    if write:
        path = harness.ROOT / "docs" / page
        before, rest = path.read_text().split(f"<!-- {name} -->")
        path.write_text(f"{before}<!-- {name} -->\n{text}\n<!-- end -->{rest.split('<!-- end -->', 1)[1]}")


def one_repeat(data: Path, repeat: int, folder: Path) -> Path:
    """Writes a folds file with only that repeat of the shared folds, from 1."""
    rows = [line.split(",") for line in data.with_suffix(".folds.csv").read_text().splitlines()]
    path = folder / f"{data.stem}-{repeat}.folds.csv"
    path.write_text("".join(f"{row[0]},{row[repeat]}\n" for row in rows))
    return path
