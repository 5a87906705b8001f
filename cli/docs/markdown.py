"""Reading and writing the little Markdown that generated blocks need."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from cli.errors import UsageError
from plots.results import one_line


def read(path: Path) -> str:
    """Return a file's text, with no byte-order mark and with plain line ends."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8; save it in that encoding") from error


def escape(text: str) -> str:
    """Keep text from being taken for markup."""
    return re.sub(r"([\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)|^[#+-])", r"\\\1", one_line(text))


def code(name: str) -> str:
    return escape(name) if re.search(r"[`|]", name) else f"`{one_line(name)}`"


def link(page: Path, target: Path) -> str:
    """Return the address by which a page refers to a file."""
    return quote(Path(os.path.relpath(target, page.parent)).as_posix())


def table(headings: Sequence[str], rows: Sequence[Sequence[str]], *, text_columns: Sequence[str] = ()) -> str:
    """Leave out each column that has no values, and align all but the first and the text columns to the right."""
    kept = [index for index in range(len(headings)) if any(row[index] for row in rows)]
    rule = ["---" if index == 0 or heading in text_columns else "--:" for index, heading in enumerate(headings)]
    return "\n".join("| " + " | ".join(row[index] for index in kept) + " |" for row in (headings, rule, *rows))
