"""Seeded random agents, as source. `python random_agents.py COUNT` prints their trees, for the engines' tests in Go."""

import json
import runpy
import sys
import tempfile
from pathlib import Path

from random_strategies import PRELUDE, Writer, indented

# Each with how it reads two numbers. Whole numbers from 0 to 2 suit them all.
SPACES = [
    ("Box(0, 1.5, (2,))", "action[0], action[1]"),
    ("Discrete(3)", "action, action - 1"),
    ("MultiDiscrete([3, 3])", "action"),
]


class AgentWriter(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.operands += ["m.episode_left * 3 + m.fee_per_lot + m.fee_bps"] * (self.random() < 0.5)
        # Its orders rest from act, with or without an on_event, or else from on_event.
        self.kind = ["act alone", "act", "on_event"][seed % 3] if self.has_state else "act alone"

    def numbers(self, count):
        return ", ".join(self.number() for _ in range(count))

    def source(self):
        space, numbers = self.choice(SPACES)
        anytime = [ask for ask in self.asks if ask in ("target", "wake")]
        lines, acting = [f"actions = gymnasium.spaces.{space}", ""], [f"x, y = {numbers}"]
        if self.has_state:
            lines += self.method("on_day(self, m)", ["self.a = self.b = 0", "self.recent = [0.0] * 3"], anytime, 0)
            acting += ["self.a, self.b = x, tame(self.b + y) / 2"]
        lines += self.on_fill(anytime)
        if self.kind == "on_event":
            lines += self.method("on_event(self, m)", self.standing_asks(), self.asks, 2)
            lines += self.method("act(self, m, action)", acting, anytime, 1)
        else:
            lines += self.method(
                "act(self, m, action)",
                [*acting, "m.target(x - y)" if "target" in anytime else "pass", *self.standing_asks()],
                self.asks,
                2,
            )
        if self.kind == "act":
            lines += self.method("on_event(self, m)", [], anytime, 1)
        seen = f"m.position, m.day_pnl_usd, m.seconds_since_open % 1, {self.numbers(4)}"
        lines += ["def observe(self, m):", "    x = y = 1", f"    return [{seen}]", ""]
        if self.random() < 0.5:
            lines += [
                "def reward(self, m, pnl_usd):",
                "    x = y = 2",
                f"    return pnl_usd + tame({self.number()})",
                "",
            ]
        return "import gymnasium\n" + PRELUDE.replace("fxt.Strategy", "fxt.Agent") + "\n" + "\n".join(indented(lines))


def agent_of(seed, folder):
    path = Path(folder, f"random_agent_{seed}.py")
    path.write_text(AgentWriter(seed).source())
    return runpy.run_path(str(path))["Random"]()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        json.dump([agent_of(seed, folder).to_tree() for seed in range(int(sys.argv[1]))], sys.stdout)
