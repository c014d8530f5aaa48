"""Reading a report as text."""

import html
import re


def text_of(path):
    """The words above the page's scripts."""
    body = path.read_text().partition("<body>")[2].partition('<script id="figures"')[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def report(result, tmp_path, **options):
    result.report(tmp_path / "report.html", **options)
    return text_of(tmp_path / "report.html")
