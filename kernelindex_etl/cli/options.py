"""Options that several commands take."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

Warehouse = Annotated[
    str | None,
    Parameter(help="The database file. Default: $KERNELINDEX_WAREHOUSE, else warehouse/kernelindex.duckdb."),
]
Json = Annotated[bool, Parameter(help="Print one JSON value, and nothing else.")]
Source = Annotated[
    str,
    Parameter(help="github:OWNER/REPO or its URL, a git clone, a folder, one host's folder, or one file."),
]
Ref = Annotated[
    str | None,
    Parameter(help="A branch, tag or commit. Without it: the default branch, or a clone's working tree."),
]
Only = Annotated[
    tuple[str, ...], Parameter(help="Only the hosts that match this glob. Repeatable.", show_default=False)
]
HostsFile = Annotated[str | None, Parameter(help="A TOML file that declares hosts and GPUs.")]
Mode = Annotated[str, Parameter(help="torch (eager), torch-compile-inductor, or another loaded mode.")]
Snapshots = Annotated[str | None, Parameter(help="The folder for snapshots. Default: snapshots/ beside the warehouse.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class LoadOptions:
    ref: Ref = None
    only: Only = ()
    host: Annotated[str | None, Parameter(help="Name the host of a folder or file.")] = None
    mode: Annotated[str | None, Parameter(help="Name the mode of a file, such as torch.")] = None
    precision: Annotated[str | None, Parameter(help="Declare the precision: fp32, tf32, fp16 or bf16.")] = None
    hardware: Annotated[str | None, Parameter(help="Declare the GPU of entries that name none.")] = None
    hosts_file: HostsFile = None
    problems: Annotated[str | None, Parameter(help="Where the modules are, if not beside the files.")] = None
    problems_ref: Annotated[str | None, Parameter(help="The ref of --problems that was timed.")] = None
    dry_run: Annotated[bool, Parameter(help="Report what would happen, and write nothing.")] = False
    strict: Annotated[bool, Parameter(help="Write nothing if anything is rejected.")] = False
    warehouse: Warehouse = None
    prefect: Annotated[
        bool | None,
        Parameter(help="Run as a Prefect flow. The default when PREFECT_API_URL is set.", negative="--no-prefect"),
    ] = None
    dask: Annotated[str | None, Parameter(help="Map hosts on the Dask scheduler at this address, as a flow.")] = None
    json: Json = False
