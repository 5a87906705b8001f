"""The course's own Markdown files agree with its code and its recorded results."""

from cli.docs.blocks import updates
from cli.docs.book import Book
from cli.paths import ROOT


def test_no_generated_block_or_figure_is_stale():
    assert [str(path.relative_to(ROOT)) for path in updates(ROOT)] == [], "run ./lab docs --refresh"


def test_no_link_leads_out_of_the_course_or_to_nothing():
    assert Book(ROOT, solutions=True).problems == []
