"""Which attributes a strategy may read. This goes by bytecode, so it holds for code that cannot be compiled too."""

from __future__ import annotations

import inspect
import types
from collections.abc import Iterable, Iterator

from fxt._syntax import is_foreign

# With one of these, code can read an attribute without naming it.
_INDIRECT = frozenset(["getattr", "vars", "__dict__", "__getattribute__", "attrgetter", "eval"])


def unread(members: Iterable[object], names: Iterable[str]) -> list[str]:
    """Returns the names that are used neither by a class's members, nor by any code that those refer to."""
    waiting, used = list(members), set[str]()
    seen: dict[int, object] = {}
    while waiting:
        if id(value := waiting.pop()) in seen or _is_library(value):
            continue
        seen[id(value)] = value
        if isinstance(value, types.FunctionType):
            own = set(_names(value.__code__))
            used |= own
            found = [value.__globals__[name] for name in own if name in value.__globals__]
            found += [cell.cell_contents for cell in value.__closure__ or () if cell != types.CellType()]
            waiting += found + [vars(m)[name] for m in found if inspect.ismodule(m) for name in own & set(vars(m))]
        elif isinstance(value, type):
            waiting += [*vars(value).values(), *value.__bases__]
        elif isinstance(value, property):
            waiting.append(value.fget)
        elif callable(value) or isinstance(value, classmethod) or hasattr(type(value), "__get__"):
            waiting += [type(value), *(getattr(value, name, None) for name in ("__wrapped__", "__func__", "func"))]
        else:
            waiting.append(type(value))
    return [] if used & _INDIRECT else [name for name in names if name not in used]


def _is_library(value: object) -> bool:
    if not isinstance(value, (type, types.FunctionType)):
        return False
    return is_foreign(value) or str(value.__module__).partition(".")[0] == "fxt"


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)
