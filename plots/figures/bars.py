"""Draws panels of horizontal bars that share their rows, with a figure written on every bar."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from plots.figures import style
from plots.figures.canvas import MARGIN, Canvas, Heading, log_ticks
from plots.figures.style import POINTS, SMALL_SIZE, TEXT_SIZE, WIDTH, Paint

MAX_ROWS = 150
MAX_LABEL = 3.6  # Lengths are in inches.
GUTTER = 0.25
PAD = 0.08
TITLE_LINE = 0.29


@dataclass(frozen=True)
class Bar:
    row: int
    value: float | None  # None leaves only the label, which then says why.
    label: str
    paint: Paint = style.GREY
    emphasis: str = ""  # In bold, after the label.
    slot: int = 0  # Its place among the bars of one row.


@dataclass(frozen=True)
class Panel:
    title: str
    bars: Sequence[Bar]
    log: bool = True
    origin: float | None = None  # Where bars start, if not at the left edge.
    ticks: Callable[[float], str] | None = None
    axis_label: str = ""
    marks: Sequence[tuple[float, str]] = ()  # Dashed lines, each with a name.
    span: Sequence[float] = ()  # More values to make room for, so that panels share a scale.


def on_one_scale(panels: Sequence[Panel]) -> list[Panel]:
    values = [bar.value for panel in panels for bar in panel.bars if bar.value]
    return [replace(panel, span=values) for panel in panels]


def bar_chart(heading: Heading, labels: Sequence[str], panels: Sequence[Panel]) -> Figure:
    style.apply()
    if len(labels) > MAX_ROWS:
        note = f"The first {MAX_ROWS} of {len(labels)} rows; the table has them all."
        heading = replace(heading, origin=f"{heading.origin} {note}")
    labels = [style.shortened(label, MAX_LABEL) for label in labels[:MAX_ROWS]]
    slots = 1 + max((bar.slot for panel in panels for bar in panel.bars), default=0)
    pitch = (0.39 if len(labels) <= 18 else 0.33) if slots == 1 else 0.25 * slots + 0.1
    left = MARGIN + max(map(style.width_of, labels)) + 0.15
    width = max((WIDTH - MARGIN - left + GUTTER) / len(panels) - GUTTER, 0.5)
    titles = [style.wrapped(panel.title, width + GUTTER / 2, TEXT_SIZE, True) for panel in panels]
    above = TITLE_LINE * max(map(len, titles)) + 0.15
    above += 0.2 if any(panel.marks for panel in panels) else 0
    below = 0.8 if any(panel.ticks for panel in panels) else 0.2
    height = pitch * len(labels)

    canvas = Canvas(heading, above + height + below)
    for row, label in enumerate(labels):
        canvas.text(MARGIN, canvas.top + above + (row + 0.5) * pitch, label, TEXT_SIZE, style.INK)
    for index, (panel, title) in enumerate(zip(panels, titles)):
        x = left + index * (width + GUTTER)
        for line, text in enumerate(title):
            y = canvas.top + (line + 0.65) * TITLE_LINE
            canvas.text(x, y, text, TEXT_SIZE, style.INK, bold=True)
        axes = canvas.axes(x, above, width, height)
        axes.set_ylim(len(labels), 0)
        _PanelPainter(axes, panel, width, slots).paint()
    return canvas.figure


class _PanelPainter:
    def __init__(self, axes: Axes, panel: Panel, width: float, slots: int) -> None:
        self.axes, self.panel, self.width, self.slots = axes, panel, width, slots
        self.size = TEXT_SIZE if slots == 1 else SMALL_SIZE
        self.bars = [bar for bar in panel.bars if bar.row < MAX_ROWS]
        values = [bar.value for bar in self.bars if bar.value]
        values += [*panel.span, *(value for value, _ in panel.marks)]
        values = [value for value in (*values, panel.origin) if value and value > 0] or [1]
        self.low, self.high = self._along(min(values)), self._along(max(values))
        if not panel.log:
            self.low = 0
        elif panel.origin is None:
            self.low -= max(0.08 * (self.high - self.low), math.log(2))
        self.high += 0.03 * (self.high - self.low) + 0.01
        for _ in range(25):  # Widen the scale until every label has room, in its bar or after it.
            if all(self._fits_inside(bar) or self._fits_after(bar) for bar in self.bars):
                break
            self.high += 0.06 * (self.high - self.low)

    def _along(self, value: float) -> float:
        return math.log(value) if self.panel.log else value

    def _value_at(self, inches: float) -> float:
        along = self.low + (self.high - self.low) * inches / self.width
        return math.exp(along) if self.panel.log else along

    def _inches(self, value: float | None) -> float:
        if not value or value < 0:
            return 0
        return self.width * (self._along(value) - self.low) / (self.high - self.low)

    def _ends(self, bar: Bar) -> tuple[float, float]:
        start = self._inches(self.panel.origin)
        end = start if bar.value is None else self._inches(bar.value)
        return min(start, end), max(start, end)

    def _label_width(self, bar: Bar) -> float:
        return style.width_of(bar.label, self.size) + 2 * PAD if bar.label else 0

    def _text_width(self, bar: Bar) -> float:
        bold = style.width_of(bar.emphasis, self.size, True) + 2 * PAD if bar.emphasis else 0
        return self._label_width(bar) + bold

    def _fits_inside(self, bar: Bar) -> bool:
        start, end = self._ends(bar)
        return not bar.paint.hatch and self._text_width(bar) <= end - start

    def _fits_after(self, bar: Bar) -> bool:
        return self._ends(bar)[1] + self._text_width(bar) <= self.width + GUTTER / 2

    def paint(self) -> None:
        self._paint_scale()
        for bar in self.bars:
            self._paint_bar(bar)
        self._paint_marks()

    def _paint_scale(self) -> None:
        axes, panel = self.axes, self.panel
        limits = (self._value_at(0), self._value_at(self.width))
        axes.set_xscale("log" if panel.log else "linear")
        axes.set_xlim(*limits)
        axes.set_yticks([])
        axes.spines["left"].set_position(("data", panel.origin or limits[0]))
        axes.spines["bottom"].set_visible(panel.ticks is not None)
        axes.patch.set_visible(False)
        if panel.ticks:
            log_ticks(axes.xaxis, limits, self.width, panel.ticks)
            axes.grid(axis="x")
            axes.set_xlabel(style.shortened(panel.axis_label, self.width + GUTTER, SMALL_SIZE))
        else:
            axes.xaxis.set_visible(False)

    def _paint_bar(self, bar: Bar) -> None:
        thickness = 0.8 / self.slots
        top = bar.row + 0.1 + bar.slot * thickness
        start, end = self._ends(bar)
        if end > start:
            left, right = self._value_at(start), self._value_at(end)
            box = Rectangle((left, top), right - left, thickness, hatch=bar.paint.hatch)
            box.set(facecolor=bar.paint.fill, edgecolor=bar.paint.edge, linewidth=1.2)
            self.axes.add_patch(box)
        inside = self._fits_inside(bar)
        color = bar.paint.text if inside else style.MUTED if bar.value is None else style.INK
        x = (start if inside else end) + PAD
        parts = ((x, bar.label, "normal"), (x + self._label_width(bar), bar.emphasis, "bold"))
        for at, text, weight in parts:
            if text:
                place = (self._value_at(at), top + thickness / 2)
                label = self.axes.text(*place, style.legible(text), va="center_baseline")
                label.set(size=self.size, color=color, weight=weight, zorder=4)
                if self.panel.ticks and not inside:  # Keep grid lines out of the figures.
                    label.set_bbox({"facecolor": "white", "edgecolor": "none", "pad": 1})

    def _paint_marks(self) -> None:
        """A mark whose name would run into its neighbour's is left out."""
        free_from = -math.inf
        for value, name in sorted(self.panel.marks):
            half = style.width_of(name, SMALL_SIZE) / 2
            centre = min(self._inches(value), self.width + GUTTER / 2 - half)
            if centre - half >= free_from:
                free_from = centre + half + PAD
                self.axes.axvline(value, color=style.INK, lw=1.5, dashes=(3, 2), zorder=3)
                place = (centre * POINTS, 3)
                label = self.axes.annotate(name, (0, 1), place, "axes fraction", "offset points")
                label.set(size=SMALL_SIZE, ha="center", va="bottom")
