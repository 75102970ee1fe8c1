"""The blocks of the library's page, from what plots/examples/measure_library.sh wrote."""

from __future__ import annotations

from plots import units
from plots.docs.request import Request
from plots.files import read_json
from plots.recorded import NotRecordedError
from plots.runs import time_of
from plots.table import Cell, Line, Table


def fusing(request: Request) -> Table:
    run = request.log("library/fusing")[0]
    plain = next(time_of(row) for row in run.rows if row.variant == "plain")
    lines: list[Line] = [
        {
            "Ending": row.variant,
            "Time": Cell.of(time_of(row), units.time),
            "Over plain": Cell.of(time_of(row) / plain - 1, "{:+.1%}".format),
        }
        for row in run.rows
    ]
    return Table(lines, f"{run.origin}.")


def whole_network(request: Request) -> Table:
    """A network has no one shape, so its file is no log. The library's result comes first in it."""
    path = request.recorded.path(request.card, "library/resnet50")
    if not path.is_file():
        raise NotRecordedError(
            f"library/{path.name} is not recorded; docs/results.md has its command"
        )
    recorded = read_json(path)
    assert isinstance(recorded, dict)
    ours = recorded["results"][0]["median_us"]
    lines: list[Line] = [
        {
            "Convolutions by": way["name"],
            "Time": Cell.of(way["median_us"], units.time),
            "÷ the library's": Cell.of(way["median_us"] / ours, units.factor),
            "Logits' error": Cell.of(way["error"], "{:.2%}".format),
        }
        for way in recorded["results"]
    ]
    return Table(
        lines,
        f"Recorded on {recorded['gpu']} with PyTorch {recorded['pytorch']}, at batch "
        f"{recorded['images'][0]}. The error is against fp32, as a share of the largest logit.",
    )
