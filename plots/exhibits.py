"""Decides which figures and tables a set of logs allows, and names them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from plots import compare, fields, shape_tables, tables
from plots.figures import grades, ladder, metrics, roofline, shapes
from plots.files import write_whole
from plots.log import Log, Shape
from plots.reader import printable
from plots.runs import Run, dtypes_of, gather, same_problem, unique
from plots.table import Table

MAX_DETAILED_RUNS = 2  # A log of more shapes than this is shown across its shapes only.


@dataclass(frozen=True)
class Exhibit:
    name: str  # The stem of its files.
    title: str
    draw: Callable[[], Figure] | None = None
    table: Table | None = None

    def write_table(self, folder: Path) -> Iterator[Path]:
        if self.table and self.table.rows:
            forms = {"md": self.table.markdown, "csv": self.table.csv, "tex": self.table.latex}
            for suffix, form in forms.items():
                write_whole(path := folder / f"{self.name}.{suffix}", form().encode())
                yield path


def exhibits_of(logs: Sequence[Log]) -> list[Exhibit]:
    """The first is the main chart. Where a name comes up again, its log's name is added."""
    groups = gather(logs)
    everything = [run for group in groups for run in group]
    found = [(exhibit, None) for exhibit in _across_logs(everything)]
    own = [(e, group[0].log) for group in groups for e in _of_one_log(group, everything)]
    first = ("class", "counters", "side_by_side", "speedup")
    ranked = sorted(
        [*own, *found],
        key=lambda pair: first.index(pair[0].name) if pair[0].name in first else len(first),
    )
    uses: Counter[str] = Counter()
    named = []
    for exhibit, log in ranked:
        name, title = exhibit.name, exhibit.title
        if uses[name] and log:
            name, title = f"{name}_{_slug(log.path.stem)}", f"{title}, {printable(log.path.stem)}"
        uses[name] += 1
        name += f"_{uses[name]}" if uses[name] > 1 else ""
        named.append(replace(exhibit, name=name, title=title))
    return named


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")[:40] or "x"


def _of_one_log(runs: Sequence[Run], everything: Sequence[Run]) -> Iterator[Exhibit]:
    timed = [run for run in runs if run.shape and run.timed]
    if len(timed) > 1:
        yield from _across_shapes(timed)
    for run in runs:
        if not run.shape:
            yield from _warmups(run)
        elif run.is_class:
            draw = partial(grades.class_chart, run, _ladder_for(run, everything))
            table = tables.counters(run) if run.emulated else tables.results(run)
            yield Exhibit("class", "The class", draw, table)
        else:
            if len(timed) <= MAX_DETAILED_RUNS and run in timed:
                yield from _of_times(run)
            yield from _of_counts(run, everything)


def _ladder_for(run: Run, everything: Sequence[Run]) -> Run | None:
    same = (other for other in everything if same_problem(run, other) and other.card == run.card)
    return next((other for other in same if any(row.is_rung for row in other.timed)), None)


def _of_times(run: Run) -> Iterator[Exhibit]:
    yield Exhibit("speedup", "Speedup", partial(ladder.speedup_chart, run), tables.results(run))
    if any(fields.GAIN.number(run, row) for row in run.timed):
        yield Exhibit("gains", "Gains", partial(ladder.gains_chart, run))
    own = [row for row in run.timed if row.device == "gpu" and row.kind != "yardstick"]
    if own and run.log.machine.ceilings:
        for dtype, suffix in _per_dtype(dtypes_of(own)):
            draw = partial(roofline.roofline_chart, run, dtype)
            yield Exhibit(f"roofline{suffix}", f"Roofline, {dtype}", draw)
        yield Exhibit("ceilings", "Ceilings", table=tables.ceilings(run.log.machine, run.origin))


def _per_dtype(dtypes: Sequence[str]) -> list[tuple[str, str]]:
    return [(dtype, f"_{_slug(dtype)}" if index else "") for index, dtype in enumerate(dtypes)]


