"""Loading the strategies that a sweep or a command names as "file.py:Class"."""

from __future__ import annotations

import ast
import sys
import types
from ctypes import c_char_p
from pathlib import Path
from typing import Any

from fxt._errors import SettingError
from fxt._library import OUT_TEXT, ask, declare
from fxt._strategy import Strategy
from fxt._values import to_json

_missing = declare("fxt_sweep_strategies", c_char_p, OUT_TEXT)


def with_strategies(options: dict[str, Any]) -> dict[str, Any]:
    """Adds the tree of each strategy that a sweep names, after which it needs none of their code."""
    modules: dict[Path, types.ModuleType] = {}
    trees = {reference: _load(reference, modules).to_tree() for reference in ask(_missing, to_json(options).encode())}
    return options | {"strategies": trees}


def _load(reference: str, modules: dict[Path, types.ModuleType]) -> Strategy:
    file, separator, call = reference.rpartition(".py:")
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
    """Runs a file as an import would, with its neighbours importable."""
    module = types.ModuleType(f"fxt_strategies_{path.stem}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    sys.path.insert(0, str(path.parent))
    try:
        exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    except Exception as error:
        raise SettingError(f"cannot load {path}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(path.parent))
    return module
