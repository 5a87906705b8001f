"""What goes into the wheel."""

from cli.sources import source_files


def test_sources_are_found_without_git_and_nothing_generated_is(tmp_path):
    sources = [".gitignore", "cli/build/x.py", "docs/results/a.json", "lab"]
    others = [
        ".git",
        ".lab/x",
        "build-sim/x",
        "results/a.json",
        "cli/__pycache__/x",
        "e/pyvenv.cfg",
        "b/CACHEDIR.TAG",
    ]
    for name in sources + others:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / ".gitignore").write_text("/build*/\n/results/\n")
    assert list(map(str, source_files(tmp_path))) == sources
