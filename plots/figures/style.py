"""Colours, type and file formats, chosen once for every figure."""

from __future__ import annotations

import functools
import io
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath

# A figure is 10 inches wide, so 16-point type is still 5.5 points in a 3.4-inch column.
WIDTH = 10.0
TITLE_SIZE = 21
TEXT_SIZE = 16
SMALL_SIZE = 14
POINTS = 72  # To the inch.

INK = "#1b2430"
MUTED = "#525c69"
GRID = "#dde1e6"
BLUE = "#0b5394"
AMBER = "#f2b134"
RED = "#b8430f"

FONT = "DejaVu Sans"  # It comes with matplotlib. The others are for names that it cannot spell.
FALLBACK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "WenQuanYi Zen Hei",
    "WenQuanYi Micro Hei",
    "Droid Sans Fallback",
)


@dataclass(frozen=True)
class Paint:
    """Any two paints differ in lightness or pattern, so none depends on its hue."""

    fill: str
    text: str = INK
    edge: str = "none"
    hatch: str = ""


DARK = Paint(BLUE, "white")
LIGHT = Paint(AMBER)
GREY = Paint("#c5cbd3")
OUTLINE = Paint("white", edge=INK)
LOSS = Paint("white", edge=RED, hatch="////")
SERIES = (  # For logs, in hues that the types do not use.
    Paint("#39424e", "white"),
    Paint("#7fcdb4"),
    OUTLINE,
    Paint("white", edge="#a23b86", hatch="////"),
    Paint("#a23b86", "white"),
)


def paint_of(dtype: str, pale: bool = False) -> Paint:
    if dtype == "int8":
        return Paint("#fdf0d3", edge="#c98a0b") if pale else LIGHT
    return Paint("#dbe8f5", edge=BLUE) if pale else DARK


@functools.cache
def _fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [FONT, *(name for name in FALLBACK_FONTS if name in installed)]


@functools.cache
def apply() -> None:
    """Overrides the user's matplotlibrc, so that a log gives the same bytes for everyone."""
    mpl.rcdefaults()
    mpl.rc("font", family=_fonts(), size=TEXT_SIZE)
    mpl.rc("text", color=INK, parse_math=False)  # A $ in a name is a dollar sign.
    mpl.rc("axes", edgecolor=MUTED, labelcolor=MUTED, labelsize=SMALL_SIZE, axisbelow=True)
    mpl.rc("axes.spines", top=False, right=False)
    mpl.rc("xtick", color=MUTED, labelsize=SMALL_SIZE)
    mpl.rc("ytick", color=MUTED, labelsize=SMALL_SIZE)
    mpl.rc("grid", color=GRID, linewidth=1)
    mpl.rc("svg", hashsalt="convladder")
    mpl.rc("pdf", fonttype=42)


@functools.cache
def _has_glyph(sign: str) -> bool:
    files = (font_manager.findfont(FontProperties(family=[name])) for name in _fonts())
    return any(font_manager.get_font(file).get_char_index(ord(sign)) for file in files)


def legible(text: str) -> str:
    """Spells out what no installed font has: empty boxes would make all such names look alike."""
    return "".join(s if s.isascii() or _has_glyph(s) else f"<{ord(s):X}>" for s in text)


@functools.cache
def width_of(text: str, size: float = TEXT_SIZE, bold: bool = False) -> float:
    """In inches."""
    font = FontProperties(family=_fonts(), size=size, weight="bold" if bold else "normal")
    width = TextToPath().get_text_width_height_descent(text, font, ismath=False)[0]
    return float(width) / POINTS


def shortened(text: str, room: float, size: float = TEXT_SIZE, bold: bool = False) -> str:
    """Cuts out the middle, since names tend to differ at their ends."""
    text = result = legible(text)
    keep = min(len(text) // 2, 60)
    while keep > 1 and (len(result) > 150 or width_of(result, size, bold) > room):
        keep -= 1
        result = f"{text[:keep]}…{text[-keep:]}"
    return result


def wrapped(text: str, room: float, size: float, bold: bool = False) -> list[str]:
    if "\n" in text:
        return [line for part in text.split("\n") for line in wrapped(part, room, size, bold)]
    lines: list[str] = []
    for word in legible(text[:400]).split():
        if lines and width_of(f"{lines[-1]} {word}", size, bold) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(shortened(word, room, size, bold))
    return lines


def render(figure: Figure, file_format: str, description: str = "") -> bytes:
    """With no date and no version in the file."""
    metadata: dict[str, dict[str, Any]] = {
        "png": {"Software": None},
        "svg": {"Date": None, "Creator": None, "Description": description or None},
        "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    }
    file = io.BytesIO()
    figure.savefig(file, format=file_format, dpi=160, metadata=metadata[file_format])
    return file.getvalue()