def _of_counts(run: Run, everything: Sequence[Run]) -> Iterator[Exhibit]:
    if run.counted:
        names = {row.name for row in run.counted}
        overlap = {other: len(names & {row.name for row in other.timed}) for other in everything}
        timed = max((r for r in everything if overlap[r]), key=overlap.__getitem__, default=None)
        draw = partial(metrics.counters_chart, run, timed)
        yield Exhibit("counters", "Counters", draw, tables.counters(run))
    if run.profiled:
        yield Exhibit(
            "traffic", "Traffic", partial(metrics.traffic_chart, run), tables.profile(run)
        )
        yield Exhibit("utilisation", "Utilisation", partial(metrics.utilisation_chart, run))
        for other in everything:
            if other.counted and same_problem(run, other):
                table = tables.emulator_against_ncu(other, run)
                yield Exhibit("emulator_vs_ncu", "Emulator against ncu", table=table)


def _across_shapes(runs: Sequence[Run]) -> Iterator[Exhibit]:
    dtypes = dtypes_of(row for run in runs for row in run.timed)
    if sweep := compare.by_filter_size(runs):
        for dtype, suffix in _per_dtype(dtypes):
            draw = partial(shapes.filter_sizes_chart, sweep, dtype)
            table = shape_tables.crossovers(sweep, [dtype])
            yield Exhibit(f"filter_sizes{suffix}", f"Filter sizes, {dtype}", draw, table)
    for index, yardstick in enumerate(compare.yardsticks(runs)):
        if any(compare.summarise(runs, dtype, yardstick.name) for dtype in dtypes):
            name = f"ratios_{_slug(yardstick.name)}" if index else "ratios"
            draw = partial(shapes.ratios_chart, runs, yardstick)
            yield Exhibit(
                name, f"Against {yardstick.title}", draw, shape_tables.ratios(runs, yardstick)
            )
    draw = partial(shapes.rates_chart, runs)
    yield Exhibit("shapes", "Shapes", draw, shape_tables.times(runs))


def _warmups(run: Run) -> Iterator[Exhibit]:
    for name in unique(row.step for row in run.rows if row.time_us or row.counters):
        timed = any(row.step == name for row in run.timed)
        draw = partial(ladder.warmup_chart, run, name) if timed else None
        yield Exhibit(f"warmup_{_slug(name)}", f"Warm-up: {name}", draw, tables.warmup(run, name))


def _across_logs(everything: Sequence[Run]) -> Iterator[Exhibit]:
    """The first problem that was timed on several cards, or by several logs of the same shapes."""
    by_problem: dict[tuple[Shape, str], dict[Path, Run]] = {}
    for run in everything:
        if run.shape and run.timed:
            by_problem.setdefault((run.shape.unnamed, run.data), {}).setdefault(run.log.path, run)
    logs = {run.log.path: run.log for run in everything}
    shapes_in = {path: _shapes_of(log) for path, log in logs.items()}
    for first, *others in (runs.values() for runs in by_problem.values()):
        own = [row for row in first.timed if row.kind != "yardstick"]
        rivals = [
            other
            for other in others
            if (other.card != first.card or shapes_in[other.log.path] == shapes_in[first.log.path])
            and any(other.find(row.name, row.dtype) for row in own)
        ]
        if rivals:
            yield _side_by_side([first, *rivals])
            return


def _shapes_of(log: Log) -> set[Shape]:
    return {row.shape.unnamed for row in log.rows if row.shape}


def _side_by_side(runs: Sequence[Run]) -> Exhibit:
    choices = (
        [run.card for run in runs],
        [printable(run.log.path.stem) for run in runs],
        [run.log.name for run in runs],
        [f"{number}: {run.log.name}" for number, run in enumerate(runs, start=1)],
    )
    labels = next(names for names in choices if len(set(names)) == len(runs))
    if labels is not choices[0] and len(set(choices[0])) > 1:
        labels = [f"{label} ({run.card})" for label, run in zip(labels, runs)]
    draw = partial(ladder.side_by_side_chart, runs, labels)
    return Exhibit("side_by_side", "Side by side", draw, tables.side_by_side(runs, labels))
