"""Sorts rows into runs: the sets within which one time may be compared with another."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from plots.errors import PlotsError
from plots.log import Log, Row, Shape

T = TypeVar("T")

KIND_ORDER = {"step": 0, "detour": 1, "user": 2, "submission": 3, "yardstick": 5}


def unique(values: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(values))


@dataclass(eq=False)
class Run:
    """One log's rows for one shape and kind of data, either all emulated or all real."""

    log: Log
    shape: Shape | None
    data: str
    emulated: bool
    by_key: dict[tuple[str, str], Row] = field(default_factory=dict)  # By name and type.
    guests: list[Log] = field(default_factory=list)  # Other logs that lent it rows.

    @property
    def rows(self) -> list[Row]:
        """The ladder in its order, whatever order it was run in; then the rest."""

        def place(row: Row) -> tuple[int, str, bool]:
            if row.kind == "step":
                return 0, row.step, bool(row.variant)
            return KIND_ORDER.get(row.kind, 4), "", False

        return sorted(self.by_key.values(), key=place)

    @property
    def timed(self) -> list[Row]:
        return [row for row in self.rows if row.time_us]

    @property
    def counted(self) -> list[Row]:
        return [row for row in self.rows if row.counters]

    @property
    def profiled(self) -> list[Row]:
        return [row for row in self.rows if row.profile]

    @property
    def is_class(self) -> bool:
        return any(row.kind == "submission" for row in self.rows)

    @property
    def is_incidental(self) -> bool:
        """The CPU step's time within an emulator's log: the shape is too small to say anything."""
        on_gpu = any(row.device == "gpu" for row in self.rows)
        return not (self.emulated or on_gpu) and self.log.has_emulated_rows

    def find(self, name: str, dtype: str) -> Row | None:
        return self.by_key.get((name, dtype))

    def rungs(self, dtype: str) -> list[Row]:
        rungs = (row for row in self.by_key.values() if row.is_rung and row.dtype == dtype)
        return sorted((row for row in rungs if row.time_us), key=lambda row: row.step)

    def before(self, row: Row) -> Row | None:
        """The row against which this one's gain is measured."""
        if row.variant:
            return self.find(row.step, row.dtype)
        if row.is_rung:
            earlier = [rung for rung in self.rungs(row.dtype) if rung.step < row.step]
            return earlier[-1] if earlier else None
        return self.find(row.text("builds_on"), row.dtype)

    def baseline(self, dtype: str) -> Row | None:
        """The first numbered step on the GPU, or else the slowest row."""
        first = next((row for row in self.rungs(dtype) if row.device == "gpu"), None)
        timed = (row for row in self.by_key.values() if row.time_us and row.dtype == dtype)
        return first or max(timed, key=time_of, default=None)

    def fastest(self, dtype: str) -> Row | None:
        """Among the project's own kernels."""
        own = (row for row in self.timed if row.dtype == dtype and row.kind != "yardstick")
        return min(own, key=time_of, default=None)

    @property
    def problem(self) -> str:
        data = "" if self.data == "lab" else f", {self.data} data"
        return f"{self.shape}{data}" if self.shape else "warm-ups"

    @property
    def card(self) -> str:
        return "the emulator" if self.emulated else self.log.machine.card

    @property
    def origin(self) -> str:
        """Where the figures come from, for a caption."""
        if self.emulated:
            return "Emulated: counted on a CPU, not measured on a card"
        recorded = {log.recorded for log in (self.log, *self.guests)}
        verb = " and ".join(("measured", "recorded")[flag] for flag in sorted(recorded))
        return f"{verb.capitalize()} on {self.card}"


def time_of(row: Row) -> float:
    """For rows that are known to be timed."""
    assert row.time_us is not None
    return row.time_us


def speedup(row: Row | None, over: Row | None) -> float | None:
    return over.time_us / row.time_us if row and over and row.time_us and over.time_us else None


def dtypes_of(rows: Iterable[Row]) -> list[str]:
    return sorted({row.dtype for row in rows})


def runs_of(log: Log) -> list[Run]:
    runs: dict[tuple[Shape | None, str, bool], Run] = {}
    for row in log.rows:
        case = (row.shape, row.data, row.device == "emulator")
        run = runs.setdefault(case, Run(log, *case))
        if run.by_key.setdefault((row.name, row.dtype), row) != row:
            raise PlotsError(
                f"{log.path}: has two different rows for {row.name}, {row.dtype}, {run.problem}; "
                "keep one, or put them in two logs to see them side by side"
            )
    return [run for run in runs.values() if not run.is_incidental]


def gather(logs: Sequence[Log]) -> list[list[Run]]:
    """The runs of each log, after those that only add to an earlier one have joined it.

    A profile, or another tool's rows, join a run of the same card, shape and data. A log that times
    a kernel again stays apart, as does one from another card: no two times are ever merged.
    """
    groups: list[list[Run]] = []
    for log in sorted(logs, key=lambda log: not any(row.time_us for row in log.rows)):
        runs = runs_of(log)
        for group in groups:
            hosts = [next((host for host in group if _fits(run, host)), None) for run in runs]
            if all(hosts):
                for run, host in zip(runs, filter(None, hosts)):
                    _join(run, host)
                break
        else:
            groups.append(runs)
    return groups


def same_problem(a: Run, b: Run) -> bool:
    return (a.shape and a.shape.unnamed, a.data) == (b.shape and b.shape.unnamed, b.data)


def _fits(guest: Run, host: Run) -> bool:
    if guest.emulated or not guest.log.machine.gpu or guest.card != host.card:
        return False
    if guest.is_class or host.is_class:
        return False
    shared = [(row, host.by_key[key]) for key, row in guest.by_key.items() if key in host.by_key]
    return same_problem(guest, host) and not any(
        row.status != own.status or row.time_us or (row.profile and own.profile)
        for row, own in shared
        if row.status != "skipped"
    )


def _join(guest: Run, host: Run) -> None:
    host.guests.append(guest.log)
    for key, row in guest.by_key.items():
        own = host.by_key.get(key, row)
        host.by_key[key] = replace(own, profile=own.profile or row.profile)
