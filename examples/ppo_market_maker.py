"""Trains a market maker with PPO, and reports on later days beside one that always quotes at the touch.

    python examples/ppo_market_maker.py [--updates N] [MARKET_FILES...]

With a GPU, a rollout never leaves it and never waits for it. Without files it runs on the synthetic market, whose book
predicts its moves better than a real one does.
"""

import argparse
import time

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

import fxt

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("files", nargs="*")
parser.add_argument("--updates", type=int, default=600)
parser.add_argument("--report", default="agent.html")
arguments = parser.parse_args()

data = fxt.load(arguments.files) if arguments.files else fxt.synthetic(4_000_000, days=40)
train, test = data.split(0.5)
device = "cuda" if torch.cuda.is_available() else "cpu"
count, steps, discount, smoothing = (16_384 if device == "cuda" else 512), 32, 0.9, 0.8
env = fxt.VectorEnv(
    train,
    fxt.agents.MarketMaker(max_position=2),
    count,
    step=25,
    episode=5000,
    autoreset_mode="SameStep",
    latency_ns="1ms",
    fee_per_lot=1.25,
    maker_fee_per_lot=0.25,
    device=device,
)
tick_usd = data.tick_size * data.multiplier * data.lot_size
observation = torch.from_dlpack(env.reset(seed=0)[0])

scale = 1 / observation.std(0).clamp(min=0.1)

torch.manual_seed(0)
# It gives the odds of four choices on each side, and then the state's value.
network = nn.Sequential(nn.Linear(observation.shape[1], 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 9))
optimiser = torch.optim.Adam(network.to(device).parameters(), lr=2e-3)


def judge(observations: Tensor) -> tuple[Tensor, Tensor]:
    outputs = network(observations * scale)
    return outputs[..., :8].unflatten(-1, (2, 4)).log_softmax(-1), outputs[..., 8]


def log_chance(odds: Tensor, actions: Tensor) -> Tensor:
    return odds.gather(-1, actions[..., None]).sum((-1, -2))


def roll_out(observation: Tensor) -> tuple[Tensor, list[Tensor]]:
    history = []
    for _ in range(steps):
        observation = observation.clone()  # on a GPU the next step fills the same buffer
        odds, value = judge(observation)
        actions = (odds - torch.empty_like(odds).exponential_().log()).argmax(-1)
        following, reward, ended = map(torch.from_dlpack, env.step(actions)[:3])
        history.append((observation, actions, log_chance(odds, actions), value, reward.float() / tick_usd, ~ended))
        observation = following
    observations, actions, chances, values, rewards, goes_on = map(torch.stack, zip(*history, strict=True))
    advantages, advantage, next_value = torch.empty_like(values), torch.zeros_like(value), judge(observation)[1]
    for k in reversed(range(steps)):
        advantage = rewards[k] - values[k] + discount * goes_on[k] * (next_value + smoothing * advantage)
        advantages[k], next_value = advantage, values[k]
    return observation, [x.flatten(0, 1) for x in (observations, actions, chances, advantages, advantages + values)]


began = time.perf_counter()
for update in range(arguments.updates):
    with torch.no_grad():
        observation, rollout = roll_out(observation)
    optimiser.param_groups[0]["lr"] = 2e-3 * (1 - update / arguments.updates)
    for rows in torch.cat([torch.randperm(count * steps, device=device) for _ in range(2)]).chunk(16):
        observations, actions, chances, advantages, returns = (x[rows] for x in rollout)
        odds, values = judge(observations)
        ratio, advantages = (log_chance(odds, actions) - chances).exp(), advantages / (advantages.std() + 1e-6)
        gain = torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages).mean()
        entropy = -(odds.exp() * odds).sum((-1, -2)).mean()
        optimiser.zero_grad()
        (0.5 * (values - returns).square().mean() - gain - 0.01 * entropy).backward()
        optimiser.step()
network, scale = network.cpu().requires_grad_(False), scale.cpu()
print(f"trained for {arguments.updates * steps * count:,} steps in {time.perf_counter() - began:.0f} s on {env.device}")


def act(observations: NDArray[np.float32]) -> Tensor:
    return judge(torch.from_numpy(observations))[0].argmax(-1)


result = env.evaluate(act, test)
touch = env.evaluate(lambda observations: np.zeros((len(observations), 2)), test)
for name, one in (("the agent", result), ("at the touch", touch)):
    row = one.summary.to_pylist()[0]
    print(f"later days, {name}: {row['n_fills']:,} fills, net P&L {row['total_pnl_usd']:,.2f}")
result.report(arguments.report)
