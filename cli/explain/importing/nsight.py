"""Reads the SQLite file that Nsight Systems exports. Any table can be missing, and so can the newer columns."""

import re
import shlex
import shutil
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from cli.explain.importing.profile import (
    FIRST_DEFAULT_STREAM,
    Call,
    Gpu,
    Profile,
    ProfileError,
    Queue,
    Range,
    StreamKind,
    Work,
    kernel,
    require_few_enough,
)

Row = dict[str, Any]

#: The numbers of the tables ENUM_CUDA_MEMCPY_OPER, ENUM_CUDA_MEM_KIND and ENUM_CUPTI_STREAM_TYPE.
UPLOADS, DOWNLOADS, PAGE_MIGRATIONS = (1, 3), (2, 4, 9), (11, 12, 13)
PAGEABLE = 0
BLOCKING, LEGACY_DEFAULT = 1, 3
#: NVTX's ranges: pushed and popped, and started and ended.
RANGES = (59, 60)
NO_STREAM = (-1, 4294967295)
#: PyTorch's emit_nvtx() gives each run of an operator a name of its own.
OPERATOR_NUMBERS = re.compile(r", (op_id|seq) = .*")
SECONDS_TO_EXPORT = 600

TO_RECORD_WAITS = "record with `nsys profile --cuda-event-trace=true`"
NO_STREAMS = "The trace does not say which streams are blocking, so a fault with the default stream can be missed."
NO_LINES = "Source lines are not read from Nsight Systems' files. The findings name calls and NVTX ranges instead."


class _Tables:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        self.strings = {row["id"]: str(row["value"]) for row in self.rows("StringIds")}

    def rows(self, table: str) -> Iterator[Row]:
        if table in self.names:
            cursor = self._connection.execute(f"SELECT * FROM {table}")
            columns = [column[0] for column in cursor.description]
            yield from (dict(zip(columns, row, strict=True)) for row in cursor)

    def count(self, table: str) -> int:
        return self._connection.execute(f"SELECT COUNT(*) FROM {table}").fetchone()[0] if table in self.names else 0

    def activities(self, kind: str) -> Iterator[Row]:
        return self.rows(f"CUPTI_ACTIVITY_KIND_{kind}")


def _process(global_id: int) -> int:
    """A global id has 24 bits for the thread, and above those 24 for the process."""
    return global_id >> 24 & 0xFFFFFF


def _on_thread(row: Row) -> tuple[int, int]:
    return _process(row["globalTid"]), row["globalTid"] & 0xFFFFFF


def _times(row: Row) -> tuple[float, float]:
    return row["start"] / 1000, row["end"] / 1000


def _context(row: Row) -> tuple[int, int | None]:
    return _process(row["globalPid"]), row.get("contextId")


def _queue(row: Row, gpu: int) -> Queue:
    return Queue(int(gpu), None if row["streamId"] in NO_STREAM else int(row["streamId"]))


def _work(tables: _Tables) -> Iterator[tuple[Row, dict[str, object]]]:
    for row in tables.activities("KERNEL"):
        blocks, threads = (row[f"{key}X"] * row[f"{key}Y"] * row[f"{key}Z"] for key in ("grid", "block"))
        shared = row.get("staticSharedMemory", 0) + row.get("dynamicSharedMemory", 0)
        yield row, kernel(tables.strings.get(row["demangledName"], "kernel"), blocks, threads, shared)
    for row in tables.activities("MEMCPY"):
        if (direction := row["copyKind"]) not in PAGE_MIGRATIONS:
            kind = "upload" if direction in UPLOADS else "download" if direction in DOWNLOADS else "device_copy"
            pageable = PAGEABLE in (row.get("srcKind"), row.get("dstKind"))
            yield row, {"kind": kind, "bytes": int(row["bytes"]), "pageable": pageable}
    for row in tables.activities("MEMSET"):
        yield row, {"kind": "memset", "bytes": int(row["bytes"])}
    # By default a graph is recorded as one piece, of unknown size. It is taken to fill the GPU.
    for row in tables.activities("GRAPH_TRACE"):
        yield row, kernel("graph", 1 << 16, 1024, 0)


