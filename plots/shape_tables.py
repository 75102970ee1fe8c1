"""The tables across shapes."""

from __future__ import annotations

from collections.abc import Sequence

from plots import compare, fields
from plots.compare import MEAN, WORST
from plots.log import Row
from plots.runs import AUTO, BEST, Run, unique
from plots.table import Cell, Line, Table


def times(runs: Sequence[tuple[str, Run]], dtypes: Sequence[str], what: str = "Shape") -> Table:
    """Every kernel's time, in runs that each have a label."""
    titles = {row.name: row.title for _, run in runs for row in run.rows}
    lines: list[Line] = [
        {what: label, "Type": dtype}
        | {title: fields.outcome(run.find(name, dtype)) for name, title in titles.items()}
        for dtype in dtypes
        for label, run in runs
    ]
    return Table(lines, f"{runs[0][1].origin}." if what == "Shape" else _source(runs[0][1]))


def ratios(runs: Sequence[Run], yardstick: Row, dtypes: Sequence[str]) -> Table:
    """Every kernel's ratio on every shape, then the geometric means and the worst row."""
    key = f"vs_{yardstick.name}"
    rows = [row for run in runs for row in run.whole if row.kind != "yardstick"]
    if compare.who(runs) == AUTO:  # Then others' variants are tiles, which only count as the best.
        rows = [row for row in rows if row.step == AUTO or not row.variant]
    names = [*unique(row.name for row in rows), BEST]
    lines: list[Line] = []
    for dtype in dtypes:
        for run in runs:
            line = {yardstick.title: fields.outcome(run.find(yardstick.name, dtype))}
            line |= {name: fields.outcome(run.find(name, dtype), key) for name in names}
            line["auto chose"] = fields.cell(run.find(AUTO, dtype), "note")
            lines.append({"Shape": run.label, "Type": dtype, **line})
        subsets = compare.subsets(runs, dtype).items()
        ends = [(f"{MEAN}, {label}", some, MEAN) for label, some in subsets] + [
            (WORST, runs, WORST)
        ]
        for title, some, figure in ends if len(runs) > 1 else []:
            found = {name: compare.standing(some, dtype, yardstick.name, name) for name in names}
            line = {name: cells.get(figure, Cell()) for name, cells in found.items()}
            lines.append({"Shape": title.removesuffix(", all shapes"), "Type": dtype, **line})
    caption = (
        f"{runs[0].origin}. A ratio is {yardstick.title}'s time ÷ the kernel's: below 1 is a loss. "
        "The best is picked after the run, from all these kernels."
    )
    return Table(lines, caption)


def _source(run: Run) -> str:
    return f"{run.origin}; {run.shape.tensors}." if run.shape else f"{run.origin}."


def crossovers(sweep: dict[int, Run], dtypes: Sequence[str]) -> Table:
    lines: list[Line] = [
        {"Type": dtype, "Faster on larger filters": found.winner, "Than": found.loser}
        | {"Last behind at": Cell(f"{found.below}×{found.below}", found.below)}
        | {"First ahead at": Cell(f"{found.above}×{found.above}", found.above)}
        for dtype in dtypes
        for found in compare.crossovers(sweep, dtype)
    ]
    level = f"Each of a pair leads by over {compare.CLEAR_LEAD - 1:.0%} at some size."
    return Table(lines, f"{_source(sweep[min(sweep)])} {level}")
