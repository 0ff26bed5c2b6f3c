"""Fixtures of the command line's tests. A module loads them with `pytest_plugins`."""

import pytest
from cli_support import TUMOUR, witness_rows, write_rows


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_rows(tmp_path_factory.mktemp("data") / "train.csv", witness_rows())


@pytest.fixture(scope="module")
def trained(module_server, data):
    """A server that has the model `m`, made from `data`."""
    module_server.cli("train", "m", data, *TUMOUR)
    return module_server


@pytest.fixture
def on_trained(monkeypatch, trained):
    """Commands go to `trained`."""
    monkeypatch.setenv("MILSERVE_SERVER", trained.address)


@pytest.fixture
def on_new_server(monkeypatch, server):
    """Commands go to a server with an empty store."""
    monkeypatch.setenv("MILSERVE_SERVER", server.address)
