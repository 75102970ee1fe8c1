"""The tables of one problem."""

from __future__ import annotations

from collections.abc import Sequence

from plots import compare, fields, units
from plots.fields import Field
from plots.log import Machine, Row
from plots.runs import Run, dtypes_of, speedup, unique
from plots.table import Cell, Column, Table


def source(run: Run) -> str:
    return f"{run.origin}; {run.problem}."


def outcome(run: Run, row: Row | None, field: Field = fields.TIME) -> Cell:
    """The figure, or in its place the status that explains why there is none."""
    return Cell(row.status) if row and row.status != "ok" else field.cell(run, row)


def by_row(run: Run, rows: Sequence[Row], shown: Sequence[Field], note: str = "") -> Table:
    """A line per kernel and type, and a column per field."""
    columns = [Column("Step"), Column("Type"), *(field.column for field in shown), Column("Note")]
    lines = [
        [Cell(row.title), Cell(row.dtype), *(f.cell(run, row) for f in shown), Cell(_remark(row))]
        for row in sorted(rows, key=lambda row: row.dtype)
    ]
    return Table(columns, lines, f"{source(run)} {note}".strip()).without_empty_columns()


def _remark(row: Row) -> str:
    if row.status != "ok":
        return f"{row.status}: {row.text('reason')}".rstrip(": ")
    return "" if row.time_us or row.counters or row.profile else "not timed"


def against_yardsticks(run: Run) -> list[Field]:
    return [fields.versus(row.name) for row in compare.yardsticks([run])]


def results(run: Run) -> Table:
    shown = [fields.TIME, fields.SPREAD, fields.TOPS, fields.GAIN, fields.SPEEDUP]
    shown += [fields.CEILING_SHARE, *against_yardsticks(run), fields.named("score")]
    bases = unique(base.title for t in dtypes_of(run.timed) if (base := run.baseline(t)))
    note = (
        f"Gain is over the step before, and speedup over {' or '.join(bases)}. "
        "Spread is half the distance between the samples' quartiles."
    )
    return by_row(run, run.rows, shown, note)


def one_step(run: Run, name: str, dtypes: Sequence[str]) -> Table:
    """A line per type. Each comparison names what it is made with."""
    columns = [Column("Type"), fields.TIME.column, fields.TOPS.column, Column("Gain")]
    columns += [Column("Speedup"), fields.CEILING_SHARE.column]
    columns += [field.column for field in against_yardsticks(run)]
    lines = []
    for row in filter(None, (run.find(name, dtype) for dtype in dtypes)):
        before, base = run.before(row), run.baseline(row.dtype)
        share = fields.CEILING_SHARE.cell(run, row)
        if share.value and (pipe := fields.PIPES.get(row.text("pipe"))):
            share = Cell(f"{share.text} of {pipe.split()[0]}", share.value)
        line = [
            Cell(row.dtype),
            outcome(run, row),
            fields.TOPS.cell(run, row),
            gain_over(row, before),
        ]
        line += [Cell() if base in (row, before) else gain_over(row, base), share]
        lines.append(line + [field.cell(run, row) for field in against_yardsticks(run)])
    return Table(columns, lines, source(run)).without_empty_columns()


def gain_over(row: Row, other: Row | None) -> Cell:
    gain = speedup(row, other)
    return Cell(f"{units.factor(gain)} over {other.number}", gain) if gain and other else Cell()


def counters(run: Run) -> Table:
    return by_row(run, run.counted, [fields.counter(key) for key in fields.MAIN_COUNTERS])


def profile(run: Run) -> Table:
    shown = [fields.profiled(key) for key in fields.PROFILE]
    return by_row(run, run.profiled, shown, "Figures by Nsight Compute.")


def ceilings(machine: Machine, origin: str) -> Table:
    lines = [
        [Cell(title), Cell.of(machine.ceilings[key], units.digits), Cell(unit)]
        for names, unit in ((fields.PIPES, "TOP/s"), (fields.MEMORIES, "GB/s"))
        for key, title in names.items()
        if key in machine.ceilings
    ]
    return Table([Column("Ceiling"), Column("Rate"), Column("Unit")], lines, f"{origin}.")


def warmup_problem(row: Row) -> str:
    size = row.others.get("size")
    return f"{row.step} of size {size:,.0f}" if isinstance(size, float) else row.step


