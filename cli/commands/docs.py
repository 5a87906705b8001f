"""Build the course's site."""

import argparse

from cli import install, needs
from cli.errors import Status
from cli.paths import ROOT


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--refresh", action="store_true", help="update the generated blocks in the Markdown files")


def run(args: argparse.Namespace) -> int:
    install.require(*needs.PLOT)
    from cli.docs.blocks import refresh

    for path in refresh(ROOT):
        print(f"{'updated' if path.exists() else 'removed'} {path.relative_to(ROOT)}")
    return Status.OK
