"""What another profiler recorded, in the terms that both of them share. Times are microseconds."""

from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

#: The file, line and function of each frame, innermost first.
Stack = tuple[tuple[str, int, str], ...]
#: CUPTI's number for the default stream of the first GPU that a process uses.
FIRST_DEFAULT_STREAM = 7
#: So many take about a minute, and 2 GB of memory.
MOST_OPERATIONS = 500_000


class ProfileError(Exception):
    """The file cannot be explained. The text says why, and what to do."""


def require_few_enough(operations: int) -> None:
    if operations > MOST_OPERATIONS:
        raise ProfileError(f"it has more than {MOST_OPERATIONS:,} GPU operations; record only a few steps")


class Queue(NamedTuple):
    """A stream, by the profiler's numbers. It has no `stream` where a call is about a whole GPU."""

    gpu: int
    stream: int | None


@dataclass(slots=True)
class Call:
    process: int
    thread: int
    #: The profiler gives a call and its work the same number, within one process.
    correlation: int
    name: str
    start: float
    end: float
    #: Whether it returned an error or "not ready". None if the profiler does not say.
    failed: bool | None = None
    stack: Stack = ()
    #: For a wait or an event, where the profiler knows it.
    queue: Queue | None = None
    #: For a wait: the correlation number of the cudaEventRecord that it waits for.
    awaits: int | None = None


@dataclass(slots=True)
class Work:
    process: int
    correlation: int
    queue: Queue
    start: float
    end: float
    #: The keys of an operation in docs/trace-format.md that say what it is.
    details: dict[str, object]


class Range(NamedTuple):
    process: int
    thread: int
    name: str
    start: float
    end: float


class Gpu(NamedTuple):
    name: str = ""
    multiprocessors: int = 0
    threads_per_multiprocessor: int = 0
    compute_major: int = 0


class StreamKind(NamedTuple):
    is_default: bool = False
    blocking: bool = False
    priority: int = 0


@dataclass
class Profile:
    tool: str
    #: How to make the tool record which stream or event a wait is for.
    to_record_waits: str
    framework: str = ""
    calls: list[Call] = field(default_factory=list)
    work: list[Work] = field(default_factory=list)
    ranges: list[Range] = field(default_factory=list)
    gpus: dict[int, Gpu] = field(default_factory=dict)
    #: By process and stream. One that is missing is non-blocking.
    streams: dict[tuple[int, int | None], StreamKind] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def kernel(name: str, blocks: int, threads_per_block: int, shared_bytes: int) -> dict[str, object]:
    shape = {"blocks": blocks, "threads_per_block": threads_per_block, "shared_bytes": shared_bytes}
    return {"kind": "kernel", "name": short_name(name), "shape": shape}


@cache
def short_name(signature: str) -> str:
    """Return `at::native::add` for `void at::native::add<float>(float*)`."""
    name = signature.removeprefix("void ").replace("(anonymous namespace)::", "").replace("<unnamed>::", "")
    return name.partition("<")[0].partition("(")[0]
