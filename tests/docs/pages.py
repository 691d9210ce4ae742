"""The Markdown pages, split into prose and fenced blocks."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"]
PAGES += [*sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]

_FENCE = re.compile(
    r"^(?P<skip><!-- not run: .+ -->\n+)?```(?P<language>\w*)\n(?P<code>(?s:.*?))^```$", re.M
)


class Example(NamedTuple):
    source: str  # Padded with blank lines, so that a traceback gives the page's line numbers.
    runs: bool


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def prose_of(page):
    return _FENCE.sub("", text_of(page))


def blocks_of(page, language):
    return [b["code"] for b in _FENCE.finditer(text_of(page)) if b["language"] == language]


def examples_of(page):
    text = text_of(page)
    return [
        Example("\n" * text.count("\n", 0, block.start("code")) + block["code"], not block["skip"])
        for block in _FENCE.finditer(text)
        if block["language"] == "python"
    ]
