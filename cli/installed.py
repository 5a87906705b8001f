"""The `overlap-lab` command of an installed wheel, which holds the whole source tree as the package `overlap_lab`."""

import sys
from pathlib import Path


def main() -> int:
    # As when `./lab` runs, `cli` and `plots` become top-level packages: in this process only, so they clash with none.
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
    import cli.main

    return cli.main.main()
