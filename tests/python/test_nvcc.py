"""`./lab nvcc`, as courses' Makefiles and one-line commands use it."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from cli.builder import SIM_BUILD, Builder
from cli.paths import ROOT

LAB_NVCC = f"{shlex.quote(sys.executable)} {shlex.quote(str(ROOT / 'lab'))} nvcc"

HOMEWORK = {
    "src/main.cpp": """#include <cuda_runtime.h>
#include <cstdio>
#include "homework.h"
inline int min(int a, int b) { return a < b ? a : b; }  // Only a .cu file gets CUDA's own.
int main() {
  int* data = (int*)pinned(COUNT);
  scale(data, 21);
  cudaDeviceSynchronize();
  printf("%s %d %d\\n", NAME, data[0], min(3, root(16)));
}
""",
    "src/kernels.cu": """#include "homework.h"
__global__ void kernel(int* data, int by) { data[threadIdx.x] = twice(by); }
void scale(int* data, int by) { kernel<<<1, COUNT>>>(data, by); }
""",
    "src/device.cu": "__device__ int twice(int x) { return 2 * x; }\n",
    "src/plain.c": "#include <math.h>\nint root(int new) { return sqrt(new); }\n",
    "src/memory.c": """#include <cuda_runtime.h>
int* pinned(int count) { void* p; cudaMallocHost(&p, count * sizeof(int)); return p; }
""",
    "include/homework.h": """extern "C" int root(int);
extern "C" int* pinned(int);
void scale(int* data, int by);
#ifdef __CUDACC__
__device__ int twice(int x);
#endif
""",
    "toolkit/include/cuda_runtime.h": "#error the toolkit's own header\n",
    "toolkit/lib64/libcudart.so": "not a library",
    "Makefile": """CUDA = toolkit
NVCC = $(CUDA)/bin/nvcc
COMMON = -Iinclude -I $(CUDA)/include -DCOUNT=32 -DNAME=\\"homework\\"
CXXFLAGS = -O3 -Wall -std=c++11 -march=native $(COMMON)
CFLAGS = -std=c99 -O2 $(COMMON)
NVFLAGS = -ccbin g++ -m64 -O3 -g -lineinfo --std c++14 -gencode arch=compute_70,code=sm_70 \\
  -gencode=arch=compute_80,code=\\"sm_80,compute_80\\" -Xcompiler "-Wall -fPIC",-O2 $(COMMON)
