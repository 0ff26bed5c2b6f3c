"""What the tests of the Python package share. They use the package in the checkout."""

import importlib
import socket
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[3] / "client" / "python"
sys.path.insert(0, str(PACKAGE / "src"))
milserve = importlib.import_module("milserve")

# As harness.QUICK and harness.ENDLESS.
QUICK = {"recipe": "paper", "algorithm": "jc2mil", "concepts": 4, "width": 1, "rounds": 3}
ENDLESS = {"recipe": "paper", "misboost": {"rounds": 1000, "refined": 100, "steps": 200, "tolerance": 1e-9}}


def is_listening(address):
    """`address` is that of milserve.local()."""
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(address.removeprefix("unix:")) == 0
