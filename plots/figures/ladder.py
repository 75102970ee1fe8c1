"""Figures of one problem with a row per step: speedup, gain, and several logs side by side."""

from __future__ import annotations

from collections.abc import Sequence

from matplotlib.figure import Figure

from plots import compare, fields, tables, units
from plots.figures import style
from plots.figures.bars import Bar, Panel, bar_chart, on_one_scale
from plots.figures.canvas import Heading, round_factor, round_time
from plots.log import Row
from plots.runs import Run, dtypes_of, speedup, time_of, unique

SHORT_REASON = 20  # Characters.


def paint_of(row: Row) -> style.Paint:
    if row.kind == "yardstick":
        return style.OUTLINE
    if row.device == "cpu":
        return style.GREY
    return style.paint_of(row.dtype, pale=not (row.is_rung or row.kind == "warmup"))


def _shown(run: Run) -> dict[str, str]:
    """Titles by name. A kernel that was skipped for every type gets no row."""
    return {row.name: row.title for row in run.rows if row.status != "skipped"}


def _gain_label(run: Run, row: Row) -> str:
    gain = fields.GAIN.number(run, row)
    return units.factor(gain) if gain else ""


def _why_no_time(row: Row) -> str:
    if row.status == "skipped" and 0 < len(row.text("reason")) <= SHORT_REASON:
        return row.text("reason")
    return "not timed" if row.status == "ok" else row.status


def speedup_chart(run: Run) -> Figure:
    shown = _shown(run)
    panels = []
    for dtype in dtypes_of(run.timed):
        base = run.baseline(dtype)
        bars = []
        for index, name in enumerate(shown):
            row = run.find(name, dtype)
            if row and row.time_us:
                time, gain = units.time(row.time_us), _gain_label(run, row)
                bars.append(Bar(index, speedup(row, base), time, paint_of(row), gain))
            else:
                bars.append(Bar(index, None, _why_no_time(row) if row else "–"))
        marks = [
            (value, yardstick.title)
            for yardstick in compare.yardsticks([run])[:1]
            if (value := speedup(run.find(yardstick.name, dtype), base))
        ]
        best = speedup(run.fastest(dtype), base) or 1
        title = f"{dtype}: {units.factor(best)} faster" if best > 1 else dtype
        if marks and run.fastest(dtype):
            title += f"\n{units.factor(best / marks[0][0])} {marks[0][1]}'s speed"
        axis = f"speedup over {base.title}" if base else ""
        panels.append(Panel(title, bars, ticks=round_factor, axis_label=axis, marks=marks))
    note = "Each bar shows its time and, in bold, its gain over the step before."
    heading = Heading(f"Speedup per step on {run.card}", run.problem, f"{run.origin}.", note)
    return bar_chart(heading, list(shown.values()), on_one_scale(panels))


def gains_chart(run: Run) -> Figure:
    gaining = [row for row in run.timed if fields.GAIN.number(run, row)]
    names = unique(row.name for row in gaining)
    panels = []
    for dtype in dtypes_of(gaining):
        bars = []
        for row in gaining:
            before, gain = run.before(row), fields.GAIN.number(run, row)
            if row.dtype == dtype and before and gain:
                paint = paint_of(row) if gain >= 1 else style.LOSS
                label = f"{units.factor(gain)} over {before.number}"
                bars.append(Bar(names.index(row.name), gain, label, paint))
        panels.append(Panel(dtype, bars, origin=1, ticks=round_factor, axis_label="gain"))
    note = "A hatched bar is a loss."
    heading = Heading(f"What each idea gains on {run.card}", run.problem, f"{run.origin}.", note)
    return bar_chart(heading, names, on_one_scale(panels))


def side_by_side_chart(runs: Sequence[Run], labels: Sequence[str]) -> Figure:
    shown = {row.name: row.title for run in runs for row in run.timed}
    paints = [style.SERIES[slot % len(style.SERIES)] for slot in range(len(runs))]
    panels = []
    for dtype in dtypes_of(row for run in runs for row in run.timed):
        bars = []
        for index, name in enumerate(shown):
            first = runs[0].find(name, dtype)
            for slot, run in enumerate(runs):
                if (row := run.find(name, dtype)) and row.time_us:
                    gain = speedup(row, first) if slot else None
                    time, emphasis = units.time(row.time_us), units.factor(gain) if gain else ""
                    bars.append(Bar(index, row.time_us, time, paints[slot], emphasis, slot))
        panels.append(Panel(dtype, bars, ticks=round_time, axis_label="time"))
    origin = " ".join(unique(f"{run.origin}." for run in runs))
    note, key = "In bold: the speedup over the first.", list(zip(labels, paints))
    heading = Heading("Side by side", runs[0].problem, origin, note, key)
    return bar_chart(heading, list(shown.values()), on_one_scale(panels))


def warmup_chart(run: Run, name: str) -> Figure:
    """Every version copies the same data, so the copies are drawn once."""
    rows = [row for row in run.timed if row.step == name]
    labels = [row.variant or name for row in rows]
    bars = []
    for index, row in enumerate(rows):
        time = time_of(row)
        gain = units.factor(time_of(rows[0]) / time) if index else ""
        bars.append(Bar(index, time, units.time(time), paint_of(row), gain))
    for copy in ("upload", "download"):
        if copy_time := fields.named(f"{copy}_us").number(run, rows[-1]):
            bars.append(Bar(len(labels), copy_time, units.time(copy_time), style.OUTLINE))
            labels.append(copy)
    note = "In bold: the speedup over the first row, without the copies."
    problem = tables.warmup_problem(rows[0])
    heading = Heading(f"Warm-up on {run.card}", problem, f"{run.origin}.", note)
    return bar_chart(heading, labels, [Panel("", bars, ticks=round_time, axis_label="time")])
