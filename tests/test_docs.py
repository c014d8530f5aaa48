"""The docs' links lead somewhere, and the docs name all that is public."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from doc_pages import CHECKOUT, PAGES, prose_of

import fxt

README = PAGES[0].read_text()


def text_of(page):
    """A page's or a notebook's Markdown, without its blocks of code."""
    if page.suffix == ".md":
        return prose_of(page.read_text())
    cells = json.loads(page.read_text())["cells"]
    return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")


def anchors(page):
    """As GitHub makes them, with a number after a repeated heading."""
    headings = re.findall(r"^#+ (.*)", re.sub(r"\]\(.*?\)", "", text_of(page)), re.MULTILINE)
    counts = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{name}-{n}" if n else name for name, count in counts.items() for n in range(count)}


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)(.*?)\)", re.sub(r"`.*?`", "code", text_of(page), flags=re.DOTALL)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", [*PAGES, *CHECKOUT.glob("examples/*.ipynb")], ids=lambda page: page.name)
def test_links(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_caught(tmp_path):
    (page := tmp_path / "a.md").write_text("# A b\n```sh\n# c\n```\n[1](#a-b) [2](a.md#c) [3](b.md) `[4](c.md)`\n")
    assert list(broken_links(page)) == ["a.md#c", "b.md"]


def test_the_readme_lists_every_page_and_starts_with_those_for_newcomers():
    listed = re.findall(r"\]\((.*?\.md)\)", README.partition("## Documentation")[2])
    assert listed[:3] == ["docs/guide.md", "docs/cookbook.md", "docs/from-hftbacktest.md"]
    assert sorted(listed) == sorted(str(page.relative_to(CHECKOUT)) for page in PAGES[1:])


def test_the_python_page_has_every_public_name():
    text = (CHECKOUT / "docs" / "python.md").read_text()
    members = [f".{name}" for owner in (fxt.Dataset, fxt.Result) for name in dir(owner) if not name.startswith("_")]
    assert [name for name in [*fxt.__all__, *members] if f"`{name}" not in text] == []


def test_hftbacktests_names_are_its_own():
    hft = pytest.importorskip("hftbacktest")
    files = list(Path(hft.__file__).parent.rglob("*.py"))
    source = "".join(path.read_text() for path in files)
    defined = re.findall(r"(?:def|class) (\w+)|(\w+): ", source)
    known = {*dir(hft), *dir(hft.BacktestAsset), *dir(hft.order), *(name for pair in defined for name in pair)}
    known |= {path.stem for path in files}
    page = text_of(CHECKOUT / "docs" / "from-hftbacktest.md")
    theirs = [*re.findall(r"^\|(.*?)\|", page, re.MULTILINE), re.search(r"nothing like (.*?)\n\n", page, re.DOTALL)[1]]
    code = re.sub(r"\(.*?\)|while|hbt", "", " ".join(re.findall(r"`(.*?)`", " ".join(theirs))))
    names = set(re.findall(r"[A-Za-z]\w+", code))
    assert len(names) > 50
    assert names - known == set()
