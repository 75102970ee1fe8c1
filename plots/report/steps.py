"""A step's view in the report: its idea, its figures beside its parent's, and its diff."""

from __future__ import annotations

import difflib
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from plots import compare, fields, tables
from plots.files import read_json
from plots.reader import Members
from plots.runs import Run, dtypes_of

DECLARED = ("idea", "builds_on", "counter")  # What a step says of itself.
CONTEXT_LINES = 3
TOKEN = re.compile(
    r"""(?P<string>"(?:\\.|[^"\\])*") | (?P<comment>//.*)
      | (?P<keyword>\#\w+|\b(?:__\w+__|__sync\w+|alignas|auto|bool|class|const|constexpr|continue
        |else|float|for|if|int|namespace|return|static_assert|struct|template|using|void|while)\b)""",
    re.X,
)


@dataclass(frozen=True)
class Step:
    name: str
    kind: str
    idea: str
    builds_on: str
    counter: str
    source: str = ""


def read_bundle(path: Path) -> list[Step]:
    """`convladder report` writes it: "steps" lists objects with the members of a Step."""
    steps = []
    for item in Members(read_json(path), str(path)).items("steps", required=True):
        step = Members(item, str(path))
        kind, idea, parent, counter = (step.text(key, "") for key in ("kind", *DECLARED))
        steps.append(Step(step.text("name"), kind, idea, parent, counter, step.raw_text("source")))
    return steps


def steps_to_show(runs: Sequence[Run], bundle: Sequence[Step]) -> list[Step]:
    """Every numbered step, and any other that a log holds, with or without its source."""
    logged = {
        row.step: Step(row.step, row.kind, *map(row.text, DECLARED))
        for run in runs
        for row in run.rows
        if row.kind in ("step", "detour", "user")
    }
    known = {step.name: step for step in bundle if step.kind == "step" or step.name in logged}
    return [*known.values(), *(step for name, step in logged.items() if name not in known)]


def view(step: Step, runs: Sequence[Run], bundle: Sequence[Step]) -> str:
    own = [row for run in runs for row in run.rows if row.name == step.name]
    dtypes = dtypes_of(row for row in own if row.status != "skipped")
    timed = fields.best_source(runs, [step.name], fields.TIME)
    figures = [_tiles(timed, step.name)] if timed else []
    # A profile of another card or shape would not compare with the step's own times.
    real = [timed] if timed else [run for run in runs if not run.emulated]
    emulated = [run for run in runs if run.emulated]
    for title, sources in (("Emulated counters", emulated), ("Measurements", real)):
        shown = tables.signs_of_the_idea(step.counter)
        table = tables.beside_parent(sources, step.name, step.builds_on, shown, dtypes)
        if table.rows:
            figures.append(f"<h3>{title}</h3>{table.html()}")
    faults = "".join(
        f'<p class="warning">{escape(row.dtype)} is {row.status}: {escape(row.text("reason"))}</p>'
        for row in own
        if row.status in ("wrong", "error")
    )
    parent = next((other for other in bundle if other.name == step.builds_on), None)
    return (
        f'<p class="lead">{escape(step.idea)}</p>{faults}<div class="columns"><div class="figures">'
        f"{''.join(figures) or '<p>The logs have no figures for this step.</p>'}</div>"
        f'<div class="change">{_change(step, parent)}</div></div>'
    )


def _tiles(run: Run, name: str) -> str:
    """The result in large type: each type's time, gain and ratios to the yardsticks."""
    tiles = []
    for row in (row for row in run.timed if row.name == name):
        gain = tables.gain_over(row, run.before(row))
        lines = [gain.text] if gain.value else []
        for yardstick in compare.yardsticks([run]):
            if (ratio := fields.versus(yardstick.name).cell(run, row)).value:
                lines.append(f"{ratio.text} {yardstick.title}'s speed")
        time = fields.TIME.cell(run, row).text
        tiles.append(f"<p>{escape(row.dtype)}<b>{time}</b>{'<br>'.join(map(escape, lines))}</p>")
    return f'<div class="tiles">{"".join(tiles)}</div>'


def _split(source: str) -> tuple[list[str], list[str]]:
    """The opening comment and the rest. Each step has its own comment, so a diff of it is noise."""
    lines = source.splitlines()
    comment = list(itertools.takewhile(lambda line: line.startswith("//"), lines))
    return comment, lines[len(comment) :]


def _change(step: Step, parent: Step | None) -> str:
    if not step.source:
        return "<h3>The change</h3><p>The source of this step is not here.</p>"
    comment, new = _split(step.source)
    lines = [_line("span", line) for line in comment]
    if not parent:
        return "<h3>The source</h3>" + _listing(lines + [_line("span", line) for line in new])
    _, old = _split(parent.source)
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    for hunk in matcher.get_grouped_opcodes(CONTEXT_LINES):
        lines.append(f'<span class="hunk">line {len(comment) + hunk[0][3] + 1}</span>')
        for action, old_start, old_end, start, end in hunk:
            if action != "equal":
                lines += [_line("del", line) for line in old[old_start:old_end]]
            lines += [_line("span" if action == "equal" else "ins", x) for x in new[start:end]]
    added, removed = (sum(line.startswith(tag) for line in lines) for tag in ("<ins>", "<del>"))
    title = f"The change from {escape(parent.name)} <small>+{added} −{removed}</small>"
    return f"<h3>{title}</h3>{_listing(lines)}"


def _listing(lines: Sequence[str]) -> str:
    return f'<pre class="diff" tabindex="0">{"".join(lines)}</pre>'


def _line(tag: str, code: str) -> str:
    parts, done = [], 0
    for token in TOKEN.finditer(code):
        parts.append(escape(code[done : token.start()]))
        parts.append(f'<i class="{token.lastgroup}">{escape(token[0])}</i>')
        done = token.end()
    return f"<{tag}>{''.join(parts)}{escape(code[done:])}\n</{tag}>"
