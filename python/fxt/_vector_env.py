"""Many episodes of an agent at once, as a Gymnasium vector environment."""

from __future__ import annotations

import copy
import inspect
import operator
from collections.abc import Callable, Mapping
from ctypes import POINTER, c_int32, c_size_t, c_uint64, c_void_p
from typing import TYPE_CHECKING, Any

import numpy as np

from fxt import _actions
from fxt._agent import Agent
from fxt._backtest import check_data, open_stepped, run_policies
from fxt._chooser import ActChooser
from fxt._dataset import Dataset
from fxt._display import counted
from fxt._errors import Error, SettingError
from fxt._gymnasium import gymnasium
from fxt._library import HANDLE, OUT_HANDLE, OUT_TEXT, START_RUN, ask, check, declare
from fxt._recordings import reusable_recordings
from fxt._result import Result
from fxt._settings import settings_help
from fxt._signal import Signal, is_computed
from fxt._tensor import buffer_of
from fxt._values import kind_of, whole

if TYPE_CHECKING:
    import pyarrow as pa

_open = declare("fxt_env", *START_RUN)
_info = declare("fxt_env_info", HANDLE, OUT_TEXT)
_tensor = declare("fxt_env_tensor", HANDLE, c_int32, OUT_HANDLE)
_reset = declare("fxt_env_reset", HANDLE, POINTER(c_uint64), c_void_p, c_size_t)
_step = declare("fxt_env_step", HANDLE, c_void_p, c_size_t)

_Mode = gymnasium.vector.AutoresetMode


