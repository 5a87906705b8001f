"""Build and run the C++ tests and the Python tests. Those that need a GPU are skipped, with the reason, if there is
no usable one."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from cli import install, needs, ui
from cli.builder import Builder, cores
from cli.errors import Status, UsageError
from cli.files import lock
from cli.machine import this_machine
from cli.paths import RECORDS, ROOT


def configure(parser: argparse.ArgumentParser) -> None:
    """Take no options."""


def count_outcomes(report: Path, returncode: int) -> Counter[str]:
    """Count the cases in a JUnit report. A runner that failed counts as a failure even if its report shows none."""
    counts: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase") if report.is_file() else ():
        tags = {child.tag for child in case}
        skipped = "skipped" in tags or case.get("status") == "notrun"
        counts["failed" if tags & {"failure", "error"} else "skipped" if skipped else "passed"] += 1
    if returncode != 0 and not counts["failed"]:
        counts["failed"] = 1
    return counts


def run_meson_tests(builder: Builder) -> Counter[str]:
    report = builder.folder / "meson-logs" / "testlog.junit.xml"
    command = [builder.meson, "test", "--no-rebuild", "--print-errorlogs", f"--num-processes={cores()}"]
    with lock("the-tests"):
        report.unlink(missing_ok=True)
        done = subprocess.run(command, cwd=builder.folder, env=builder.environment(), check=False)
        return count_outcomes(report, done.returncode)


def run_python_tests(builder: Builder) -> Counter[str]:
    tools = [os.path.dirname(builder.meson), os.path.dirname(builder.ninja)]
    # Last, since a folder such as /usr/bin would otherwise hide the user's own choice of compiler or Python.
    environment = {**os.environ, "PATH": os.pathsep.join([*os.get_exec_path(), *tools])}
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "pytest.xml"
        options = [
            "-q",
            "--continue-on-collection-errors",
            f"--junit-xml={report}",
            "-o",
            f"cache_dir={RECORDS / 'pytest'}",
        ]
        done = subprocess.run([sys.executable, "-B", "-m", "pytest", *options], cwd=ROOT, env=environment, check=False)
        return count_outcomes(report, done.returncode)


def run(args: argparse.Namespace) -> int:
    if not (ROOT / "tests").is_dir():
        raise UsageError("this copy of the course has no tests; they are in a clone of its repository")
    install.require(*needs.TEST)
    problems = this_machine().problems()
    if problems:
        ui.note(f"The tests that need a real card are left out or skipped: {problems[0].cause}.")
    builder = Builder(real=not problems, tests=True)
    builder.build(["all", "meson-test-prereq"], "Building the tests")
    counts = run_meson_tests(builder) + run_python_tests(builder)
    print(f"\n{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return Status.FAILED if counts["failed"] else Status.OK
