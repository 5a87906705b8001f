"""Run your own CUDA program, draw its timeline, and say why it does not overlap. PROGRAM can be a .cu file, which is
also checked for race conditions. It can be a program that `lab nvcc` built. It can be any command, if you have a real
GPU; --races then checks it for races. Or it can be a trace file: one that --save-trace wrote, PyTorch's .json or
.json.gz, or Nsight Systems' .sqlite."""

import argparse
import math
import os
import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cli import ui
from cli.builder import Builder
from cli.cards import DEFAULT_PROFILE, Card, add_card_options, choose_card, simulated_card
from cli.errors import LabError, MachineError, UsageError
from cli.explain import compiling, flags
from cli.explain.compiling import SIM_KIT, SOURCE_SUFFIXES, Built, Sources
from cli.explain.importing import TRACE_SUFFIXES, TraceFile
from cli.explain.real_card import INJECTION, RACE_INJECTION, record, require_sanitizer_api
from cli.explain.reporting import EXPLAINER, explain_trace_file, report_parts
from cli.explain.tracing import Run, run_traced
from cli.files import writable_folder
from cli.machine import this_machine
from cli.paths import PROGRAM
from cli.under_make import forget_makes_settings

SOURCE_LIMIT_S, COMMAND_LIMIT_S, RACES_LIMIT_S = 30, 120, 600
MOST_COMPILER_LINES = 60
TO_SIMULATE = f"give its .cu file, or build it with `{PROGRAM} nvcc`"


def seconds(text: str) -> float:
    if not 0 < (value := float(text)) < math.inf:
        raise ValueError(text)
    return value


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--real | --sim GPU] [--json FILE] [OPTION...] PROGRAM [ARG...]"
    add_card_options(parser)
    parser.add_argument("--races", action="store_true", help="check for races on the real GPU, and time nothing")
    parser.add_argument("--json", metavar="FILE", type=Path, help="also write the findings to this file")
    parser.add_argument("--html", metavar="FILE", type=Path, help="also write the report as one web page, to share")
    parser.add_argument("--save-trace", metavar="FILE", type=Path, help="save the trace, to explain it again later")
    part = "of a trace with several GPUs or processes, explain only this part, counted from 1"
    parser.add_argument("--part", metavar="N", type=int, help=part)
    limits = f"stop the program after this long (default: {SOURCE_LIMIT_S}; {COMMAND_LIMIT_S} for a command; "
    limits += f"{RACES_LIMIT_S} with --races)"
    parser.add_argument("--time-limit", metavar="SECONDS", type=seconds, help=limits)
    parser.add_argument(
        "-I", dest="folders", metavar="FOLDER", action="append", default=[], help="look for header files here"
    )
    parser.add_argument("-D", dest="macros", metavar="NAME[=VALUE]", action="append", default=[], help="define a macro")
    parser.add_argument(
        "-l", dest="libraries", metavar="NAME", action="append", default=[], help="link a library (real GPU only)"
    )
    parser.add_argument(
        "--default-stream", choices=["legacy", "per-thread"], default="legacy", help="the same as nvcc's option"
    )
    parser.epilog = "nvcc's -O2, -arch, -std, -Xcompiler and their like are also taken, before or after the sources."
    parser.add_argument("words", metavar="PROGRAM [ARG...]", nargs=argparse.REMAINDER)


def split_off_flags(parser: argparse.ArgumentParser, words: list[str]) -> tuple[list[str], list[str]]:
    """Return nvcc's options that stand before PROGRAM, and all the other words."""
    rest = list(words)
    for_nvcc: list[str] = []
    own: list[str] = []
    while rest and rest[0].startswith("-") and rest[0] != "--":
        if taken := flags.take_flag(rest, before_sources=True):
            for_nvcc += taken
            continue
        action = parser._option_string_actions.get(rest[0])
        count = 2 if action and action.nargs != 0 else 1
        own, rest = own + rest[:count], rest[count:]
    return for_nvcc, own + rest


def parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """As on a compiler's command line, more sources and nvcc's options may follow the first source. `--` ends them."""
    for_nvcc, words = split_off_flags(parser, words)
    args = parser.parse_args(words)
    args.flags = for_nvcc
    rest = args.words[1:] if args.words[:1] == ["--"] else args.words
    if not rest:
        parser.error("name a .cu file or a command")
    args.sources = []
    while rest:
        if args.sources and rest[0][:2] in ("-I", "-D"):
            word = rest.pop(0)
            (args.folders if word[1] == "I" else args.macros).append(word[2:] or (rest.pop(0) if rest else ""))
        elif args.sources and (taken := flags.take_flag(rest, before_sources=False)):
            args.flags += taken
        elif args.sources and rest[0].partition("=")[0] == "--default-stream":
            value = rest.pop(0).partition("=")[2] or (rest.pop(0) if rest else "")
            args.default_stream = parser.parse_args([f"--default-stream={value}"]).default_stream
        elif rest[0].lower().endswith(SOURCE_SUFFIXES):
            args.sources.append(Path(rest.pop(0)))
        else:
            break
    if args.flags and not args.sources:
        parser.error(f"{args.flags[0]} is an option for compiling, and {rest[0]} is not a source file")
    if "" in args.folders + args.macros:
        parser.error("-I and -D each need a value")
    if args.sources and rest[:1] == ["--"]:
        rest.pop(0)
    elif args.sources:
        own = {name for name in parser._option_string_actions if name.startswith("--")} - {"--help"}
        if late := next((word for word in rest if word.partition("=")[0] in own), None):
            ui.note(f"{late} comes after your program, so it is passed to your program. Put explain's options first.")
    args.words = rest
    return args


def check_outputs(args: argparse.Namespace) -> None:
    inputs = [*args.sources, *map(Path, args.words[:1])]
    for output in filter(None, (args.json, args.html, args.save_trace)):
        if output.is_dir():
            raise UsageError(f"{output} is a folder; give a file name, such as findings.json")
        if output.suffix.lower() in SOURCE_SUFFIXES or output.resolve() in map(Path.resolve, inputs):
            raise UsageError(f"will not overwrite {output}: --json, --html and --save-trace each need an output file")
        writable_folder(output.parent)


def report_run(
    args: argparse.Namespace,
    builder: Builder,
    run: Run,
    card: Card,
    options: list[str],
    parts: Sequence[TraceFile] = (),
) -> int:
    failure = run.failure()
    if run.trace is None and failure:
        raise LabError(f"the program {failure}. No GPU work was recorded")
    trace = run.trace
    if trace is None:
        # A program that never starts CUDA never loads the recorder.
        trace = args.scratch / "empty.json"
        trace.write_text('{"format": 1, "ending": "finished"}')
    if profile := card.profile or os.environ.get("OVERLAP_LAB_CARD"):
        options = [*options, f"--card={profile}"]
    if run.stopped or run.returncode > 0:
        options = [*options, f"--failure=The program {failure}."]
    return report_parts(args, builder, list(parts) or [TraceFile(trace)], options)


def refuse(built: Built, name: Path, advice: list[str]) -> LabError:
    if built.unsupported:
        lacking = f"the simulator does not support {', '.join(built.unsupported)}"
        return MachineError(f"{lacking}, so {name} was not run and not checked for races; this needs a real GPU")
    lines = [line for line in built.messages.splitlines() if line not in advice]
    ui.note("\n".join([*lines[:MOST_COMPILER_LINES], *advice]))
    return UsageError(f"{name} does not compile; the compiler's messages are above")


def show_warnings(built: Built) -> list[str]:
    """Also return the options that hand them to the report."""
    lines = built.messages.splitlines()
    if len(lines) > MOST_COMPILER_LINES:
        lines[MOST_COMPILER_LINES:] = [f"The compiler's warnings are cut off after {MOST_COMPILER_LINES} lines."]
    if lines:
        ui.note("\n".join(lines))
    return [f"--warning={warning}" for warning in built.warnings[:MOST_COMPILER_LINES]]


def build_for_simulator(sources: Sources, builder: Builder, scratch: Path) -> tuple[Sources, Built]:
    """A program with parallel regions is built with OpenMP where that works. Also return the sources as built."""
    parallel = sources.with_openmp()
    if parallel != sources and (built := compiling.for_simulator(parallel, builder, scratch)).program:
        ui.note("The program has OpenMP pragmas, so it is built with -Xcompiler -fopenmp. nvcc needs that option too.")
        return parallel, built
    return sources, compiling.for_simulator(sources, builder, scratch)


def explain_on_real_card(
    args: argparse.Namespace, builder: Builder, command: list[str | Path], limit_s: float, options: list[str]
) -> int:
    recorded = record(builder, RACE_INJECTION if args.races else INJECTION, command, args.scratch, limit_s)
    if recorded.notes and not recorded.parts and not recorded.run.failure():
        raise LabError(recorded.notes[0])
    options = [*options, *(f"--note={note}" for note in recorded.notes)]
    return report_run(args, builder, recorded.run, Card(), options, recorded.parts)


def check_sources_on_real_card(args: argparse.Namespace, sources: Sources) -> int:
    require_sanitizer_api()
    builder = Builder(real=True)
    builder.build([EXPLAINER, RACE_INJECTION])
    built = compiling.for_real_card(sources.with_openmp(), builder, args.scratch)
    if built.program is None:
        raise refuse(built, args.sources[0], [])
    limit_s = args.time_limit or RACES_LIMIT_S
    return explain_on_real_card(args, builder, [built.program, *args.words], limit_s, show_warnings(built))


