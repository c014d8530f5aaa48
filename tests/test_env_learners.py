"""Environments beside PyTorch, Stable-Baselines3 and TorchRL. Each test skips without its package."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from test_env import COSTS, Holding, Quoting

import fxt

torch = pytest.importorskip("torch")


@pytest.fixture(scope="module")
def data():
    return fxt.synthetic(30_000, days=2)


def weights(network):
    return torch.cat([part.detach().flatten() for part in network.parameters()])


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_stable_baselines_sees_what_its_own_vector_environment_would(data, mode, device):
    vec_env = pytest.importorskip("stable_baselines3.common.vec_env")
    options = {"step": "40s", "episode": 60, **COSTS}
    ours = fxt.VectorEnv(data, Holding(), 4, autoreset_mode=mode, device=device, **options).to_sb3()
    theirs = vec_env.DummyVecEnv([lambda: fxt.Env(data, Holding(), **options)] * 4)
    assert ours.seed(7) == theirs.seed(7) and np.array_equal(ours.reset(), theirs.reset())
    ends = 0
    for actions in np.random.default_rng(0).integers(-1, 2, (50, 4)):
        (*got, infos), (*wanted, wanted_infos) = ours.step(actions), theirs.step(actions)
        assert all(map(np.array_equal, got, wanted))
        for info, wanted_info in zip(infos, wanted_infos, strict=True):
            assert np.array_equal(info.get("terminal_observation"), wanted_info.get("terminal_observation"))
        ends += got[2].sum()
    assert ends > 10


@pytest.mark.parametrize("agent", [fxt.agents.MarketMaker(), fxt.agents.Execution(lots=5), Quoting()])
def test_stable_baselines_trains(data, agent, device):
    sb3 = pytest.importorskip("stable_baselines3")
    env = fxt.VectorEnv(data, agent, 8, step=20, episode=400, device=device, **COSTS)
    model = sb3.PPO("MlpPolicy", env.to_sb3(), n_steps=32, n_epochs=2, seed=0, device="cpu")
    before = weights(model.policy)
    model.learn(3 * 8 * 32)
    assert weights(model.policy).isfinite().all() and not weights(model.policy).equal(before)
    assert {episode["l"] for episode in model.ep_info_buffer} == {20}
    result = env.evaluate(lambda observations: model.predict(observations)[0], fxt.synthetic(5000, days=1, seed=1))
    assert len(result.fills()) > 0


@pytest.mark.parametrize("mode", ["SameStep", "Disabled"])
def test_torchrl_trains(data, mode):
    pytest.importorskip("torchrl")
    from tensordict.nn import NormalParamExtractor, TensorDictModule
    from torchrl.envs import GymWrapper, check_env_specs
    from torchrl.modules import ProbabilisticActor, TanhNormal, ValueOperator
    from torchrl.objectives import ClipPPOLoss
    from torchrl.objectives.value import GAE

    env = GymWrapper(
        fxt.VectorEnv(data, Quoting(), 8, step=20, episode=400, autoreset_mode=mode, device="cpu", **COSTS)
    )
    env.set_seed(0)
    check_env_specs(env)
    network = torch.nn.Sequential(torch.nn.Tanh(), torch.nn.Linear(36, 4), NormalParamExtractor())
    actor = ProbabilisticActor(
        TensorDictModule(network, ["observation"], ["loc", "scale"]),
        ["loc", "scale"],
        distribution_class=TanhNormal,
        distribution_kwargs={"low": 0, "high": 2},
        return_log_prob=True,
    )
    critic = ValueOperator(torch.nn.Linear(36, 1), in_keys=["observation"])
    loss, advantage = ClipPPOLoss(actor, critic, entropy_bonus=False), GAE(gamma=0.9, lmbda=0.9, value_network=critic)
    optimiser, before = torch.optim.Adam(loss.parameters()), weights(network)
    for _ in range(3):
        with torch.no_grad():
            rollout = advantage(env.rollout(45, actor, break_when_any_done=False))
        assert rollout["next", "terminated"].nonzero()[:, 1].unique().tolist() == [19, 39]
        losses = loss(rollout.reshape(-1))
        optimiser.zero_grad()
        (losses["loss_objective"] + losses["loss_critic"]).backward()
        optimiser.step()
    assert weights(network).isfinite().all() and not weights(network).equal(before)


@pytest.mark.gpu
def test_a_step_can_be_captured_in_a_graph_and_never_waits(data):
    gpu, cpu = (fxt.VectorEnv(data, Holding(), 500, step=20, episode=200, device=d, **COSTS) for d in ("cuda", "cpu"))
    observations, expected = torch.from_dlpack(gpu.reset(seed=0)[0]), cpu.reset(seed=0)[0]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        gpu.step((observations[:, 0] < 1).long())
    torch.cuda.set_sync_debug_mode("error")
    try:
        for _ in range(15):
            graph.replay()
            gpu.step((observations[:, 0] < 1).long())
    finally:
        torch.cuda.set_sync_debug_mode("default")
    for _ in range(30):
        expected = cpu.step(expected[:, 0] < 1)[0]
    assert np.array_equal(observations.cpu(), expected) and expected[:, 0].any()


def test_the_example_beats_quoting_at_the_touch(tmp_path):
    example = Path(__file__).parent.parent / "examples" / "ppo_market_maker.py"
    command = [sys.executable, example, "--report", tmp_path / "agent.html"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    agent, touch = (float(text.replace(",", "")) for text in re.findall(r"net P&L (\S+)", printed))
    assert agent > max(0, touch) and (tmp_path / "agent.html").exists()
