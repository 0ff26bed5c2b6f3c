"""Learns which bags of images hold trousers, and finds the trousers, through milserved and milserve."""

import argparse
import json
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fashion import IMAGES_IN_A_BAG, WANTED, Bag, draw_bags, write_table
from picture import Finding, draw

MODEL = "fashion"
TEST_BAGS = 100
SHOWN_BAGS = 6


@contextmanager
def running_server(program: Path, log: Path) -> Iterator[str]:
    """Gives the address of a server whose store is temporary."""
    with tempfile.TemporaryDirectory(prefix="milserve-") as store, log.open("w") as errors:
        command = [str(program), "--store", store, "--listen", "127.0.0.1:0"]
        print(f"\n$ {shlex.join(command)}")
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as server:
            try:
                assert server.stdout is not None
                line = server.stdout.readline()
                if not line.startswith("listening on "):
                    sys.exit(f"The server did not start:\n{log.read_text()}")
                print(line, end="")
                yield line.split()[-1]
            finally:
                server.terminate()


def run(*command: str | Path) -> Any:
    """Shows a milserve command, runs it, and returns its answer."""
    words = [*map(str, command), "--json"]
    print(f"\n$ {shlex.join(words)}", flush=True)
    done = subprocess.run(words, stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        sys.exit(f"That command failed with status {done.returncode}.")
    return json.loads(done.stdout)


def finding_of(bag: Bag, answer: Any) -> Finding:
    flagged = [one["index"] for one in answer["instances"] if one["flagged"]]
    return Finding(bag, answer["probabilities"][WANTED], flagged)


def show_accuracy(bags: list[Bag], predictions: list[Any]) -> None:
    right = sum(bag.label == prediction["label"] for bag, prediction in zip(bags, predictions, strict=True))
    print(f"Held-out accuracy: {right / len(bags):.2f} ({right} of {len(bags)} bags)")


def show_findings(findings: list[Finding]) -> None:
    print(f"{'bag':9}{'truly':10}{f'P({WANTED})':13}images flagged, counted from 0")
    for one in findings[:SHOWN_BAGS]:
        images = ", ".join(f"{index} ({one.bag.items[index]})" for index in one.found)
        print(f"{one.bag.id:9}{one.bag.label:10}{one.probability:<13.2f}{images or '-'}")
    found = [one.bag.items[index] for one in findings for index in one.found]
    present = sum(one.bag.items.count(WANTED) for one in findings)
    right = found.count(WANTED)
    print(f"In all {len(findings)} bags it found {right} of the {present} {WANTED}, and {len(found) - right} wrongly.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the folder of milserved and milserve")
    parser.add_argument("--output", type=Path, required=True, help="a folder for the tables and the picture")
    parser.add_argument("--bags", type=int, default=200, choices=range(20, 801), metavar="20..800", help="to train on")
    arguments = parser.parse_args()
    # Leaving by an exception stops the server.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))

    programs, output = arguments.programs, arguments.output
    output.mkdir(parents=True, exist_ok=True)
    test_bags = draw_bags("test", TEST_BAGS)
    write_table(draw_bags("train", arguments.bags), output / "train.csv")
    write_table(test_bags, output / "test.csv")
    print(f"\nMade {arguments.bags} training bags and {TEST_BAGS} test bags of {IMAGES_IN_A_BAG} Fashion-MNIST images.")
    print(f"A bag's label says whether it holds {WANTED}. Nothing says which images those are.")

    with running_server(programs / "milserved", output / "server.log") as address:
        milserve = (programs / "milserve", "--server", address)
        job = run(*milserve, "train", MODEL, output / "train.csv", "--positive", WANTED)
        print(f"Trained {job['model']}:{job['version']} in {job['fit_seconds']:.1f} s")
        show_accuracy(test_bags, run(*milserve, "predict", MODEL, output / "test.csv")["predictions"])
        answers = run(*milserve, "localize", MODEL, output / "test.csv")["bags"]
        findings = [finding_of(bag, answer) for bag, answer in zip(test_bags, answers, strict=True)]
        show_findings(findings)
    draw(findings[:SHOWN_BAGS], output / "quickstart.png")
    print(f"\nStopped the server. The picture of these bags is {output / 'quickstart.png'}")


if __name__ == "__main__":
    main()
