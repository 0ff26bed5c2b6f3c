#!/usr/bin/python3
"""What the transports cost: server CPU over HTTP against gRPC, and round trips on a long link.

Needs an otherwise idle machine. With --write it puts its tables into docs/http.md and docs/api.md.
"""

import argparse
import http.client
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import harness, processor, publish, table

# The import of `common` has put these on the path.
# isort: split
from http_support import HTTP, binary_inference
from links import Link

SHAPES = {(10_000, 1024): 20, (8, 230): 2000}
ROUND_TRIP = 0.05
ROUNDS = 5
# One concept, so that scoring hides as little as possible of what the transport costs.
LIGHT = harness.QUICK | {"jc2mil": {"concepts": 1, "width": 1, "rounds": 0, "restarts": 1}}


def bag_of(shape: tuple[int, int]) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def cpu_milliseconds(server: harness.Server, call: Callable[[], object], count: int) -> float:
    """For each call, by the kernel's clock of the whole process."""
    clock = (~server.process.pid << 3) | 2
    call()
    began = time.clock_gettime(clock)
    for _ in range(count):
        call()
    return (time.clock_gettime(clock) - began) / count * 1000


def compare(server: harness.Server, shape: tuple[int, int], count: int) -> list[str]:
    bag, name = bag_of(shape), f"m{shape[1]}"
    message = harness.message(
        "inference.ModelInferRequest",
        model_name=name,
        inputs=[{"name": "instances", "datatype": "FP32", "shape": shape}],
        raw_input_contents=[bag.tobytes()],
        outputs=[{"name": "probabilities"}],
    ).SerializeToString()
    body, headers = binary_inference(bag)
    connection = http.client.HTTPConnection(server.http)

    def post() -> None:
        connection.request("POST", f"/v2/models/{name}/infer", body, headers)
        response = connection.getresponse()
        assert response.read() and response.status == 200

    calls = [lambda: server.api.ModelInfer(message), post]
    rounds = [[cpu_milliseconds(server, call, count) for call in calls] for _ in range(ROUNDS)]
    by_grpc, by_http = map(statistics.median, zip(*rounds, strict=True))
    return [f"{shape[0]:,} x {shape[1]:,}", f"{by_grpc:.3g} ms", f"{by_http:.3g} ms", f"**{by_http / by_grpc:.2f}**"]


def predict_seconds(server: harness.Server, round_trip: float, data: Path) -> float:
    """The fastest run of the command, through the proxy also without a delay, so that its cost cancels."""
    with Link(server.address, round_trip) as link:
        times = []
        for _ in range(ROUNDS):
            began = time.monotonic()
            harness.run_cli(link.address, "predict", "m1024", data)
            times.append(time.monotonic() - began)
    return min(times)


def long_link(server: harness.Server, folder: Path, bags: int) -> list[str]:
    data = folder / f"{bags}-bags"
    data.mkdir()
    for i, bag in enumerate(np.split(bag_of((10_000, 1024)), bags)):
        np.save(data / f"{i}.npy", bag)
    near, far = (predict_seconds(server, round_trip, data) for round_trip in (0, ROUND_TRIP))
    return [
        f"{bags} of {10_000 // bags:,} x 1,024",
        f"{near:.2f} s",
        f"{far:.2f} s",
        f"**{(far - near) / ROUND_TRIP:.1f}**",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    write = parser.parse_args().write
    with tempfile.TemporaryDirectory() as name, harness.Server(Path(name) / "store", *HTTP) as server:
        for _, features in SHAPES:
            server.api.train(f"m{features}", server.api.upload(*harness.make_bags(features=features)), LIGHT)
        rows = [compare(server, shape, count) for shape, count in SHAPES.items()]
        publish("http.md", "cpu", f"{processor()}.\n\n{table(['bag', 'gRPC', 'HTTP', 'ratio'], rows)}", write)
        rows = [long_link(server, Path(name), bags) for bags in (1, 100)]
        header = ["bags, 41 MB in all", "no delay", "round trip of 50 ms", "round trips more"]
        publish("api.md", "link", table(header, rows), write)


if __name__ == "__main__":
    main()
