"""The simulated card is held to the results recorded on a real one."""

import json

import pytest
from lesson_runs import run_lesson

from benchmarks import accuracy
from cli.lessons import all_lessons


@pytest.fixture(scope="module")
def points():
    return accuracy.compare()


def test_the_recordings_are_real_and_right(points):
    assert {point.lesson for point in points} >= {lesson.name for lesson in all_lessons()[:10]}
    for file in accuracy.RECORDED.glob("*.json"):
        results = json.loads(file.read_text())
        assert not results["device"]["simulated"]
        variants = [variant for experiment in results["experiments"] for variant in experiment["variants"]]
        assert all(variant["correct"] or "expected" in variant for variant in variants), file.name


def test_the_median_error_is_at_most_ten_percent(points):
    assert accuracy.median_error(points) <= 0.10
    assert accuracy.median_error([point for point in points if "03" <= point.lesson < "08"]) <= 0.10


def test_no_clear_pair_is_ranked_the_other_way_round(points):
    assert accuracy.clear_pairs(points)
    assert accuracy.reversed_pairs(points) == []


@pytest.mark.parametrize("card", ["c1060", "c2050", "k20c"])
def test_the_old_cards_on_lesson_05s_page_are_what_the_simulator_gives(card):
    shown = json.loads((accuracy.RECORDED.parent / f"{card}-simulated/05-breadth-vs-depth.json").read_text())
    now = run_lesson(5, "--experiment", "pipeline", card=card).results
    assert dict(accuracy.times(now)) == pytest.approx(dict(accuracy.times(shown)), rel=1e-3)


def test_a_recorded_timeline_is_of_the_job_that_was_timed():
    """Tracing slows very short operations severalfold, but a run of milliseconds must stay recognisable."""
    for file in accuracy.RECORDED.glob("*.json"):
        for experiment in json.loads(file.read_text())["experiments"]:
            for variant in experiment["variants"]:
                if variant["median_ms"] > 3 and "timeline_omitted" not in variant:
                    traced_ms = max(bar["end_ms"] for bar in variant["timeline"])
                    assert 0.5 < traced_ms / variant["median_ms"] < 2, (file.name, experiment["name"], variant["name"])
