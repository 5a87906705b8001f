"""Lists the course's source files, with or without git. Run as a script, it prints them for the wheel."""

from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

#: A virtual environment or a build folder is known by one of these, whatever it is called.
NOT_SOURCE_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")


def source_files(root: Path) -> list[Path]:
    """Return the files under `root`, relative to it, less hidden folders and the folders that .gitignore names."""
    ignore_file = root / ".gitignore"
    patterns = ["__pycache__/", ".*/", *(ignore_file.read_text().split() if ignore_file.is_file() else ())]

    def is_source_folder(folder: Path) -> bool:
        spellings = [f"{folder.name}/", *([f"/{folder.name}/"] if folder.parent == root else [])]
        ignored = any(fnmatch(spelling, pattern) for spelling in spellings for pattern in patterns)
        return not ignored and not folder.is_symlink() and not any((folder / m).exists() for m in NOT_SOURCE_MARKS)

    def walk(folder: Path) -> Iterator[Path]:
        for path in sorted(folder.iterdir()):
            if path.is_file() and path.name != ".git":
                yield path.relative_to(root)
            elif path.is_dir() and is_source_folder(path):
                yield from walk(path)

    return list(walk(root))


if __name__ == "__main__":
    print(*source_files(Path(__file__).resolve().parent.parent), sep="\n")
