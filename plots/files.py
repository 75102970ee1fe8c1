"""Reads JSON however an editor saved it, and writes files whole or not at all."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

from plots.errors import PlotsError

MAX_JSON_BYTES = 64 << 20  # A log of the whole ladder on thirty shapes is under 2 MiB.


def read_json(path: Path) -> object:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_JSON_BYTES + 1)
    except OSError as error:
        raise PlotsError(f"{path}: cannot read it: {error.strerror}") from error
    if len(content) > MAX_JSON_BYTES:
        raise PlotsError(f"{path}: is over the limit of {MAX_JSON_BYTES >> 20} MiB; split it")
    try:
        text = content.decode(json.detect_encoding(content)).rstrip("\x1a \t\r\n")
        if not text:
            raise PlotsError(f"{path}: is empty; write a log with `run --log FILE`")
        return json.loads(text, object_pairs_hook=_without_repeats)
    except UnicodeDecodeError as error:
        raise PlotsError(f"{path}: is not UTF-8 text (byte {error.start}); save it so") from error
    except json.JSONDecodeError as error:
        raise PlotsError(f"{path}: {_explain(error)}") from error
    except (ValueError, RecursionError) as error:
        raise PlotsError(f"{path}: is not a log: {error}") from error


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members: dict[str, object] = {}
    for key, value in pairs:
        if key in members and members[key] != value:
            raise ValueError(f"{key!r} is given twice, with different values")
        members[key] = value
    return members


def _explain(error: json.JSONDecodeError) -> str:
    at_end = error.msg.startswith("Unterminated") or not re.search(r"[}\]]", error.doc[error.pos :])
    if at_end and error.doc.lstrip().startswith("{") and error.msg != "Extra data":
        return f"is cut off at line {error.lineno}; copy it again, or repeat the run"
    return f"is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}"


def write_whole(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise PlotsError(f"{path}: cannot write it: {error.strerror}") from error
