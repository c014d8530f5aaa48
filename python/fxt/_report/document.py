"""One HTML file that needs nothing else: what the report and the page of a calibration share."""

import json
import os
import secrets
from collections.abc import Callable, Iterable
from html import escape
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any, NamedTuple, TypeVar

from fxt._errors import SettingError
from fxt._report.plots import import_plotly
from fxt._report.style import DARK, Figure
from fxt._version import __version__

T = TypeVar("T")

_START_BYTES = 1 << 16


class Panel(NamedTuple):
    title: str
    note: str
    figure: Figure
    wide: bool = False
    # How the page's scripts know it.
    role: str = ""

    def html(self) -> str:
        return (
            f'<figure class="card{" wide" * self.wide} {self.role}"><h2>{escape(self.title)}</h2>'
            f'<p class="note">{escape(self.note)}</p><div class="plot"></div></figure>'
        )


class Document(NamedTuple):
    """`main` is HTML that has a plot for each of `figures`, in their order. `title`, `facts` and `footer` are text."""

    title: str
    facts: list[str]
    main: str
    figures: list[Figure]
    footer: str
    # The page's own files in browser/, and what its scripts read.
    files: tuple[str, ...] = ()
    details: Any = None


def write(path: str | os.PathLike[str], gather: Callable[[], T], lay_out: Callable[[T], Document]) -> T:
    """Checks the path before the evidence is gathered, and makes the page appear whole or not at all."""
    target = Path(path).expanduser().resolve()
    if target.is_dir() or not os.access(target.parent, os.W_OK) or not target.parent.is_dir():
        raise SettingError(f"cannot write the report to {path}; name a file in a folder that exists and can be written")
    _check_replaceable(target)
    plotly = import_plotly("offline").get_plotlyjs()
    evidence = gather()
    unfinished = target.with_name(f".fxt-unfinished-{secrets.token_hex(8)}")
    try:
        unfinished.write_text(_html(lay_out(evidence), plotly), encoding="utf-8", errors="replace")
        _check_replaceable(target)
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)
    return evidence


def _check_replaceable(target: Path) -> None:
    """Refuses all that exists but an empty file or a report. core/sweep knows a report by the same words."""
    if target.is_file():
        with target.open("rb") as opened:
            start = opened.read(_START_BYTES)
        if not start or (b'<link rel="icon" href="data:,">' in start[:1024] and b"Made by fxt " in start):
            return
    if target.exists():
        raise SettingError(f"{target} exists, and is not a report of fxt; choose another name, or delete it")


def _html(document: Document, plotly: str) -> str:
    """The scripts share one scope, and run in their order."""
    files = ("document.css", "plots.js", *document.files, "print.css")
    return template("document.html").substitute(
        title=escape(document.title),
        facts=escape(" · ".join(document.facts)),
        main=document.main,
        version=escape(__version__),
        footer=escape(document.footer),
        figures=_json({"figures": document.figures, "darkColours": DARK}),
        details=_json(document.details),
        plotly=plotly,
        styles="\n".join(_read(name) for name in files if name.endswith(".css")),
        scripts="\n".join(_read(name) for name in files if name.endswith(".js")),
    )


def _json(value: Any) -> str:
    """Has no "<", with which a user's text could end its script."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _read(name: str) -> str:
    return (resources.files("fxt._report") / "browser" / name).read_text(encoding="utf-8")


def template(name: str) -> Template:
    return Template(_read(name))


def definitions(pairs: Iterable[tuple[str, str]]) -> str:
    return "".join(f"<div><dt>{escape(name)}</dt><dd>{escape(text)}</dd></div>" for name, text in pairs)


def tiles(pairs: Iterable[tuple[str, str]]) -> str:
    return "".join(f"<div><span>{escape(name)}</span><b>{escape(text)}</b></div>" for name, text in pairs)
