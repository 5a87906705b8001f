"""What a check decided, and how that reads."""

import re
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple


class Grade(Enum):
    PASS = "pass"
    FAIL = "fail"
    #: It uses something that the simulator lacks, so it may well be right.
    REVIEW = "needs review"
    MISSING = "missing"
    AMBIGUOUS = "ambiguous"


class Criterion(NamedTuple):
    #: "values", "race" or "goal".
    name: str
    met: bool
    remark: str


@dataclass(frozen=True)
class Verdict:
    grade: Grade
    #: One line; empty for a pass.
    reason: str = ""
    #: Empty unless the answer ran to its end.
    criteria: tuple[Criterion, ...] = ()
    #: The compiler's messages, the races, the timeline.
    details: str = ""
    #: Of the floor, from 0 to 1; None unless the answer was right and free of races.
    share: float | None = None
    #: Of slowness, as `explain` names them.
    causes: tuple[str, ...] = ()

    @property
    def unmet(self) -> list[str]:
        return [criterion.name for criterion in self.criteria if not criterion.met]

    def headline(self) -> str:
        return self.grade.value.upper() + (f": {self.reason}" if self.reason else "")

    def body(self) -> str:
        lines = [f"{name:8}{'ok' if met else 'FAILED':8}{remark}" for name, met, remark in self.criteria]
        lines = [line.replace("\n", "\n" + 16 * " ") for line in lines]
        return "\n\n".join(filter(None, ["\n".join(lines), self.details.strip("\n")]))


def printable(text: str) -> str:
    """Disarm control characters in what a student wrote, which could otherwise drive the reader's terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


def excerpt(text: str, lines: int = 30) -> str:
    kept = [printable(line[:240]) for line in text.splitlines()[: lines + 1]]
    return "\n".join(kept if len(kept) <= lines else [*kept[:lines], "..."])


def percent(share: float) -> str:
    """Round down, so that a near miss never reads as the goal."""
    return f"{int(share * 100 + 1e-6)}%"


def judge(report: dict[str, Any]) -> Verdict:
    """Give the three verdicts on a report from common/exercise/main.cpp."""
    attempts = report["attempts"]
    timed = attempts[-1]
    wrong = next((attempt for attempt in attempts if attempt["wrong"]), None)
    racy = next((attempt for attempt in attempts if attempt["races"]), None)
    share = timed["floor_ms"] / timed["ms"] if timed["ms"] > 0 else 0.0
    fast = share >= report["goal"]

    values = f"with {wrong['size']}, {wrong['wrong']}" if wrong else f"right at {len(attempts)} sizes"
    race = "none found"
    if racy:
        race = f"with {racy['size']}, {len(racy['races'])} found"
    pace = f"{percent(share)} of the floor, and the goal is {percent(report['goal'])}"
    floor = f"{timed['floor_ms']:.2f} ms for {timed['floor']}"
    times = f"{timed['ms']:.2f} ms on the simulated {report['card']}, against {floor}"
    # Skipping work is a sure way to be fast.
    goal = (
        Criterion("goal", False, f"not counted, since the values are wrong\n{times}")
        if timed["wrong"] and not timed["races"] and fast
        else Criterion("goal", fast, f"{pace}\n{times}")
    )
    criteria = (Criterion("values", not wrong, values), Criterion("race", not racy, race), goal)
    if not wrong and not racy and fast:
        return Verdict(Grade.PASS, criteria=criteria, share=share)

    details = [f"Race: {printable(text)}" for text in (racy["races"][:3] if racy else ())]
    if timed["timeline"]:
        details.append(f"Simulated timeline, with {timed['size']}:\n{timed['timeline'].rstrip()}")
    if not fast and timed["why"]:
        details.append(f"Why it is slow: {printable(timed['why'])}")
    reason = "it has a race" if racy else f"wrong values: {values}" if wrong else f"too slow: {pace}"
    counted = None if wrong or racy else share
    return Verdict(Grade.FAIL, reason, criteria, "\n\n".join(details), counted, tuple(timed["causes"]))
