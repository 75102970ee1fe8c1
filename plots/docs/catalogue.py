"""The committed figures in docs/figures/, and the recorded logs that each is drawn from."""

from __future__ import annotations

from dataclasses import dataclass

from plots.recorded import Recorded


@dataclass(frozen=True)
class Entry:
    description: str
    exhibit: str  # Its name among what `plot` makes of these logs.
    logs: tuple[str, ...]  # The first must be there; the others add to it.
    every_card: bool = False

    def drawn_for(self, recorded: Recorded, card: str) -> bool:
        return (self.every_card or card == recorded.main_card) and bool(self.found(recorded, card))

    def found(self, recorded: Recorded, card: str) -> list[tuple[str, str]]:
        places = [(name.rpartition("/")[0] or card, name.rpartition("/")[2]) for name in self.logs]
        return [p for p in places if recorded.has(*p)] if recorded.has(*places[0]) else []


FIGURES = {
    "speedup": Entry("Speedup per step", "speedup", ("ladder",), every_card=True),
    "gains": Entry("Each step's gain over the one before", "gains", ("ladder",)),
    "roofline": Entry("Roofline for fp16", "roofline", ("ladder", "profile")),
    "roofline_int8": Entry("Roofline for int8", "roofline_int8", ("ladder", "profile")),
    "traffic": Entry("Bytes moved per step", "traffic", ("profile",)),
    "utilisation": Entry("Utilisation per step", "utilisation", ("profile",)),
    "counters": Entry("Counters beside times", "counters", ("emulator/counters", "ladder")),
    "ratios_suite": Entry("Ratios on the suite", "ratios", ("suite",), every_card=True),
    "ratios_networks": Entry("Ratios on network layers", "ratios", ("networks",), every_card=True),
    "filter_sizes": Entry("Time against filter size", "filter_sizes", ("filter_sizes",)),
}


def figure_file(recorded: Recorded, name: str, card: str) -> str:
    suffix = "" if card == recorded.main_card else f"_{card}"
    return f"docs/figures/{name}{suffix}.svg"
