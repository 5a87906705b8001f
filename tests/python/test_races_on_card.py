"""`./lab explain --races` on a real GPU, with programs that nvcc alone has built."""

import os
import re
import subprocess

import pytest

from cli.explain.real_card import RACE_INJECTION
from cli.machine import find_toolkit
from cli.paths import ROOT

SCENARIOS = ROOT / "tests/gpu/race_scenarios.cu"
NAMES = sorted(set(re.findall(r";  +// (\w+)$", SCENARIOS.read_text(), re.MULTILINE)))
pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def scenarios(tmp_path_factory):
    program = tmp_path_factory.mktemp("races") / "scenarios"
    command = [find_toolkit().nvcc, "-std=c++20", "-arch=native", "-g", SCENARIOS, "-lcublas", "-o", program]
    subprocess.run(command, check=True, timeout=300)
    return program


def lines_of(report):
    assert {finding["cause"] for finding in report["findings"]} == {"race"}
    return [{place["line"] for place in finding["places"]} for finding in report["findings"]]


@pytest.mark.parametrize("name", NAMES)
def test_a_race_is_found_at_its_lines_and_its_twin_draws_no_alarm(explain, scenarios, name):
    marked = {n for n, line in enumerate(SCENARIOS.read_text().split("\n"), 1) if line.endswith(f"// {name}")}
    ended, report = explain("--races", scenarios, name)
    assert (ended.returncode, lines_of(report)) == (1, [marked])
    ended, twin = explain("--races", scenarios, name, "fixed")
    assert (ended.returncode, twin["findings"], twin["races_checked"]) == (0, [], True)


def test_a_host_function_may_save_a_result_and_wake_a_thread(explain, scenarios):
    ended, report = explain("--races", scenarios, "handed_on")
    assert (ended.returncode, report["findings"]) == (0, [])
    assert "Saved 65536 values." in ended.stdout + ended.stderr
    assert report["notes"][0].startswith("A possible race: download")


def test_a_kernel_that_waits_for_the_cpu_is_refused_by_name(explain, scenarios):
    ended, report = explain("--races", scenarios, "resident")
    assert (ended.returncode, report["races_checked"]) == (3, False)
    assert report["ending_message"].startswith("The kernel wait_for waits for the CPU")


def test_a_check_that_cannot_watch_kernels_refuses_to_go_on(explain, built, scenarios, tmp_path):
    library, trace = tmp_path / "moved.so", tmp_path / "trace.json"
    library.write_bytes(built(RACE_INJECTION, real=True).read_bytes().replace(b"patches.fatbin", b"missing.fatbin"))
    settings = {"CUDA_INJECTION64_PATH": str(library), "OVERLAP_LAB_TRACE": str(trace)}
    subprocess.run([scenarios, "neighbours"], env={**os.environ, **settings}, timeout=60, check=False)
    ended, report = explain(trace)
    assert (ended.returncode, report["races_checked"]) == (3, False)
    assert report["ending_message"].startswith("The check cannot watch the kernels")


@pytest.mark.parametrize(
    "case", ["missing_event_wait", "read_before_sync", "constant_shared_by_streams", "shared_buffer"]
)
def test_a_racy_case_is_found_in_its_source(explain, case):
    assert lines_of(explain("--races", ROOT / f"tests/cases/{case}.cu")[1])
    assert explain("--races", ROOT / f"tests/cases/{case}.fixed.cu")[1]["findings"] == []


@pytest.mark.parametrize(("lesson", "races"), [("04-default-stream", 2), ("08-events-and-races", 3), ("09-graphs", 0)])
def test_a_lesson_has_the_races_that_it_shows(explain, lesson, races):
    _, report = explain("--races", ROOT / "lessons" / lesson / "lesson.cu")
    assert [finding["cause"] for finding in report["findings"]] == ["race"] * races


def test_a_program_without_debug_information_is_told_how_to_get_lines(explain, tmp_path):
    command = [find_toolkit().nvcc, ROOT / "tests/cases/missing_event_wait.cu", "-o", tmp_path / "plain"]
    subprocess.run(command, check=True, timeout=300)
    ended, report = explain("--races", "./plain")
    assert lines_of(report) == [{None}, {None}]
    assert "nvcc -g" in ended.stdout
