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
    assert {point.lesson for point in points} >= {lesson.name for lesson in all_lessons()[:13]}
    for file in accuracy.RECORDED.glob("*.json"):
        results = json.loads(file.read_text())
        assert not results["device"]["simulated"]
        variants = [variant for experiment in results["experiments"] for variant in experiment["variants"]]
        assert all(variant["correct"] or "expected" in variant for variant in variants), file.name


def test_the_median_error_is_at_most_ten_percent(points):
    assert accuracy.median_error(points) <= 0.10
    assert accuracy.median_error([point for point in points if "03" <= point.lesson < "08"]) <= 0.10


def test_each_lessons_median_error_is_at_most_fifteen_percent(points):
    for lesson in {point.lesson for point in points}:
        assert accuracy.median_error([point for point in points if point.lesson == lesson]) <= 0.15, lesson


def test_only_the_documented_times_of_over_a_millisecond_are_far_off(points):
    misses = {(p.lesson[:2], p.variant) for p in points if p.real_ms > 1 and abs(p.error) > accuracy.MISS}
    assert misses <= {
        ("02", "pageable"),
        ("04", "malloc-free"),
        ("07", "async"),
        ("07", "mapped"),
        ("07", "relaunch"),
        ("09", "build-and-replay"),
    }


def test_only_the_documented_pair_is_ranked_the_other_way_round(points):
    assert accuracy.clear_pairs(points)
    assert [first.setting for first, _ in accuracy.reversed_pairs(points)] in ([], ["cost-of-building, launches 1"])


@pytest.mark.parametrize("card", ["c1060", "c2050", "k20c"])
def test_the_old_cards_on_lesson_05s_page_are_what_the_simulator_gives(card):
    shown = json.loads((accuracy.RECORDED.parent / f"{card}-simulated/05-breadth-vs-depth.json").read_text())
    now = run_lesson(5, "--experiment", "pipeline", card=card).results
    assert dict(accuracy.times(now)) == pytest.approx(dict(accuracy.times(shown)), rel=1e-3)


def test_a_recorded_timeline_is_of_the_job_that_was_timed():
    """Tracing slows very short operations severalfold, but a run of milliseconds must stay recognisable.

    Where only an urgent job is timed, the first reference is the bulk work that fills the timeline.
    """
    for file in accuracy.RECORDED.glob("*.json"):
        for experiment in json.loads(file.read_text())["experiments"]:
            for variant in experiment["variants"]:
                whole = experiment["references"][0] if "timed_part" in variant else variant
                if whole["median_ms"] > 3 and "timeline_omitted" not in variant:
                    traced_ms = max(bar["end_ms"] for bar in variant["timeline"])
                    assert 0.5 < traced_ms / whole["median_ms"] < 2, (file.name, experiment["name"], variant["name"])
