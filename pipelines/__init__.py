"""Prefect flows and deployments: `kernelindex_etl.pipelines.flows` has the flows."""

import os

# Prefect reads these on import, and needs both of the first two. Child processes inherit them.
os.environ.update(
    DO_NOT_TRACK="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
)
