"""`./lab explain` on the traces of `tests/workloads/` that an H200 recorded."""

import csv

import pytest

from cli.paths import ROOT

WORKLOADS = ROOT / "tests/workloads"
with (WORKLOADS / "expected.tsv").open() as table:
    ROWS = list(csv.DictReader(table, delimiter="\t"))
#: docs/other-profilers.md says why this misses 20%.
LARGER_ERRORS = {"numpy_between_steps": 0.30}


def trace_of(workload, variant, races=False):
    return WORKLOADS / f"recorded/{workload}.{variant}{'.races' if races else ''}.json.gz"


def rows(*, races):
    chosen = [row for row in ROWS if (row["cause"] == "race") == races]
    return pytest.mark.parametrize("row", chosen, ids=lambda row: f"{row['workload']}-{row['slow']}")


@rows(races=False)
def test_a_slow_loop_gets_its_cause_its_line_of_python_and_its_twins_time(explain, row):
    _, report = explain(trace_of(row["workload"], row["slow"]))
    if row["cause"] == "none":
        assert report["findings"] == []
        return
    finding = report["findings"][0]
    assert (finding["cause"], finding["file"]) == (row["cause"], f"./tests/workloads/{row['workload']}.py")
    assert str(finding["line"]) in row["lines"].split(",")
    assert row["says"] in finding["fix"]
    sentences = finding["fix"].split(". ")
    assert len(set(sentences)) == len(sentences)
    _, twin = explain(trace_of(row["workload"], row["twin"]))
    assert row["cause"] not in [finding["cause"] for finding in twin["findings"]]
    assert report["predicted_ms"] == pytest.approx(twin["span_ms"], rel=LARGER_ERRORS.get(row["workload"], 0.2))


def test_pytorchs_own_profiler_shows_the_same_fault(explain):
    finding = explain(trace_of("pageable_training", "profiled"))[1]["findings"][0]
    assert finding["cause"] == "pageable-memory"
    assert finding["file"].endswith("pageable_training.py")


@rows(races=True)
def test_a_race_has_both_its_lines_and_its_twin_has_none(explain, row):
    ended, twin = explain(trace_of(row["workload"], row["twin"], races=True))
    assert (ended.returncode, twin["findings"], twin["span_ms"]) == (0, [], None)
    assert twin["races_checked"] == (row["workload"] != "resnet_step")
    if row["slow"] != "-":
        ended, report = explain(trace_of(row["workload"], row["slow"], races=True))
        (finding,) = report["findings"]
        assert (ended.returncode, finding["cause"]) == (1, "race")
        assert sorted(str(place["line"]) for place in finding["places"]) == row["lines"].split(",")
        assert row["says"] in finding["fix"]
        assert " ms" not in ended.stdout


@pytest.mark.parametrize("words", ["only some of them were checked", "Tensor Memory Accelerator"])
def test_a_race_check_says_what_it_could_not_see(explain, words):
    ended, report = explain(trace_of("resnet_step", "fixed", races=True))
    assert any(words in note for note in report["notes"])
    assert "it could not check everything" in ended.stdout


def test_races_cannot_be_checked_in_a_finished_trace(lab):
    ended = lab("explain", "--races", trace_of("side_stream_upload", "faulty"))
    assert ended.returncode == 2
    assert "has to run the program" in ended.stderr


def test_the_page_of_a_race_check_has_its_lines_and_no_timeline(lab, tab, tmp_path):
    page_file = tmp_path / "races.html"
    lab("explain", "--html", page_file, trace_of("side_stream_upload", "faulty", races=True), cwd=ROOT)
    page = tab()
    page.goto(page_file.as_uri())
    assert 'on_gpu = batch.to("cuda", non_blocking=True)' in page.inner_text("#findings")
    assert "times mean nothing" in page.inner_text("#summary")
    assert page.locator("canvas").count() == 0