homework: main.o plain.o memory.o link.o libkernels.a
\t$(CXX) -o $@ $^ -L$(CUDA)/lib64 -lcudart -lcublas -lnvToolsExt -lgomp -lm -lpthread -Wl,-rpath,$(CUDA)/lib64
link.o: kernels.o device.o
\t$(NVCC) -arch=sm_70 -dlink $^ -o $@
libkernels.a: kernels.o device.o
\t$(NVCC) -lib $^ -o $@
%.o: src/%.cu
\t$(NVCC) $(NVFLAGS) -MMD -MP -dc $<
%.o: src/%.cpp
\t$(CXX) $(CXXFLAGS) -c $< -o $@
%.o: src/%.c
\t$(CC) $(CFLAGS) -c -o $@ $<
""",
}

OLD_STYLE = """#include <cstdio>
#include <cmath>
#include <numeric>
using namespace std;
struct Table { int Table::size() { return 1; } };
float lerp(float a, float b, float t) { return a + t * (b - a); }
int no_return(int x) { if (x > 100) return 0; }
__global__ void kernel(int* to, float x) {
  register int cut[] = {2.5, x};
  assert(INT_MAX > 0);
  *to = cut[0] + cut[1] + (unsigned)to % 4;
}
int main(int argc, char**) {
  if (argc > 5) return;
  char* name = "old";
  int* sum;
  cudaMallocHost(&sum, 4);
  no_return(argc);
  kernel<<<1, 1>>>(sum, lerp(0, 8, 0.5f));
  cudaDeviceSynchronize();
  printf("%s %c %d\\n", name, toupper('a'), *sum);
}
"""


@pytest.fixture(scope="module", autouse=True)
def kit():
    Builder(real=False).build(["sim-kit"])


@pytest.fixture
def nvcc(tmp_path):
    """What `./lab nvcc` runs once the simulator is built. `source` becomes mine.cu."""

    def run(*words, source="int main() {}\n"):
        (tmp_path / "mine.cu").write_text(source)
        command = [sys.executable, ROOT / "common/sim/nvcc.py", SIM_BUILD, *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_a_makefiles_compilers_are_never_run_to_build_the_simulator(lab, tmp_path):
    # Were they `lab nvcc` itself, each call would start more.
    write(tmp_path, {"mine.cu": "", "nvcc": f"#!/bin/sh\ntouch {tmp_path}/called\nexit 1\n"})
    (tmp_path / "nvcc").chmod(0o755)
    assert lab("nvcc", "-E", "mine.cu", env=dict.fromkeys(("CC", "CXX", "LD"), str(tmp_path / "nvcc"))).returncode == 0
    assert not (tmp_path / "called").exists()
    assert "to build the simulator itself" in lab("nvcc", "-E", "mine.cu", env={"OVERLAP_LAB_BUILDING": "1"}).stderr


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_a_courses_makefile_builds_a_program_that_explain_takes(tmp_path, explain, lab):
    write(tmp_path, HOMEWORK)
    stamp = (SIM_BUILD / "configured.json").read_text()
    make = ["make", "-s", "-j4", *(f"{name}={LAB_NVCC}" for name in ("NVCC", "CXX", "CC"))]
    made = subprocess.run(make, cwd=tmp_path, capture_output=True, text=True, timeout=600, check=False)
    assert made.returncode == 0, made.stderr
    assert "note:" not in made.stderr
    assert (SIM_BUILD / "configured.json").read_text() == stamp
    assert (tmp_path / "kernels.d").read_text().startswith("kernels.o: src/kernels.cu")
    assert "include/homework.h:" in (tmp_path / "kernels.d").read_text()

    ended, report = explain("--save-trace", "trace.json", "./homework")
    assert (ended.returncode, report["ending"]) == (0, "finished")
    assert ended.stdout.startswith("homework 42 3\n")
    assert json.loads((tmp_path / "trace.json").read_text())["races_checked"]
    assert "built for the simulated GPU" in lab("explain", "--real", "./homework").stderr


def test_what_nvcc_only_warns_about_builds_and_the_warnings_are_shown(explain, tmp_path):
    (tmp_path / "old.cu").write_text(OLD_STYLE)
    ended, report = explain("--sim", "h200", "old.cu")
    assert (ended.returncode, report["ending"]) == (0, "finished")
    assert ended.stdout.startswith("old A 6\n")
    for line in (7, 9, 14):
        assert any(f"old.cu:{line}:" in text and "warning" in text for text in ended.stderr.splitlines())


def test_an_older_standards_names_are_free_if_it_is_asked_for(nvcc):
    source = """#include <cublas_v2.h>