def explain_on_both_cards(args: argparse.Namespace, sources: Sources, limit_s: float) -> int:
    """The real card gives the times, and the simulated one the races."""
    builder = Builder(real=True)
    builder.build([EXPLAINER, SIM_KIT, INJECTION])
    with ThreadPoolExecutor() as pool:
        sources, simulated = build_for_simulator(sources, builder, args.scratch)
        real_build = pool.submit(compiling.for_real_card, sources, builder, args.scratch)
        card, check = simulated_card("h200"), None
        if simulated.program:
            command = [simulated.program, *args.words]
            check = run_traced(command, card.environment(), args.scratch / "simulated.json", limit_s, quiet=True)
        real = real_build.result()
    if real.program is None:
        raise refuse(real, args.sources[0], simulated.replacements)
    warnings = show_warnings(real)

    if check and check.trace:
        options = [f"--simulated-run={check.trace}"]
        if check.deadlocked():
            options = ["--note=The program was not run on the real GPU, because it could hang there."]
            return report_run(args, builder, check, card, options)
    else:
        why = f"the simulated run {check.failure()}" if check else "it does not compile for the simulator"
        if simulated.unsupported:
            why = f"the simulator does not support {', '.join(simulated.unsupported)}"
        options = [f"--note=The program was not checked for races: {why}. To check it on the GPU, add --races."]
    return explain_on_real_card(args, builder, [real.program, *args.words], limit_s, [*options, *warnings])


def explain_sources(args: argparse.Namespace) -> int:
    given = Sources(
        tuple(args.sources),
        tuple(map(Path, args.folders)),
        tuple(args.macros),
        tuple(args.libraries),
        args.default_stream,
        tuple(args.flags),
    )
    sources = compiling.readable(given, args.scratch)
    limit_s = args.time_limit or SOURCE_LIMIT_S
    card = choose_card(args)
    if card.real and args.races:
        return check_sources_on_real_card(args, sources)
    if card.real:
        return explain_on_both_cards(args, sources, limit_s)

    builder = Builder(real=False)
    card.announce()
    builder.build([EXPLAINER, SIM_KIT])
    _, built = build_for_simulator(sources, builder, args.scratch)
    if built.program is None:
        raise refuse(built, args.sources[0], built.replacements)
    warnings = show_warnings(built)
    run = run_traced([built.program, *args.words], card.environment(), args.scratch / "simulated.json", limit_s)
    return report_run(args, builder, run, card, warnings)


def explain_simulated_program(args: argparse.Namespace) -> int:
    if args.real:
        raise UsageError(f"{args.words[0]} is built for the simulated GPU; for --real, build it with nvcc")
    card = simulated_card(args.sim or os.environ.get("OVERLAP_LAB_CARD") or DEFAULT_PROFILE)
    builder = Builder(real=False)
    builder.build([EXPLAINER])
    limit_s = args.time_limit or SOURCE_LIMIT_S
    run = run_traced(args.words, card.environment(), args.scratch / "simulated.json", limit_s)
    return report_run(args, builder, run, card, [])


def explain_command(args: argparse.Namespace) -> int:
    name = args.words[0]
    program = shutil.which(name)
    if program and compiling.is_for_simulator(program):
        return explain_simulated_program(args)
    if not program:
        if os.path.isfile(name):
            how = f"python {name}" if name.endswith(".py") else f"./{name}, once it is executable"
            raise UsageError(f"{name} is neither a .cu file nor a command; try: {how}")
        raise UsageError(f"no file or command {name!r}; give a .cu file, or a command that runs on the GPU")
    if args.sim is not None:
        raise UsageError(f"{name} is not built for the simulator; {TO_SIMULATE}")
    if problems := this_machine().problems():
        raise MachineError(f"a command needs a real GPU: {problems[0]}. To simulate it, {TO_SIMULATE}")
    builder = Builder(real=True)
    if args.races:
        require_sanitizer_api()
        builder.build([EXPLAINER, RACE_INJECTION])
        return explain_on_real_card(args, builder, args.words, args.time_limit or RACES_LIMIT_S, [])
    builder.build([EXPLAINER, INJECTION])
    note = "--note=The program was not checked for races. To check it, add --races before the command."
    return explain_on_real_card(args, builder, args.words, args.time_limit or COMMAND_LIMIT_S, [note])


def run(args: argparse.Namespace) -> int:
    check_outputs(args)
    forget_makes_settings()
    with tempfile.TemporaryDirectory(prefix="overlap-lab-") as scratch:
        args.scratch = Path(scratch)
        if args.sources:
            return explain_sources(args)
        if not args.words[0].lower().endswith(TRACE_SUFFIXES):
            return explain_command(args)
        if args.races:
            raise UsageError("--races has to run the program; give its command or its .cu file, or leave out --races")
        return explain_trace_file(args)
