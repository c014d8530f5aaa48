"""A trained agent's `act`, as the library calls it in an evaluation."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fxt import _actions
from fxt._errors import DataError
from fxt._hosting import Chooser

_MOST_KEPT = 64


class ActChooser(Chooser):
    """Keeps some of its calls, spread evenly, so that a report cannot mix the findings of two policies."""

    def __init__(self, act: Callable[[Any], Any], observations: Any, actions: Any) -> None:
        super().__init__()
        self._act, self._width, self._shape = act, observations.shape[0], actions.shape
        self._kept: list[tuple[NDArray[np.float32], NDArray[np.float64]]] = []
        self._calls, self._stride = 0, 1

    def choose(self, numbers: memoryview, rows: int) -> bytes:
        shown = np.frombuffer(numbers, np.float64, rows * self._width).reshape(rows, -1).astype(np.float32)
        chosen = self._ask(shown)
        if self._calls % self._stride == 0:
            self._kept.append((shown, chosen))
        if len(self._kept) == _MOST_KEPT:
            self._kept, self._stride = self._kept[::2], 2 * self._stride
        self._calls += 1
        return chosen.tobytes()

    def check_unchanged(self) -> None:
        if not all(np.allclose(self._ask(shown), chosen, atol=1e-6, equal_nan=True) for shown, chosen in self._kept):
            raise DataError(
                "act no longer gives the actions that it gave in the evaluation, so other latencies and fees cannot be "
                "tried; evaluate a copy of the network that is not trained further, and take its likeliest action"
            )

    def _ask(self, shown: NDArray[np.float32]) -> NDArray[np.float64]:
        rows, shape, chosen = len(shown), self._shape, self._act(shown.copy())
        if isinstance(chosen, tuple):
            raise DataError("act returns a tuple; return the actions alone, as in model.predict(observations)[0]")
        chosen = _actions.on_host(chosen, "what act returns")
        if chosen.shape != (rows, *shape) and not (np.prod(shape) == 1 and chosen.shape in ((rows,), (rows, 1))):
            raise DataError(f"act must return the shape {(rows, *shape)} for {rows} observations, not {chosen.shape}")
        return np.array(chosen, np.float64)
