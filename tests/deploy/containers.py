"""Containers with no engine and no registry. Needs root, buildah, mmdebstrap and iproute2."""

import contextlib
import json
import os
import shlex
import shutil

from support import CACHE, run

STORAGE = ["--root", CACHE / "containers", "--runroot", CACHE / "containers-run", "--storage-driver", "vfs"]
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


def buildah(*arguments):
    environment = os.environ | {"BUILDAH_ISOLATION": "chroot", "BUILDAH_FORMAT": "docker"}
    return run("buildah", *STORAGE, *arguments, env=environment).strip()


@contextlib.contextmanager
def container_of(image):
    container = buildah("from", "--pull-never", image)
    try:
        yield container
    finally:
        buildah("rm", container)


def exists(image):
    return image in buildah("images", "--format", "{{.Name}}").split()


def base_image():
    """Stands in for debian:12-slim."""
    image = "localhost/milserve-base"
    if not exists(image):
        slim = [f"--dpkgopt=path-exclude=/usr/share/{folder}/*" for folder in ("doc", "info", "locale", "man")]
        slim += ["--dpkgopt=path-include=/usr/share/doc/*/copyright"]
        with container_of("scratch") as container:
            root = buildah("mount", container)
            run("mmdebstrap", "--quiet", "--variant=apt", "--skip=check/empty", *slim, "bookworm", root)
            buildah("config", "--env", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", container)
            buildah("commit", "--quiet", container, image)
    return image


def micromamba_image():
    """Stands in for micromamba's image, with this machine's program and the authorities that it trusts."""
    image = "localhost/milserve-micromamba"
    if not exists(image):
        with container_of(base_image()) as container:
            buildah("copy", container, shutil.which("micromamba"), "/usr/bin/micromamba")
            buildah("copy", container, CERTIFICATES, CERTIFICATES)
            buildah("commit", "--quiet", container, image)
    return image


@contextlib.contextmanager
def private_network():
    """Yields the words that run a command in a network of its own, which has only loopback."""
    name = f"milserve-{os.getpid()}"
    run("ip", "netns", "add", name)
    try:
        run("ip", "-n", name, "link", "set", "lo", "up")
        yield ["ip", "netns", "exec", name]
    finally:
        run("ip", "netns", "delete", name)


class Container:
    """Starts programs as the image's settings say, on a read-only root, which `buildah run` cannot do."""

    def __init__(self, name, network):
        self.root = buildah("mount", name)
        self.config = json.loads(buildah("inspect", name))["Docker"]["config"]
        self.network = network

    def command(self, *words, volumes, user=None, variables=()):
        """The host's command line that runs `words` inside. `volumes` maps paths inside to folders of the host."""
        root = self.root
        steps = [["mkdir", "-p", root + inside] for inside in ("/proc", "/dev", *volumes)]
        steps += [["touch", f"{root}/dev/{device}"] for device in ("null", "urandom")]
        steps += [["mount", "--bind", "-o", "ro", root, root], ["mount", "-t", "proc", "proc", f"{root}/proc"]]
        steps += [["mount", "--bind", f"/dev/{device}", f"{root}/dev/{device}"] for device in ("null", "urandom")]
        steps += [["mount", "--bind", str(outside), root + inside] for inside, outside in volumes.items()]
        script = "\n".join([*map(shlex.join, steps), 'exec "$@"'])
        enter = [shutil.which("chroot"), f"--userspec={user or self.config['User']}", "--groups=", root]
        start = ["env", "--chdir", self.config["WorkingDir"] or "/", *words]
        variables = ["env", "-i", *self.config["Env"], *variables]
        return [*self.network, "unshare", "--mount", "sh", "-ec", script, "sh", *variables, *enter, *start]
