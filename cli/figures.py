"""Writing figures to files. matplotlib is imported late: it takes half a second, and may not be installed yet."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from cli.files import write_atomically
from plots.results import Results, file_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def save_figures(figures: Iterable[tuple[str, "Figure"]], folder: Path) -> list[Path]:
    """Write each named figure as PNG and as SVG."""
    from plots.style import FORMATS, render

    written = []
    for name, figure in figures:
        for file_format in FORMATS:
            written.append(folder / f"{name}.{file_format}")
            write_atomically(written[-1], render(figure, file_format))
    return written


def replace_figures(results: Results, folder: Path) -> list[Path]:
    """Write a run's figures, and remove those of the run that it replaced, which no file would back any longer."""
    from plots.figures import figures_of

    written = save_figures(figures_of(results), folder)
    ours = re.compile(re.escape(file_name(results.lesson)) + r"\.[\w-]+\.(speedup|timeline|sweep-[\w-]+)\.(png|svg)")
    for path in folder.iterdir():
        if ours.fullmatch(path.name) and path not in written:
            path.unlink(missing_ok=True)
    return written
