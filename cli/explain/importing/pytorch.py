"""Reads the JSON that PyTorch's profiler exports."""

import math
import re
import sys
from collections import defaultdict
from pathlib import PurePath
from typing import Any

from cli.explain.importing.profile import (
    FIRST_DEFAULT_STREAM,
    Call,
    Gpu,
    Profile,
    Queue,
    Range,
    Stack,
    StreamKind,
    Work,
    kernel,
)

Event = dict[str, Any]

NONE = (-1, 4294967295, None)
#: Older releases use the second name of each pair.
CALLS = ("cuda_runtime", "runtime", "cuda_driver")
COPIES, MEMSETS = ("gpu_memcpy", "memcpy"), ("gpu_memset", "memset")
USED = (*CALLS, *COPIES, *MEMSETS, "kernel", "cuda_sync", "user_annotation", "python_function")

PYTHON_FUNCTION = re.compile(r"(.+\.py)\((\d+)\): (.+)")
#: The profiler cuts the installation's folder off a path, so only its first part tells a library from the user's code.
LIBRARIES = {
    *sys.stdlib_module_names,
    *("torch", "torchvision", "torchaudio", "triton", "numpy", "PIL", "pandas", "scipy", "tqdm", "typing_extensions"),
    *("transformers", "accelerate", "datasets", "deepspeed", "lightning", "pytorch_lightning", "timm"),
}

TO_RECORD_WAITS = (
    "give the profiler experimental_config=torch.profiler._ExperimentalConfig(enable_cuda_sync_events=True)"
)
FIRST_LINES = "PyTorch's profiler gives the line on which a function begins, and not the line of the call inside it."
NO_LINES = "The trace names none of your Python functions. To get them, give the profiler with_stack=True."


def without_unused(record: Event) -> Event | None:
    """For json.load's `object_hook`. Most of a trace is operators and arrows, which would only take memory."""
    return None if "ph" in record and (record["ph"] != "X" or str(record.get("cat")).lower() not in USED) else record


def _users_frame(name: str) -> tuple[str, int, str] | None:
    if not (found := PYTHON_FUNCTION.fullmatch(name)):
        return None
    top = PurePath(found[1]).parts[0].removesuffix(".py")
    if top in LIBRARIES or top.startswith("_") or re.search(r"(site|dist)-packages|/lib/python3", found[1]):
        return None
    return found[1], int(found[2]), found[3]


def _details(category: str, name: str, args: Event) -> dict[str, object]:
    if category == "kernel":
        blocks, threads = (math.prod(map(int, args.get(key, [1]))) for key in ("grid", "block"))
        return kernel(name, blocks, threads, int(args.get("shared memory", 0)))
    kind = "upload" if "HtoD" in name or "HtoA" in name else "download" if "toH" in name else "device_copy"
    size = int(args.get("bytes", 0))
    return {"kind": "memset" if category in MEMSETS else kind, "bytes": size, "pageable": "Pageable" in name}


def _add_waits(profile: Profile, waits: list[Event]) -> None:
    calls = {call.correlation: call for call in profile.calls}
    for args in waits:
        if call := calls.get(args["correlation"]):
            call.queue = Queue(int(args["device"]), None if args.get("stream") in NONE else int(args["stream"]))
            record = calls.get(args.get("wait_on_cuda_event_record_corr_id", -1))
            if record and args.get("wait_on_stream") not in NONE:
                call.awaits, record.queue = record.correlation, Queue(call.queue.gpu, int(args["wait_on_stream"]))


def _add_stacks(profile: Profile, functions: list[tuple[Range, Stack]]) -> None:
    """Give each call the user's functions that were running. A thread with none, such as autograd's, gets no lines."""
    waiting: dict[int, list[tuple[Range, Stack]]] = defaultdict(list)
    for function in sorted(functions, key=lambda each: (-each[0].start, each[0].end)):
        waiting[function[0].thread].append(function)
    running: dict[int, list[tuple[Range, Stack]]] = defaultdict(list)
    for call in sorted(profile.calls, key=lambda call: call.start):
        later, stack = waiting[call.thread], running[call.thread]
        while later and later[-1][0].start <= call.start:
            stack.append(later.pop())
        stack[:] = [function for function in stack if function[0].end > call.start]
        call.stack = tuple(frame for _, (frame,) in reversed(stack))


def read(document: dict[str, Any]) -> Profile:
    profile = Profile("PyTorch's profiler", TO_RECORD_WAITS, framework="PyTorch")
    for gpu in document.get("deviceProperties") or []:
        sizes = (int(gpu.get(key, 0)) for key in ("numSms", "maxThreadsPerMultiprocessor", "computeMajor"))
        profile.gpus[gpu["id"]] = Gpu(str(gpu.get("name", "")), *sizes)

    events = list(filter(None, document["traceEvents"]))
    # A file has one process. The `pid` of GPU work is the number of its GPU.
    process = next((int(event["pid"]) for event in events if event["cat"].lower() in CALLS), 0)
    profile.streams[process, FIRST_DEFAULT_STREAM] = StreamKind(is_default=True)  # All others are non-blocking.
    threads: dict[str, int] = {str(process): process}
    waits = []
    functions: list[tuple[Range, Stack]] = []
    for event in events:
        category, name, args = event["cat"].lower(), str(event["name"]), event.get("args", {})
        start = float(event["ts"])
        end = start + float(event.get("dur", 0))
        thread = threads.setdefault(str(event["tid"]), -len(threads))
        if category in CALLS:
            profile.calls.append(Call(process, thread, int(args["correlation"]), name, start, end))
        elif category == "cuda_sync":
            waits.append(args)
        elif category == "user_annotation":
            profile.ranges.append(Range(process, thread, name, start, end))
        elif category != "python_function":
            queue, details = Queue(int(args["device"]), int(args["stream"])), _details(category, name, args)
            profile.work.append(Work(process, int(args["correlation"]), queue, start, end, details))
        elif frame := _users_frame(name):
            words = f"{frame[2]} at {PurePath(frame[0]).name}:{frame[1]}"
            functions.append((Range(process, thread, words, start, end), (frame,)))

    _add_waits(profile, waits)
    _add_stacks(profile, functions)
    profile.ranges += [function for function, _ in functions]
    profile.notes.append(FIRST_LINES if any(call.stack for call in profile.calls) else NO_LINES)
    return profile
