"""The quantities that a table or a figure can show for a row, each with its title and unit."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from plots import units
from plots.log import YARDSTICK_TITLES, Row, Scalar
from plots.runs import Run, speedup
from plots.table import Cell, Column

PIPES = {
    "ffma": "FFMA",
    "imad": "IMAD",
    "dp4a": "DP4A",
    "wmma_fp16": "WMMA fp16",
    "wmma_int8": "WMMA int8",
    "mma_fp16": "mma.sync fp16",
    "mma_int8": "mma.sync int8",
    "wgmma_fp16": "wgmma fp16",
    "wgmma_int8": "wgmma int8",
}
MEMORIES = {"l2_gb_s": "L2", "dram_gb_s": "DRAM"}

COUNTERS = {
    "global_load_bytes": "Global bytes loaded",
    "global_store_bytes": "Global bytes stored",
    "global_register_load_bytes": "Global bytes loaded through registers",
    "global_load_requests": "Global load requests",
    "global_load_sectors": "Global load sectors",
    "global_sectors_per_request": "Sectors per request",
    "shared_load_bytes": "Shared bytes loaded",
    "shared_store_bytes": "Shared bytes stored",
    "shared_wavefronts": "Shared wavefronts",
    "shared_wavefronts_per_ideal": "Wavefronts per ideal",
    "barriers": "Barriers",
    "multiply_adds": "Multiply-adds",
    "multiply_adds_per_global_byte": "Multiply-adds per global byte",
    "multiply_adds_per_shared_byte": "Multiply-adds per shared byte",
    "global_reads_per_element": "Global reads per element",
}
PROFILE = {
    "dram_bytes": "DRAM bytes",
    "l2_bytes": "L2 bytes",
    "shared_bytes": "Shared bytes",
    "compute_percent": "Compute utilisation",
    "memory_percent": "Memory utilisation",
    "occupancy_percent": "Occupancy",
    "registers": "Registers",
    "bank_conflicts": "Bank conflicts",
    "main_stall": "Main stall",
}
# What to show where there is no room for all.
MAIN_COUNTERS = (
    "global_load_bytes",
    "global_sectors_per_request",
    "shared_load_bytes",
    "shared_wavefronts_per_ideal",
    "barriers",
    "multiply_adds_per_global_byte",
)


@dataclass(frozen=True)
class Field:
    title: str
    read: Callable[[Run, Row], Scalar | None]
    write: Callable[[float], str] = units.count
    unit: str = ""  # Of the plain number, which is what a CSV file holds.

    def number(self, run: Run, row: Row | None) -> float | None:
        value = self.read(run, row) if row else None
        return None if isinstance(value, str) else value

    def cell(self, run: Run, row: Row | None) -> Cell:
        value = self.read(run, row) if row else None
        return Cell(value) if isinstance(value, str) else Cell.of(value, self.write)

    @property
    def column(self) -> Column:
        return Column(self.title, self.unit)


def best_source(runs: Sequence[Run], names: Sequence[str], field: Field) -> Run | None:
    """The first run that has this field for the first name, and for as many others as any."""

    def coverage(run: Run) -> int:
        known = {r.name for r in run.rows if r.name in names and field.read(run, r) is not None}
        return len(known) if names[0] in known else 0

    return max(filter(coverage, runs), key=coverage, default=None)


def _tops(_: Run, row: Row) -> float | None:
    return row.shape.operations / row.time_us / 1e6 if row.shape and row.time_us else None


def _ceiling(run: Run, row: Row) -> float | None:
    return run.log.machine.ceilings.get(row.text("pipe"))


def _ceiling_share(run: Run, row: Row) -> float | None:
    if row.kind == "detour":  # It need not do the operations that TOP/s counts.
        return None
    tops, ceiling = _tops(run, row), _ceiling(run, row)
    return 100 * tops / ceiling if tops and ceiling else None


def _spread(_: Run, row: Row) -> float | None:
    if not row.time_us or len(row.samples_us) < 2:
        return None
    low, _median, high = statistics.quantiles(row.samples_us, method="inclusive")
    return 100 * (high - low) / 2 / row.time_us


def versus(yardstick: str) -> Field:
    """The yardstick's time over the row's: above 1, the row is ahead."""
    title = f"Against {YARDSTICK_TITLES.get(yardstick, yardstick)}"
    return Field(title, lambda run, row: speedup(row, run.find(yardstick, row.dtype)), units.factor)


TIME = Field("Time", lambda _, row: row.time_us, units.time, "us")
SPREAD = Field("Spread", _spread, "±{:.1f}%".format, "%")
TOPS = Field("TOP/s", _tops, units.digits)
GAIN = Field("Gain", lambda run, row: speedup(row, run.before(row)), units.factor)
SPEEDUP = Field("Speedup", lambda run, row: speedup(row, run.baseline(row.dtype)), units.factor)
CEILING = Field("Ceiling, TOP/s", _ceiling, units.digits)
CEILING_SHARE = Field("Share of ceiling", _ceiling_share, units.percent, "%")

TIMING = {
    "time": TIME,
    "spread": SPREAD,
    "tops": TOPS,
    "gain": GAIN,
    "speedup": SPEEDUP,
    "ceiling": CEILING,
    "ceiling_share": CEILING_SHARE,
    **{f"vs_{name}": versus(name) for name in YARDSTICK_TITLES},
}


def counter(key: str) -> Field:
    return _by_key(key, COUNTERS.get(key), lambda _, row: row.counters.get(key))


def profiled(key: str) -> Field:
    return _by_key(key, PROFILE.get(key), lambda _, row: row.profile.get(key))


def named(name: str) -> Field:
    """A key of TIMING, `profile.KEY`, a counter, or any other member of the row."""
    if name in TIMING:
        return TIMING[name]
    if name.startswith("profile."):
        return profiled(name.removeprefix("profile."))
    return _by_key(
        name, COUNTERS.get(name), lambda _, row: row.counters.get(name, row.others.get(name))
    )


def _by_key(key: str, title: str | None, read: Callable[[Run, Row], Scalar | None]) -> Field:
    """A key ends in its unit, so one that is new to this file still prints well."""
    title = title or key.removesuffix("_us").removesuffix("_percent").replace("_", " ").capitalize()
    if key.endswith("_bytes"):
        return Field(title, read, units.size)
    if key.endswith("_us"):
        return Field(title, read, units.time, "us")
    if key.endswith("_percent"):
        return Field(title, read, units.percent, "%")
    is_ratio = "_per_" in key and not key.endswith("_per_element")
    return Field(title, read, units.digits if is_ratio else units.count)
