#!/usr/bin/python3
"""Runs clang-tidy on all C++ sources, or on the targets of those given, and so on their headers.

Nearly all of its time goes to the libraries' headers, so the sources of one target are checked as one unit.
Their private names must therefore differ. A unit that has passed is skipped until its inputs change.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "milserve" / "tidy"
TIDY = "clang-tidy-19"
# Lends its flags to the fuzzers and examples, which other builds compile.
STAND_IN = ROOT / "tests" / "core" / "samples.cc"


@dataclass
class Unit:
    flags: list[str]
    sources: list[Path] = field(default_factory=list)


def sources_in(compiled: str) -> list[Path]:
    if "/Unity/" not in compiled:
        return [Path(compiled)]
    return [Path(name).resolve() for name in re.findall(r'#include "(.+)"', Path(compiled).read_text())]


def find_units() -> list[Unit]:
    commands = json.loads((ROOT / "build" / "compile_commands.json").read_text())
    words_of = {source: shlex.split(entry["command"]) for entry in commands for source in sources_in(entry["file"])}
    units: dict[str, Unit] = {}
    for name in subprocess.check_output(["git", "ls-files", "*.cc"], cwd=ROOT, text=True).splitlines():
        source = ROOT / name
        words = words_of.get(source, words_of[STAND_IN])
        flags, target = words[1 : words.index("-o")], words[words.index("-o") + 1].split(".dir/")[0]
        # A Highway source includes itself once for each instruction set.
        alone = source not in words_of or "foreach_target.h" in source.read_text()
        unit = units.setdefault(name if alone else target, Unit(list(flags)))
        unit.flags += [flag for flag in flags if flag.startswith("-D") and flag not in unit.flags]
        unit.sources.append(source)
    return sorted(units.values(), key=lambda unit: -len(unit.sources))


def check(unit: Unit, setup: bytes) -> bool:
    text = "".join(f'#include "{source}"  // NOLINT(bugprone-suspicious-include)\n' for source in unit.sources)
    expanded = subprocess.check_output(["g++", *unit.flags, "-E", "-C", "-dD", "-xc++", "-"], input=text.encode())
    inputs = (setup + " ".join(unit.flags).encode() + expanded).replace(bytes(ROOT), b"")
    stamp = PASSED / hashlib.sha256(inputs).hexdigest()
    if stamp.exists():
        return True
    with tempfile.NamedTemporaryFile("w", suffix=".cc", buffering=1) as file:
        file.write(text)
        # Clang's own warnings and options for code generation differ from those that the code is built under.
        flags = [flag for flag in unit.flags if not flag.startswith("-f")]
        command = [TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", file.name, "--", *flags, "-w"]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout, flush=True)
    return done.returncode == 0


def main() -> int:
    wanted = {ROOT / name for name in sys.argv[1:]}
    units = [unit for unit in find_units() if not wanted or wanted & set(unit.sources)]
    setup = subprocess.check_output([TIDY, "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: check(unit, setup), units))
    print(f"clang-tidy: {sum(results)} of {len(results)} units pass")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
