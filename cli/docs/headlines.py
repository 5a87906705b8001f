"""The table of all lessons, with each one's question and headline figure."""

import re
from pathlib import Path

from cli.docs import markdown
from cli.docs.recorded import NotRecordedError, Recording, pick, recording, speedups_on_machines
from cli.errors import UsageError
from cli.lessons import Lesson, all_lessons
from plots.numbers import format_speedup, format_time

#: A heading, a generated block or a comment.
NOT_PROSE = re.compile(r"^#[^\n]*|<!--(?:(?!<!--).)*<!--\s*end\s*-->|<!--.*?-->", re.MULTILINE | re.DOTALL)


def short_title(lesson: Lesson) -> str:
    """Return its README's heading, less any `Lesson 3:` in front."""
    return re.sub(r"^(Lesson )?\d+[.:] +", "", lesson.title)


def setting(name: str, readme: str) -> str:
    found = re.search(rf"^<!-- *{name}:(.*?)-->", readme, re.MULTILINE)
    return found[1].strip() if found else ""


def question(readme: str) -> str:
    """Return the first question in the first paragraph, or else that paragraph's first sentence."""
    if named := setting("question", readme):
        return named.replace("|", r"\|")
    paragraphs = re.split(r"\n\s*\n", NOT_PROSE.sub("", readme).strip())
    # Links are relative to the README, and emphasis may span sentences.
    text = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", " ".join(re.sub(r"^> ?", "", paragraphs[0], flags=re.MULTILINE).split()))
    text = re.sub(r"(`.*?`)|[*\"“”]", lambda match: match[1] or "", text).replace("|", r"\|")
    sentences = re.split(r"(?<=[.?!]) (?=[A-Z`])", text)
    return next((sentence for sentence in sentences if sentence.endswith("?")), sentences[0])


def _headline(root: Path, recorded: Recording, readme: str) -> str:
    words = setting("headline", readme).split()
    if len(words) not in (0, 2):
        raise UsageError("write its headline as <!-- headline: EXPERIMENT VARIANT -->")
    if not recorded.results.experiments:
        return ""
    experiment = recorded.results.experiments[recorded.experiment(words[0]) if words else 0]
    variants = experiment.variants
    if words:
        best = variants[pick("variant", words[1], [variant.name for variant in variants])]
    else:
        best = max(variants, key=lambda variant: variant.speedup or 0)
    if not (best.speedup and best.median_ms and variants[0].median_ms):
        raise UsageError(f"{best.name} has no speed-up, so it cannot be the headline")
    before, after = (f"{markdown.code(v.name)} {format_time(v.median_ms or 0)}" for v in (variants[0], best))
    if best is variants[0]:
        return after
    headline = f"**{format_speedup(best.speedup)}**: {before} → {after}"
    seen = speedups_on_machines(root, recorded.path.parent.name, recorded.results.lesson, experiment.name, best.name)
    if len(seen) > 1:
        span = " to ".join(dict.fromkeys(map(format_speedup, (min(seen), max(seen)))))
        headline += f" ({span} on {len(seen)} machines)"
    return headline


def headlines_table(root: Path, page: Path, card: str) -> str:
    rows, devices = [], []
    for lesson in all_lessons(root):
        path = lesson.folder / "README.md"
        readme = markdown.read(path) if path.is_file() else ""
        try:
            recorded = recording(root, lesson, card)
            headline = _headline(root, recorded, readme)
            devices.append(markdown.escape(str(recorded.results.device)))
        except NotRecordedError:
            headline = "not recorded yet"
            devices.append("")
        except UsageError as error:
            raise UsageError(f"lesson {lesson.name}: {error}") from error
        title = short_title(lesson).replace("|", r"\|")
        title = f"[{title}]({markdown.link(page, path)})" if readme else title
        rows.append([f"{lesson.number}. {title}", question(readme), headline])

    cards = set(devices) - {""}
    if len(cards) > 1:
        rows = [[*row[:2], row[2] + (f" ({d})" if d else "")] for row, d in zip(rows, devices, strict=True)]
    headings = ["Lesson", "Question", f"Headline ({cards.pop()})" if len(cards) == 1 else "Headline"]
    return markdown.table(headings, rows, text_columns=headings)
