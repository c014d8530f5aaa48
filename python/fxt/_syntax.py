"""The definitions that a strategy uses, as the small tree that the library checks and compiles.

What cannot be compiled becomes a "refused" node, which is an error only if the strategy can reach it.
"""

from __future__ import annotations

import dataclasses
import enum
import inspect
import math
import numbers
import sys
import types
from collections.abc import Collection, Iterable
from pathlib import PurePath
from typing import Any

from fxt import _functions, _source
from fxt._errors import SettingError
from fxt._statements import NO_LINE, FunctionReader, Node
from fxt._values import is_instance, kind_of

_LIBRARIES = sys.stdlib_module_names | {"numpy", "pandas", "scipy", "sklearn", "torch", "numba", "polars"}
MAX_CONSTANTS = 100_000


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) or is_instance(value, "numpy", "bool_")


def is_foreign(value: object) -> bool:
    return str(getattr(value, "__module__", "")).partition(".")[0] in _LIBRARIES


def _has_generated_init(cls: type) -> bool:
    code = getattr(inspect.getattr_static(cls, "__init__"), "__code__", None)
    return dataclasses.is_dataclass(cls) and code is not None and code.co_filename == "<string>"


def hosted_definitions(methods: Iterable[str]) -> list[Node]:
    """Returns a class with only the names of its methods, and the one column that is built in."""
    members = [["named", NO_LINE, name, ["none", NO_LINE, None]] for name in methods]
    return [["class", NO_LINE, "", *members], ["text", NO_LINE, "regime"]]


class Tree:
    """Gathers `definitions`, of which the first is the strategy's class, and the `lines` that they quote."""

    def __init__(self, owner: type, stop_at: type) -> None:
        self.owner = owner
        self.definitions: list[Node] = []
        self.lines: list[dict[str, Any]] = []
        # A class has those of its members whose names are used anywhere.
        self.attributes = {"__init__"}
        self._stop_at = stop_at
        self._line_places: dict[tuple[str, int], int] = {}
        self._places: dict[int, tuple[int, object]] = {}
        self._members: list[tuple[Node, dict[str, object]]] = []
        self._constants = 0

    def add_strategy(self, strategy: object, methods: Iterable[str], skipped: Collection[str]) -> None:
        members = self._members_of(type(strategy)) | vars(strategy)
        self.definitions.append(["class", NO_LINE, type(strategy).__name__])
        self._members.append((self.definitions[0], {k: v for k, v in members.items() if k not in skipped}))
        self.attributes.update(methods)
        try:
            while used := [
                (node, left, n) for node, left in self._members for n in sorted(self.attributes & set(left))
            ]:
                for node, left, name in used:
                    node.append(["named", NO_LINE, name, self._member(left.pop(name))])
        except RecursionError:
            raise SettingError(f"{type(strategy).__name__} nests too deeply to be compiled; flatten it") from None

    def _members_of(self, cls: type) -> dict[str, object]:
        bases = [base for base in reversed(cls.__mro__) if base not in self._stop_at.__mro__]
        return {name: member for base in bases for name, member in vars(base).items()}

    def _member(self, member: object) -> Node:
        if isinstance(member, staticmethod):
            return ["static", NO_LINE, None, self.constant(member.__func__)]
        if isinstance(member, property):
            return ["property", NO_LINE, None, self.constant(member.fget)]
        return self.constant(member)

    def constant(self, value: Any, line: int = NO_LINE) -> Node:
        """Returns a value that the strategy finds outside its methods."""
        if is_number(value):
            number = float(str(value) if type(value) is int else value)  # as text, a huge one is infinite
            return ["number", line, number if math.isfinite(number) else str(number)]
        if value is None or isinstance(value, str):
            return ["none" if value is None else "text", line, value]
        if name := _functions.builtin_name(value):
            return ["builtin", line, name]
        if id(value) not in self._places:
            self._places[id(value)] = (place := len(self.definitions)), value  # which keeps the id its own
            self.definitions.append([])
            self.definitions[place] = self._definition(value)
        return ["global", line, self._places[id(value)][0]]

    def _definition(self, value: Any) -> Node:
        if isinstance(value, (enum.Enum, enum.EnumType)):
            advice = "use numbers with named constants, as in FLAT, LONG = 0, 1"
            return ["refused", NO_LINE, f"an Enum cannot be compiled; {advice}"]
        if isinstance(value, type) and _has_generated_init(value):
            advice = "make it a plain class, and write its __init__"
            return ["refused", NO_LINE, f"the dataclass {value.__name__} cannot be compiled; {advice}"]
        if isinstance(value, (list, tuple, range)) or is_instance(value, "numpy", "ndarray"):
            return self._sequence(value)
        if isinstance(value, types.FunctionType) and not is_foreign(value):
            return self._function(value)
        if isinstance(value, type) and not is_foreign(value):
            node: Node = ["class", NO_LINE, value.__name__]
            self._members.append((node, self._members_of(value)))
            return node
        if callable(value):
            name = getattr(value, "__name__", kind_of(value))
            return ["refused", NO_LINE, f"{name} cannot be compiled; {_functions.advice(name)}"]
        return ["refused", NO_LINE, f"{kind_of(value)} cannot be compiled; use numbers, lists and numpy arrays"]

    def _sequence(self, items: Any) -> Node:
        kind = "a constant list" if isinstance(items, list) else "a tuple"
        if is_instance(items, "numpy", "ndarray"):
            if items.ndim == 0:
                return self.constant(items.item())
            kind = "an array"
        self._constants += len(items)
        if self._constants > MAX_CONSTANTS:
            message = f"a strategy has at most {MAX_CONSTANTS:,} constants; pass a value for each event in columns="
            return ["refused", NO_LINE, message]
        node: Node = ["constants", NO_LINE, kind]
        for item in items:
            if isinstance(item, (list, tuple, range)) or is_instance(item, "numpy", "ndarray"):
                node.append(self._sequence(item))
            elif (one := self.constant(item))[0] == "global":
                return ["refused", NO_LINE, f"a constant list cannot hold {kind_of(item)}; use numbers"]
            else:
                node.append(one[2] if isinstance(one[2], float) else one)
        return node

    def _function(self, function: types.FunctionType) -> Node:
        found = _source.definition_of(function)
        if isinstance(found, str):
            return ["refused", NO_LINE, found]
        definition, lines = found
        file, is_ours = function.__code__.co_filename, function.__globals__.get("__package__") == __package__
        shown = "notebook cell" if "ipykernel" in file or file.startswith("<ipython") else PurePath(file).name

        def place_of(number: int) -> int:
            if not is_ours and (file, number) not in self._line_places:
                self._line_places[file, number] = len(self.lines)
                self.lines.append({"file": shown, "line": number, "text": lines[number - 1].strip()[:200]})
            return self._line_places.get((file, number), NO_LINE)

        return FunctionReader(function, self, place_of).function(definition)
