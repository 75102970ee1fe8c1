"""Runs the package from its directory, wherever that lies: `python3 plots --help`."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).absolute().parent.parent)
    from plots.cli import main

    sys.exit(main(sys.argv[1:]))
