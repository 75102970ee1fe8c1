"""The three commands: plot, report and docs."""

from __future__ import annotations

import argparse
import importlib
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

from plots.errors import MissingToolError, PlotsError
from plots.files import write_whole
from plots.log import Log
from plots.reader import read_log

FORMATS = ("png", "svg", "pdf")
OLDEST_MATPLOTLIB = (3, 6)


def _formats(text: str) -> list[str]:
    if not set(chosen := text.lower().split(",")) <= set(FORMATS):
        raise argparse.ArgumentTypeError(f"choose among {', '.join(FORMATS)}")
    return chosen


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="plots", description="Turns logs into pictures and text.")
    commands = parser.add_subparsers(required=True, dest="command")

    plot = commands.add_parser("plot", help="figures and tables")
    plot.add_argument("logs", metavar="LOG", nargs="+", type=Path)
    plot.add_argument("--out", metavar="DIR", type=Path, default=Path("out/figures"))
    plot.add_argument("--main", action="store_true", help="only the main chart, as PNG and SVG")
    plot.add_argument("--format", type=_formats, help="any of png,svg,pdf (default: all)")
    plot.set_defaults(run=_plot)
    return parser


def _require_matplotlib() -> None:
    """Modules that draw are imported only after this, so a bad log is refused at once."""
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # Notes on its font cache.
    advice = "run `./ladder setup`, or `pip install matplotlib`"
    try:
        matplotlib = importlib.import_module("matplotlib")
    except ImportError as error:
        raise MissingToolError(f"{sys.executable} has no matplotlib; {advice}") from error
    if tuple(map(int, matplotlib.__version__.split(".")[:2])) < OLDEST_MATPLOTLIB:
        raise MissingToolError(f"matplotlib {matplotlib.__version__} is older than 3.6; {advice}")


def _read_logs(paths: Sequence[Path]) -> list[Log]:
    logs = [read_log(path) for path in {path.resolve(): path for path in paths}.values()]
    for log in logs:
        for warning in log.warnings:
            print(f"warning: {log.path}: {warning}", file=sys.stderr)
    return logs


def _plot(options: argparse.Namespace) -> None:
    logs = _read_logs(options.logs)
    _require_matplotlib()
    from plots.exhibits import exhibits_of
    from plots.figures.style import render

    exhibits = exhibits_of(logs)
    if options.main:
        exhibits = [exhibit for exhibit in exhibits if exhibit.draw][:1]
    if not exhibits:
        raise PlotsError(f"{logs[0].path}: has no timed rows from a GPU; use `run` on one")
    for exhibit in exhibits:
        if exhibit.draw:
            figure = exhibit.draw()
            for suffix in options.format or (FORMATS[:2] if options.main else FORMATS):
                write_whole(path := options.out / f"{exhibit.name}.{suffix}", render(figure, suffix))
                print(path, flush=True)
        if not options.main:
            for path in exhibit.write_table(options.out):
                print(path)


def main(arguments: Sequence[str]) -> int:
    options = _parser().parse_args(arguments)
    try:
        options.run(options)
    except PlotsError as error:
        print(f"error: {error}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        return 130
    return 0
