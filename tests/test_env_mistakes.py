"""Agents and actions that are wrong."""

import math

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from test_env import COSTS, Holding, Quoting, play

import fxt


@pytest.fixture(scope="module")
def data():
    return fxt.synthetic(4000, days=2)


def opened(data, agent, **options):
    env = fxt.VectorEnv(data, agent, 3, **{"step": 10, "episode": 100} | COSTS | options)
    env.reset(seed=0)
    return env


class OnAnotherGpu:
    def __dlpack_device__(self):
        return 2, 7


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        (np.zeros((3, 3)), r"shape \(3, 2\), not \(3, 3\)"),
        (np.zeros(6), "shape"),
        (0.5, "shape"),
        ([[0, 1], [0], [0, 1]], "array of numbers"),
        ([["a", "b"]] * 3, "array of numbers"),
        (None, "array of numbers"),
        (np.zeros((3, 2), complex), "complex"),
        (OnAnotherGpu(), "on cuda:7, but the environments are on"),
    ],
)
def test_actions_of_the_wrong_shape_type_or_device_are_refused_and_nothing_moves(data, actions, message, device):
    env, untouched = opened(data, Quoting(), device=device), opened(data, Quoting())
    with pytest.raises(fxt.Error, match=message):
        env.step(actions)
    assert np.array_equal(env.step(np.ones((3, 2)))[0], untouched.step(np.ones((2, 3), int).T)[0])


WRONG = [
    (Quoting(), [[0, 0], [0, math.nan], [0, 0]], "NaN"),
    (Holding(), [0, 2, 0], "choices"),
    (Holding(), [0, 0.5, 0], "choices"),
]


@pytest.mark.parametrize(("agent", "actions", "message"), WRONG)
def test_an_impossible_action_is_an_error_on_the_cpu(data, agent, actions, message):
    with pytest.raises(fxt.SettingError, match=f"(?s)environment 1: .*{message}.*def act"):
        opened(data, agent).step(actions)


@pytest.mark.gpu
@pytest.mark.parametrize(("agent", "actions", "message"), WRONG)
def test_an_impossible_action_truncates_its_episode_with_a_nan_reward_on_a_gpu(data, agent, actions, message):
    _, rewards, terminated, truncated = map(np.asarray, opened(data, agent, device="cuda").step(actions)[:4])
    assert list(np.isnan(rewards)) == list(truncated) == [False, True, False] and not terminated.any()


def test_an_action_beyond_a_box_is_clipped(data, device):
    env = opened(data, Quoting(), device=device, episode=1000)
    wild, tame = (play(env, np.tile(action, (100, 3, 1))) for action in ([-math.inf, 1e30], [0, 2]))
    assert all(map(np.array_equal, wild, tame)) and tame[1].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"episode": "24h"}, "an episode of 24h0m0s fits in no day.* the longest has 22h"),
        ({"episode": 2000}, "the longest has 1999 events"),
        ({"episode": None, "step": 10**9}, "a step of 1000000000 events fits in no day"),
        ({"step": 101}, "longer than an episode"),
        ({"step": 0}, "count of events"),
        ({"step": 0.5}, "count of events"),
        ({"step": "soon"}, "duration"),
        ({"step": "10"}, "microsecond"),
        ({"autoreset_mode": "never"}, "SameStep"),
        ({"flatten_at_close": False}, "always ends flat"),
        ({"n_parallel": 2}, "no n_parallel"),
        ({"grid": {"seed": [1, 2]}}, "no grid"),
        ({"latency_ms": 1}, "latency_ns"),
    ],
)
def test_options_that_cannot_be(data, options, message):
    with pytest.raises(fxt.SettingError, match=message):
        opened(data, Holding(), **options)


