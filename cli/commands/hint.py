"""Show the hints for an exercise, one more each time. The first names the idea, and the last the calls."""

import argparse
import re

from cli.errors import Status, UsageError
from cli.exercises import find_exercise, progress
from cli.lessons import Lesson
from cli.paths import PROGRAM


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lesson", metavar="LESSON", help="5, 05 or breadth")


def hints_of(lesson: Lesson) -> list[str]:
    """Return each `## ` section of its hints.md."""
    file = lesson.folder / "hints.md"
    text = file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
    return [section.strip() for section in re.split(r"^## ", text, flags=re.MULTILINE)[1:]]


def run(args: argparse.Namespace) -> int:
    lesson = find_exercise(args.lesson)
    hints = hints_of(lesson)
    if not hints:
        raise UsageError(f"{lesson.name} has no hints: its hints.md needs a `## ` heading for each")
    shown = min(progress.hints_seen(lesson) + 1, len(hints))
    progress.record_hints(lesson, shown)
    for number, hint in enumerate(hints[:shown], 1):
        print(f"Hint {number} of {len(hints)}: {hint}\n")
    print("That is all of them." if shown == len(hints) else f"`{PROGRAM} hint {lesson.number}` again gives the next.")
    return Status.OK
