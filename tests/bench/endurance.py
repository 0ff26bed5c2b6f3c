"""Long fault tests of the real server, on loopback. Without a part, all run in turn."""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import failed_allocations
import kills
import overload
from common import harness


def run_full_counts(options: argparse.Namespace, folder: Path) -> bool:
    """The tests of version changes and of several nodes, at their full counts."""
    command = [sys.executable, "-m", "pytest", "-q", "-rP", "test_availability.py", "test_cluster.py"]
    environment = os.environ | {"MILSERVE_FULL_COUNTS": "1"}
    return (
        subprocess.run(command, cwd=harness.ROOT / "tests/e2e/operations", env=environment, check=False).returncode == 0
    )


def main() -> int:
    modules = {"kills": kills, "allocations": failed_allocations, "overload": overload}
    parts = {name: module.run for name, module in modules.items()} | {"full-counts": run_full_counts}
    parser = argparse.ArgumentParser("endurance", description=__doc__, epilog=f"full-counts: {run_full_counts.__doc__}")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--server-flags", type=shlex.split, default=[], metavar="FLAGS", help="more for milserved")
    for name, module in modules.items():
        module.declare(parser.add_argument_group(name, module.__doc__))
    options = parser.parse_args()
    if unknown := set(options.parts) - parts.keys():
        parser.error(f"there is no part {unknown.pop()!r}")
    passed = True
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory(prefix="milserve-") as folder:
            passed &= parts[name](options, Path(folder))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
