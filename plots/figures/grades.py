"""The class chart: every submission's time, among the steps of the ladder."""

from __future__ import annotations

import math
import os.path
from collections.abc import Sequence

from matplotlib.figure import Figure

from plots import fields, units
from plots.figures import style
from plots.figures.bars import Bar, Panel, bar_chart, on_one_scale
from plots.figures.canvas import Heading, round_time
from plots.log import Row
from plots.runs import Run, dtypes_of, time_of

SCORE = fields.named("score")
TRAFFIC = fields.counter("global_load_bytes")


def class_chart(run: Run, ladder: Run | None) -> Figure:
    """The emulator gives no times, so there the bars are the bytes that a kernel loads."""
    rows = [row for row in run.rows if row.kind == "submission"]
    field = TRAFFIC if run.emulated else fields.TIME

    def value(row: Row) -> float | None:
        return field.number(run, row) if row.status == "ok" else None

    ranked = sorted(rows, key=lambda row: (value(row) or math.inf, row.status != "ok", row.step))
    labels = _labels(ranked)
    places = {step: index for index, step in enumerate(labels)}
    panels = []
    for dtype in dtypes_of(rows):
        own = [row for row in rows if row.dtype == dtype]
        bars = []
        for row in own:
            amount, score = value(row), SCORE.number(run, row)
            label = field.write(amount) if amount else row.status
            points = f"{score:.0f}" if amount and score is not None else ""
            bars.append(Bar(places[row.step], amount, label, style.paint_of(dtype), points))
        title = f"{dtype}: {sum(row.status == 'ok' for row in own)} of {len(own)} right"
        rungs = ladder.rungs(dtype) if ladder else []
        marks = [(time_of(rung), rung.number) for rung in rungs if rung.device == "gpu"]
        ticks = units.size if run.emulated else round_time
        axis = field.title.lower()
        panels.append(Panel(title, bars, ticks=ticks, axis_label=axis, marks=marks))

    note = "In bold: the lab's score." if any(SCORE.number(run, row) for row in rows) else ""
    if ladder:
        note += f" Dashed: the ladder's steps{', as recorded' if ladder.log.recorded else ''}."
    heading = Heading(f"The class on {run.card}", run.problem, f"{run.origin}.", note)
    return bar_chart(heading, list(labels.values()), on_one_scale(panels))


def _labels(rows: Sequence[Row]) -> dict[str, str]:
    """By path: the student's name, or else the path less what all paths share."""
    paths = [row.step for row in rows]
    folder = os.path.dirname(min(paths))
    while folder.strip("/") and not all(path.startswith(folder + "/") for path in paths):
        folder = os.path.dirname(folder)
    skip = len(folder) + 1 if folder.strip("/") else 0
    files = {os.path.basename(row.step) for row in rows}
    shorten = os.path.dirname if len(files) == 1 else str
    return {r.step: r.text("student") or shorten(r.step[skip:]) or r.step[skip:] for r in rows}
