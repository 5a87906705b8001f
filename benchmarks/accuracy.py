"""Compare the simulated card with results recorded on a real one, over every variant and sweep point.

python -m benchmarks.accuracy [RESULTS_FOLDER [CARD]]
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from statistics import median
from typing import Any

from cli.builder import Builder, cores
from cli.lessons import all_lessons
from cli.paths import ROOT

RECORDED = ROOT / "docs/results/h200"
#: Two variants whose real times differ by more than this must not swap places in the simulation.
CLEAR_GAP = 0.15
#: An error beyond this is listed by name.
MISS = 0.25

Json = dict[str, Any]


@dataclass(frozen=True)
class Point:
    lesson: str
    setting: str  # The experiment, and the swept value if there is one.
    variant: str
    real_ms: float
    simulated_ms: float

    @property
    def error(self) -> float:
        return self.simulated_ms / self.real_ms - 1


def times(results: Json) -> Iterator[tuple[tuple[str, str], float]]:
    settings = [(experiment["name"], experiment) for experiment in results["experiments"]]
    for sweep in results["sweeps"]:
        settings += [(f"{sweep['experiment']}, {sweep['option']} {at['value']}", at) for at in sweep["points"]]
    for setting, experiment in settings:
        for variant in experiment["variants"]:
            yield (setting, variant["name"]), variant["median_ms"]


def simulate(program: Path, recorded: Json, card: str) -> Json:
    """Run a lesson with the options and sweeps of its recording. An option that is 0 is a flag that was not given."""
    options = [f"--{name}={value}" for name, value in recorded["options"].items() if value]
    sweeps = {sweep["option"]: [str(point["value"]) for point in sweep["points"]] for sweep in recorded["sweeps"]}
    options += [f"--sweep={name}={','.join(values)}" for name, values in sweeps.items()]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("CUDA_")}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "results.json")
        subprocess.run(
            [program, "--no-trace", "--json", file, *options],
            env={**environment, "OVERLAP_LAB_CARD": card},
            stdout=subprocess.DEVNULL,
            check=True,
            timeout=600,
        )
        results: Json = json.loads(file.read_text())
    return results


def compare(folder: Path = RECORDED, card: str = "h200") -> list[Point]:
    lessons = [lesson for lesson in all_lessons() if (folder / f"{lesson.name}.json").exists()]
    programs = Builder(real=False).build([lesson.target(real=False) for lesson in lessons])

    def points_of(name: str, program: Path) -> list[Point]:
        recorded = json.loads((folder / f"{name}.json").read_text())
        simulated = dict(times(simulate(program, recorded, card)))
        return [Point(name, *key, real_ms, simulated[key]) for key, real_ms in times(recorded)]

    with ThreadPoolExecutor(cores()) as pool:
        return [point for points in pool.map(points_of, [each.name for each in lessons], programs) for point in points]


def median_error(points: list[Point]) -> float:
    return median(abs(point.error) for point in points)


def clear_pairs(points: list[Point]) -> list[tuple[Point, Point]]:
    """Return (faster, slower) for each two variants of one setting that the real card tells clearly apart."""
    return [
        (faster, slower)
        for faster, slower in permutations(points, 2)
        if (faster.lesson, faster.setting) == (slower.lesson, slower.setting)
        and slower.real_ms > faster.real_ms * (1 + CLEAR_GAP)
    ]


def reversed_pairs(points: list[Point]) -> list[tuple[Point, Point]]:
    return [(faster, slower) for faster, slower in clear_pairs(points) if faster.simulated_ms > slower.simulated_ms]


def table(points: list[Point]) -> str:
    """Return the Markdown that docs/model.md shows."""
    lines = ["| Lesson | Times | Median error | Worst error | Clear pairs | Reversed |", "|---|--:|--:|--:|--:|--:|"]
    groups = {name: [point for point in points if point.lesson == name] for name in sorted({p.lesson for p in points})}
    for name, group in {**groups, "All": points}.items():
        worst = max((point.error for point in group), key=abs)
        pairs = f"{len(clear_pairs(group))} | {len(reversed_pairs(group))}"
        lines.append(f"| {name} | {len(group)} | {median_error(group):.1%} | {worst:+.0%} | {pairs} |")
    return "\n".join(lines)


def describe(point: Point) -> str:
    return (
        f"{point.lesson}, {point.setting}, {point.variant}: "
        f"{point.real_ms:.3g} ms measured, {point.simulated_ms:.3g} ms simulated ({point.error:+.0%})"
    )


def main(folder: str = str(RECORDED), card: str = "h200") -> None:
    points = compare(Path(folder), card)
    print(table(points), f"\nOff by more than {MISS:.0%}:", sep="\n")
    print(*(describe(point) for point in points if abs(point.error) > MISS), sep="\n")
    for faster, slower in reversed_pairs(points):
        print("\nRanked the other way round:", describe(faster), describe(slower), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
