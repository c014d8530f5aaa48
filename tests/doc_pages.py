"""The pages of the manual, and the blocks of code in them."""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parent.parent
PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]

_BLOCK = re.compile(
    r"(?:^<!-- not run: (?P<excuse>[^\n]+) -->\n+)?"
    r"(?:^(?P<fence> *(?:```+|~~~+))(?P<language>[^\n]*)\n(?P<fenced>.*?)^(?P=fence)$"
    r"|(?<=\n\n)(?P<indented>(?: {4}[^\n]*\n)+))",
    re.DOTALL | re.MULTILINE,
)


class Block(NamedTuple):
    line: int  # of its first line of code, from 1
    language: str  # "indented" if it has no fence
    code: str
    excuse: str | None  # from a comment above it: <!-- not run: why -->


def blocks_of(text):
    for found in _BLOCK.finditer(text):
        part = "fenced" if found["fence"] else "indented"
        line = text.count("\n", 0, found.start(part)) + 1
        yield Block(line, found["language"] if found["fence"] else part, textwrap.dedent(found[part]), found["excuse"])


def prose_of(text):
    return _BLOCK.sub("", text)


def examples(page, language):
    return [block.code for block in blocks_of((CHECKOUT / page).read_text()) if block.language == language]