def _add_waits(profile: Profile, tables: _Tables, gpus: dict[tuple[int, int | None], int]) -> None:
    """A wait's own `deviceId` can be 0 on any GPU, so `gpus` gives that of each context."""
    calls = {(call.process, call.correlation): call for call in profile.calls}
    rows = [*tables.activities("CUDA_EVENT"), *tables.activities("SYNCHRONIZATION")]
    known = [(call, row) for row in rows if (call := calls.get((_process(row["globalPid"]), row["correlationId"])))]
    latest_record = {}
    for call, row in sorted(known, key=lambda pair: pair[0].start):
        call.queue = _queue(row, gpus.get(_context(row), row["deviceId"]))
        event = call.process, row.get("eventId")
        if "EventRecord" in call.name:
            latest_record[event] = call.correlation
        elif "Event" in call.name:
            call.awaits = latest_record.get(event)


def _add_streams(profile: Profile, tables: _Tables) -> None:
    """The table lists the streams that were created. So one that is used and not listed is a default stream."""
    for row in tables.rows("TARGET_INFO_CUDA_STREAM"):
        kind = StreamKind(row["flag"] == LEGACY_DEFAULT, row["flag"] == BLOCKING, int(row.get("priority") or 0))
        profile.streams[row["processId"], row["streamId"]] = kind
    is_listed = bool(profile.streams)
    used = {(work.process, work.queue.stream) for work in profile.work}
    for process, stream in used - profile.streams.keys():
        profile.streams[process, stream] = StreamKind(is_default=is_listed or stream == FIRST_DEFAULT_STREAM)
    if not is_listed and any(stream != FIRST_DEFAULT_STREAM for _, stream in used):
        profile.notes.append(NO_STREAMS)


def _profile_of(tables: _Tables) -> Profile:
    if "StringIds" not in tables.names:
        raise ProfileError("it is a database, but not one that Nsight Systems exported")
    require_few_enough(sum(tables.count(f"CUPTI_ACTIVITY_KIND_{kind}") for kind in ("KERNEL", "MEMCPY", "MEMSET")))
    profile = Profile("Nsight Systems", TO_RECORD_WAITS, notes=[NO_LINES])
    for row in tables.activities("RUNTIME"):
        name, failed = tables.strings.get(row["nameId"], "a call"), bool(row.get("returnValue"))
        profile.calls.append(Call(*_on_thread(row), row["correlationId"] or 0, name, *_times(row), failed))
    gpus = {}
    for row, details in _work(tables):
        gpu = gpus[_context(row)] = row["deviceId"]
        number = row["correlationId"] or 0
        profile.work.append(Work(_process(row["globalPid"]), number, _queue(row, gpu), *_times(row), details))
    _add_waits(profile, tables, gpus)
    _add_streams(profile, tables)
    for row in tables.rows("NVTX_EVENTS"):
        if row["eventType"] in RANGES and row["end"] is not None:
            name = str(row.get("text") or tables.strings.get(row.get("textId"), ""))
            profile.ranges.append(Range(*_on_thread(row), OPERATOR_NUMBERS.sub("", name), *_times(row)))
    for row in tables.rows("TARGET_INFO_GPU"):
        threads = (row.get("maxWarpsPerSm") or 0) * (row.get("threadsPerWarp") or 0)
        number = row["id"] if row.get("cuDevice") is None else row["cuDevice"]
        multiprocessors, major = (int(row.get(key) or 0) for key in ("smCount", "computeMajor"))
        profile.gpus[number] = Gpu(str(row.get("name") or ""), multiprocessors, threads, major)
    return profile


def read(path: Path) -> Profile:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro&immutable=1", uri=True)) as connection:
            return _profile_of(_Tables(connection))
    except sqlite3.Error as error:
        raise ProfileError(f"it is cut short, or no SQLite database ({error}); export it again") from error


def export(report: Path, scratch: Path) -> Path:
    """Turn an .nsys-rep file, whose format is not public, into a database."""
    command = ["nsys", "export", "--type=sqlite"]
    if not shutil.which("nsys"):
        by_hand = shlex.join([*command, report.name])
        raise ProfileError(f"only nsys can read it, and that is not installed. Where it is, run: {by_hand}")
    database = scratch / "exported.sqlite"
    command += [f"--output={database}", str(report.resolve())]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS_TO_EXPORT, check=False)
    except subprocess.TimeoutExpired as error:
        raise ProfileError(f"nsys took over {SECONDS_TO_EXPORT} s to export it; record a shorter run") from error
    if done.returncode != 0 or not database.is_file():
        why = " ".join((done.stderr or done.stdout).split())[:200]
        raise ProfileError(f"nsys could not export it ({why}); it may be cut short, or from a newer nsys")
    return database
