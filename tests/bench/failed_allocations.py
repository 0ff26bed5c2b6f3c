"""One allocation of a job fails. The job must end rightly or say why not, and the server must still train."""

import argparse
import collections
import ctypes
import mmap
import os
import random
import signal
import time
from pathlib import Path

import grpc
from common import harness, output_of

BAGS, LABELS = harness.make_bags(count=16, rows=4, features=4)
# The default recipe with every family that it mixes, each as small as it can be.
SMALL = {
    "inner_folds": 2,
    "jc2mil": {"concepts": 2, "width": 1, "rounds": 1},
    "misboost": {"rounds": 2, "starts": 4},
    "summary": {"landmarks": 4, "trees": 2},
}
WORK = {
    "train": {"model_name": "faulted", "settings": SMALL},
    "cross_validate": {"settings": SMALL, "plan": {"folds": 2}},
    "test": {"model": {"name": "sound"}},
}
NEVER = 2**62
LEASE_SECONDS = 5
PATIENCE_SECONDS = 60


class Control(ctypes.Structure):
    """As in failing_malloc.cc."""

    _fields_ = (
        ("failing_place", ctypes.c_int64),
        ("places", ctypes.c_int64),
        ("frames", ctypes.c_uint64 * 64),
        ("seen", ctypes.c_bool * 2**18),
    )


class Fault(Exception):
    pass


class Subject:
    """A server with the failing allocator, two data sets, and a model of the other one to test."""

    def __init__(self, folder: Path, flags: list[str]) -> None:
        path = folder / "control"
        path.write_bytes(bytes(ctypes.sizeof(Control)))
        with path.open("r+b") as file:
            self.control = Control.from_buffer(mmap.mmap(file.fileno(), 0))
        preload = {"LD_PRELOAD": str(harness.BIN / "failing_malloc.so"), "FAILING_MALLOC": str(path)}
        flags = ["--threads", "1", "--lease", str(LEASE_SECONDS), "--log-level", "warning", *flags]
        self.server = harness.Server(folder / "store", *flags, env=os.environ | preload)
        self.dataset = self.server.api.upload(BAGS, LABELS)
        self.other = self.server.api.upload(*harness.make_bags(count=16, rows=4, features=4, seed=1))
        self.server.api.train("sound", self.other)

    def run(self, kind: str, failing_place: int):
        ctypes.memset(ctypes.byref(self.control), 0, ctypes.sizeof(Control))
        self.mappings = Path(f"/proc/{self.server.process.pid}/maps").read_text()
        self.control.failing_place = failing_place
        try:
            return self._ended(self.server.api.CreateJob(dataset_id=self.dataset, **{kind: WORK[kind]}))
        finally:
            self.control.failing_place = 0

    def check_recovered(self) -> None:
        job = self._ended(self.server.api.submit("after", self.other))
        if job.state != harness.SUCCEEDED:
            raise Fault(f"the next training failed: {job.error}")
        if self.server.api.Check().status != 1:
            raise Fault("health does not say serving")

    def restart(self) -> None:
        self.server.stop(signal.SIGKILL)
        self.server.start()

    def failed_stack(self) -> list[str]:
        """The server's own functions, innermost first."""
        program = harness.BIN / "milserved"
        spans = [line.split()[0].split("-") for line in self.mappings.splitlines() if line.endswith(str(program))]
        low, high = int(spans[0][0], 16), int(spans[-1][1], 16)
        offsets = [hex(frame - 1 - low) for frame in self.control.frames if low <= frame < high]
        names = output_of("addr2line", "-Cfe", program, *offsets or ["0"]).splitlines()[::2]
        return [name[:150] for name in names if name.split("<")[0].split("(")[0].count("milserve::")]

    def _ended(self, job):
        give_up = time.monotonic() + PATIENCE_SECONDS
        while (job := self.server.api.GetJob(id=job.id, timeout=PATIENCE_SECONDS)).state < harness.SUCCEEDED:
            if time.monotonic() > give_up:
                raise Fault(f"a job has not ended after {PATIENCE_SECONDS} s")
            time.sleep(0.03)
        return job


def result_of(job) -> tuple[object, ...]:
    return job.model.digest, job.report.figures, job.report.baseline


def judge(job, sound) -> str:
    if job.state == harness.SUCCEEDED and result_of(job) == result_of(sound):
        return "gave the right result all the same"
    if job.state == harness.FAILED and "memory" in job.error:
        return "failed and named memory"
    raise Fault("the job gave another result" if job.state == harness.SUCCEEDED else f"the job says: {job.error}")


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--points", type=int, default=200, help="allocations to fail, each in a job of its own")
    parser.add_argument("--kinds", nargs="+", choices=WORK, default=list(WORK), help="the jobs, which take turns")


def run(options: argparse.Namespace, folder: Path) -> bool:
    rng = random.Random(options.seed)
    subject = Subject(folder, options.server_flags)
    outcomes: collections.Counter[str] = collections.Counter()
    with subject.server:
        sound, untried = {}, {}
        for kind in options.kinds:
            # The first run also fills caches.
            for _ in range(2):
                sound[kind] = subject.run(kind, NEVER)
            assert sound[kind].state == harness.SUCCEEDED, sound[kind].error
            untried[kind] = rng.sample(range(1, subject.control.places + 1), subject.control.places)
            print(f"{kind}: {subject.control.places} places allocate", flush=True)
        while outcomes.total() < options.points:
            kind = options.kinds[outcomes.total() % len(options.kinds)]
            place = untried[kind].pop()
            try:
                job = subject.run(kind, place)
                # Threads that take turns differently may pass a few places fewer.
                if subject.control.places >= place:
                    outcome = judge(job, sound[kind])
                    subject.check_recovered()
                    outcomes[outcome] += 1
            except (Fault, grpc.RpcError) as fault:
                outcomes["faults"] += 1
                cause = fault if isinstance(fault, Fault) else f"{fault.code().name}: {fault.details()}"
                print(f"FAULT at place {place} of {kind}: {cause}", *subject.failed_stack()[:8], sep="\n  ")
                print("  the log ends:", subject.server.logged()[-300:], flush=True)
                subject.restart()
    print(f"{options.points} failed allocations:", ", ".join(f"{n} {what}" for what, n in outcomes.most_common()))
    return not outcomes["faults"]
