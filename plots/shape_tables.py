"""The tables across shapes."""

from __future__ import annotations

from collections.abc import Sequence

from plots import compare, fields, units
from plots.log import Row
from plots.runs import Run, dtypes_of, unique
from plots.table import Cell, Column, Table
from plots.tables import outcome


def times(runs: Sequence[Run]) -> Table:
    titles = {row.name: row.title for run in runs for row in run.rows}
    columns = [Column("Shape"), Column("Type"), *(Column(title, "us") for title in titles.values())]
    lines = [
        [
            Cell(compare.shape_label(run)),
            Cell(dtype),
            *(outcome(run, run.find(name, dtype)) for name in titles),
        ]
        for dtype in dtypes_of(row for run in runs for row in run.rows)
        for run in runs
    ]
    return Table(columns, lines, f"{runs[0].origin}.").without_empty_columns()


def ratios(runs: Sequence[Run], yardstick: Row, dtypes: Sequence[str] = ()) -> Table:
    """Every kernel's ratio on every shape, then the geometric mean and the worst row."""
    versus = fields.versus(yardstick.name)
    dtypes = dtypes or dtypes_of(row for run in runs for row in run.timed)
    names = unique(name for dtype in dtypes for name in compare.contenders(runs, dtype))
    columns = [Column("Shape"), Column("Type"), Column(yardstick.title, "us")]
    columns += [*map(Column, names), Column("Best")]
    lines = []
    for dtype in dtypes:
        for run in runs:
            rows = [*(run.find(name, dtype) for name in names), run.fastest(dtype)]
            start = [Cell(compare.shape_label(run)), Cell(dtype)]
            start.append(outcome(run, run.find(yardstick.name, dtype)))
            lines.append(start + [outcome(run, row, versus) for row in rows])
        if len(runs) > 1:
            summaries = [compare.summarise(runs, dtype, yardstick.name, n) for n in [*names, None]]
            means = [_mean(summary, len(runs)) for summary in summaries]
            worst = [Cell.of(s.worst if s else None, units.factor) for s in summaries]
            lines.append([Cell("Geometric mean"), Cell(dtype), Cell(""), *means])
            lines.append([Cell("Worst row"), Cell(dtype), Cell(""), *worst])
    caption = (
        f"{runs[0].origin}. A ratio is {yardstick.title}'s time ÷ the kernel's: below 1 is a loss."
    )
    return Table(columns, lines, caption)


def _mean(summary: compare.Summary | None, shapes: int) -> Cell:
    """A mean that leaves shapes out says so."""
    if not summary:
        return Cell()
    part = "" if summary.shapes == shapes else f" ({summary.shapes} of {shapes})"
    return Cell(units.factor(summary.mean) + part, summary.mean)


def times_by_filter_size(sweep: dict[int, Run], dtypes: Sequence[str]) -> Table:
    titles = {row.name: row.title for run in sweep.values() for row in run.timed}
    columns = [Column("Filter"), Column("Type"), *(Column(t, "us") for t in titles.values())]
    lines = [
        [
            Cell(f"{size}×{size}"),
            Cell(dtype),
            *(fields.TIME.cell(run, run.find(n, dtype)) for n in titles),
        ]
        for dtype in dtypes
        for size, run in sweep.items()
    ]
    caption = f"{_source(sweep)} A dash is a case that the kernel does not take."
    return Table(columns, lines, caption).without_empty_columns()


def _source(sweep: dict[int, Run]) -> str:
    run = sweep[min(sweep)]
    return f"{run.origin}; {run.shape.tensors}." if run.shape else f"{run.origin}."


def crossovers(sweep: dict[int, Run], dtypes: Sequence[str]) -> Table:
    titles = ("Type", "Faster on larger filters", "Than", "Last behind at", "First ahead at")
    lines = [
        [
            *map(Cell, (dtype, found.winner, found.loser)),
            *(Cell(f"{size}×{size}", size) for size in (found.below, found.above)),
        ]
        for dtype in dtypes
        for found in compare.crossovers(sweep, dtype)
    ]
    caption = f"{_source(sweep)} Leads under {compare.CLEAR_LEAD - 1:.0%} count as level."
    return Table([Column(title) for title in titles], lines, caption)
