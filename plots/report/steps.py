"""A step's view in the report: its idea, its figures beside its parent's, and its diff."""

from __future__ import annotations

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from plots import fields, tables
from plots.files import read_json
from plots.reader import Members
from plots.runs import Run, dtypes_of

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
    steps = (
        Members(item, str(path)) for item in Members(read_json(path), str(path)).items("steps")
    )
    keys = ("kind", "idea", "builds_on", "counter")
    return [
        Step(
            step.text("name"), *(step.text(key, "") for key in keys), source=step.raw_text("source")
        )
        for step in steps
    ]


def steps_to_show(runs: Sequence[Run], bundle: Sequence[Step]) -> list[Step]:
    """Every numbered step, and any other that a log holds, with or without its source."""
    logged = {
        row.step: Step(row.step, row.kind, *map(row.text, ("idea", "builds_on", "counter")))
        for run in runs
        for row in run.rows
        if row.kind in ("step", "detour", "user")
    }
    known = {step.name: step for step in bundle if step.kind == "step" or step.name in logged}
    return [*known.values(), *(step for name, step in logged.items() if name not in known)]


def view(step: Step, runs: Sequence[Run], bundle: Sequence[Step]) -> str:
    parent = next((other for other in bundle if other.name == step.builds_on), None)
    timed = fields.best_source(runs, [step.name], fields.TIME)
    own = [row for run in runs for row in run.rows if row.name == step.name]
    dtypes = dtypes_of(row for row in own if row.status != "skipped")
    # Figures of other cards or shapes than the step's own times would not compare with them.
    comparable = [run for run in runs if run.emulated or not timed or run is timed]
    shown = tables.signs_of_the_idea(step.counter)
    changes = tables.beside_parent(comparable, step.name, step.builds_on, shown, dtypes)

    figures = changes.html() if changes.rows else "<p>The logs have no figures for this step.</p>"
    faults = "".join(
        f'<p class="warning">{escape(row.dtype)} is {row.status}: {escape(row.text("reason"))}</p>'
        for row in own
        if row.status in ("wrong", "error")
    )
    result = tables.one_step(timed, step.name, dtypes).html() if timed else ""
    return (
        f'<p class="lead">{escape(step.idea)}</p>{faults}<div class="columns">'
        f"<div><h3>Result</h3>{result}<h3>Counters</h3>{figures}</div>"
        f"<div>{_change(step, parent)}</div></div>"
    )


def _change(step: Step, parent: Step | None) -> str:
    if not step.source:
        return "<h3>The change</h3><p>The source of this step is not here.</p>"
    new = step.source.splitlines()
    if not parent:
        return "<h3>The source</h3>" + _listing([_line("span", line) for line in new])
    old = parent.source.splitlines()
    lines = []
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    for hunk in matcher.get_grouped_opcodes(CONTEXT_LINES):
        lines.append(f'<span class="hunk">line {hunk[0][3] + 1}</span>')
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
