"""Finds links to files or headings that do not exist. It does not follow links to the web."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

from plots.docs.markdown import line_at, pages_of, read_page, without_code, without_fences

LINK = re.compile(
    r"""(?<!\\)\]\(\s*(?:<(?P<bracketed>[^>]*)>|(?P<inline>[^\s)]+))
      | ^\ {0,3}\[[^\]^]+\]:\s+(?P<reference>\S+)
      | <(?:a|img)\b[^>]*?\b(?:href|src)="(?P<html>[^"]*)" """,
    re.M | re.X,
)


def anchors_of(text: str) -> set[str]:
    """As GitHub makes them from headings."""
    anchors = set(re.findall(r'\b(?:id|name)="([^"]+)"', without_code(text)))
    uses: Counter[str] = Counter()
    for heading in re.findall(r"^#{1,6}[ \t]+(.*?)[ \t#]*$", without_fences(text), re.M):
        words = re.sub(r"<!--.*?-->|\]\([^)]*\)", "", heading).strip().lower()
        anchor = re.sub(r"[^\w\- ]", "", words).replace(" ", "-")
        anchors.add(f"{anchor}-{uses[anchor]}" if uses[anchor] else anchor)
        uses[anchor] += 1
    return anchors


def broken(project: Path) -> list[str]:
    problems = []
    for page in pages_of(project):
        prose = without_code(read_page(page))
        for link in LINK.finditer(prose):
            target = "".join(link.groups(""))
            if fault := _fault(project, page, target):
                where = f"{page.relative_to(project)}:{line_at(prose, link.start())}"
                problems.append(f"{where}: the link to {target} is broken: {fault}")
    return problems


def _fault(project: Path, page: Path, target: str) -> str:
    if re.match(r"[a-z][a-z0-9+.-]*:", target):
        return ""
    name, _, anchor = unquote(target).partition("#")
    path = (page.parent / name if name else page).resolve()
    if not path.is_relative_to(project.resolve()):
        return "it leaves the project"
    if not path.exists():
        return "no such file"
    path = path / "README.md" if path.is_dir() else path
    if not anchor or path.suffix != ".md":
        return ""
    return "" if path.is_file() and anchor in anchors_of(read_page(path)) else "no such heading"
