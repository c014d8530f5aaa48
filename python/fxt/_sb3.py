"""Environments in the form that Stable-Baselines3 takes."""

from __future__ import annotations

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from fxt._errors import SettingError


class Sb3Env(VecEnv):  # type: ignore[misc]
    """Starts a new episode within the step that ends one, whatever the environments' own mode is."""

    def __init__(self, env: Any) -> None:
        self.env, self._actions, self._returns = env, None, np.zeros(env.num_envs)
        self._lengths = np.zeros(env.num_envs, int)
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> Any:
        observations, _ = self.env.reset(seed=self._seeds[0])  # the others are this one's successors, as ours are
        self._reset_seeds()
        self._returns[:] = self._lengths[:] = 0
        return np.asarray(observations)

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Any, Any, list[dict[str, Any]]]:
        *outputs, info = self.env.step(self._actions)
        observations, rewards, terminated, truncated = map(np.asarray, outputs)
        ended, final = terminated | truncated, observations
        self._returns += rewards
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if ended.any():
            if "final_obs" in info:
                final = np.asarray(info["final_obs"])
            else:
                observations = np.asarray(self.env.reset(options={"reset_mask": ended})[0])
            for k in np.flatnonzero(ended):
                episode = {"r": float(self._returns[k]), "l": int(self._lengths[k])}
                infos[k] = {"terminal_observation": final[k], "TimeLimit.truncated": False, "episode": episode}
            self._returns[ended] = self._lengths[ended] = 0
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.env.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise SettingError("fxt's environments are compiled, so none has attributes of its own to set")

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **named: Any) -> list[Any]:
        raise SettingError("fxt's environments are compiled, so none has methods of its own to call")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
