"""List the lessons."""

import argparse

from rich.table import Table

from cli import ui
from cli.errors import Status
from cli.lessons import all_lessons


def configure(parser: argparse.ArgumentParser) -> None:
    """Take no options."""


def run(args: argparse.Namespace) -> int:
    table = Table("lesson", "title", box=None, pad_edge=False)
    for lesson in all_lessons():
        table.add_row(lesson.name, lesson.title)
    ui.console().print(table)
    return Status.OK
