"""No command loses a file: an output is the old one or the whole new one, and never an input."""

import contextlib
import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cli_support import QUICK, answer, command, read_rows, refusal, run, save_h5, write
from harness import eventually

pytest_plugins = ["cli_fixtures"]
pytestmark = pytest.mark.usefixtures("on_trained")


@pytest.fixture
def slides(tmp_path):
    (folder := tmp_path / "slides").mkdir()
    for name in ("s0", "s1"):
        features = np.random.default_rng(0).standard_normal((9, 6), np.float32)
        save_h5(folder / f"{name}.h5", {"patch_size_level0": 1}, features=features, coords=np.arange(18).reshape(9, 2))
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_failed_write_leaves_the_old_files_and_nothing_else(data, slides, tmp_path):
    run("localize", "m", slides, "--geojson", tmp_path)
    old = write(tmp_path, "old", "out")
    before = contents(tmp_path)
    for arguments in [
        ["predict", "m", data, "--output", old],
        ["localize", "m", data, "--report", old],
        ["localize", "m", slides, "--geojson", tmp_path, "--top", 5],
        ["evaluate", data, *QUICK, "--cv", 2, "--output", old, "--report", tmp_path / "new"],
        ["models", "export", "m", old],
    ]:
        done = subprocess.run(
            command(*arguments),
            capture_output=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        )
        assert (done.returncode, b"cannot write" in done.stderr) == (1, True)
        assert contents(tmp_path) == before


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_write_leaves_one_whole_file(tmp_path, how):
    np.save(tmp_path / "large.npy", np.random.default_rng(0).standard_normal((300_000, 6), np.float32))
    (folder := tmp_path / "out").mkdir()
    out = write(folder, "old\n", "out.csv")

    def is_writing(process):
        with contextlib.suppress(OSError):
            files = Path(f"/proc/{process.pid}/fd").iterdir()
            return any(file.readlink().parent == folder and file.stat().st_size > 0 for file in files)

    with subprocess.Popen(command("localize", "m", tmp_path / "large.npy", "--output", out)) as process:
        eventually(lambda: process.poll() is not None or is_writing(process))
        process.send_signal(how)
    assert len(out.read_text().splitlines()) in (1, 300_001)
    assert list(folder.iterdir()) == [out]


def test_permissions_and_links_are_kept(data, tmp_path):
    target = write(tmp_path, "old", "target.csv")
    target.chmod(0o640)
    for link, name in [(tmp_path / "link", "target.csv"), (tmp_path / "dangling", "new.csv")]:
        link.symlink_to(name)
        run("predict", "m", data, "--output", link)
        assert link.is_symlink()
        assert len(read_rows(tmp_path / name)) == 24
    assert target.stat().st_mode & 0o777 == 0o640


def test_standard_output_and_pipes_are_written_to(data, tmp_path):
    expected = run("predict", "m", data, "--output", "/dev/stdout").stdout
    assert len(expected.splitlines()) == 25
    with write(tmp_path, "first\n", "log").open("a") as log:
        subprocess.run(command("predict", "m", data, "--output", "/dev/stdout"), stdout=log, check=True)
    assert (tmp_path / "log").read_text() == "first\n" + expected
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(command("predict", "m", data, "--output", tmp_path / "pipe")):
        assert (tmp_path / "pipe").read_text() == expected


@pytest.mark.parametrize("first", ["out.csv", "/dev/stdout"])
def test_a_closed_pipe_loses_no_file(data, tmp_path, first):
    reading, writing = os.pipe()
    os.close(reading)
    for name, arguments in {"a": ["evaluate", data, *QUICK, "--cv", 2], "b": ["localize", "m", data]}.items():
        files = ["--output", tmp_path / first, "--report", tmp_path / name, "--json"]
        subprocess.run(command(*arguments, *files), stdout=writing, stderr=writing)
        assert (tmp_path / name).read_text().endswith("</html>\n")
    os.close(writing)


def test_a_path_that_cannot_be_written_is_refused_before_the_job(data, slides, tmp_path):
    jobs = answer("jobs", "list")
    file = write(tmp_path, "", "file")
    (tmp_path / "dangling").symlink_to("absent/out.csv")
    (tmp_path / "loop").symlink_to("loop")
    for path in ["absent/out.csv", "file/out.csv", "dangling", "loop", "x" * 300, "slides", "new/"]:
        refusal("evaluate", data, "--report", f"{tmp_path}/{path}", says=["cannot write"])
    assert answer("jobs", "list") == jobs
    refusal("localize", "no-such-model", slides, "--geojson", file / "a" / "b", says=["cannot write"])


def test_an_input_is_never_an_output(data, slides, tmp_path):
    labels = write(tmp_path, "slide_id,label\ns0,0\ns1,1\n", "labels.csv")
    token, names = write(tmp_path, "secret", "token"), write(tmp_path, "bag: x.\n", "bags.names")
    (tmp_path / "soft").symlink_to(slides / "s0.h5")
    os.link(slides / "s1.h5", tmp_path / "hard")
    before = contents(tmp_path)
    for path in [slides / "s0.h5", slides / ".." / "labels.csv", tmp_path / "soft", tmp_path / "hard", token]:
        inputs = [slides, "--labels", labels, "--token-file", token]
        refusal("predict", "m", *inputs, "--output", path, says=["also an input"])
    refusal("predict", "m", slides, "--output", slides / "new.h5", says=["a bag of the input"])
    (slides / "below").mkdir()
    refusal("predict", "m", slides, "--output", slides / "below" / "new.npy", says=["a bag of the input"])
    refusal("predict", "m", tmp_path / "bags.data", "--output", names, says=["also an input"])
    refusal("evaluate", data, "--folds", labels, "--report", labels, says=["also an input"])
    refusal("models", "export", "m", token, "--token-file", token, says=["also an input"])
    assert contents(tmp_path) == before
    run("predict", "m", slides, "--output", slides / "out.csv")


def test_two_outputs_never_share_a_path(slides, tmp_path):
    out = tmp_path / "out"
    (tmp_path / "link").symlink_to("out")
    for flags in [
        ["--output", out, "--report", slides / ".." / "out"],
        ["--output", out, "--report", tmp_path / "link"],
        ["--output", out, "--geojson", f"{out}/"],
        ["--report", tmp_path / "s1.geojson", "--geojson", tmp_path],
    ]:
        refusal("localize", "m", slides, *flags, says=["the same file", flags[0], flags[2]])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "slides"]
    with out.open("w") as file:
        assert subprocess.run(command("predict", "m", slides, "--output", out, "--json"), stdout=file).returncode == 1


def test_geojson_replaces_only_its_own_files(slides, tmp_path):
    localize = ["localize", "m", slides, "--geojson", tmp_path]
    run(*localize)
    run(*localize, "--top", 2)
    ours = json.loads((tmp_path / "s1.geojson").read_text())
    assert len(ours["features"]) == 2
    drawn = {**ours["features"][0], "properties": {"objectType": "annotation"}}
    for theirs in [json.dumps({**ours, "features": [*ours["features"], drawn]}), json.dumps([drawn]), "notes"]:
        write(tmp_path, theirs, "s1.geojson")
        before = contents(tmp_path)
        refusal(*localize, "--output", tmp_path / "out.csv", says=["s1.geojson", "did not write"])
        assert contents(tmp_path) == before
