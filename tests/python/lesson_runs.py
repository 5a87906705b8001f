"""Runs lesson programs for tests, on the simulated card or the real one."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

from cli.builder import Builder
from cli.lessons import find_lesson

BOTH_CARDS = pytest.mark.parametrize("card", ["h200", pytest.param("real", marks=pytest.mark.gpu)])


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    results: dict | None

    def experiment(self, name):
        return next(each for each in self.results["experiments"] if each["name"] == name)

    def variants(self, experiment):
        return {variant["name"]: variant for variant in self.experiment(experiment)["variants"]}


@cache
def program(name, real):
    """A lesson by its number, or a Ninja target without its -sim or -real."""
    target = f"{name}-{'real' if real else 'sim'}" if "/" in name else find_lesson(name).target(real=real)
    return Builder(real=real, tests=True).build([target])[0]


@cache
def run_lesson(name, *words, card="h200", **environment):
    """Runs once for each set of arguments, so that tests share the slow ones."""
    real = card == "real"
    inherited = {key: value for key, value in os.environ.items() if real or not key.startswith("CUDA_")}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "results.json")
        ended = subprocess.run(
            [program(str(name), real), "--json", file, *(["--time-limit", "0.01"] if real else []), *map(str, words)],
            env={**inherited, "OVERLAP_LAB_CARD": card, **environment},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        results = json.loads(file.read_text()) if file.exists() else None
    return Run(ended.returncode, ended.stdout, ended.stderr, results)
