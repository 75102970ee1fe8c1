"""The detours."""

from __future__ import annotations

from plots.pictures.cells import Frame, grid, written
from plots.pictures.drawing import (
    Drawing,
    arrow,
    box,
    column,
    note,
    row,
    text,
    titled,
    versus,
    wired,
)
from plots.pictures.timeline import in_turn, timeline


def composed_layouts() -> Drawing:
    def coordinates(name: str, tint: str) -> Drawing:
        return box(name, tint, 110, 60)

    return column(
        row(
            coordinates("(lane, value)", "sums"),
            arrow("atom"),
            coordinates("(row, depth)", "pixels"),
            arrow("the tile's layout"),
            coordinates("offset", "pixels"),
            arrow("swizzle"),
            coordinates("address", "pixels solid"),
            gap=8,
        ),
        note("Three functions, composed at compile time into one."),
        gap=16,
    )


def cut_stretches() -> Drawing:
    def stretch(first: int) -> Drawing:
        pieces = [Frame(0, 0, 1, 8), Frame(0, 8, 1, 8)]
        cells = grid(
            1,
            16,
            36,
            lambda _, c: "pixels solid" * (c < 9),
            lambda _, c: "RGB"[c % 3] if c < 9 else 0,
            frames=pieces,
        )
        return row(Drawing(36 * first, 0), cells, gap=0)

    bytes_ = [2 * c if c % 3 == 0 else "" for c in range(19)]
    raw = grid(1, 19, 36, "pixels", lambda _, c: "RGB"[c % 3], top=bytes_)
    return column(
        versus(("raw row,\nby byte", raw), ("output 0", stretch(0)), ("output 1", stretch(3))),
        note("Each frame is an aligned piece of 16 bytes."),
        gap=14,
    )


def spectra() -> Drawing:
    def transformed(name: str, tint: str, letter: str) -> Drawing:
        return row(
            box(name, tint, 110), arrow("FFT", length=60), box(letter, f"{tint} solid", 44), gap=8
        )

    each = box("at each frequency:\nY[tile][k] = Σ X[tile][c] · conj(W[c][k])", "sums")
    flow = wired(
        [
            [transformed("input tiles", "pixels", "X"), transformed("filters", "filters", "W")],
            [row(each, arrow("inverse\nFFT"), box("output", "sums solid"), gap=8)],
        ],
        [[(0, 0, ""), (1, 0, "")]],
        110,
        30,
    )
    tile = (50, "kept: 50", "sums"), (14, "spoilt: 14", "bad")
    saved = timeline({"one tile of 64": in_turn(0, *tile), "the next": in_turn(50, *tile)}, 6)
    return column(flow, titled("overlap-save", saved), gap=24)


def stored_im2col() -> Drawing:
    def matrix(rows: int, columns: int, values: str, tint: str) -> Drawing:
        value = written(values)
        return grid(rows, columns, 46, lambda r, c: tint + " solid" * (value(r, c) == "e"), value)

    unfolded = matrix(4, 4, "a b d e / b c e f / d e g h / e f h i", "pixels")
    return row(
        titled("input", matrix(3, 3, "a b c / d e f / g h i", "pixels"), " "),
        arrow("unfold", length=70),
        titled("a row for each output", unfolded, "e is stored R·S = 4 times"),
        text("×", size=30),
        titled("filter", matrix(4, 1, "w / x / y / z", "filters"), " "),
        text("=", size=30),
        titled("output", grid(4, 1, 46, "sums"), " "),
        gap=24,
    )


def split_sums() -> Drawing:
    tints = ("pixels", "filters", "copy")
    partial = grid(
        3,
        3,
        (150, 60),
        lambda _, c: tints[c],
        lambda _, c: f"block {c}'s\npartial sums",
        top=[f"rounds {24 * b} to {24 * b + 23}" for b in range(3)],
        left=["pixels 0 to 21", "22 to 42", "43 to 63"],
    )
    stored = grid(
        3,
        1,
        (170, 60),
        lambda r, _: f"{tints[r]} solid",
        lambda r, _: f"block {r} stores",
        top=["the output"],
    )
    return row(partial, arrow("add along\neach row"), stored)


def square_patch() -> Drawing:
    side, width, r, s = 8, 10, 1, 2

    def tint(line: int, place: int) -> str:
        return "pixels solid" if r <= line < r + side and s <= place < s + side else "copy"

    patch = grid(width, width, (40, 30), tint, lambda line, place: str(line * width + place))
    starts = [(r + group) * width + s for group in range(side)]
    groups = grid(
        side,
        1,
        (170, 30),
        "pixels solid",
        lambda group, _: f"rows {starts[group]} to {starts[group] + side - 1}",
        left=[f"group {group}" for group in range(side)],
    )
    return row(
        titled("the patch, by rows of shared memory", patch),
        arrow(f"tap ({r}, {s})"),
        titled("what wgmma reads", groups),
        gap=24,
    )


def winograd_points() -> Drawing:
    phase = written("d a a d / c b b c / c b b c / d a a d")
    tints = {"a": "pixels", "b": "filters", "c": "copy", "d": "sums"}
    after = (
        "then undo a butterfly between the rows",
        "then a butterfly between the columns",
        "then a butterfly between the rows",
        "and the sums are the quad's four outputs",
    )
    points = grid(
        4, 4, 54, lambda r, c: f"{tints[phase(r, c)]} solid", phase, top=range(4), left=range(4)
    )
    order = (
        row(box(p, f"{tint} solid", 40), words) for (p, tint), words in zip(tints.items(), after)
    )
    return row(
        titled("the 16 points", points),
        titled("four at a time", column(*order, gap=16, align=0)),
        gap=70,
    )
