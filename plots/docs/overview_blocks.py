"""The blocks of the README and the manual: whole logs at a glance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from plots import compare, fields, shape_tables, tables, units
from plots.docs.catalogue import FIGURES, figure_file
from plots.docs.request import Request
from plots.errors import PlotsError
from plots.log import Row
from plots.recorded import EMULATOR, NotRecordedError
from plots.runs import Run, dtypes_of, same_problem, time_of, unique
from plots.table import Cell, Column, Table, escape_markdown

COMPARED_LOGS = ("suite", "wide", "networks")


def _linked(request: Request, row: Row) -> Cell:
    folder = {"step": "steps", "detour": "steps/detours"}.get(row.kind)
    lesson = f"{folder}/{row.step}/README.md"
    exists = folder and (request.project / lesson).is_file()
    return Cell(row.title, link=request.link(lesson) if exists else "")


def _one_per_name(rows: Sequence[Row]) -> list[Row]:
    return list({row.name: row for row in rows}.values())


def _of_chosen_types(request: Request, rows: Sequence[Row]) -> list[Row]:
    dtypes = request.dtypes(rows)
    return [row for row in rows if row.dtype in dtypes]


def steps(request: Request) -> Table:
    rows = _one_per_name([row for row in request.log("ladder")[0].rows if row.is_rung])
    lines = [
        [_linked(request, row), Cell(row.text("builds_on")[:2]), Cell(row.text("idea"))]
        for row in rows
    ]
    return Table([Column("Step"), Column("Builds on"), Column("The one new idea")], lines)


def ladder(request: Request, *names: str) -> Table:
    """A line per step, with each type's figures beside the other's. `idea` adds that column."""
    run = request.log("ladder")[0]
    dtypes = request.dtypes(run.rows)
    shown = [fields.named(n) for n in names if n != "idea"] or [fields.TIME, fields.GAIN]
    ideas = [Column("The one new idea")] if "idea" in names else []
    columns = [Column(f"{field.title}, {dtype}") for dtype in dtypes for field in shown]
    lines = [
        [_linked(request, row), *(Cell(row.text("idea")) for _ in ideas)]
        + [field.cell(run, run.find(row.name, dtype)) for dtype in dtypes for field in shown]
        for row in _one_per_name(run.timed)
    ]
    return Table([Column("Step"), *ideas, *columns], lines, tables.source(run))


def headline(request: Request) -> str:
    run = request.log("ladder")[0]
    lines = [f"{run.origin}, on the shape {run.problem}:", ""]
    for dtype in request.dtypes(run.timed):
        base, best = run.baseline(dtype), run.fastest(dtype)
        if not base or not best:
            continue
        line = (
            f"{dtype}: from {units.time(time_of(base))} in {base.title} "
            f"to {units.time(time_of(best))} in {best.title}, "
            f"which is {fields.SPEEDUP.cell(run, best).text} faster"
        )
        for other in compare.yardsticks([run]):
            if (rival := run.find(other.name, dtype)) and rival.time_us:
                against = fields.versus(other.name).cell(run, best).text
                line += f" and {against} the speed of {other.title} ({units.time(rival.time_us)})"
        lines.append(f"- {line}.")
    return "\n".join(map(escape_markdown, lines)) + "\n"


def machine(request: Request) -> Table:
    """Of every card, since the table is short."""
    titles = ("Folder", "Card", "Driver", "CUDA", "cuDNN", "CPU")
    lines = [
        [Cell(text) if text else Cell() for text in (card, m.gpu, m.driver, m.cuda, m.cudnn, m.cpu)]
        for card in request.recorded.cards()
        if request.options.get("card", card) == card and request.recorded.has(card, "ladder")
        for m in [request.recorded.log(card, "ladder").machine]
    ]
    return Table([Column(title) for title in titles], lines)


def ceilings(request: Request) -> Table:
    run = request.log("ladder")[0]
    return tables.ceilings(run.log.machine, run.origin)


def _having(runs: Sequence[Run], what: str) -> Run:
    for run in runs:
        if run.counted if what == "counters" else run.profiled:
            return run
    raise NotRecordedError(f"the recorded log has no {what}")


def counters(request: Request, *keys: str) -> Table:
    run = _having(
        request.recorded.runs(EMULATOR, request.options.get("log", "counters")), "counters"
    )
    shown = [fields.counter(key) for key in keys or fields.MAIN_COUNTERS]
    return tables.by_row(run, _of_chosen_types(request, run.counted), shown)


def profile(request: Request, *keys: str) -> Table:
    run = _having(request.log("profile"), "profile")
    shown = [fields.profiled(key.removeprefix("profile.")) for key in keys or fields.PROFILE]
    rows = _of_chosen_types(request, run.profiled)
    return tables.by_row(run, rows, shown, "Figures by Nsight Compute.")


def emulator_against_ncu(request: Request) -> Table:
    for emulated in request.recorded.all_runs(EMULATOR):
        for profiled in request.recorded.all_runs(request.card):
            if emulated.counted and profiled.profiled and same_problem(emulated, profiled):
                return tables.emulator_against_ncu(emulated, profiled)
    raise NotRecordedError("no recorded profile has the shape of the emulator's recorded counters")


def detours(request: Request) -> Table:
    run = request.log("detours")[0]
    shown = [fields.TIME, fields.TOPS, *tables.against_yardsticks(run)]
    shown.append(replace(fields.named("workspace_bytes"), title="Workspace"))
    rows = [row for row in _of_chosen_types(request, run.rows) if row.status != "skipped"]
    return tables.by_row(run, rows, shown, "TOP/s counts the direct method's operations.")


def _sweep(request: Request) -> tuple[dict[int, Run], list[str]]:
    runs = request.log("filter_sizes")
    if not (sweep := compare.by_filter_size(runs)):
        raise PlotsError("the log needs three or more shapes that differ only in filter size")
    return sweep, request.dtypes([row for run in runs for row in run.timed])


def filter_sizes(request: Request) -> Table:
    return shape_tables.times_by_filter_size(*_sweep(request))


def crossovers(request: Request) -> Table | str:
    table = shape_tables.crossovers(*_sweep(request))
    return table if table.rows else f"No two lines cross. {escape_markdown(table.caption)}\n"


def _yardsticks(request: Request, runs: Sequence[Run]) -> list[Row]:
    rows = compare.yardsticks(runs)
    return [row for row in rows if request.options.get("yardstick", row.name) == row.name]


def ratios(request: Request, log: str) -> str:
    runs = request.log(log)
    dtypes = request.dtypes([row for run in runs for row in run.timed])
    parts = [
        shape_tables.ratios(runs, row, dtypes).markdown() for row in _yardsticks(request, runs)
    ]
    if not parts:
        raise NotRecordedError(f"{log}.json times no yardstick")
    return "\n".join(parts)


def ratio_summary(request: Request, *logs: str) -> Table:
    titles = ("Card", "Log", "Type", "Against", "Geometric mean", "Worst row", "On", "Ahead on")
    lines = []
    for card in request.recorded.cards():
        for log in logs or COMPARED_LOGS:
            if request.options.get("card", card) == card and request.recorded.has(card, log):
                lines += _summaries(request, card, log)
    caption = "The yardstick's time ÷ the fastest step's, on each shape: below 1 is a loss."
    return Table([Column(title) for title in titles], lines, caption)


def _summaries(request: Request, card: str, log: str) -> list[list[Cell]]:
    runs = request.recorded.runs(card, log)
    return [
        [
            *map(Cell, (card.upper(), log, dtype, yardstick.title)),
            *(Cell.of(ratio, units.factor) for ratio in (summary.mean, summary.worst)),
            Cell(summary.worst_shape),
            Cell(f"{summary.wins} of {summary.shapes}", summary.wins),
        ]
        for yardstick in _yardsticks(request, runs)
        for dtype in dtypes_of(row for run in runs for row in run.timed)
        if (summary := compare.summarise(runs, dtype, yardstick.name))
    ]


def figure(request: Request, name: str) -> str:
    if name not in FIGURES:
        raise PlotsError(f"no figure has this name; there are {', '.join(FIGURES)}")
    entry = FIGURES[name]
    if not entry.drawn_for(request.recorded, request.card):
        raise NotRecordedError(f"plots/results/{request.card}/{entry.logs[0]}.json is not recorded")
    path = request.link(figure_file(request.recorded, name, request.card))
    return f"![{entry.description}, {request.card.upper()}]({path})\n"


def cards(request: Request) -> str:
    recorded = request.recorded
    runs = [recorded.runs(c, "ladder")[0] for c in recorded.cards() if recorded.has(c, "ladder")]
    if len(unique(run.card for run in runs)) < 2:
        return f"The only card recorded is the {escape_markdown(request.log('ladder')[0].card)}.\n"
    return f"![The ladder's times on each card]({request.link('docs/figures/cards.svg')})\n"
