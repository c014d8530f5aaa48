"""The base of the agents that environments step."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from fxt._dataset import Dataset
from fxt._errors import SettingError
from fxt._market import Market
from fxt._strategy import Strategy
from fxt._values import is_instance, kind_of, plain

_SPACES = "gymnasium.spaces"


class Agent(Strategy):
    """A strategy whose actions come from outside, as in reinforcement learning. It is compiled like any other.

    Set `actions` to a Gymnasium `Box`, `Discrete` or `MultiDiscrete`, and write `act` and `observe`.

    >>> class Quoting(fxt.Agent):
    ...     actions = gymnasium.spaces.Box(0, 4, (2,))
    ...     def act(self, m, action):
    ...         m.quote_bid(m.bid - action[0] * m.tick_size, 1)
    ...         m.quote_ask(m.ask + action[1] * m.tick_size, 1)
    ...     def observe(self, m):
    ...         return [m.position, m.spread]
    """

    _methods: ClassVar[tuple[str, ...]] = (*Strategy._methods, "act", "observe", "reward")
    actions: ClassVar[Any] = None

    def act(self, m: Market, action: Any) -> None:
        """Runs once a step. The orders that it asks for rest until the next."""

    def observe(self, m: Market) -> Sequence[Any]:
        """Returns the numbers that the learner sees."""
        raise NotImplementedError

    def reward(self, m: Market, pnl_usd: float) -> float:
        """Returns a step's reward, given its change in equity. By default it is that."""
        return pnl_usd

    def to_tree(self) -> dict[str, Any]:
        """Returns the agent in JSON's types, which C and Go take as a policy."""
        return {"strategy": super().to_tree()["strategy"] | {"actions": self._bounds()}}

    def _settings_for(self, data: Dataset) -> dict[str, Any]:
        """Returns the settings that one of fxt's own agents needs."""
        return {}

    @classmethod
    def _base(cls) -> type:
        return Agent

    def _check_methods(self, methods: list[str]) -> None:
        if not {"act", "observe"} <= set(methods):
            raise SettingError(f"{type(self).__name__} needs the methods act(self, m, action) and observe(self, m)")
        super()._check_methods(methods)

    def _bounds(self) -> dict[str, Any]:
        space, name = self.actions, f"{type(self).__name__}.actions"
        if is_instance(space, _SPACES, "Discrete"):
            low, high, whole = space.start, space.start + space.n - 1, True
        elif is_instance(space, _SPACES, "MultiDiscrete"):
            low, high, whole = space.start, space.start + space.nvec - 1, True
        elif is_instance(space, _SPACES, "Box"):
            low, high, whole = space.low, space.high, space.dtype.kind != "f"
        else:
            raise SettingError(f"{name} must be a Gymnasium Box, Discrete or MultiDiscrete, not {kind_of(space)}")
        if len(space.shape) > 1:
            raise SettingError(f"{name} has the shape {space.shape}, but an action is one number or a list of them")
        low, high = (plain(bound.astype(float).reshape(-1)) for bound in (low, high))
        return {"low": low, "high": high, "whole": whole, "scalar": not space.shape}
