#!/usr/bin/python3
"""Validates deploy/compose.yaml, and runs the main job with its settings. Needs the build and micromamba."""

import json
import sys
from pathlib import Path

from support import credentials, main_job, make_secrets, run, scratch, start_as_process, tool

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e" / "support"))
from harness import BIN, ROOT, Postgres


def main(folder):
    secrets = make_secrets(folder)
    environment = {"HOME": folder, "POSTGRES_PASSWORD": "secret", "DOCKER_HOST": f"unix://{folder}/no-engine"}
    command = [tool("docker-compose"), "-f", ROOT / "deploy" / "compose.yaml", "config", "--format", "json"]
    config = json.loads(run(*command, env=environment))
    service = config["services"]["milserve"]
    assert Path(service["build"]["context"]) == ROOT
    assert service["environment"]["PGPASSWORD"] == config["services"]["postgres"]["environment"]["POSTGRES_PASSWORD"]
    print("docker-compose accepts the file")

    mounts = {one["target"]: folder / one["source"] for one in service["volumes"]}
    mounts |= {one["target"]: Path(config["secrets"][one["source"]]["file"]) for one in service["secrets"]}
    with Postgres() as postgres, start_as_process([], service["environment"], mounts, postgres.new_database()) as node:
        main_job(lambda *words: run(BIN / "milserve", "--server", node.address, *credentials(secrets), *words), folder)
    print("a process with its settings runs the main job")


if __name__ == "__main__":
    with scratch() as temporary:
        main(temporary)
