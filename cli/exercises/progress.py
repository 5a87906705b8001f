"""What a student has done so far: each exercise's last verdict, and how many hints they have seen."""

import hashlib
import json
from typing import Any

from cli.exercises import own_answer
from cli.exercises.verdict import Grade, Verdict
from cli.files import lock, write_atomically
from cli.lessons import Lesson
from cli.paths import RECORDS

FILE = RECORDS / "progress.json"


def _key(lesson: Lesson) -> str:
    """One installed course may serve several copies."""
    answer = own_answer(lesson)
    return lesson.name if answer.parent == lesson.folder else str(answer)


def _load() -> dict[str, dict[str, Any]]:
    try:
        return {key: dict(entry) for key, entry in json.loads(FILE.read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}  # It is only a convenience, and checking again restores it.


def _update(lesson: Lesson, **changes: str | int) -> None:
    with lock("progress"):
        progress = _load()
        progress.setdefault(_key(lesson), {}).update(changes)
        write_atomically(FILE, json.dumps(progress, indent=1))


def record_verdict(lesson: Lesson, source: bytes, verdict: Verdict) -> None:
    states = {Grade.PASS: "passed", Grade.FAIL: f"failed ({', '.join(verdict.unmet) or 'did not run'})"}
    _update(lesson, state=states.get(verdict.grade, verdict.grade.value), source=hashlib.sha256(source).hexdigest())


def record_hints(lesson: Lesson, seen: int) -> None:
    _update(lesson, hints=seen)


def hints_seen(lesson: Lesson) -> int:
    seen = _load().get(_key(lesson), {}).get("hints")
    return max(seen, 0) if isinstance(seen, int) else 0


def state_of(lesson: Lesson) -> str:
    entry = _load().get(_key(lesson), {})
    if "state" not in entry:
        return "to do"
    answer = own_answer(lesson)
    unchanged = answer.is_file() and hashlib.sha256(answer.read_bytes()).hexdigest() == entry.get("source")
    return f"{entry['state']}{'' if unchanged else ', edited since'}"
