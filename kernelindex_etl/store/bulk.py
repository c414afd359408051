"""Insert rows in bounded batches on a second thread, so that DuckDB works while Python maps."""

from collections import defaultdict, deque
from concurrent.futures import Future, ThreadPoolExecutor

import orjson

from kernelindex_etl.model.limits import MIB
from kernelindex_etl.store.connection import Connection, identifier, literal

_BATCH_BYTES = 4 * MIB
_QUEUED_BATCHES = 8


class Inserter:
    """Call `wait` before any other use of the connection. Only `finish` makes sure that the rows are in."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._queue: deque[Future[None]] = deque()
        self._pending: dict[str, list[bytes]] = defaultdict(list)
        self._blobs: dict[str, bytes] = {}
        self._script = ""
        self._size = 0
        self._statements: dict[str, str] = {}

    def add(self, table: str, encoded_rows: bytes) -> None:
        if encoded_rows:
            self._pending[table].append(encoded_rows)
            self._grow(len(encoded_rows))

    def add_script(self, sql: str) -> None:
        self._script += sql

    def add_blob(self, digest: str, data: bytes) -> None:
        self._blobs[digest] = data
        self._grow(len(data))

    def finish(self) -> None:
        self.start()
        self.wait()

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _grow(self, size: int) -> None:
        self._size += size
        if self._size >= _BATCH_BYTES:
            self.start()

    def wait(self, queued: int = 0) -> None:
        while len(self._queue) > queued:
            self._queue.popleft().result()

    def start(self) -> None:
        self.wait(_QUEUED_BATCHES)
        if self._pending or self._blobs or self._script:
            self._queue.append(self._thread.submit(self._insert, self._pending, self._blobs, self._script))
            self._pending, self._blobs, self._script, self._size = defaultdict(list), {}, "", 0

    def _insert(self, tables: dict[str, list[bytes]], blobs: dict[str, bytes], script: str) -> None:
        if script:
            self._connection.execute(script)
        for table, documents in tables.items():
            self._connection.execute(self._statement(table), [[document.decode() for document in documents]])
        if blobs:
            sql = "INSERT INTO etl_store.blobs SELECT unnest(?), unnest(?)"
            self._connection.execute(sql, [list(blobs), list(blobs.values())])

    def _statement(self, table: str) -> str:
        if table not in self._statements:
            columns = self._connection.execute(f"SELECT * FROM {table} LIMIT 0").description
            structure = orjson.dumps({column[0]: f"{column[1]}[]" for column in columns}).decode()
            values = ", ".join(f"unnest(batch.{identifier(column[0])})" for column in columns)
            self._statements[table] = (
                f"INSERT INTO {table} SELECT {values} FROM (SELECT from_json_strict(document, "
                f"{literal(structure)}) AS batch FROM unnest(CAST(? AS VARCHAR[])) AS documents(document))"
            )
        return self._statements[table]
