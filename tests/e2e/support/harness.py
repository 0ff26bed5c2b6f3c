"""Starts real servers on loopback and talks to them. Shared by the tests and the benchmarks."""

import functools
import hashlib
import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

import grpc
import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

ROOT = Path(__file__).resolve().parents[3]
BIN = Path(os.environ.get("MILSERVE_BIN_DIR", ROOT / "build" / "bin")).resolve()
SHARED = ROOT.parent / "shared"
TOOLS = Path(os.environ.get("MILSERVE_TOOLS_DIR", ROOT / "build" / "tools" / "bin"))

# One fit that takes milliseconds, and one that takes minutes, on `make_bags()`.
QUICK = {"recipe": "RECIPE_PAPER", "algorithm": "ALGORITHM_JC2MIL", "jc2mil": {"concepts": 4, "width": 1, "rounds": 3}}
ENDLESS = {"recipe": "RECIPE_PAPER", "misboost": {"rounds": 1000, "refined": 100, "steps": 200, "tolerance": 1e-9}}
QUEUED, RUNNING, SUCCEEDED, FAILED, CANCELLED = range(1, 6)


SANITIZED = "MILSERVE_SANITIZED" in os.environ


def count(short, full):
    """tests/bench/endurance asks for the full counts."""
    return full if "MILSERVE_FULL_COUNTS" in os.environ else short


@functools.cache
def _schema():
    files = [*(ROOT / "proto").glob("milserve/v1/*.proto"), "inference/inference.proto", "grpc/health/v1/health.proto"]
    command = ["protoc", f"-I{ROOT / 'proto'}", "-I/usr/share/grpc-proto", "--include_imports", "-o/dev/stdout", *files]
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(subprocess.check_output(command)).file:
        pool.Add(file)
    return pool, message_factory.MessageFactory(pool)


def message(type_name, /, **fields):
    pool, factory = _schema()
    full_name = type_name if "." in type_name else f"milserve.v1.{type_name}"
    return factory.GetPrototype(pool.FindMessageTypeByName(full_name))(**fields)


def all_methods():
    """Every RPC by its bare name."""
    services = [f"milserve.v1.{name}" for name in ("Prediction", "Training", "Datasets", "Models")]
    services += ["inference.GRPCInferenceService", "grpc.health.v1.Health"]
    return {method.name: method for name in services for method in _schema()[0].FindServiceByName(name).methods}


class Api:
    """`api.GetJob(id=...)` calls any RPC. A client stream takes an iterable of dicts."""

    def __init__(self, address, credentials=None, token=None):
        options = [
            ("grpc.max_receive_message_length", -1),
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.enable_http_proxy", 0),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 200),
        ]
        self.channel = (
            grpc.secure_channel(address, credentials, options)
            if credentials
            else grpc.insecure_channel(address, options)
        )
        self.metadata = [("authorization", f"Bearer {token}")] if token else []

    def __getattr__(self, name):
        method = all_methods()[name]
        described = descriptor_pb2.MethodDescriptorProto()
        method.CopyToProto(described)
        kind = "_".join(
            "stream" if one else "unary" for one in (described.client_streaming, described.server_streaming)
        )
        rpc = getattr(self.channel, kind)(
            f"/{method.containing_service.full_name}/{name}",
            lambda fields: (
                fields
                if isinstance(fields, bytes)
                else message(method.input_type.full_name, **fields).SerializeToString()
            ),
            message(method.output_type.full_name).FromString,
        )

        def call(request=None, /, timeout=120, future=False, **fields):
            request = iter(request or [fields]) if described.client_streaming else request or fields
            return (rpc.future if future else rpc)(request, timeout=timeout, metadata=self.metadata)

        setattr(self, name, call)
        return call

    def upload(self, bags, labels, about=None, **columns):
        """Returns the data set's id. `about` holds further fields of the manifest."""
        manifest = manifest_of(bags, labels, **columns) | (about or {})
        asking = self.UploadDataset([{"manifest": manifest}])
        missing = next(asking).missing_bags
        if not missing:
            return next(asking).dataset.id
        asking.cancel()
        chunks = [{"chunk": bags[i].tobytes()} for i in missing]
        return list(self.UploadDataset([{"manifest": manifest}, *chunks]))[1].dataset.id

    def submit(self, name, dataset, settings=QUICK, request_id="", **work):
        train = {"model_name": name, "settings": settings, **work}
        return self.CreateJob(request_id=request_id, dataset_id=dataset, train=train)

    def wait(self, job):
        return list(self.WatchJob(id=job.id))[-1]

    def train(self, name, dataset, settings=QUICK, **work):
        job = self.wait(self.submit(name, dataset, settings, **work))
        assert job.state == SUCCEEDED, job
        return job

    def classify(self, name, bag, version=0, **options):
        bags = [{"id": "b", "instances": instances(bag)}]
        return self.Classify(model={"name": name, "version": version}, bags=bags, **options)

    def export(self, name, version=0):
        return b"".join(part.chunk for part in self.ExportModel(model={"name": name, "version": version}))