def warmup(run: Run, name: str) -> Table:
    rows = [row for row in run.rows if row.step == name]
    first = next((row for row in rows if row.time_us), None)
    shown = [fields.named("upload_us"), fields.TIME, fields.named("download_us")]
    shown.append(Field("Speedup", lambda _, row: speedup(row, first), units.factor))
    shown += [fields.counter(key) for key in unique(key for row in rows for key in row.counters)]
    columns = [Column("Kernel"), *(field.column for field in shown), Column("Note")]
    lines = [
        [Cell(row.variant or name), *(f.cell(run, row) for f in shown), Cell(_remark(row))]
        for row in rows
    ]
    caption = f"{run.origin}; {warmup_problem(rows[0])}."
    return Table(columns, lines, caption).without_empty_columns()


def side_by_side(runs: Sequence[Run], labels: Sequence[str]) -> Table:
    """Each log's time, and each later one's speedup over the first."""
    columns = [Column("Step"), Column("Type"), *(Column(label, "us") for label in labels)]
    columns += [Column(f"Speedup of {label}") for label in labels[1:]]
    kernels = {(row.name, row.dtype): row for run in runs for row in run.timed}
    lines = []
    for key, kernel in sorted(kernels.items(), key=lambda item: item[0][1]):
        rows = [run.find(*key) for run in runs]
        times = [outcome(run, row) for run, row in zip(runs, rows)]
        gains = [Cell.of(speedup(row, rows[0]), units.factor) for row in rows[1:]]
        lines.append([Cell(kernel.title), Cell(kernel.dtype), *times, *gains])
    origins = " ".join(unique(f"{run.origin}." for run in runs))
    return Table(columns, lines, f"{origins} Shape: {runs[0].problem}.")


def emulator_against_ncu(emulated: Run, profiled: Run) -> Table:
    columns = [Column("Step"), Column("Type")]
    keys = {"global_load_sectors": "Sectors", "shared_wavefronts": "Wavefronts"}
    for title in keys.values():
        columns += [Column(f"{title}, emulator"), Column(f"{title}, ncu")]
        columns.append(Column(f"{title}, gap", "%"))
    lines = []
    for row in sorted(emulated.counted, key=lambda row: row.dtype):
        twin = profiled.find(row.name, row.dtype)
        if not twin or not twin.profile:
            continue
        line = [Cell(row.title), Cell(row.dtype)]
        for key in keys:
            model = fields.counter(key).number(emulated, row)
            real = fields.profiled(key).number(profiled, twin)
            line += [Cell.of(value, "{:,.0f}".format) for value in (model, real)]
            gap = 100 * (model / real - 1) if real and model is not None else None
            line.append(Cell.of(gap, lambda value: f"{value:+.1f}%".replace("-", "−")))
        lines.append(line)
    caption = (
        f"{source(profiled)} Global load sectors and shared-memory wavefronts; "
        "the gap is the emulator's count over Nsight Compute's."
    )
    return Table(columns, lines, caption)


def signs_of_the_idea(counter: str) -> list[Field]:
    """What shows whether a step's idea took: its own counter first among the counters."""
    counted = unique(key for key in (counter, *fields.MAIN_COUNTERS) if key)
    profiled = ("l2_bytes", "compute_percent", "memory_percent", "bank_conflicts", "main_stall")
    timing = [fields.TIME, fields.CEILING_SHARE]
    return [*timing, *map(fields.counter, counted), *map(fields.profiled, profiled)]


def beside_parent(
    runs: Sequence[Run], step: str, parent: str, shown: Sequence[Field], dtypes: Sequence[str]
) -> Table:
    """A line per field that some run has, and for each type a column for parent and step."""
    sources = [(run, f) for f in shown if (run := fields.best_source(runs, [step, parent], f))]
    kernels = [
        (name, dtype, found[0])
        for dtype in dtypes
        for name in (parent, step)
        if (found := [row for run, _ in sources if (row := run.find(name, dtype))])
    ]
    columns = [Column(""), *(Column(f"{row.number}, {dtype}") for _, dtype, row in kernels)]
    mixed = not all(run.emulated for run, _ in sources)
    lines = [
        [Cell(marked(field, run) if mixed else field.title), *cells]
        for run, field in sources
        if set(cells := [field.cell(run, run.find(n, t)) for n, t, _ in kernels]) - {Cell()}
    ]
    caption = " ".join(unique(source(run) for run, _ in sources))
    return Table(columns, lines, caption)


def marked(field: Field, run: Run) -> str:
    return f"{field.title} (emulated)" if run.emulated else field.title