def test_calls_out_of_turn(data, device):
    with fxt.VectorEnv(data, Holding(), 2, device=device, **COSTS) as env:
        with pytest.raises(fxt.SettingError, match="call reset before"):
            env.step([0, 0])
        with pytest.raises(fxt.SettingError, match="one whole number"):
            env.reset(seed=[1, 2])
        observations, _ = env.reset()
    for call in (lambda: env.step([0, 0]), env.reset):
        with pytest.raises(fxt.Error, match="closed"):
            call()
    assert np.asarray(observations)[:, 1].all()
    for count in (0, 2**20 + 1):
        with pytest.raises(fxt.SettingError, match="num_envs is from 1"):
            fxt.VectorEnv(data, Holding(), count, **COSTS)


def test_an_episode_that_has_ended_stands_still_until_it_is_reset(data, device):
    env = fxt.Env(data, Holding(), step=10, episode=20, device=device, **COSTS)
    observations, rewards, terminated, _ = play(env, [1, 1, -1, -1])
    assert list(terminated) == [False, True, True, True] and list(rewards[2:]) == [0, 0]
    assert np.array_equal(observations[2], observations[4])


class NoObserve(fxt.Agent):
    actions = Discrete(2)

    def act(self, m, action):
        m.target(action)


class InADict(Holding):
    actions = Dict({"side": Discrete(2)})


class Matrix(Holding):
    actions = Box(0, 1, (2, 2))


class Blind(Holding):
    def observe(self, m):
        m.target(1)
        return [1]


class Silent(Holding):
    def observe(self, m):
        self.mid = m.mid


class Lasting(Holding):
    def on_start(self, m):
        self.days = 0


class Twice(Quoting):
    def on_event(self, m):
        m.quote_bid(m.bid, 1)


class Short(Quoting):
    def act(self, m, action):
        m.target(action[2])


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (NoObserve(), "needs the methods"),
        (InADict(), "Box, Discrete or MultiDiscrete"),
        (Matrix(), "shape"),
        (Blind(), "(?s)only look.*def observe"),
        (Silent(), "returns nothing"),
        (Lasting(), "no on_start"),
        (Twice(), "each would cancel the other's"),
        (Short(), r"action\[2\]"),
        (Holding, r"Holding\(\)"),
        (fxt.Target("1"), "must be an fxt.Agent"),
        (fxt.agents.Execution(), "lots has no value"),
    ],
)
def test_classes_that_are_no_agents(data, agent, message):
    with pytest.raises(fxt.SettingError, match=message):
        opened(data, agent)


class Unrewarding(Holding):
    def reward(self, m, pnl_usd):
        return pnl_usd / m.position


class Featured(fxt.Strategy):
    def on_event(self, m):
        m.target(m.features[0])


@pytest.mark.filterwarnings("ignore:.*alphas have no effect")
def test_other_mistakes(data, tmp_path):
    with pytest.raises(fxt.SettingError, match="(?s)reward is NaN or infinite.*def reward"):
        opened(data, Unrewarding()).step([0, 0, 0])
    with pytest.raises(fxt.SettingError, match="env.evaluate"):
        fxt.backtest(data, policy=Holding(), **COSTS)
    with pytest.raises(fxt.SettingError, match="only an fxt.Agent has m.features"):
        fxt.backtest(data, policy=Featured(), **COSTS)
    env, later = opened(data, Holding()), fxt.synthetic(1000, days=2, seed=1)
    for act, message in [
        (lambda x: x, r"shape \(2,\) for 2 observations"),
        (lambda x: (x[:, 0], None), r"predict\(observations\)\[0\]"),
        (lambda x: x[:, 0] + math.nan, "the action is NaN"),
        ("model", "must be a function"),
    ]:
        with pytest.raises(fxt.Error, match=message):
            env.evaluate(act, later)
    with pytest.raises(ZeroDivisionError):
        env.evaluate(lambda x: 1 / 0, later)
    with pytest.raises(fxt.SettingError, match="those of its own data"):
        opened(data, Holding(), alphas=np.zeros(len(data))).evaluate(lambda x: x[:, 0], later)
