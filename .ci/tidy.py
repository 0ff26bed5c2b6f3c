#!/usr/bin/python3
"""Runs clang-tidy on the given C++ sources, by default on all, and so on their headers.

A file that has passed is skipped until something that it includes, its flags or the checks change.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "milserve" / "tidy"
TIDY = "clang-tidy-19"
# Lends its flags to the fuzzers and examples, which other builds compile.
STAND_IN = ROOT / "tests" / "core" / "samples.cc"


def read_flags() -> dict[Path, list[str]]:
    flags = {}
    for entry in json.loads((ROOT / "build" / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"])] = words[1 : words.index("-o")]
    return flags


def check(source: Path, flags: list[str], setup: bytes) -> bool:
    text = subprocess.check_output(["g++", *flags, "-E", "-fdirectives-only", "-C", source])
    inputs = (setup + " ".join(flags).encode() + text).replace(bytes(ROOT), b"")
    stamp = PASSED / hashlib.sha256(inputs).hexdigest()
    if stamp.exists():
        return True
    # Clang's own warnings differ from those that the code is built under.
    command = [TIDY, "--quiet", str(source), "--", *flags, "-w"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout, flush=True)
    return done.returncode == 0


def main() -> int:
    names = sys.argv[1:] or subprocess.check_output(["git", "ls-files", "*.cc"], cwd=ROOT, text=True).split()
    flags = read_flags()
    setup = subprocess.check_output([TIDY, "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda name: check(ROOT / name, flags.get(ROOT / name, flags[STAND_IN]), setup), names))
    print(f"clang-tidy: {sum(results)} of {len(results)} files pass")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
