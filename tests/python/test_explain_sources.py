"""`./lab explain` on programs as people write them, and on programs that go wrong."""

import argparse
import codecs
import json
import re
from pathlib import Path

import pytest

from cli.builder import Builder
from cli.commands.explain import configure, parse
from cli.explain.compiling import Sources, for_real_card, readable
from cli.machine import find_toolkit
from cli.paths import ROOT

#: Its fault is on line 15.
PROGRAM = """#include "cuda_runtime.h"
#include "device_launch_parameters.h"
#include <stdio.h>
__global__ void twice(int* data) { data[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }  // Größe
int main() {
  const int n = 1 << 18;
  int *in, *out, *d;
  cudaMallocHost(&in, 32 * n), cudaMallocHost(&out, 32 * n), cudaMalloc(&d, 32 * n);
  cudaStream_t s[8];
  for (int c = 0; c < 8; ++c) cudaStreamCreate(&s[c]);
  for (int c = 0; c < 8; ++c) {
    cudaMemcpyAsync(d + c * n, in + c * n, 4 * n, cudaMemcpyHostToDevice, s[c]);
    twice << <n / 256, 256, 0, s[c] >> > (d + c * n);
    cudaMemcpyAsync(out + c * n, d + c * n, 4 * n, cudaMemcpyDeviceToHost, s[c]);
    cudaDeviceSynchronize();
  }
  cudaDeviceSynchronize();
  getchar();
}
"""

START = """#include <chrono>
#include <cstdio>
#include <cstdlib>
__global__ void fill(int* data) { data[threadIdx.x] = 1; }
int main(int argc, char** argv) {
  int* d;
  cudaMalloc(&d, 1024);
  fill<<<1, 256>>>(d);
  cudaDeviceSynchronize();
"""


@pytest.fixture
def explain(lab, tmp_path):
    def run(source, *options, name="mine.cu", after=()):
        (tmp_path / name).write_bytes(source.encode() if isinstance(source, str) else source)
        ended = lab("explain", "--sim", "h200", "--json", "out.json", *options, name, *after)
        file = tmp_path / "out.json"
        return ended, json.loads(file.read_text()) if file.exists() else None

    return run


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + PROGRAM.replace("\n", "\r\n").encode(),
        PROGRAM.encode("cp1252"),
        PROGRAM.replace("Größe", "内核函数").encode("gbk"),
        PROGRAM.replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["bom-crlf", "cp1252", "gbk", "utf-16"],
)
def test_a_visual_studio_program_in_any_encoding(explain, saved):
    ended, report = explain(saved, name="Übung 1 [neu] $x.cu")
    assert ended.returncode == 0, ended.stderr
    [finding] = report["findings"]
    assert (finding["cause"], finding["line"]) == ("needless-sync", 15)
    assert finding["file"].endswith("Übung 1 [neu] $x.cu")


@pytest.mark.parametrize("flags_first", [True, False])
def test_launches_in_macros_templates_and_headers_with_flags(explain, tmp_path, flags_first):
    (tmp_path / "my include").mkdir()
    (tmp_path / "my include/launch.cuh").write_text(
        "template <class T, int Step> __global__ void add(T* data) { data[threadIdx.x] += Step; }\n"
        "#define LAUNCH(kernel, ...) kernel<<<1, 32>>>(__VA_ARGS__)\n"
        "template <class T> void step(T* data) { LAUNCH((add<T, 2>), data); }\n"
    )
    source = (
        '#include "launch.cuh"\n'
        "int main() { int* d; cudaMalloc(&d, 128); for (int i = 0; i < ROUNDS; ++i) step(d); cudaFree(d); }\n"
    )
    flags = ["-I", "my include", "-DROUNDS=200"]
    _, report = explain(source, *flags) if flags_first else explain(source, after=flags)
    [finding] = report["findings"]
    assert (finding["cause"], finding["line"], finding["count"]) == ("launch-overhead", 2, 200)
    assert [(Path(frame["file"]).name, frame["line"]) for frame in finding["stack"]] == [
        ("launch.cuh", 3),
        (Path(finding["file"]).name, 2),
    ]


