"""One episode of an agent at a time, as a Gymnasium environment."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from fxt import _actions
from fxt._agent import Agent
from fxt._dataset import Dataset
from fxt._errors import DataError, SettingError
from fxt._gymnasium import gymnasium
from fxt._result import Result
from fxt._vector_env import VectorEnv


class Env(gymnasium.Env[Any, Any]):
    """A single environment, whose results are numpy's on any device. It takes the keywords of `fxt.VectorEnv`."""

    def __init__(self, data: Dataset, agent: Agent, **options: Any) -> None:
        for name in {"num_envs", "autoreset_mode"} & set(options):
            raise SettingError(f"{name} is an option of fxt.VectorEnv; an fxt.Env is one, which you reset")
        self._vector = VectorEnv(data, agent, 1, autoreset_mode=gymnasium.vector.AutoresetMode.DISABLED, **options)
        self.observation_space = self._vector.single_observation_space
        self.action_space = self._vector.single_action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Starts a new episode. It takes no options, and ignores any."""
        observations, _ = self._vector.reset(seed=seed)
        super().reset(seed=None if seed is None else int(seed))
        return np.asarray(observations)[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Returns the observation, reward, terminated, truncated and info."""
        action, shape = _actions.on_host(action, "the action"), self.action_space.shape or ()
        if action.shape != shape and not action.size == np.prod(shape) == 1:
            raise DataError(f"the action must have the shape {shape}, not {action.shape}")
        observations, rewards, terminated, truncated = map(np.asarray, self._vector.step(action.reshape(1, -1))[:4])
        return observations[0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), {}

    @property
    def episode(self) -> dict[str, Any]:
        """The present one's row of `VectorEnv.episodes`."""
        episodes = self._vector.episodes
        return {
            name: episodes[name][0] if name == "start" else episodes[name][0].as_py() for name in episodes.column_names
        }

    def evaluate(self, act: Callable[[Any], Any], data: Dataset, **options: Any) -> Result:
        """Is that of `fxt.VectorEnv`, so `act` is given many observations at once."""
        return self._vector.evaluate(act, data, **options)

    def to_sb3(self) -> Any:
        """Is that of `fxt.VectorEnv`."""
        return self._vector.to_sb3()

    def close(self) -> None:
        """Frees the environment now."""
        self._vector.close()


Env.__module__ = "fxt"
