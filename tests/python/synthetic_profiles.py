"""Synthetic profiles: no GPU made them. A tiny model of PyTorch issues calls, which are saved in both formats."""

import json
import sqlite3
from contextlib import closing, contextmanager

MIB = 1 << 20
GBPS = {"Pageable": 8, "Pinned": 54}
COPY_KINDS, MEMORY_KINDS = {"HtoD": 1, "DtoH": 2}, {"Pageable": 0, "Pinned": 1}
KERNEL = "void at::native::work_{}<float>(float*)"


class Run:
    """One process. Times are microseconds."""

    def __init__(self, process=100, gpu=0):
        self.process, self.thread, self.gpu, self.stream = process, process, gpu, 7
        self.now, self.free_at = 1_000_000.0, {}
        self.calls, self.work, self.spans = [], [], []

    def python(self, us):
        self.now += us

    @contextmanager
    def inside(self, name, category="python_function"):
        start = self.now
        yield
        self.spans.append({"cat": category, "name": name, "tid": self.thread, "ts": start, "dur": self.now - start})

    def call(self, name, us, **more):
        number = len(self.calls) + 1
        self.calls.append({"name": name, "tid": self.thread, "ts": self.now, "dur": us, "number": number, **more})
        self.now += us + 2

    def _queue(self, us, **details):
        start = max(self.now + 6, self.free_at.get((self.gpu, self.stream), 0) + 1)
        self.free_at[self.gpu, self.stream] = start + us
        place = {"device": self.gpu, "stream": self.stream, "correlation": len(self.calls) + 1}
        self.work.append({"ts": start, "dur": us, "place": place, **details})
        return start + us

    def kernels(self, count, us, python_us=15):
        for index in range(count):
            self.python(python_us)
            self._queue(us, kernel=KERNEL.format(index % 5))
            self.call("cudaLaunchKernel", 5)

    def wait(self):
        us = max(0, self.free_at.get((self.gpu, self.stream), 0) - self.now) + 3
        self.call("cudaStreamSynchronize", us, stream=self.stream, device=self.gpu)

    def copy(self, direction, size, memory, *, non_blocking=False):
        end = self._queue(2 + size / GBPS[memory] / 1000, direction=direction, memory=memory, bytes=size)
        self.call("cudaMemcpyAsync", end - self.now if memory == "Pageable" else 5)
        if not non_blocking:
            self.wait()


def training(*, steps=20, loading_us=0, memory="Pinned", size=MIB, non_blocking=True, item=False, run=None):
    """The GPU has 10 ms of kernels for each step. Half of them come from autograd's thread."""
    run = run or Run()
    with run.inside("train.py(20): main"):
        for _ in range(steps):
            with run.inside("torch/utils/data/dataloader.py(700): __next__"), run.inside("train.py(8): load"):
                run.python(loading_us)
            with run.inside("train.py(12): to_gpu"):
                run.copy("HtoD", size, memory, non_blocking=non_blocking)
            run.kernels(10, 500)
            run.thread += 1
            run.kernels(10, 500)
            run.thread -= 1
            if item:
                run.copy("DtoH", 4, "Pageable")
        run.wait()
    return run


def as_pytorch(run, *, waits=True, stacks=True):
    def event(category, name, source, args, pid=run.process):
        times = {key: source[key] for key in ("ts", "dur")}
        return {
            "ph": "X",
            "cat": category,
            "name": name,
            "pid": pid,
            "tid": source.get("tid", 7),
            **times,
            "args": args,
        }

    events = [{"ph": "M", "name": "process_name", "pid": run.process}]
    events += [event(s["cat"], s["name"], s, {}) for s in run.spans if stacks or s["cat"] != "python_function"]
    for call in run.calls:
        events.append(event("cuda_runtime", call["name"], call, {"correlation": call["number"]}))
        events.append(event("cpu_op", "aten::work", call, {"External id": call["number"]}))
        if waits and "stream" in call:
            args = {key: value for key, value in call.items() if key.startswith(("stream", "device", "wait_on"))}
            events.append(event("cuda_sync", "Sync", call, {**args, "correlation": call["number"]}, call["device"]))
    for work in run.work:
        if "kernel" in work:
            args = {**work["place"], "grid": [4096, 1, 1], "block": [128, 1, 1]}
            events.append(event("kernel", work["kernel"], work, args, args["device"]))
        else:
            args = {**work["place"], "bytes": work["bytes"]}
            events.append(event("gpu_memcpy", f"Memcpy {work['direction']} ({work['memory']})", work, args, 0))
    gpu = {"name": "Synthetic GPU", "numSms": 132, "maxThreadsPerMultiprocessor": 2048, "computeMajor": 9}
    return {"schemaVersion": 1, "deviceProperties": [{"id": 0, **gpu}, {"id": 1, **gpu}], "traceEvents": events}


def save_pytorch(path, run, **options):
    path.write_text(json.dumps(as_pytorch(run, **options), indent=2))
    return path


def save_nsight(path, *runs, leave_out=()):
    strings, tables = {}, {}

    def text(value):
        return strings.setdefault(value, len(strings))

    def add(table, source, **row):
        times = {"start": round(1000 * source["ts"]), "end": round(1000 * (source["ts"] + source["dur"]))}
        tables.setdefault(table, []).append({**times, **row})

    for run in runs:
        process = 1 << 48 | run.process << 24
        for span in (span for span in run.spans if span["cat"] == "user_annotation"):
            add("NVTX_EVENTS", span, eventType=59, text=span["name"], globalTid=process | span["tid"])
        for call in run.calls:
            own = {"correlationId": call["number"]}
            name, thread = text(call["name"] + "_v3020"), process | call["tid"]
            add("CUPTI_ACTIVITY_KIND_RUNTIME", call, **own, nameId=name, globalTid=thread, returnValue=0)
            if "stream" in call:
                place = {"deviceId": 0, "contextId": call["device"] + 1, "streamId": call["stream"]}
                add("CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", call, **own, **place, globalPid=process, eventId=0)
        for work in run.work:
            gpu, stream, number = work["place"].values()
            own = {"deviceId": gpu, "contextId": gpu + 1, "streamId": stream, "correlationId": number}
            if "kernel" in work:
                shape = {"gridX": 4096, "gridY": 1, "gridZ": 1, "blockX": 128, "blockY": 1, "blockZ": 1}
                kernel = {**shape, "demangledName": text(work["kernel"])}
                add("CUPTI_ACTIVITY_KIND_KERNEL", work, **own, **kernel, globalPid=process)
            else:
                kinds = {"copyKind": COPY_KINDS[work["direction"]], "srcKind": MEMORY_KINDS[work["memory"]]}
                add("CUPTI_ACTIVITY_KIND_MEMCPY", work, **own, **kinds, bytes=work["bytes"], globalPid=process)
    sizes = {"smCount": 132, "maxWarpsPerSm": 64, "threadsPerWarp": 32, "computeMajor": 9}
    tables["TARGET_INFO_GPU"] = [{"id": gpu, "name": "Synthetic GPU", **sizes} for gpu in (0, 1)]
    tables["StringIds"] = [{"id": number, "value": value} for value, number in strings.items()]
    with closing(sqlite3.connect(path)) as database, database:
        for table, rows in tables.items():
            if not table.endswith(tuple(leave_out)):
                database.execute(f"CREATE TABLE {table} ({', '.join(rows[0])})")
                marks = ", ".join("?" * len(rows[0]))
                database.executemany(f"INSERT INTO {table} VALUES ({marks})", [tuple(row.values()) for row in rows])
    return path
