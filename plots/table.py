"""A table, and its Markdown, CSV, LaTeX and HTML forms. In each of them, a name stays text."""

from __future__ import annotations

import csv
import html
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

NOTHING = "–"

LATEX_SIGNS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "µ": r"$\mu$",
    "×": r"$\times$",
    "÷": r"$\div$",
    "−": "$-$",
    NOTHING: "--",
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    **{sign: "{" + sign + "}" for sign in "[]*"},  # At a line's start they would belong to \\.
}


@dataclass(frozen=True)
class Cell:
    text: str = NOTHING
    value: float | None = None  # The figure before rounding.
    link: str = ""  # Never from a log.

    @staticmethod
    def of(value: float | None, write: Callable[[float], str]) -> Cell:
        return Cell() if value is None else Cell(write(value), value)


@dataclass(frozen=True)
class Column:
    title: str
    unit: str = ""


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""

    def without_empty_columns(self) -> Table:
        kept = [i for i, cells in enumerate(zip(*self.rows)) if set(cells) - {Cell(), Cell("")}]
        rows = [[row[i] for i in kept] for row in self.rows]
        return Table([self.columns[i] for i in kept], rows, self.caption)

    @property
    def _numeric(self) -> list[bool]:
        return [any(cell.value is not None for cell in cells) for cells in zip(*self.rows)]

    def markdown(self) -> str:
        def line(texts: Iterable[str]) -> str:
            return "| " + " | ".join(texts) + " |"

        def linked(cell: Cell) -> str:
            text = escape_markdown(cell.text)
            return f"[{text}]({cell.link})" if cell.link else text

        lines = [line(escape_markdown(column.title) for column in self.columns)]
        lines.append(line("--:" if numeric else "---" for numeric in self._numeric))
        lines += [line(map(linked, row)) for row in self.rows]
        if self.caption:
            lines += ["", escape_markdown(self.caption)]
        return "\n".join(lines) + "\n"

    def csv(self) -> str:
        """Plain numbers, with their units in the header."""

        def plain(cell: Cell) -> str:
            if cell.value is not None:
                return f"{cell.value:.15g}" if cell.value % 1 == 0 else f"{cell.value:.7g}"
            return "" if cell.text == NOTHING else _not_a_formula(cell.text)

        file = io.StringIO()
        writer = csv.writer(file)
        titles = (f"{c.title} ({c.unit})" if c.unit else c.title for c in self.columns)
        writer.writerow(map(_not_a_formula, titles))
        writer.writerows(map(plain, row) for row in self.rows)
        text = file.getvalue()
        return text if text.isascii() else "\ufeff" + text  # Excel needs the mark to see UTF-8.

    def latex(self) -> str:
        def line(texts: Iterable[str]) -> str:
            return "  " + " & ".join(map(escape_latex, texts)) + r" \\"

        alignment = "".join("r" if numeric else "l" for numeric in self._numeric)
        lines = [f"% {escape_latex(self.caption)}", rf"\begin{{tabular}}{{{alignment}}}"]
        lines += [r"  \hline", line(column.title for column in self.columns), r"  \hline"]
        lines += [line(cell.text for cell in row) for row in self.rows]
        return "\n".join([*lines, r"  \hline", r"\end{tabular}", ""])

    def html(self) -> str:
        aligned = ["right" if numeric else "left" for numeric in self._numeric]

        def element(tag: str, cell: Cell, side: str) -> str:
            classes = side if cell.value is None else f"{side} number"
            text = html.escape(cell.text).replace("_", "_<wbr>")
            return f'<{tag} class="{classes}">{text}</{tag}>'

        def line(tag: str, cells: Iterable[Cell]) -> str:
            return f"<tr>{''.join(element(tag, *pair) for pair in zip(cells, aligned))}</tr>"

        head = line("th", (Cell(column.title) for column in self.columns))
        body = "\n".join(line("td", row) for row in self.rows)
        return (
            f'<div class="table"><table><thead>{head}</thead><tbody>\n{body}</tbody></table></div>'
            f'<p class="caption">{html.escape(self.caption)}</p>'
        )


def escape_markdown(text: str) -> str:
    """An underscore inside a word means nothing to Markdown, so `04_tiling` stays readable."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def escape_latex(text: str) -> str:
    return "".join(LATEX_SIGNS.get(sign, sign) for sign in text)


def _not_a_formula(text: str) -> str:
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
