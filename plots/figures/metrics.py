"""Figures of what the steps do: the emulator's counters, and Nsight Compute's figures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from matplotlib.figure import Figure

from plots import fields
from plots.fields import Field
from plots.figures import style
from plots.figures.bars import Bar, Panel, bar_chart, on_one_scale
from plots.figures.canvas import Heading
from plots.log import Row
from plots.runs import Run, dtypes_of, unique


class _Grid:
    """A row per kernel, and in it a bar per type."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.names = unique(row.name for row in rows)
        self.dtypes = dtypes_of(rows)

    def panel(self, title: str, run: Run, field: Field, log: bool = True) -> Panel:
        bars = [
            Bar(index, value, field.write(value), style.paint_of(dtype), slot=slot)
            for index, name in enumerate(self.names)
            for slot, dtype in enumerate(self.dtypes)
            if (value := field.number(run, run.find(name, dtype))) is not None
        ]
        return Panel(title, bars, log)

    def chart(self, heading: Heading, panels: Sequence[Panel]) -> Figure:
        key = [(dtype, style.paint_of(dtype)) for dtype in self.dtypes]
        return bar_chart(replace(heading, key=key), self.names, panels)


def counters_chart(emulated: Run, timed: Run | None) -> Figure:
    """Beside the times of a real card, if any. Variants that it lacks are left to the table."""
    known = {row.name for row in (timed or emulated).rows}
    grid = _Grid([row for row in emulated.counted if not row.variant or row.name in known])
    conflicts = fields.counter("shared_wavefronts_per_ideal")
    panels = [
        grid.panel("Global loads", emulated, fields.counter("global_load_bytes")),
        grid.panel("Shared loads", emulated, fields.counter("shared_load_bytes")),
        grid.panel("Wavefronts per ideal", emulated, conflicts, log=False),
    ]
    subtitle = f"Counters: emulated, {emulated.problem}"
    origin = "The counters come from the emulator, which gives no times."
    note = "Times and bytes are on log scales. One wavefront per ideal means no bank conflict."
    if timed:
        verb = "Recorded" if timed.log.recorded else "Measured"
        panels.insert(0, grid.panel(f"{verb} time", timed, fields.TIME))
        origin = f"Times: {verb.lower()} on {timed.card}, {timed.problem}. {origin}"
    return grid.chart(Heading("Why each step is faster", subtitle, origin, note), panels)


def traffic_chart(run: Run) -> Figure:
    grid = _Grid(run.profiled)
    levels = {"DRAM": "dram_bytes", "L2": "l2_bytes", "Shared memory": "shared_bytes"}
    panels = [grid.panel(title, run, fields.profiled(key)) for title, key in levels.items()]
    origin = f"{run.origin} with Nsight Compute. Log scale."
    heading = Heading(f"Bytes moved on {run.card}", run.problem, origin)
    return grid.chart(heading, on_one_scale(panels))


def utilisation_chart(run: Run) -> Figure:
    grid = _Grid(run.profiled)
    panels = [
        replace(grid.panel(title, run, fields.profiled(key), log=False), span=[100])
        for title in ("Compute", "Memory", "Occupancy")
        for key in [f"{title.lower()}_percent"]
    ]
    origin = f"{run.origin} with Nsight Compute. Shares of the card's peak."
    return grid.chart(Heading(f"Utilisation on {run.card}", run.problem, origin), panels)
