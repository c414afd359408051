"""Where KernelBench keeps things. Paths use forward slashes; a root is "" or ends in a slash."""

import re
from functools import lru_cache

TIMING_FOLDER = "results/timing"
MODULE_FOLDER = "KernelBench"
LICENSE_FILE = "LICENSE"

ProblemKey = tuple[str, str]  # level, file name

_MODULE = re.compile(rf"(?:^|/){MODULE_FOLDER}/([^/]+)/([^/]+\.py)\Z")


def is_timing_name(name: str) -> bool:
    return name.lower().startswith("baseline_time") and name.lower().endswith(".json")


def timing_root(path: str) -> str | None:
    """The root of the KernelBench tree in whose timing folder `path` lies."""
    start = f"/{path}".rfind(f"/{TIMING_FOLDER}/")
    return path[:start] if start >= 0 else None


def is_timing_file(path: str) -> bool:
    return timing_root(path) is not None and is_timing_name(path.rpartition("/")[2])


def module_level(folder: str) -> str:
    """The level of the modules in a folder: `level1` is itself, and `tk` is `level_tk`."""
    name = folder.lower()
    return name if name.startswith("level") else f"level_{name}"


def module_key(path: str, root: str) -> ProblemKey | None:
    match = _MODULE.fullmatch(path.removeprefix(root)) if path.startswith(root) else None
    return (module_level(match[1]), match[2]) if match else None


def module_root(path: str) -> str | None:
    match = _MODULE.search(f"/{path}")
    return path[: match.start()] if match and match[1].lower().startswith("level") else None


@lru_cache(maxsize=65536)
def is_relevant(path: str) -> bool:
    """Whether any load could want this file of a repository."""
    return is_timing_file(path) or bool(_MODULE.search(path)) or path.rpartition("/")[2] == LICENSE_FILE


def source_name(repository: str, root: str) -> str:
    """`github:OWNER/REPO`, followed by the folder when KernelBench is nested in the repository."""
    return f"github:{repository}/{root}".removesuffix("/")


def split_source(source: str) -> tuple[str, str]:
    """The repository and the root."""
    owner, name, root = f"{source.removeprefix('github:')}/".split("/", 2)
    return f"{owner}/{name}", root
