"""Write an HTML page with a verdict on the results in a folder."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dir", metavar="DIR", help="A folder written by run, sweep or Result.save.")
    parser.add_argument("--out", metavar="FILE", help="The page to write. Default: DIR/report.html.")
    parser.add_argument("--row", metavar="NAME", help="The row to judge, by its name on the page. Default: the best.")


def execute(options: argparse.Namespace) -> None:
    from fxt._report import page
    from fxt._report.evidence import Evidence
    from fxt._report.names import row_number
    from fxt._sweep_folder import Folder

    folder = Folder(options.dir)
    path = options.out or Path(options.dir) / "report.html"
    verdict = page.write(path, lambda: Evidence.of_folder(folder, row_number(folder.summary, options.row)), folder)
    print(f"{verdict.headline}.\nWrote {path}")