def instances(bag):
    return {"features": bag.shape[1], "type": int(bag.dtype == np.float16), "data": bag.tobytes()}


def manifest_of(bags, labels, **columns):
    entries = [
        {"id": f"bag{i}", "label": str(label), "rows": len(bag), "sha256": hashlib.sha256(bag.tobytes()).digest()}
        | {key: values[i] for key, values in columns.items()}
        for i, (bag, label) in enumerate(zip(bags, labels, strict=True))
    ]
    return {"features": bags[0].shape[1], "type": int(bags[0].dtype == np.float16), "bags": entries}


def make_bags(count=24, rows=10, features=6, seed=0):
    """Noise, in which the first instance of every second bag is a witness."""
    bags = np.random.default_rng(seed).standard_normal((count, rows, features), np.float32)
    bags[1::2, 0, :3] += 5
    return list(bags), [i % 2 for i in range(count)]


def numbers_in(localization):
    """What a BagLocalization holds beside its score and contributions, in one list."""
    answer, evidence = localization.prediction, localization.instances
    numbers = [*answer.probabilities, answer.value, *answer.interval, answer.risk, *answer.survival]
    return [*numbers, localization.base, localization.flag_above, *evidence.scores]


def code_of(call):
    """The name of the status with which `call()` ends, and its message."""
    try:
        answer = call()
        if hasattr(answer, "__next__"):
            list(answer)
    except grpc.RpcError as error:
        return error.code().name, error.details()
    return "OK", ""


def refused(call, code, *words):
    got, text = code_of(call)
    assert got == code and all(word in text for word in words), (got, text)


def eventually(condition, seconds=60):
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "the condition never held"
        time.sleep(0.02)
    return value


def memory_mib(pid, field="RssAnon"):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(field + ":")) / 1024


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def run_cli(address, *arguments):
    command = [str(part) for part in (BIN / "milserve", "--server", address, *arguments, "--json")]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def hold_port():
    """A socket that keeps a free port from others while its server is down. The server can still listen on it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


class Server:
    """A `milserved` on a free port. With `store=None` it keeps nothing."""

    def __init__(self, store, *flags, **popen):
        self.store = store
        self.flags = [*(["--store", store] if store else []), *flags]
        self.popen = popen
        self._port = hold_port()
        self.address = f"127.0.0.1:{self._port.getsockname()[1]}"
        self.log = tempfile.NamedTemporaryFile("a+")  # noqa: SIM115
        self.start()

    def start(self):
        """Starts it, after a stop on the same port."""
        command = [str(part) for part in (BIN / "milserved", "--listen", self.address, *self.flags)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=self.log, text=True, **self.popen)
        self.address = self.next_address("listening")
        self.http = self.next_address("http") if "--http" in self.flags else None

    def next_address(self, what):
        line = self.process.stdout.readline()
        assert line.startswith(f"{what} on "), self.logged()
        return line.split()[-1]

    @functools.cached_property
    def api(self):
        return Api(self.address)

    @functools.cached_property
    def metrics_url(self):
        return f"http://{self.next_address('metrics')}/metrics"

    def metric(self, series):
        lines = urllib.request.urlopen(self.metrics_url).read().decode().splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(series + " "))

    def logged(self):
        return Path(self.log.name).read_text()

    def cli(self, *arguments):
        """Runs `milserve ... --json` against it."""
        return run_cli(self.address, *arguments)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        status = self.process.wait(60)
        self.process.stdout.close()
        self.__dict__.pop("api", None)
        return status

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._port.close()
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGCONT)
            assert self.stop() == 0, self.logged()


class Postgres:
    """A throwaway cluster of Debian's PostgreSQL."""

    def __init__(self):
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self.folder = Path(tempfile.mkdtemp(prefix="milserve-postgres-"))
        if self.user:
            os.chown(self.folder, pwd.getpwnam(self.user).pw_uid, -1)
        self._port = hold_port()
        self.port = self._port.getsockname()[1]
        self.databases = 0
        self._run("initdb", "--no-sync", "--auth=trust", "--username=milserve", "data")
        self.start()

    def _run(self, program, *arguments):
        command = [self.programs / program, *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self._run("pg_ctl", "-D", "data", "-l", "log", "-o", f"-h 127.0.0.1 -p {self.port} -k {self.folder}", "start")

    def stop(self, mode="fast"):
        self._run("pg_ctl", "-D", "data", "-m", mode, "stop")

    def new_database(self):
        self.databases += 1
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "milserve", f"d{self.databases}")
        return f"postgresql://milserve@127.0.0.1:{self.port}/d{self.databases}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop("immediate")
        self._port.close()
        shutil.rmtree(self.folder)


def make_certificates(folder):
    """Writes NAME.pem and NAME.key for `ca`, for `server` and `client` signed by it, and for a `stranger`."""
    for name in ("ca", "stranger", "server", "client"):
        signed = ["-CA", "ca.pem", "-CAkey", "ca.key"] if name in ("server", "client") else []
        command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", *signed]
        command += ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"]
        command += ["-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder
