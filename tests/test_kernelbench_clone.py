"""Against upstream's real history. Set KERNELBENCH_CLONE, and MANIFEST_SCHEMAS for the JSON Schemas."""

import json
import os
import re
from pathlib import Path

import jsonschema
import pytest

from tests.support.warehouse import Warehouse

pytestmark = pytest.mark.xdist_group("one clone")
PUBLISHED = json.loads((Path(__file__).parents[1] / "fixtures/published.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def loaded(clone, tmp_path_factory):
    warehouses = {
        command: Warehouse(tmp_path_factory.mktemp(command) / "real.duckdb") for command in ("ingest", "backfill")
    }
    for command, warehouse in warehouses.items():
        warehouse.run(command, clone[0], "--ref", clone[1])
    return warehouses


def test_the_published_records(loaded):
    for vector in PUBLISHED:
        assert loaded["ingest"].json("show", vector["run_digest"]) == vector["record"]
    assert [loaded["ingest"].count(rows) for rows in ("runs", "measurements WHERE is_stale")] == [1000, 10]


def test_the_whole_history(loaded):
    warehouse = loaded["backfill"]
    assert warehouse.tally("status") == {"current": 1000, "retired": 9104, "superseded": 1249}
    assert warehouse.count("problems WHERE unreadable IS NOT NULL") == 0
    assert warehouse.count("flags WHERE flag = 'unknown_hardware'") == 0
    result = warehouse.json("compare", "H100_together", "H100_Modal", "--match", "equivalent")
    assert (result["pairs"], round(1 / result["geomean_ratio"], 2)) == (53, 1.11)
    assert warehouse.json("verify")["ok"]


@pytest.mark.parametrize(("command", "most_calls"), [("ingest", 20), ("backfill", 50)])
def test_github_gives_the_same_rows_within_its_budget(command, most_calls, clone, loaded, github, warehouse):
    github.serve(clone[0])
    warehouse.run(command, "--ref", clone[1])
    assert len(github.api_calls) + len(github.downloads) <= most_calls
    assert warehouse.contents() == loaded[command].contents()


def test_the_flow_gives_the_same_rows(clone, loaded, github, warehouse):
    github.serve(clone[0])
    warehouse.spawn("ingest", "--ref", clone[1], "--prefect")
    assert warehouse.contents() == loaded["ingest"].contents()


def test_every_manifest_passes_kernelindexs_schemas(loaded):
    folder = os.environ.get("MANIFEST_SCHEMAS") or pytest.skip("set MANIFEST_SCHEMAS to KernelIndex's JSON Schemas")
    for kind in loaded["ingest"].column("SELECT DISTINCT kind FROM manifests"):
        name = re.sub(r"(?<=.)([A-Z])", r"-\1", kind).lower()
        validator = jsonschema.Draft202012Validator(json.loads(Path(folder, f"{name}.json").read_bytes()))
        for text in loaded["backfill"].column("SELECT manifest FROM manifests WHERE kind = ?", kind):
            assert validator.is_valid(json.loads(text)), text
