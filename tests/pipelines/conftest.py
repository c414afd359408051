import os
import subprocess
import sys

import pytest

from tests.support.prefect import Api, ended_afterwards, free_port
from tests.support.warehouse import eventually


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A Prefect server of the user's own."""
    api = Api(free_port())
    command = [
        sys.executable,
        "-m",
        "prefect",
        "server",
        "start",
        "--host",
        "127.0.0.1",
        "--port",
        str(api.port),
        "--no-ui",
    ]
    environment = os.environ | {"PREFECT_HOME": str(tmp_path_factory.mktemp("server"))}
    with ended_afterwards(
        subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    ):
        eventually(lambda: api.all("block_types"))
        yield api
