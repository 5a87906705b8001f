"""Publish the median of several machines' runs as the course's recorded results, and every run's speed-ups.

python -m benchmarks.publish [--by LESSON EXPERIMENT VARIANT] FOLDER...

Each folder holds one machine's results of the same lessons. The median is by one variant's speed-up. Its files are
copied unchanged. If it has a card.json, that becomes the simulated GPU's.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path

from cli.docs.recorded import DEFAULT_CARD, FOLDER, machines_file
from cli.lessons import all_lessons, find_lesson
from cli.paths import ROOT
from plots.results import load

#: By lesson, experiment and variant.
Speedups = dict[str, dict[str, dict[str, float]]]


def results_in(folder: Path) -> list[Path]:
    return [file for lesson in all_lessons() if (file := folder / f"{lesson.name}.json").is_file()]


def speedups_of(folder: Path) -> Speedups:
    runs = [load(file) for file in results_in(folder)]
    if any(run.device.simulated for run in runs):
        sys.exit(f"{folder} has simulated results; record with `./lab run --real`")
    return {
        run.lesson: {e.name: {v.name: v.speedup for v in e.variants if v.speedup} for e in run.experiments}
        for run in runs
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--by", nargs=3, default=["3", "pipeline", "tuned"])
    parser.add_argument("folders", nargs="+", type=Path)
    args = parser.parse_args()
    if len(set(args.folders)) < 3 or len(set(args.folders)) % 2 == 0:
        parser.error("give an odd number of different folders, at least three, so that one of them is the median")
    machines = {folder: speedups_of(folder) for folder in args.folders}
    lesson, experiment, variant = find_lesson(args.by[0]).name, args.by[1], args.by[2]
    wanted = {lesson}.union(*machines.values())
    if incomplete := [folder for folder in machines if machines[folder].keys() != wanted]:
        sys.exit(f"{incomplete[0]} lacks some of {', '.join(sorted(wanted))}; record them with `./lab run --real`")
    ranked = sorted(machines, key=lambda folder: machines[folder][lesson][experiment][variant])
    median = ranked[len(ranked) // 2]
    if (median / "card.json").is_file():
        shutil.copyfile(median / "card.json", ROOT / "cards" / f"{DEFAULT_CARD}.json")
    for file in results_in(median):
        shutil.copyfile(file, ROOT / FOLDER / DEFAULT_CARD / file.name)

    listing = machines_file(ROOT, DEFAULT_CARD)
    earlier = [{name: old[name] for name in old if name not in wanted} for old in json.loads(listing.read_bytes())]
    listed = [*filter(None, earlier), *(machines[folder] for folder in ranked)]
    listing.write_text("[\n" + ",\n".join(map(json.dumps, listed)) + "\n]\n")
    print(f"Published {median}. Next: ./lab docs --refresh")


if __name__ == "__main__":
    main()
