"""Ten times as many callers as there is room for. Memory must stay flat, and return when they stop.

Meanwhile studies take the steps of `kills`, and none may fail.
"""

import argparse
import json
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kills
from common import harness

FEATURES = 256
ROOM = 4
# Slow enough that the requests which were admitted wait for a thread.
MODEL = harness.QUICK | {"jc2mil": {"concepts": 240, "width": 1, "rounds": 0, "restarts": 1}}
MOST_GROWTH = 0.1
MOST_CUT_OFF = 0.001
NEAR_IDLE_MIB = 64


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--request-mib", type=int, default=64, help="the size of each request, at most 64")


def study_until(done: threading.Event, api: harness.Api) -> list[kills.Study]:
    studies: list[kills.Study] = []
    while not done.is_set():
        studies.append(kills.Study(2 + len(studies)))
        for step in studies[-1].steps():
            step(api)
        done.wait(1)
    return studies


def run(options: argparse.Namespace, folder: Path) -> bool:
    limit = ROOM * options.request_mib + 1
    with harness.Server(folder / "store", "--max-request-bytes", f"{limit}MiB", *options.server_flags) as server:
        bags, labels = harness.make_bags(features=FEATURES)
        server.api.train("flooded", server.api.upload(bags, labels), MODEL)
        expected = server.api.classify("flooded", bags[0])
        idle = harness.memory_mib(server.process.pid)

        def above_idle() -> float:
            return harness.memory_mib(server.process.pid) - idle

        rows = (options.request_mib << 20) // (4 * FEATURES)
        load = [server.address, "flooded", rows, FEATURES, 10 * ROOM, options.seconds, 0]
        command = ["timeout", options.seconds + 120, harness.BIN / "load_generator", *load]
        memory, slowest_health = [], 0.0
        done = threading.Event()
        with (
            (folder / "errors").open("w") as errors,
            subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=errors) as flood,
            ThreadPoolExecutor(1) as pool,
        ):
            studies = pool.submit(study_until, done, harness.Api(server.address))
            try:
                while flood.poll() is None:
                    memory.append(above_idle())
                    began = time.monotonic()
                    assert server.api.Check().status == 1, "health said not serving"
                    slowest_health = max(slowest_health, time.monotonic() - began)
                    time.sleep(0.1)
            finally:
                done.set()
            assert flood.returncode == 0
            result = json.load(flood.stdout)

        # Memory swings with the requests in progress, so this compares means. The first quarter warms up.
        quarters = [memory[len(memory) * i // 4 : len(memory) * (i + 1) // 4] for i in range(4)]
        means = [sum(quarter) / len(quarter) for quarter in quarters]
        print(f"{10 * ROOM} callers of {options.request_mib} MiB for {options.seconds:g} s: {result['codes']}")
        print(f"median time {result['p50']:.3f} s; health within {slowest_health:.2f} s")
        print(f"MiB above idle: {[round(mean) for mean in means]} by quarter, at most {max(memory):.0f}", flush=True)
        print("meanwhile:", kills.check_nothing_is_lost(server.api, studies.result()))
        # Under a flood gRPC closes a connection now and then, which can cut off the call that was just beginning.
        cut_off = result["codes"].pop("UNAVAILABLE", 0)
        messages = (folder / "errors").read_text()
        assert cut_off == messages.count("GOAWAY received\n"), messages
        assert cut_off < MOST_CUT_OFF * sum(result["codes"].values())
        assert set(result["codes"]) == {"OK", "RESOURCE_EXHAUSTED"}
        assert means[3] - means[1] < MOST_GROWTH * max(means[1], limit), "memory grew"
        harness.eventually(lambda: above_idle() < NEAR_IDLE_MIB)
        print(f"afterwards {above_idle():.0f} MiB above idle")
        assert server.api.classify("flooded", bags[0]) == expected
    return True
