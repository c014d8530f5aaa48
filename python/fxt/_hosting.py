"""Running strategies as ordinary Python, for compile=False. The library's event loop calls, and this thread answers."""

from __future__ import annotations

import abc
import contextlib
import contextvars
import copy
import ctypes
import itertools
import time
import weakref
from collections.abc import Iterator
from ctypes import POINTER, c_double, c_int64, c_size_t
from typing import Any

from fxt._answer import Answer
from fxt._errors import SettingError
from fxt._layout import read_layout
from fxt._library import HANDLE, OUT_TEXT, RUNNING, ask, check, declare
from fxt._market import Fill, Market

_NUMBERS = POINTER(c_double), c_size_t
_serve = declare("fxt_job_serve", HANDLE, c_int64, *_NUMBERS, *_NUMBERS)
_names = declare("fxt_job_call_names", HANDLE, OUT_TEXT)

_HEADER, _MOST_SHOWN = 3, 1 << 15


class Hosted:
    """A strategy as it was when a call began. The library knows it by its key."""

    def __init__(self, strategy: Any, whole: dict[str, type]) -> None:
        self.strategy, self.whole, self.key = copy.copy(strategy), whole, next(_KEYS)
        HOSTED[self.key] = self


class Chooser(abc.ABC):
    """Chooses an agent's actions in a backtest."""

    def __init__(self) -> None:
        self.key = next(_KEYS)
        HOSTED[self.key] = self

    @abc.abstractmethod
    def choose(self, numbers: memoryview, rows: int) -> bytes:
        """Is given so many observations as one buffer, and returns their actions as another."""

    @abc.abstractmethod
    def check_unchanged(self) -> None:
        """Runs before a job first asks for actions."""


_KEYS = itertools.count(1)
HOSTED: weakref.WeakValueDictionary[int, Hosted | Chooser] = weakref.WeakValueDictionary()
# While a call under compile=False is being made, this gathers its strategies.
GATHERED: contextvars.ContextVar[list[Hosted] | None] = contextvars.ContextVar("hosted", default=None)


@contextlib.contextmanager
def hosting(compile: object) -> Iterator[list[Hosted] | None]:
    """Yields the strategies that a result must keep alive."""
    if compile not in (True, False):
        raise SettingError(f"compile must be True or False, not {compile!r}")
    token = GATHERED.set(None if compile else [])
    try:
        yield GATHERED.get()
    finally:
        GATHERED.reset(token)


class Server:
    """Answers one job's calls."""

    def __init__(self, job: ctypes.c_uint64) -> None:
        self._job = job
        self._answer = Answer(1)
        self._numbers = self._answer.numbers
        self._call = (c_double * (_HEADER + _MOST_SHOWN))()
        self._backtests: dict[float, tuple[Any, Market]] = {}
        self._methods: dict[float, str] = {}
        self._checked: set[int] = set()

    def wait(self, timeout_ms: int) -> int:
        """Is fxt_job_wait."""
        deadline = time.monotonic() + timeout_ms / 1000
        while (status := self._exchange(timeout_ms)) == RUNNING and self._call[0]:
            if isinstance(chooser := HOSTED.get(int(self._call[0])), Chooser):
                self._choose(chooser)
            else:
                self._run_method()
            if time.monotonic() > deadline:
                break
        return status

    def _exchange(self, timeout_ms: int) -> int:
        answer = self._numbers
        status: int = _serve(self._job, timeout_ms, answer, len(answer), self._call, len(self._call))
        return status

    def _ask(self, argument: float) -> None:
        self._answer.question(argument)
        if (status := self._exchange(-1)) != RUNNING:
            check(status)
        self._answer.question(None)

    def _choose(self, chooser: Chooser) -> None:
        if chooser.key not in self._checked:
            chooser.check_unchanged()
            self._checked.add(chooser.key)
        actions = chooser.choose(memoryview(self._call)[_HEADER:], int(self._call[1]))
        self._numbers = (c_double * (1 + len(actions) // 8)).from_buffer_copy(bytes(8) + actions)

    def _run_method(self) -> None:
        strategy, m = self._backtests.get(self._call[1]) or self._start_backtest()
        name, self._answer = self._methods[self._call[2]], m._answer
        self._numbers = self._answer.numbers
        self._answer.begin(may_rest=name == "on_event")
        returned = strategy.on_fill(m, self._fill(m)) if name == "on_fill" else getattr(strategy, name)(m)
        if returned is not None:
            raise SettingError(f"{name} returns {returned!r:.60}, which nothing reads; to trade, call m.target(lots)")

    def _fill(self, m: Market) -> Fill:
        lots, price, is_maker = (getattr(m, f"fill.{field}") for field in Fill._fields[:3])
        names = list(m._layout.named)
        return Fill(int(lots), price, bool(is_maker), names[int(getattr(m, "fill.instrument"))] if names else None)

    def _start_backtest(self) -> tuple[Any, Market]:
        hosted, shown = HOSTED.get(int(self._call[0])), ask(_names, self._job)
        if not isinstance(hosted, Hosted):
            raise SettingError("the strategy's tree was made under compile=False, so it has no code; pass the strategy")
        self._methods = {float(number): name for number, name in shown["methods"].items()}
        strategy, layout = copy.copy(hosted.strategy), read_layout(shown["names"], _HEADER)
        for place, name in enumerate(shown["names"], _HEADER):
            if name.startswith("param."):
                name = name.removeprefix("param.")
                setattr(strategy, name, hosted.whole.get(name, float)(self._call[place]))
        self._backtests[self._call[1]] = strategy, Market(self._call, layout, Answer(len(layout.named)), self._ask)
        return self._backtests[self._call[1]]
