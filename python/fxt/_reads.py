"""The attributes and texts that a strategy may use. This goes by bytecode, so it holds for any code."""

from __future__ import annotations

import dis
import inspect
import types
from collections.abc import Iterable, Iterator

from fxt._syntax import is_foreign

# With one of these, code can read an attribute without naming it.
_INDIRECT = frozenset(["getattr", "vars", "__dict__", "__getattribute__", "attrgetter", "eval"])
# These hold the names of a class's module and parameters, which are not texts of its own.
_ABOUT_A_CLASS = frozenset(["__module__", "__annotations__", "__static_attributes__", "__slots__", "_parameters"])
_LONGEST_NAME = 200


def unread(members: Iterable[object], names: Iterable[str]) -> list[str]:
    """Returns the names that are used neither by a class's members, nor by any code that those refer to."""
    functions = (value for value in _reached(members) if isinstance(value, types.FunctionType))
    used = {name for function in functions for name in _names(function.__code__)}
    return [] if used & _INDIRECT else [name for name in names if name not in used]


def texts(members: Iterable[object]) -> list[str]:
    """Returns the texts in a class's members and in all that those refer to, any of which may name an instrument."""
    return sorted({str(value) for value in _reached(members) if isinstance(value, str) and len(value) <= _LONGEST_NAME})


def _reached(members: Iterable[object]) -> Iterator[object]:
    waiting = list(members)
    seen: dict[int, object] = {}
    while waiting:
        if id(value := waiting.pop()) in seen or _is_library(value):
            continue
        seen[id(value)] = value
        yield value
        if isinstance(value, types.FunctionType):
            own = set(_names(value.__code__))
            found = [value.__globals__[name] for name in _globals(value.__code__) if name in value.__globals__]
            found += [cell.cell_contents for cell in value.__closure__ or () if cell != types.CellType()]
            waiting += found + [vars(m)[name] for m in found if inspect.ismodule(m) for name in own & set(vars(m))]
            waiting += [value.__code__.co_consts, value.__defaults__, *(value.__kwdefaults__ or {}).values()]
        elif isinstance(value, types.CodeType):
            waiting.append(value.co_consts)
        elif isinstance(value, type):
            own_members = (member for name, member in vars(value).items() if name not in _ABOUT_A_CLASS)
            waiting += [*own_members, *value.__bases__]
        elif isinstance(value, (list, tuple, set, frozenset, dict)):
            items = [*value, *value.values()] if isinstance(value, dict) else value
            waiting += [type(value), *(item for item in items if not isinstance(item, (int, float)))]
        elif isinstance(value, property):
            waiting.append(value.fget)
        elif callable(value) or isinstance(value, classmethod) or hasattr(type(value), "__get__"):
            waiting += [type(value), *(getattr(value, name, None) for name in ("__wrapped__", "__func__", "func"))]
        else:
            waiting.append(type(value))


def _is_library(value: object) -> bool:
    if not isinstance(value, (type, types.FunctionType)):
        return False
    return is_foreign(value) or str(value.__module__).partition(".")[0] == "fxt"


def _names(code: types.CodeType) -> Iterator[str]:
    return (name for each in _nested(code) for name in each.co_names)


def _globals(code: types.CodeType) -> Iterator[str]:
    """Leaves out attributes: m.alpha is no use of a global dict of alphas, whose keys are instruments."""
    steps = (step for each in _nested(code) for step in dis.get_instructions(each))
    return (step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested(constant)
