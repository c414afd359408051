"""The steps of a load. `run_load` takes them in turn; the flows wrap each one in a task."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from shutil import rmtree

from kernelindex_etl.model.catalog import LOCAL
from kernelindex_etl.model.rows import HostRows
from kernelindex_etl.operations.loading.admission import Admission
from kernelindex_etl.operations.loading.change import changing
from kernelindex_etl.operations.loading.declaring import Declaring
from kernelindex_etl.operations.loading.derivation import Derivation
from kernelindex_etl.operations.loading.modules import named_modules
from kernelindex_etl.operations.loading.request import LoadRequest, LoadSummary, RejectedError
from kernelindex_etl.operations.loading.summary import Tally
from kernelindex_etl.operations.loading.survey import Survey
from kernelindex_etl.operations.observer import SILENT, Observer
from kernelindex_etl.sources.locate import Location, locate
from kernelindex_etl.store.transaction import beside


class Load:
    """`resolve` and `fetch` may each be called again after an `UnavailableError`."""

    def __init__(self, request: LoadRequest, observer: Observer, stack: ExitStack) -> None:
        self.request, self._observer, self._stack = request, observer, stack
        self._downloads: Path | None = None if request.dry_run else beside(request.warehouse.resolve(), "downloads")
        self._source = self._locate(request.source, request.ref)
        self._problems = self._locate(request.problems, request.problems_ref) if request.problems else None
        self._survey: Survey | None = None

    def _locate(self, source: str, ref: str | None) -> Location:
        location = locate(source, ref, self._downloads, self._observer.notify)
        if location.repository:
            self._stack.callback(location.repository.close)
        return location

    def resolve(self) -> list[str]:
        """Pin the commit, take the warehouse's lock, and return the hosts to fetch."""
        request, repository = self.request, self._source.repository
        if self._survey is None:
            self._observer.progress("Resolving", 0, 1)
            recent = repository.recent(request.ref) if repository else []
            self._change = change = self._stack.enter_context(
                changing(request.warehouse, self._observer, is_dry_run=request.dry_run)
            )
            self._declaring = Declaring(request, change.catalog, change.materials)
            self._survey = Survey(request, self._source, recent, change, self._observer)
        catalog, materials = self._change.catalog, self._change.materials
        problems = self._problems and named_modules(
            self._problems, request.problems or "", request.problems_ref, materials
        )
        self._files = self._survey.files_by_host()
        self._admission = Admission(request, catalog, materials, problems)
        self._observer.progress("Resolving", 1, 1)
        return list(self._files)

    def fetch(self, host: str) -> None:
        """Read a host's files and their modules, and enter them in the catalog."""
        self._admission.admit(host, self._files[host])

    def plan(self) -> Derivation | None:
        assert self._survey
        self._declaring.apply(self._admission.met, self._survey.is_selected)
        return self._change.plan()

    def stage(self, results: Iterable[HostRows] | None = None) -> None:
        self._change.stage(results)

    def finish(self) -> LoadSummary:
        """Count what was met and, unless this is a dry run, put the working copy in the warehouse's place."""
        assert self._survey
        change, admission = self._change, self._admission
        tally = Tally(change, set(admission.met), admission.refused)
        hosts = tally.hosts()
        names = ("files", "new", "unchanged", "failed", "rejected")
        counts = {name: sum(getattr(host, name) for host in hosts) for name in names}
        counts["entries"] = sum(counts.values()) - counts["files"]
        history = next(iter(self._survey.histories), None)
        source, head, revision = (history.source, history.head, history.log[0]) if history else (LOCAL, None, None)
        is_refused = self.request.strict and counts["rejected"] > 0
        summary = LoadSummary(
            source=source,
            revision=revision,
            **counts,
            changed=change.has_changed,
            written=not (self.request.dry_run or is_refused),
            hosts=hosts,
            rejects=tally.rejects(),
            warnings=[
                *sorted(self._survey.warnings),
                *sorted(admission.warnings),
                *self._declaring.warnings,
                *tally.warnings(),
            ],
        )
        if is_refused:
            raise RejectedError(summary)
        change.record(self.request.command, source, ref=self.request.ref, ref_commit=head, revision=revision, **counts)
        if summary.written:
            self._commit()
        return summary

    def _commit(self) -> None:
        self._observer.progress("Writing", 0, 1)
        self._change.transaction.commit()
        # A load from elsewhere leaves them for the one that was interrupted.
        repositories = [location.repository for location in (self._source, self._problems) if location]
        if self._downloads and any(repository and repository.is_metered for repository in repositories):
            rmtree(self._downloads, ignore_errors=True)
        self._observer.progress("Writing", 1, 1)


@contextmanager
def open_load(request: LoadRequest, observer: Observer = SILENT) -> Iterator[Load]:
    with ExitStack() as stack:
        yield Load(request, observer, stack)


def run_load(request: LoadRequest, observer: Observer = SILENT) -> LoadSummary:
    with open_load(request, observer) as load:
        hosts = load.resolve()
        for done, host in enumerate(hosts, start=1):
            load.fetch(host)
            observer.progress("Fetching hosts", done, len(hosts))
        load.plan()
        load.stage()
        return load.finish()
