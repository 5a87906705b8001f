"""Compiles an unmodified CUDA program for the simulated card or the real one."""

import codecs
import json
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from cli.builder import Builder
from cli.errors import UsageError
from cli.paths import ROOT

SOURCE_SUFFIXES = (".cu", ".cpp", ".cc", ".cxx")


@dataclass(frozen=True)
class Sources:
    files: tuple[Path, ...]
    #: -I, -D and --default-stream, which both compilers take.
    flags: tuple[str, ...] = ()
    #: Only a real card's build can link these.
    libraries: tuple[str, ...] = ()


@dataclass(frozen=True)
class Built:
    #: None if the build failed.
    program: Path | None
    messages: str

    @property
    def unsupported(self) -> list[str]:
        """What the program uses and the simulator lacks."""
        prefix = "unsupported: "
        return [line.removeprefix(prefix) for line in self.messages.splitlines() if line.startswith(prefix)]

    @property
    def replacements(self) -> list[str]:
        """The simulator's advice on calls that CUDA no longer has."""
        return [line for line in self.messages.splitlines() if "CUDA 13" in line and "|" not in line]


def readable(sources: Sources, scratch: Path) -> Sources:
    """Stand a UTF-8 copy in for each file that Windows saved as UTF-16, which no compiler here reads."""
    files, flags = [], list(sources.flags)
    for number, file in enumerate(sources.files):
        try:
            content = file.read_bytes()
        except OSError as error:
            raise UsageError(f"cannot read {file}: {error.strerror}") from error
        if not content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            files.append(file.absolute())
            continue
        name = json.dumps(str(file.absolute()), ensure_ascii=False)
        files.append(scratch / f"{number}{file.suffix}")
        files[-1].write_text(f"#line 1 {name}\n{content.decode('utf-16', 'replace')}", "utf-8", "surrogateescape")
        flags.append(f"-I{file.absolute().parent}")
    return replace(sources, files=tuple(files), flags=tuple(flags))


def run_compiler(command: list[str | Path], program: Path, environment: dict[str, str]) -> Built:
    done = subprocess.run(
        [*command, "-o", program],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    return Built(program if done.returncode == 0 else None, done.stdout)


def for_simulator(sources: Sources, builder: Builder, scratch: Path) -> Built:
    """The builder must have built `sim-kit`."""
    compiler = [sys.executable, str(ROOT / "common/sim/compile.py"), f"--build={builder.folder}"]
    return run_compiler([*compiler, *sources.flags, *sources.files], scratch / "simulated", builder.environment())


def for_real_card(sources: Sources, builder: Builder, scratch: Path) -> Built:
    environment = builder.environment()
    nvcc = environment["CUDACXX"]
    libraries = list(sources.libraries)
    # The simulator needs no flag for cuBLAS, so a program that runs there should need none here.
    if any(b"cublas" in file.read_bytes() for file in sources.files):
        libraries.append("cublas")
    toolkit = Path(nvcc).resolve().parent.parent
    command: list[str | Path] = [nvcc, "-std=c++20", "-O2", "-arch=native", "-Xcompiler=-g1", "--extended-lambda"]
    command += [f"-l{library}" for library in libraries]
    command += [f"-Xlinker=-rpath={toolkit / folder}" for folder in ("lib64", "lib") if libraries]
    return run_compiler([*command, *sources.flags, "-x", "cu", *sources.files], scratch / "real", environment)
