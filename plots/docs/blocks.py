"""A block is a public function of a few modules, by its name; see docs/architecture.md."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import replace

from plots.docs import code_blocks, library_blocks, overview_blocks, shape_blocks, step_blocks
from plots.docs.request import Request
from plots.errors import PlotsError
from plots.recorded import NotRecordedError
from plots.table import Table

BLOCKS: dict[str, Callable[..., str | Table]] = {
    name.replace("_", "-"): function
    for module in (step_blocks, overview_blocks, shape_blocks, code_blocks, library_blocks)
    for name, function in vars(module).items()
    if inspect.getmodule(function) is module and not name.startswith("_")
}


def generate(request: Request) -> str:
    block = BLOCKS.get(request.name)
    if not block:
        raise PlotsError(f"no block has this name; there are {', '.join(BLOCKS)}")
    try:
        inspect.signature(block).bind(request, *request.arguments)
    except TypeError as error:
        raise PlotsError(f"{error}; see docs/architecture.md") from error
    if request.card == "all":
        return _for_every_card(request)
    content = block(request, *request.arguments)
    if isinstance(content, str):
        return content
    if not content.rows:
        raise NotRecordedError("the recorded logs have no rows for it")
    return content.markdown()


def _for_every_card(request: Request) -> str:
    """Cards may lack a log, as long as one has it."""
    parts, failures = [], []
    for card in request.recorded.cards() or [request.recorded.main_card]:
        try:
            parts.append(generate(replace(request, options={**request.options, "card": card})))
        except NotRecordedError as error:
            failures.append(error)
    if not parts:
        raise failures[0]
    return "\n".join(parts)
