"""Find modules for timing files that git history does not tie to any."""

from pathlib import Path
from typing import NamedTuple

from kernelindex_etl.model.errors import KernelIndexError
from kernelindex_etl.model.layout import MODULE_FOLDER, TIMING_FOLDER, module_root
from kernelindex_etl.operations.loading.history import read_module_set
from kernelindex_etl.operations.loading.materials import Materials
from kernelindex_etl.sources import folder
from kernelindex_etl.sources.locate import Location
from kernelindex_etl.sources.repository import Repository


class Modules(NamedTuple):
    """A module set, and the commit that manifests link its members to where that holds them too."""

    module_set: str | None
    link_repository: str | None = None
    link_commit: str | None = None
    link_set: str | None = None


def modules_on_disk(levels: Path, location: Location, materials: Materials) -> Modules:
    """The modules in a folder of levels, which may lie in the working tree that `location` is in."""
    module_set = materials.add_modules(folder.read_modules(levels), "")
    if location.repository and location.top and levels.parent.is_relative_to(location.top):
        root = folder.prefix_of(levels.parent.relative_to(location.top))
        return _committed(location.repository, None, root, materials)._replace(module_set=module_set)
    return Modules(module_set)


def named_modules(location: Location, source: str, ref: str | None, materials: Materials) -> Modules:
    """What `--problems` names: a checkout, its folder of levels, or a repository."""
    found = Modules(None)
    if location.path:
        nested = sorted(location.path.glob(f"*/{MODULE_FOLDER}"))
        for levels in (location.path / MODULE_FOLDER, location.path, *nested):
            if folder.holds_modules(levels):
                found = modules_on_disk(levels, location, materials)
                break
    elif location.repository:
        found = _committed(location.repository, ref, None, materials)
    if found.module_set is None:
        raise KernelIndexError(
            f"--problems {source}: no modules found. Name a checkout that has {MODULE_FOLDER}/level1/*.py."
        )
    return found


def _committed(repository: Repository, ref: str | None, root: str | None, materials: Materials) -> Modules:
    commit = repository.recent(ref)[0].commit_id
    if root is None:
        roots = (module_root(path) for path in repository.paths(commit))
        root = min((root for root in roots if root is not None), key=len, default="")
    module_set = read_module_set(repository, commit, root, materials)
    if module_set is None:
        return Modules(None)
    # Linking to the revision gives the same operation and workload digests as the repository's own runs.
    for revision in repository.log(commit, root + TIMING_FOLDER)[:1]:
        if read_module_set(repository, revision.commit_id, root, materials) == module_set:
            commit = revision.commit_id
    return Modules(module_set, repository.name, commit, module_set)
