"""The base of the strategies that users write."""

from __future__ import annotations

import contextlib
import difflib
import dis
import inspect
import math
import types
from typing import Any, ClassVar, NoReturn

from fxt import _source
from fxt._errors import SettingError
from fxt._hosting import GATHERED, Hosted
from fxt._market import Fill, Market
from fxt._policy import Policy
from fxt._reads import texts, unread
from fxt._settings import SETTINGS
from fxt._syntax import Tree, hosted_definitions, is_number
from fxt._values import plain, to_json

_TREE_VERSION = 1
# No strategy is affected by the two thresholds, so nobody can mistake its own for them.
_SETTINGS = [s["name"] for s in SETTINGS if s["name"] not in ("threshold", "exit_threshold")]
_WHOLE = {int: int, "int": int, bool: bool, "bool": bool}


class Strategy(Policy):
    """Subclass this to write a strategy in Python, which fxt compiles for the CPU or the GPU.

    Annotated attributes are its parameters, and keys of a grid. What its methods set on `self` is its state.

    >>> class Reversion(fxt.Strategy):
    ...     rate: float = 0.002
    ...     def on_day(self, m):
    ...         self.fair = m.mid
    ...     def on_event(self, m):
    ...         self.fair += self.rate * (m.mid - self.fair)
    ...         m.target(1 if m.mid < self.fair else 0)
    """

    # Each parameter's annotation.
    _parameters: ClassVar[dict[str, Any]] = {}
    _methods: ClassVar[tuple[str, ...]] = ("on_start", "on_day", "on_event", "on_fill")

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "__init__" in vars(cls):
            raise SettingError(
                f"{cls.__name__} cannot have an __init__, which would not see a grid's values; annotate its parameters "
                "in the class, as in `rate: float = 0.1`, and set its state in on_day"
            )
        own = [base for base in reversed(cls.__mro__) if base not in Strategy.__mro__]
        functions = [f for base in own for f in vars(base).values() if isinstance(f, types.FunctionType)]
        for file in {function.__code__.co_filename for function in functions}:
            _source.remember(file)
        stored = {step.argval for f in functions for step in dis.get_instructions(f) if step.opname == "STORE_ATTR"}
        cls._parameters = {
            name: kind
            for base in own
            for name, kind in inspect.get_annotations(base).items()
            if "ClassVar" not in str(kind) and (hasattr(cls, name) or name not in stored)
        }

    def __init__(self, *positional: object, **parameters: object) -> None:
        name = type(self).__name__
        if positional:
            raise SettingError(f"{name} takes its parameters by name: {', '.join(self._parameters) or 'it has none'}")
        for key, value in parameters.items():
            if key not in self._parameters:
                close = difflib.get_close_matches(key, self._parameters, 1)
                advice = f"did you mean {close[0]}?" if close else f"annotate it in the class, as in `{key}: float = 1`"
                raise SettingError(f"{name} has no parameter {key}; {advice}")
            if not is_number(value) and value is not None and self._parameters[key] in (float, "float", *_WHOLE):
                raise SettingError(f"{name}.{key} must be one number, not {value!r:.60}; to try several, use the grid")
            setattr(self, key, value)

    def on_start(self, m: Market) -> None:
        """Runs at the first tradable event. State set here lasts over days, which then cannot run side by side."""

    def on_day(self, m: Market) -> None:
        """Runs at each day's first tradable event, before `on_event`."""

    def on_event(self, m: Market) -> None:
        """Runs at each decision. A resting order lasts for as long as each call asks for it."""

    def on_fill(self, m: Market, fill: Fill) -> None:
        """Runs when a fill's report arrives. It may change state, and call `m.target` and `m.wake_at`."""

    def to_tree(self) -> dict[str, Any]:
        """Returns the strategy in JSON's types, which C and Go take as a policy, and which needs none of its code."""
        methods = [name for name in self._methods if getattr(type(self), name) is not getattr(self._base(), name)]
        self._check_methods(methods)
        self._check_settings()
        numbers = {name: value for name in self._parameters if is_number(value := getattr(self, name, math.nan))}
        whole = {name: _WHOLE[kind] for name in numbers if (kind := self._parameters[name]) in list(_WHOLE)}
        body = {
            "version": _TREE_VERSION,
            "name": type(self).__name__,
            "params": plain({name: float(value) for name, value in numbers.items()}),
            "whole": list(whole),
            "required": [name for name in numbers if not hasattr(self, name)],
        }
        if (gathered := GATHERED.get()) is None:
            return {"strategy": body | self._source_tree(methods, set(numbers))}
        gathered.append(Hosted(self, whole))
        body |= {"host": gathered[-1].key, "names": texts([type(self), *vars(self).values()])}
        with contextlib.suppress(SettingError):  # it need not be fit to compile
            body["unhosted"] = self._source_tree(methods, set(numbers))
        return {"strategy": body | {"code": to_json(hosted_definitions(methods)), "lines": []}}

    def _source_tree(self, methods: list[str], parameters: set[str]) -> dict[str, Any]:
        tree = Tree(type(self), stop_at=self._base())
        tree.add_strategy(self, methods, skipped=parameters)
        return {"code": to_json(tree.definitions), "lines": tree.lines}

    @classmethod
    def _base(cls) -> type:
        """Returns the class of fxt's whose methods do nothing."""
        return Strategy

    def _check_methods(self, methods: list[str]) -> None:
        name, known = type(self).__name__, ", ".join(self._methods)
        if not methods:
            raise SettingError(f"{name} does nothing; give it an on_event(self, m), or one of {known}")
        functions = [f for _, f in inspect.getmembers(type(self)) if isinstance(f, types.FunctionType)]
        for stray in (
            f.__name__ for f in functions if f.__name__.startswith("on_") and f.__name__ not in self._methods
        ):
            if not any(stray in function.__code__.co_names for function in functions):
                raise SettingError(f"nothing calls {name}.{stray}; a strategy's methods are {known}")

    def _check_settings(self) -> None:
        own = [name for name in _SETTINGS if name in self._parameters or hasattr(self, name)]
        for name in own and unread([type(self), *vars(self).values()], own):
            raise SettingError(
                f"{type(self).__name__}.{name} is never read, and does not change the setting of that name; "
                f"take it out of the class, and pass {name}= to fxt.backtest"
            )

    @property
    def _fxt_json(self) -> dict[str, Any]:
        return self.to_tree()

    @property
    def _text(self) -> str:  # type: ignore[override]
        return to_json(self.to_tree())

    @property
    def bytecode(self) -> NoReturn:
        """Only trees and expressions have bytecode."""
        raise AttributeError("a Strategy has no bytecode; see to_tree()")

    def __repr__(self) -> str:
        given = (f"{name}={getattr(self, name)!r:.60}" for name in self._parameters if hasattr(self, name))
        return f"{type(self).__name__}({', '.join(given)})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and plain(vars(other)) == plain(vars(self))

    def __hash__(self) -> int:
        return hash(type(self))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
