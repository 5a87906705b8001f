"""One module for each command, with `configure(parser)` and `run(args) -> int`, and one line in COMMANDS."""

from typing import NamedTuple

from cli.needs import TERMINAL, Need


class Command(NamedTuple):
    summary: str
    #: Installed before the module is imported. A command that leaves this empty imports only the standard library
    #: and calls `install.require` itself, so that it can refuse bad input before it installs anything.
    needs: tuple[Need, ...] = ()


COMMANDS = {
    "run": Command("build, run and plot lessons"),
    "list": Command("list the lessons, and your progress", TERMINAL),
    "check": Command("check your answer to an exercise", TERMINAL),
    "hint": Command("show one more hint for an exercise"),
    "init": Command("write a copy for students, without the solutions"),
    "grade": Command("grade a class's answers", TERMINAL),
    "plot": Command("remake the figures from results files, and compare cards"),
    "explain": Command("say why your own program does not overlap, and find its races"),
    "doctor": Command("check the tools and the card"),
    "docs": Command("build the course's site"),
    "test": Command("run the course's own tests"),
    "build": Command("install and compile now, for a later run with no network"),
}
