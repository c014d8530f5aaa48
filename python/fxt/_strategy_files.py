"""Loading the strategies that a sweep or a command names as "file.py:Class"."""

from __future__ import annotations

import ast
import contextlib
import contextvars
import importlib
import sys
import traceback
import types
from collections.abc import Iterator
from ctypes import c_char_p
from pathlib import Path
from typing import Any

from fxt._errors import SettingError
from fxt._library import OUT_TEXT, ask, declare
from fxt._strategy import Strategy
from fxt._values import to_json

_missing = declare("fxt_sweep_strategies", c_char_p, OUT_TEXT)
_LOADING: contextvars.ContextVar[tuple[Path, ...]] = contextvars.ContextVar("loading", default=())


def with_strategies(options: dict[str, Any]) -> dict[str, Any]:
    """Adds the tree of each strategy that a sweep names, after which it needs none of their code."""
    modules: dict[Path, types.ModuleType] = {}
    trees = {reference: _load(reference, modules).to_tree() for reference in ask(_missing, to_json(options).encode())}
    return options | {"strategies": trees}


def _load(reference: str, modules: dict[Path, types.ModuleType]) -> Strategy:
    file, separator, call = reference.partition(".py:")
    name, values = _read_call(call if separator else "", reference)
    if (path := Path(file + ".py")) not in modules:
        modules[path] = _run(path)
    found = getattr(modules[path], name, None)
    if isinstance(found, Strategy) and not values:
        return found
    if not (isinstance(found, type) and issubclass(found, Strategy)):
        known = [n for n, v in vars(modules[path]).items() if isinstance(v, type) and Strategy in v.__mro__[1:]]
        raise SettingError(f"{path} has no strategy {name}; it has {', '.join(known) or 'none'}")
    return found(**values)


def _read_call(text: str, reference: str) -> tuple[str, dict[str, Any]]:
    try:
        match ast.parse(text.strip(), mode="eval").body:
            case ast.Name(name):
                return name, {}
            case ast.Call(ast.Name(name), [], keywords):
                return name, {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in keywords}
    except (SyntaxError, TypeError, ValueError):
        pass
    raise SettingError(f'a strategy is named as "file.py:Class" or "file.py:Class(rate=0.1)", not "{reference}"')


def _run(path: Path) -> types.ModuleType:
    """Runs a file as an import would."""
    if path in _LOADING.get():
        raise SettingError('it starts the sweep that names it; put that under `if __name__ == "__main__"`')
    module = types.ModuleType(f"fxt_strategies_{path.stem}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    token = _LOADING.set((*_LOADING.get(), path))
    try:
        with _neighbours_importable(path.parent):
            exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise SettingError(f"cannot load {place}: {type(error).__name__}: {error}") from error
    finally:
        _LOADING.reset(token)
    return module


@contextlib.contextmanager
def _neighbours_importable(folder: Path) -> Iterator[None]:
    """Forgets them afterwards, since they may be edited, and another folder may have files of the same names."""
    before, wrote_none = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True  # which would hide an edit that is made within the second
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_none
        added = {name: sys.modules[name] for name in set(sys.modules) - before}
        own = {name for name, module in added.items() if _lies_in(folder, name, module)}
        for name in added:
            if name.partition(".")[0] in own:
                del sys.modules[name]
        sys.path.remove(str(folder))


def _lies_in(folder: Path, name: str, module: object) -> bool:
    spec = getattr(module, "__spec__", None)
    places = [getattr(spec, "origin", None), *(getattr(spec, "submodule_search_locations", None) or ())]
    return "." not in name and (str(folder / f"{name}.py") in places or str(folder / name) in places)
