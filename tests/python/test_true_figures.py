"""No variant beats the best possible time, and no "why" contradicts its table: simulated or recorded."""

import json
from itertools import pairwise

import pytest
from lesson_runs import run_lesson

from benchmarks.publish import speedups_of
from cli.lessons import all_lessons
from cli.paths import ROOT

RECORDINGS = sorted(ROOT.glob("docs/results/*/[0-9]*.json"))


def machines_with(lesson):
    return [each for each in json.loads((ROOT / "docs/results/h200-machines.json").read_text()) if lesson in each]


def assert_true(results):
    points = [point for sweep in results["sweeps"] for point in sweep["points"]]
    for experiment in results["experiments"] + points:
        floor_ms = experiment.get("floor_ms", 0)
        fastest = min((v for v in experiment["variants"] if "speedup" in v), key=lambda v: v["median_ms"])
        for variant in experiment["variants"]:
            where = (experiment["name"], experiment.get("value"), variant["name"])
            assert variant["median_ms"] >= floor_ms, where
            if "of_floor" in variant:
                assert variant["of_floor"] == pytest.approx(floor_ms / variant["median_ms"], rel=1e-4), where
            if "why" in variant:
                left_ms = variant["median_ms"] - variant["why"]["costs_ms"]
                assert 0.999 * floor_ms <= left_ms < variant["median_ms"], where
                assert left_ms >= 0.999 * fastest["median_ms"] or "why" in fastest, where


@pytest.mark.parametrize("card", ["h200", "geforce", "k20c"])
@pytest.mark.parametrize("lesson", all_lessons(), ids=lambda lesson: lesson.name)
def test_a_simulated_run(lesson, card):
    assert_true(run_lesson(lesson.number, card=card).results)


@pytest.mark.parametrize("file", RECORDINGS, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_recording(file):
    assert_true(json.loads(file.read_text()))


def test_copies_take_turns_in_the_best_possible_time_only_with_one_engine():
    def floor_in_uploads(card):
        experiment = run_lesson(3, card=card).experiment("pipeline")
        return experiment["floor_ms"] / experiment["references"][0]["median_ms"]

    assert floor_in_uploads("h200") == pytest.approx(1, rel=0.02)
    assert floor_in_uploads("geforce") == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize("file", sorted(ROOT.glob("docs/results/h200/*.json")), ids=lambda file: file.stem)
def test_a_real_gpu_calls_a_wait_needless_only_where_the_simulator_does(file):
    """Only the simulator sees what the CPU reads."""

    def needless(results):
        variants = [(each["name"], variant) for each in results["experiments"] for variant in each["variants"]]
        return {(name, v["name"]) for name, v in variants if "needless-sync" in v.get("why", {}).get("message", "")}

    assert needless(json.loads(file.read_text())) <= needless(run_lesson(int(file.name[:2]), card="h200").results)


@pytest.mark.parametrize(
    ("lesson", "experiment", "variant"),
    [("03-one-vs-two-streams", "pipeline", "tuned"), ("12-feeding-the-gpu", "threads", "stream-per-thread")],
)
def test_the_published_run_is_that_of_the_median_machine(lesson, experiment, variant):
    _, median, _ = sorted(machines_with(lesson), key=lambda machine: machine[lesson][experiment][variant])
    assert median.items() <= speedups_of(ROOT / "docs/results/h200").items()


def test_the_readme_gives_the_range_over_the_machines():
    lesson = "03-one-vs-two-streams"
    tuned = [machine[lesson]["pipeline"]["tuned"] for machine in machines_with(lesson)]
    readme = (ROOT / "README.md").read_text()
    assert f"({min(tuned):.2f}× to {max(tuned):.2f}× on 3 machines)" in readme
    assert readme.count("on 3 machines)") == len(speedups_of(ROOT / "docs/results/h200"))


def test_lesson_13s_fixes_gain_what_was_predicted():
    steps = json.loads((ROOT / "docs/results/h200/13-reading-a-profile.json").read_text())["experiments"][0]["variants"]
    assert len(steps) == 4
    for before, after in pairwise(steps):
        predicted_ms = before["expected_ms"] - after["expected_ms"]
        assert before["median_ms"] - after["median_ms"] == pytest.approx(predicted_ms, rel=0.15), after["name"]
