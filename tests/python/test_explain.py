"""`./lab explain` on programs with one known fault, and on commands."""

import csv
import importlib.util
import json
import sys

import pytest

from cli.paths import ROOT

CASES = ROOT / "tests/cases"
with (CASES / "expected.tsv").open() as table:
    EXPECTED = list(csv.DictReader(table, delimiter="\t"))
EVERY_CASE = pytest.mark.parametrize("row", EXPECTED, ids=lambda row: row["case"])


@pytest.fixture
def explain(lab, tmp_path):
    def run(*words):
        ended = lab("explain", "--json", "findings.json", *words)
        assert (tmp_path / "findings.json").exists(), ended.stdout + ended.stderr
        return ended, json.loads((tmp_path / "findings.json").read_text())

    return run


def check_case(explain, row, card):
    ended, report = explain(*card, CASES / f"{row['case']}.cu")
    assert {finding["cause"] for finding in report["findings"]} == {row["cause"]} - {"none"}, ended.stdout
    assert ended.returncode == (row["cause"] in ("race", "deadlock"))
    if row["cause"] == "none":
        assert report["verdict"]
    elif row["lines"] != "-":
        assert report["findings"][0]["file"].endswith(f"{row['case']}.cu")
        assert str(report["findings"][0]["line"]) in row["lines"].split(",")
    return report


@EVERY_CASE
def test_a_case_draws_its_cause_and_its_twin_does_not(explain, row):
    report = check_case(explain, row, ["--sim", row["card"]])
    assert report["device"]["simulated"]
    if (twin := CASES / f"{row['case']}.fixed.cu").exists():
        ended, fixed = explain("--sim", row["card"], twin)
        assert (ended.returncode, fixed["findings"], fixed["races_checked"]) == (0, [], True)
        if row["cause"] not in ("race", "deadlock"):
            assert report["predicted_ms"] == pytest.approx(fixed["span_ms"], rel=0.15)


@pytest.mark.gpu
@pytest.mark.parametrize("case", ["vector_buffers", "back_and_forth", "read_before_sync"])
def test_on_a_real_card_a_source_is_measured_and_still_checked_for_races(explain, case):
    report = check_case(explain, next(row for row in EXPECTED if row["case"] == case), ["--real"])
    assert (report["device"]["simulated"], report["races_checked"]) == (False, True)


@pytest.mark.gpu
def test_on_a_real_card_a_source_that_cannot_be_simulated_is_said_to_be_unchecked(explain, tmp_path):
    (tmp_path / "warp.cu").write_text(
        '__global__ void k(unsigned* p) { asm("mov.u32 %0, %%laneid;" : "=r"(*p)); }\n'
        "int main() { unsigned* p; cudaMalloc(&p, 4); k<<<1, 1>>>(p); return cudaDeviceSynchronize(); }\n"
    )
    ended, report = explain("--real", "warp.cu")
    assert (ended.returncode, report["races_checked"]) == (0, False)
    assert any("not checked for races" in note for note in report["notes"])


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_a_python_loop_with_pageable_batches_is_diagnosed(explain, library):
    if not importlib.util.find_spec(library):
        pytest.skip(f"{library} is not installed")
    _, report = explain(sys.executable, CASES / "pageable_batches.py", library)
    first = report["findings"][0]
    assert (first["cause"], first["call"], first["line"]) == ("pageable-memory", "cudaMemcpyAsync", None)
    assert first["count"] >= 16


def test_a_saved_trace_is_explained_alike_on_its_own_card(explain):
    _, first = explain("--sim", "c1060", "--save-trace", "saved.json", CASES / "debug_setting.cu")
    assert explain("saved.json")[1] == first


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name a .cu file"),
        (["absent.cu"], "cannot read absent.cu"),
        (["no-such-command"], "no file or command"),
        (["train.py"], "try: python train.py"),
        (["--sim", "h200", "true"], "only source files"),
        (["--sim", "h2000", "mine.cu"], "did you mean 'h200'"),
        (["--time-limit", "0", "mine.cu"], "--time-limit"),
        (["--json", "mine.cu", "mine.cu"], "will not overwrite"),
        (["--json", ".", "mine.cu"], "is a folder"),
        (["damaged.json"], "cut short"),
    ],
)
def test_bad_input_gets_a_line_and_status_2(lab, tmp_path, words, message):
    files = {"mine.cu": "int main() {}", "train.py": "", "damaged.json": '{"format": 1, "calls": ['}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    ended = lab("explain", *words)
    assert ended.returncode == 2
    assert message in ended.stderr.splitlines()[-1]
    assert {name: (tmp_path / name).read_text() for name in files} == files


def test_a_command_needs_a_real_card(lab):
    ended = lab("explain", "true", env={"CUDA_VISIBLE_DEVICES": ""})
    assert ended.returncode == 3
    assert "needs a real card" in ended.stderr