@pytest.mark.skipif(not find_toolkit(), reason="nvcc was not found")
def test_names_and_flags_reach_nvcc_as_text(tmp_path):
    folder = tmp_path / "a,$HOME `x`"
    (folder / "more").mkdir(parents=True)
    (folder / "beside.h").write_text("constexpr int list[] = {LIST};")
    (folder / "more/other.h").write_text('static_assert(list[1] == N && sizeof NAME == sizeof "$HOME");')
    (folder / "$x.cu").write_bytes(codecs.BOM_UTF8 + b'#include "beside.h"\n#include "other.h"\nint main() {}')
    sources = Sources((folder / "$x.cu",), (folder / "more",), ("LIST=1,2", "N=2", 'NAME="$HOME"'))
    built = for_real_card(readable(sources, tmp_path), Builder(real=True), tmp_path)
    assert built.program, built.messages


def test_arguments_reach_the_program_and_its_clock_is_simulated(explain):
    ended, report = explain(
        START + "int* host; cudaMallocHost(&host, 1 << 24);\n"
        "cudaMalloc(&d, 1 << 24); auto start = std::chrono::steady_clock::now();\n"
        "cudaMemcpy(d, host, 1 << 24, cudaMemcpyHostToDevice);\n"
        "std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;\n"
        'printf("%s %f\\n", argv[1], took.count()); }',
        after=["--size=3"],
    )
    argument, took_ms = ended.stdout.split()[:2]
    assert argument == "--size=3"
    gbps = json.loads((ROOT / "cards/h200.json").read_text())["upload_gbps"]["value"]
    assert float(took_ms) == pytest.approx(16 * 2**20 / gbps / 1e6, rel=0.15)
    assert report["ending"] == "finished"


@pytest.mark.parametrize(
    ("after", "noted"),
    [
        (["--save-trace", "t.json"], ["--save-trace"]),
        (["1000", "--time-limit=5"], ["--time-limit=5"]),
        (["--size=3", "--help"], []),
        (["--", "--json"], []),
    ],
)
def test_explains_own_option_after_the_source_gets_a_note(after, noted, capsys):
    parser = argparse.ArgumentParser()
    configure(parser)
    assert parse(parser, ["mine.cu", *after]).words == [word for word in after if word != "--"]
    assert re.findall(r"(\S+) comes after your program", capsys.readouterr().err) == noted


def test_a_removed_call_names_its_replacement(explain):
    ended, _ = explain(START + "cudaThreadSynchronize(); }")
    assert ended.returncode == 2
    assert "Use cudaDeviceSynchronize" in ended.stderr


def test_a_compile_error_is_on_the_users_line(explain):
    ended, report = explain(START + "oops; }")
    assert (ended.returncode, report) == (2, None)
    assert "mine.cu:10:" in ended.stderr


def test_what_the_simulator_lacks_is_named(explain):
    ended, _ = explain("#include <thrust/sort.h>\nint main() {}")
    assert ended.returncode == 3
    assert "thrust/sort.h" in ended.stderr
    assert "not checked" in ended.stderr


@pytest.mark.parametrize(
    ("rest", "ending", "message"),
    [
        ("return *d; }", "crash", "mine.cu:10"),
        ("abort(); }", "crash", "crashed"),
        ('for (;;) puts("again"); }', "time_limit", "--time-limit"),
        ("return 7; }", "finished", "exit status 7"),
    ],
)
def test_a_program_that_goes_wrong_gets_its_timeline_so_far(explain, rest, ending, message):
    ended, report = explain(START + rest, "--time-limit", "2")
    assert (ended.returncode, report["ending"]) == (1, ending)
    assert message in " ".join(ended.stdout.split())
    assert "% busy" in ended.stdout
    assert len(ended.stdout) < 100_000


def test_a_run_past_the_limit_is_refused(explain):
    ended, report = explain(START + "for (;;) fill<<<1, 1>>>(d); }", "--time-limit", "300")
    assert (ended.returncode, report["ending"]) == (2, "too_long")
    assert "% busy" in ended.stdout


def test_a_program_with_no_gpu_work_is_told_so(explain):
    ended, report = explain("int main() {}")
    assert (ended.returncode, report["findings"]) == (0, [])
    assert "no GPU work" in ended.stdout
