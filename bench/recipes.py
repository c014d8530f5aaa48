"""The Python blocks of docs/cookbook.md."""

import contextlib
import functools
import re
import runpy
import tempfile
from pathlib import Path
from typing import Any

PAGE = Path(__file__).resolve().parent.parent / "docs" / "cookbook.md"
BLOCKS = {
    re.findall(r"class (\w+)\(fxt\.Strategy\)", block)[0]: block
    for block in re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
}
# These read market files from the current folder.
ON_FILES = [name for name, block in BLOCKS.items() if "fxt.synthetic" not in block]
# fxt compiles a strategy from its source, so each block needs a file that lasts.
_FOLDER = tempfile.TemporaryDirectory(prefix="cookbook")


def _run(name: str, source: str) -> dict[str, Any]:
    path = Path(_FOLDER.name) / f"{name}.py"
    path.write_text(source, encoding="utf-8")
    with contextlib.redirect_stdout(None):
        return runpy.run_path(str(path))


@functools.cache
def names_of(name: str) -> dict[str, Any]:
    """Runs the block that has the strategy of that name, and returns its variables."""
    return _run(name, BLOCKS[name])


def recipe(name: str, **params: Any) -> Any:
    """Returns the strategy of that name."""
    if name not in ON_FILES:
        return names_of(name)[name](**params)
    imports, definition, *_ = BLOCKS[name].split("\n\n\n")
    return _run(f"{name}_alone", f"{imports}\n{definition}\n")[name](**params)