#include <cooperative_groups.h>
#include <nvToolsExt.h>
#include <iostream>
using namespace std;
typedef unsigned char byte;
int size = 3;
__global__ void add(int* to, byte by) { atomicAdd(to, by); }
int main() { int* p; cudaMallocHost(&p, 4); *p = 0; add<<<1, size>>>(p, 2); cudaDeviceSynchronize(); return *p; }"""
    ran = nvcc("-std=c++11", "-run", "mine.cu", source=source)
    assert (ran.returncode, ran.stderr) == (6, "")


@pytest.mark.parametrize("statement", ["int* p = malloc(4);", "const int c = 1; int* p = &c;"])
def test_what_nvcc_refuses_is_still_an_error(nvcc, statement):
    built = nvcc("-c", "mine.cu", source=f"int f() {{ return; }}\nint main() {{ {statement} }}")
    assert built.returncode == 1
    assert "mine.cu:2:" in built.stderr


def test_run_and_the_default_names(nvcc, tmp_path):
    source = 'int main(int, char** argv) { printf("%s %s %d", argv[1], argv[2], LEVEL); return 7; }'
    ran = nvcc(
        "-run", "--run-args", "a,b", "-D", "LEVEL=1", "-ULEVEL", "--define-macro=LEVEL=2", "mine.cu", source=source
    )
    assert (ran.returncode, ran.stdout) == (7, "a b 2")
    assert (tmp_path / "a.out").exists()


def test_dependencies_and_other_languages(nvcc, tmp_path):
    write(
        tmp_path, {"mine.h": "", "kernel.cpp": '#include "mine.h"\n__global__ void k() {}\nvoid f() { k<<<1, 1>>>(); }'}
    )
    assert nvcc("-MM", "-MT", "obj/k.o", "kernel.cpp").stdout.split() == ["obj/k.o:", "kernel.cpp", "mine.h"]
    assert nvcc("-c", "kernel.cpp").returncode == 1
    assert nvcc("-x", "cu", "-c", "kernel.cpp", "mine.cu").returncode == 0
    assert (tmp_path / "kernel.o").exists() and (tmp_path / "mine.o").exists()


def test_an_option_with_no_effect_gets_a_note(nvcc):
    built = nvcc("-E", "-G", "-use_fast_math", "--ptxas-options=-v", "-Xcompiler", "-Werror", "-arch=sm_80", "mine.cu")
    assert built.returncode == 0
    assert [line.split()[1] for line in built.stderr.splitlines()] == [
        "-G",
        "-use_fast_math",
        "--ptxas-options",
        "-Werror",
    ]


def test_an_ignored_openmp_pragma_gets_a_warning(nvcc):
    source = "int main() {\n#pragma omp parallel\n{} }"
    assert "#pragma omp is ignored" in nvcc("-c", "mine.cu", source=source).stderr
    assert nvcc("-c", "-Xcompiler", "-fopenmp", "mine.cu", source=source).stderr == ""


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("mine.cu --lineinfos", 2, "unknown option --lineinfos (did you mean -lineinfo?)"),
        ("mine.cu -o", 2, "-o needs a value"),
        ("mine.cu -o mine.cu", 2, "will not overwrite"),
        ("mine.cu -std=c++71", 2, "-std takes"),
        ("-c mine.cu mine.cu -o both.o", 2, "one source"),
        ("absent.cu", 2, "absent.cu is not a file"),
        ("-O2", 2, "name a file"),
        ("mine.cu -lcufft", 3, "unsupported: -lcufft\n"),
        ("mine.cu /opt/cuda/lib64/libcurand_static.a", 3, "unsupported: -lcurand_static\n"),
        ("mine.cu -ptx", 3, "unsupported: -ptx\n"),
    ],
)
def test_a_bad_command_line_is_told_so(nvcc, words, status, message):
    built = nvcc(*words.split())
    assert built.returncode == status
    assert message in built.stderr


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("#include <thrust/sort.h>\n", "thrust/sort.h"),
        ("#include <cub/cub.cuh>\n", "cub/cub.cuh"),
        ('extern "C" int cuInit(unsigned);\nint main() { return cuInit(0); }', "cuInit"),
    ],
)
@pytest.mark.parametrize("folders", [[], ["-Ivendored"]])
def test_what_is_left_out_is_refused_the_same_way_whatever_is_installed(nvcc, tmp_path, source, name, folders):
    write(tmp_path, dict.fromkeys(["vendored/thrust/sort.h", "vendored/cub/cub.cuh"], "#error only for nvcc\n"))
    built = nvcc(*folders, "mine.cu", source=source)
    assert built.returncode == 3
    assert [line for line in built.stderr.splitlines() if line.startswith("unsupported")] == [f"unsupported: {name}"]


def test_a_missing_include_is_the_authors_own_error(nvcc):
    assert nvcc("-c", "mine.cu", source="cublasHandle_t handle;").returncode == 1


def test_objects_from_and_for_a_plain_compiler(nvcc, tmp_path):
    write(tmp_path, {"plain.cpp": "int plain() { return 5; }", "real.o": "\0__cudaRegisterFatBinary\0"})
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    subprocess.run([*compiler, "-c", "plain.cpp"], cwd=tmp_path, check=True)
    assert nvcc("-c", "mine.cu", source="int plain();\nint main() { return plain(); }").returncode == 0
    ran = nvcc("-run", "mine.o", "plain.o")
    assert ran.returncode == 5
    assert "plain.o: note: another compiler built this file" in ran.stderr
    assert "for a real GPU" in nvcc("mine.o", "real.o").stderr
    linked = subprocess.run([*compiler, "mine.o", "plain.o"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "link_this_with_lab_nvcc" in linked.stderr


def test_the_version_has_nvccs_form(lab):
    assert "release 13.0," in lab("nvcc", "--version").stdout


@pytest.mark.parametrize("flags_first", [True, False])
def test_explain_takes_nvccs_flags(explain, tmp_path, flags_first):
    (tmp_path / "mine.cu").write_text('int main(int argc, char** argv) { printf("%d %d %s\\n", N, argc, argv[1]); }')
    flags = ["-O2", "-arch", "sm_70", "-std=c++17", "-Xcompiler", "-DN=4,-Wall", "-lineinfo"]
    ended, _ = explain("--sim", "h200", *([*flags, "mine.cu"] if flags_first else ["mine.cu", *flags]), "-g")
    assert ended.stdout.startswith("4 2 -g\n")
