"""The exit statuses, and the errors that end a command with one."""

import difflib
from collections.abc import Iterable
from enum import IntEnum


class Status(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    MACHINE = 3


class LabError(Exception):
    """Ends the command. The message is one line that names the cause and the fix."""

    status = Status.FAILED


class UsageError(LabError):
    """Bad usage or input."""

    status = Status.USAGE


class MachineError(LabError):
    """This machine cannot do what was asked."""

    status = Status.MACHINE


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return ` (did you mean 'x'?)` for a near miss, or nothing."""
    close = difflib.get_close_matches(word, list(known), n=1)
    return f" (did you mean {close[0]!r}?)" if close else ""
