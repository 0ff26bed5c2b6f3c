#!/usr/bin/python3
"""packages.py [install] [deb] [fetch]

Runs the main job outside the checkout from each way to get milserve; by default from all. Needs the build.
`deb` also needs what containers.py needs, and `fetch` compiles the libraries of the last commit.
"""

import contextlib
import shutil
import subprocess
import sys
from pathlib import Path

from containers import Container, base_image, buildah, container_of, private_network
from support import BIN, ROOT, main_job, run, scratch, write_table

BUILD = BIN.parent
EXAMPLE = Path(__file__).parent / "example"


@contextlib.contextmanager
def serving(command):
    """`command` runs milserved. Yields its address."""
    flags = ["--listen", "127.0.0.1:0", "--log-level", "warning"]
    with subprocess.Popen([*command, *flags], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[2]
        finally:
            server.terminate()
    assert server.returncode == 0


def check_programs(command, folder):
    """`command(NAME)` gives the words that run a program."""
    version = (BUILD / "CMakeCache.txt").read_text().split("CMAKE_PROJECT_VERSION:STATIC=")[1].split()[0]
    for program in ("milserved", "milserve"):
        assert run(*command(program), "--version") == f"{program} {version}\n"
    with serving([*command("milserved"), "--store", folder / "store"]) as address:
        main_job(lambda *words: run(*command("milserve"), "--server", address, *words), folder)


def example_steps(folder, *definitions):
    """The commands that build the example into `folder`/build."""
    source = shutil.copytree(EXAMPLE, folder / "example")
    return [["cmake", "-S", source, "-B", folder / "build", *definitions], ["cmake", "--build", folder / "build"]]


def check_example(example, server, folder):
    tables = [write_table(folder / f"{seed}.csv", seed) for seed in (0, 1)]
    with serving([*server, "--store", folder / "store"]) as address:
        lines = [line.split() for line in run(*example, *tables, address).splitlines()]
    for library in ("core", "client"):
        found = [[int(word) for word in line[1:]] for line in lines if line[0] == library]
        assert [bag[:2] for bag in found] == [[i, i % 2] for i in range(24)], found
        assert [bag[2] for bag in found[1::2]] == [i % 10 for i in range(1, 24, 2)], found


def install(folder):
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    prefix = (folder / "first").rename(folder / "moved prefix")
    for file in prefix.rglob("*.cmake"):
        assert str(ROOT) not in file.read_text(), file
    check_programs(lambda program: [prefix / "bin" / program], folder)
    for step in example_steps(folder, f"-DCMAKE_PREFIX_PATH={prefix}"):
        run(*step)
    check_example([folder / "build" / "example"], [prefix / "bin" / "milserved"], folder)


def deb(folder):
    """On a bare Debian, so that a dependency which the packages omit is missed."""
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    [programs], [libraries] = folder.glob("milserve_*.deb"), folder.glob("libmilserve-dev_*.deb")
    for package in (programs, libraries):
        print(f"{package.name}: {package.stat().st_size / 1e6:.1f} MB")
    with container_of(base_image()) as name, private_network() as network:
        change = ["run", "--volume", f"{folder}:{folder}", "--env", "DEBIAN_FRONTEND=noninteractive", name, "--"]
        apt_install = [*change, "apt-get", "install", "-y", "-qq", "--no-install-recommends"]
        container = Container(name, network)

        def command(program):
            return container.command(program, volumes={str(folder): folder}, user="0:0")

        buildah(*change, "apt-get", "update", "-qq")
        buildah(*apt_install, programs)
        check_programs(command, folder)
        buildah(*apt_install, libraries, "g++", "cmake", "make")
        for step in example_steps(folder):
            buildah(*change, *step)
        check_example(command(folder / "build" / "example"), command("milserved"), folder)


def fetch(folder):
    commit = run("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    for step in example_steps(folder, f"-DMILSERVE_GIT_URL={ROOT.as_uri()}", f"-DMILSERVE_GIT_TAG={commit}"):
        run(*step)
    assert not list((folder / "build").rglob("milserved*")), "a project that wants libraries got the server"
    check_example([folder / "build" / "example"], [BIN / "milserved"], folder)


if __name__ == "__main__":
    ways = {way.__name__: way for way in (install, deb, fetch)}
    for chosen in sys.argv[1:] or ways:
        with scratch() as temporary:
            ways[chosen](temporary)
        print(f"{chosen}: the main job runs")
