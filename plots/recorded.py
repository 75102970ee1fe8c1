"""The logs that come with the project, in plots/results/<card>/<name>.json."""

from __future__ import annotations

from pathlib import Path

from plots.errors import PlotsError
from plots.log import Log
from plots.reader import read_log
from plots.runs import Run, runs_of

PROJECT = Path(__file__).absolute().parent.parent
EMULATOR = "emulator"  # Its folder lies among the cards'.
MAIN_CARD = "h100"
PREFERRED = ("ladder", "counters", "variants", "detours", "profile")  # Where several hold a row.
HIGHLIGHTS = ("profile", "suite", "networks", "filter_sizes", "warmup")


class NotRecordedError(PlotsError):
    """No recorded log holds what was asked for."""


class Recorded:
    def __init__(self, project: Path) -> None:
        self.folder = project / "plots" / "results"
        self._runs: dict[Path, list[Run]] = {}

    def path(self, card: str, name: str) -> Path:
        return self.folder / card / f"{name}.json"

    def has(self, card: str, name: str) -> bool:
        return self.path(card, name).is_file()

    def cards(self) -> list[str]:
        cards = {path.parent.name for path in self.folder.glob("*/*.json")} - {EMULATOR}
        return sorted(cards, key=lambda card: (card != MAIN_CARD, card))

    @property
    def main_card(self) -> str:
        return next((card for card in self.cards() if self.has(card, "ladder")), MAIN_CARD)

    def runs(self, card: str, name: str) -> list[Run]:
        path = self.path(card, name)
        if not path.is_file():
            raise NotRecordedError(
                f"plots/results/{card}/{name}.json is not recorded; docs/results.md has its command"
            )
        if path not in self._runs:
            self._runs[path] = runs_of(read_log(path))
        return self._runs[path]

    def log(self, card: str, name: str) -> Log:
        return self.runs(card, name)[0].log

    def all_runs(self, card: str) -> list[Run]:
        names = sorted(path.stem for path in (self.folder / card).glob("*.json"))
        names.sort(key=lambda name: (*PREFERRED, name).index(name))
        return [run for name in names for run in self.runs(card, name)]

    def counters(self) -> list[Log]:
        return [self.log(EMULATOR, "counters")] if self.has(EMULATOR, "counters") else []

    def highlights(self) -> list[Log]:
        """What `report` shows when it is given no log."""
        card = self.main_card
        more = [self.log(card, name) for name in HIGHLIGHTS if self.has(card, name)]
        return [self.log(card, "ladder"), *more]
