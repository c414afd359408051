"""Serve the three deployments. `schedule` runs this module with its settings as JSON."""

import json
import sys
from typing import Any

from prefect import serve
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from . import flows

_POLL_SECONDS = 5


def serve_deployments(cron: str, snapshots: str, options: dict[str, Any]) -> None:
    common: dict[str, Any] = {"entrypoint_type": EntrypointType.MODULE_PATH, "paused": False}
    where = {"snapshots": snapshots, "warehouse": options["warehouse"]}
    deployments: list[Any] = [
        flows.refresh.to_deployment(
            "ingest", schedule=Cron(cron, timezone="UTC"), parameters=options | where, **common
        ),
        flows.backfill.to_deployment("backfill", parameters=options, **common),
        flows.snapshot.to_deployment("snapshot", parameters=where, **common),
    ]
    # The limit lives in this process. A deployment's concurrency limit stays taken if the server is killed.
    serve(*deployments, limit=1, query_seconds=_POLL_SECONDS, print_starting_message=False)


if __name__ == "__main__":
    serve_deployments(**json.loads(sys.argv[1]))
