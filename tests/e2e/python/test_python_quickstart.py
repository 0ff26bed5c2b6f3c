"""The part of deploy/quickstart that follows the build."""

import os
import re
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest
from harness import BIN, ROOT
from PIL import Image


def start_demo(tmp_path, programs=BIN):
    (tmp_path / "tmp").mkdir()
    command = [sys.executable, "-B", ROOT / "deploy/demo/find_trousers.py", "--programs", programs]
    command += ["--output", tmp_path / "out", "--bags", "80"]
    environment = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)


def assert_nothing_is_left(tmp_path, output):
    host, port = re.search(r"listening on (\S+):(\d+)", output).groups()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((host, int(port)))
    assert not list((tmp_path / "tmp").iterdir())


def test_it_finds_the_trousers_and_draws_them(tmp_path):
    demo = start_demo(tmp_path)
    output = demo.communicate()[0]
    assert demo.returncode == 0
    assert float(re.search(r"Held-out accuracy: (\S+)", output)[1]) >= 0.85
    right, present, wrong = map(int, re.search(r"found (\d+) of the (\d+) trousers, and (\d+)", output).groups())
    assert right >= 0.7 * present and wrong <= 0.2 * right
    # Only an outline has colour, and each is a square ring.
    pixels = np.asarray(Image.open(tmp_path / "out/quickstart.png"))
    shown = len(re.findall(r"\d+ \([A-Za-z -]+\)", output))
    assert shown > 0 and (pixels[..., 0] != pixels[..., 2]).sum() == shown * (64**2 - 58**2)
    assert_nothing_is_left(tmp_path, output)


def test_a_failed_command_stops_the_server(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/milserved").symlink_to(BIN / "milserved")
    (tmp_path / "bin/milserve").symlink_to("/bin/false")
    demo = start_demo(tmp_path, tmp_path / "bin")
    output = demo.communicate()[0]
    assert demo.returncode == 1
    assert_nothing_is_left(tmp_path, output)


def test_a_signal_stops_the_server(tmp_path):
    demo = start_demo(tmp_path)
    address = next(line for line in demo.stdout if line.startswith("listening on"))
    demo.terminate()
    demo.communicate()
    assert demo.returncode == 128 + signal.SIGTERM
    assert_nothing_is_left(tmp_path, address)
