"""Running the course's compiled programs."""

import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from pathlib import Path

from cli import ui
from cli.errors import Status

Command = Sequence[str | Path]


def status_of(name: str, returncode: int) -> Status:
    """Turn a program's return code into an exit status, and speak for a program that died without a word."""
    if returncode == -signal.SIGINT:
        raise KeyboardInterrupt
    if returncode == -signal.SIGPIPE:
        raise BrokenPipeError
    if returncode == -signal.SIGKILL:
        ui.error(f"{name} was killed, most likely because the machine ran out of memory; try a smaller size")
        return Status.MACHINE
    if returncode in tuple(Status):
        return Status(returncode)
    how = signal.strsignal(-returncode) if returncode < 0 else f"exit status {returncode}"
    ui.error(f"{name} crashed ({how})")
    return Status.FAILED


class _Program:
    """A running program. If it is `held`, its output waits in files until `finish`."""

    def __init__(self, command: Command, environment: dict[str, str], cleanup: ExitStack, *, held: bool) -> None:
        self._files = [cleanup.enter_context(tempfile.TemporaryFile()) for _ in range(2)] if held else []  # noqa: SIM115
        if held and sys.stdout.isatty():
            environment = {"FORCE_COLOR": "1", "COLUMNS": str(shutil.get_terminal_size().columns), **environment}
        stdout, stderr = self._files or (None, None)
        stdin = subprocess.DEVNULL if held else None
        self.process = subprocess.Popen(command, env=environment, stdin=stdin, stdout=stdout, stderr=stderr)
        cleanup.callback(self.process.wait)
        cleanup.callback(self.process.terminate)

    def finish(self) -> int:
        for file, stream in zip(self._files, (sys.stdout, sys.stderr), strict=False):
            file.seek(0)
            shutil.copyfileobj(file, stream.buffer)
            stream.flush()
        return self.process.returncode


def run_in_order(
    commands: Sequence[Command], environment: dict[str, str], at_once: int = 1
) -> Generator[int, None, None]:
    """Yield each command's return code, after its output, in order. Closing the iterator ends those still running."""
    with ExitStack() as cleanup:
        started: list[_Program] = []
        for turn in range(len(commands)):
            while len(started) <= turn or started[turn].process.poll() is None:
                running = sum(program.process.poll() is None for program in started)
                if running < at_once and len(started) < len(commands):
                    # The program whose turn it is writes straight to the terminal.
                    held = len(started) > turn
                    started.append(_Program(commands[len(started)], environment, cleanup, held=held))
                else:
                    time.sleep(0.02)
            yield started[turn].finish()