class VectorEnv(gymnasium.vector.VectorEnv[Any, Any, Any]):
    """Steps an agent through many episodes at once, with the latency, queues and fees of a backtest.

    On the CPU it returns new numpy arrays. On a GPU it returns the same `Tensor`s each time, so copy what must outlast
    the next step.

    Args:
        data: The market. Each episode is a part of one day, drawn at random.
        agent: An `fxt.Agent`.
        num_envs: How many episodes run side by side.
        step: The time between actions, such as "1s", or a count of events.
        episode: The same for an episode, or None for a whole day.
        autoreset_mode: One of Gymnasium's `AutoresetMode`, or its value.
        alphas: What `m.alpha` shows, as in `fxt.backtest`.
        columns: What `m.column` shows, as in `fxt.backtest`.
        latency: As in `fxt.backtest`.
        funding: As in `fxt.backtest`.
        progress: Whether a long call shows a progress bar.
        render_mode: None, which Gymnasium's tools may pass.
    """

    def __init__(
        self,
        data: Dataset,
        agent: Agent,
        num_envs: int = 1,
        *,
        step: Any = "1s",
        episode: Any = None,
        autoreset_mode: Any = _Mode.NEXT_STEP,
        alphas: Any = None,
        columns: Mapping[str, Any] | None = None,
        latency: Any = None,
        funding: Any = None,
        progress: bool = True,
        render_mode: None = None,
        **settings: Any,
    ) -> None:
        if render_mode is not None:
            raise SettingError("an environment renders nothing; for plots, see the report of env.evaluate")
        if not isinstance(agent, Agent):
            advice = f"call it, as in {agent.__name__}()" if isinstance(agent, type) else "subclass that, and write act"
            raise SettingError(f"the agent must be an fxt.Agent, not {kind_of(agent)}; {advice}")
        check_data(data)
        self._agent, settings = copy.copy(agent), agent._settings_for(data) | settings
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        self._lengths = {"step": whole(step), "episode": whole(episode)}
        env = {"num_envs": whole(num_envs), "autoreset_mode": mode, **self._lengths}
        # An evaluation must see the agent as it was trained, whatever has become of the object.
        self._tree, self._progress = agent.to_tree(), progress
        self._settings = reusable_recordings(settings | {"latency": latency, "funding": funding})
        self._inputs = {"alphas": alphas, "columns": columns}
        options = {"settings": self._settings, "policy": self._tree, "env": env}
        self._handle = open_stepped(_open, "vector environment", data, alphas, columns, options, progress)
        self._info = ask(_info, self._handle.get())
        self._outputs = {
            name: buffer_of(_tensor, self._handle, index, self.device)
            for index, name in enumerate(self._info["outputs"])
        }
        self._is_seeded = False

        self.num_envs, observations = self._outputs["observations"].shape
        self.autoreset_mode = _Mode(mode or _Mode.NEXT_STEP)  # where TorchRL looks for it
        self.metadata = {"autoreset_mode": self.autoreset_mode, "render_modes": []}
        largest = np.finfo(np.float32).max
        self.single_observation_space = gymnasium.spaces.Box(-largest, largest, (observations,), np.float32)
        self.single_action_space = copy.deepcopy(agent.actions)  # a space keeps the state of its samples

    def __getattr__(self, name: str) -> Any:
        """Makes the batched spaces on first use, as those of many environments take seconds."""
        if name not in ("observation_space", "action_space"):
            raise AttributeError(f"a VectorEnv has no {name}", name=name, obj=self)
        setattr(self, name, gymnasium.vector.utils.batch_space(getattr(self, f"single_{name}"), self.num_envs))
        return getattr(self, name)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None, stream: Any = None
    ) -> tuple[Any, dict[str, Any]]:
        """Starts new episodes: everywhere, or where `options["reset_mask"]` is true.

        With a seed, environment k has the episodes of `seed + k`, which are the same on every device.
        """
        handle, mask = self._open_handle(), (options or {}).get("reset_mask")
        if unknown := set(options or ()) - {"reset_mask"}:
            raise SettingError(f"reset has no option {unknown.pop()!r}; its only one is reset_mask")
        if seed is not None:
            if isinstance(seed, bool) or not hasattr(seed, "__index__") or not 0 <= seed < 1 << 64:
                raise SettingError(f"seed must be one whole number, 0 or more, not {seed!r:.60}")
            super().reset(seed=(seed := operator.index(seed)))
        elif not self._is_seeded:
            seed = int(self.np_random.integers(1 << 63))
        lent = None if mask is None else _actions.borrow(mask, "reset_mask", stream, self.device)
        address, stream = (lent.address, lent.stream) if lent else (None, _actions.stream_of(stream, self.device))
        check(_reset(handle, None if seed is None else c_uint64(seed), address, stream))
        self._is_seeded = True
        return self._output("observations"), {}

    def step(self, actions: Any, *, stream: Any = None) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Returns the observations, rewards, terminated, truncated and info.

        With actions on the GPU it adds one launch to a CUDA stream, by default PyTorch's current one, and returns.
        """
        handle = self._open_handle()
        lent = _actions.borrow(actions, "actions", stream, self.device)
        check(_step(handle, lent.address, lent.stream))
        outputs = [self._output(name) for name in ("observations", "rewards", "terminated", "truncated")]
        observations, rewards, terminated, truncated = outputs
        return observations, rewards, terminated, truncated, self._final(terminated, truncated)

    def _final(self, terminated: Any, truncated: Any) -> dict[str, Any]:
        """Returns a step's info, which on the CPU is as Gymnasium's own vector environments have it."""
        if self.autoreset_mode != _Mode.SAME_STEP:
            return {}
        if self.device != "cpu":
            return {"final_obs": self._outputs["final_observations"], "_final_obs": terminated}
        if not np.count_nonzero(ended := terminated | truncated):
            return {}
        final = np.full(self.num_envs, None, object)
        final[ended] = np.fromiter(self._outputs["final_observations"][ended], object)
        return {"final_obs": final, "_final_obs": ended, "final_info": {}, "_final_info": ended.copy()}

    @property
    def episodes(self) -> pa.Table:
        """Each environment's present episode: when it starts, its `first_event` and its `last_event`."""
        import pyarrow as pa

        self._open_handle()
        if not self._is_seeded:
            raise SettingError("there are no episodes until the first reset")
        start, first, end = np.array(self._outputs["episodes"]).T
        return pa.table(
            {"start": pa.array(start, pa.timestamp("ns", "UTC")), "first_event": first, "last_event": end - 1}
        )

    @property
    def device(self) -> str:
        """Where the environments are: "cpu", or a name such as "cuda:0"."""
        return str(self._info["placement"]["device"])

    @property
    def placement(self) -> dict[str, str]:
        """The device, and the reason for it."""
        return dict(self._info["placement"])

    def evaluate(
        self, act: Callable[[Any], Any], data: Dataset, *, alphas: Any = None, columns: Any = None, **settings: Any
    ) -> Result:
        """Backtests a trained agent over the whole days of other data, and returns a `Result`.

        Args:
            act: Is given observations as a numpy array [rows, numbers], and returns an action for each row. It must
                treat each row alone. A report calls it again, to try other latencies and fees, and is refused if its
                answers have changed.
            data: Days that the agent was not trained on.
            alphas: Those of this data, if the environments had an array or a table. Likewise `columns`.
            settings: Any that are to differ from the environments', and likewise `step` and `episode`.
        """
        if not callable(act):
            raise SettingError(f"act must be a function from observations to actions, not {kind_of(act)}")
        check_data(data)
        self._agent._settings_for(data)
        if alphas is None and _suits_any_data(self._inputs["alphas"]):
            alphas = self._inputs["alphas"]
        for name, given in (("alphas", alphas), ("columns", columns)):
            if given is None and self._inputs[name] is not None:
                raise SettingError(f"the environments have {name}, so give evaluate those of its own data")
        chooser = ActChooser(act, self.single_observation_space, self.single_action_space)
        steps = {name: whole(settings.pop(name, own)) for name, own in self._lengths.items()}
        steps |= {"host": chooser.key, "trained": self._info["trained"]}
        options = {"settings": _with_changes(self._settings, settings), "policy": self._tree, "steps": steps}
        result = run_policies(data, alphas, options, columns=columns, progress=self._progress)
        result._hosted = chooser
        return result

    def to_sb3(self) -> Any:
        """Returns these environments as Stable-Baselines3's `VecEnv`, which then has the only use of them."""
        from fxt._sb3 import Sb3Env

        return Sb3Env(self)

    def close_extras(self, **options: Any) -> None:
        """Frees the environments now, unless their tensors are still in use. `evaluate` still works."""
        if hasattr(self, "_outputs"):
            self._outputs = {}
            self._handle.close_now()

    def __del__(self) -> None:
        """Leaves the freeing to the handle, which does not wait for a GPU."""

    def __enter__(self) -> VectorEnv:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<fxt.VectorEnv: {counted(self.num_envs, 'environment')} on {self.device}{', closed' * self.closed}>"

    def _open_handle(self) -> int:
        if self.closed:
            raise Error("this environment is closed")
        return self._handle.get()

    def _output(self, name: str) -> Any:
        return self._outputs[name].copy() if self.device == "cpu" else self._outputs[name]


VectorEnv.__module__ = "fxt"
VectorEnv.__doc__ = f"{inspect.getdoc(VectorEnv)}\n\n{settings_help(with_policy=False)}"


def _suits_any_data(alphas: Any) -> bool:
    return is_computed(alphas.values if isinstance(alphas, Signal) else alphas)


def _with_changes(settings: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A latency of one kind replaces one of the other."""
    replaced: tuple[str, ...] = ("latency_ns", "response_latency_ns") if changes.get("latency") is not None else ()
    replaced = ("latency",) if "latency_ns" in changes else replaced
    return {name: value for name, value in settings.items() if name not in replaced} | changes
