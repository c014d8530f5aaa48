"""Seeded random strategies, as source. None raises as Python, so each must give the same fills however it is run.

`python random_strategies.py COUNT [INSTRUMENTS]` prints the trees of the first so many, which the engines' tests in Go
read. With 2 to 8 instruments, each strategy names them all, as "a", "b" and so on.
"""

import json
import random
import re
import runpy
import sys
import tempfile
from pathlib import Path

PRELUDE = """
import math

import numpy as np

import fxt

WEIGHTS = np.array([[0.5, -1.0, 0.25], [2.0, 0.0, -0.75]])
STEPS = (0, 1, 3)


def tame(x, most=1000.0):
    if math.isnan(x):
        return 0.0
    return max(-most, min(x, most))


def whole(x, count):
    return int(tame(x)) % count


def ratio(a, b):
    return a / b if abs(b) > 1e-9 else 0


def both(x, y):
    if x > y:
        return y, x
    return x, y


class Random(fxt.Strategy):
    width: float = 1.0
    levels: int = 2

    def ticks(self, m, price):
        return (price - m.mid) / m.tick_size

    def counted(self, x):
        self.a = tame(self.a + 1) % 7
        return x
"""

NUMBERS = ["0", "1", "2", "-1.5", "0.3", "self.width", "self.levels", "self.a", "self.b", "self.recent[-1]", "x", "y"]
INPUTS = [
    *[
        "m.position",
        "m.spread / m.tick_size",
        "(4 * m.alpha[0] - 2)",
        "(m.bid_sz[0] - m.ask_sz[0])",
        'm.column("score")',
    ],
    *["m.open_pnl_usd / 20", "m.day_pnl_usd / 100", "self.ticks(m, m.entry_price)", "self.ticks(m, m.ask_px[2])"],
]
# Each of these changes how the engines run a program, so a strategy has only some.
FEATURES = {
    "trades": [
        "m.trade_size",
        "m.signed_volume / 9",
        "self.ticks(m, ratio(m.turnover, m.volume))",
        "m.trade_price % 1",
    ],
    "past": [
        *["self.ticks(m, m.ago(self.width / 50).mid)", "(m.volume - m.ago(0.02).volume)", "m.ago(3).bid_sz[1]"],
        "m.ago(abs(tame(m.position)) / 100).spread",
    ],
    "orders": ["m.working(m.bid)", "m.working(m.ask + m.tick_size)", "m.queue_ahead(m.bid)", "m.queue_ahead(m.ask)"],
    "clock": ["m.seconds_in_position * 30", "tame(m.seconds_flat * 30)", "m.seconds_since_open * 100 % 5"],
    "trips": ["m.trades_today % 3", "m.last_trade_pnl_usd / 10"],
}
FORMS = [
    *(f"({{0}} {operator} {{1}})" for operator in ["+", "-", "<", "<=", ">", "==", "!=", "and", "or"]),
    *["tame({0} * {1})", "ratio({0}, {1})", "({0} if {1} else {2})", "({0} < {1} <= {2})", "(not {0})", "(-{0})"],
    *["min({0}, {1})", "max({0}, {1}, {2})", "abs({0})", "round(tame({0}))", "math.floor(tame({0}))"],
    *["math.ceil(tame({0}))", "(tame({0}) // 0.7)", "(tame({0}) % -2.5)", "math.sqrt(abs({0}))", "math.isnan({0})"],
    *["STEPS[whole({0}, 3)]", "m.bid_sz[whole({0}, 4)]", "float(WEIGHTS[whole({0}, 2)][1])", "(tame({0}) ** 2 / 9)"],
]
# Ours may differ from Python's in the last bit, which the rounding hides.
DEAR_FORMS = [
    f"(round({form} * 64) / 64)"
    for form in [
        "math.exp(tame({0}, 2))",
        "math.log(1 + abs(tame({0})))",
        "math.tanh(tame({0}))",
        "1.3 ** tame({0}, 5)",
    ]
]
# In on_event the first is no wake, and the second stops a few wakes after each change of position.
WAKES = [
    "m.seconds_since_open",
    "m.seconds_since_open + 0.0004 * (m.seconds_in_position + m.seconds_flat < 0.003)",
    "(m.seconds_since_open // 900 + 1) * 900",
]


def indented(lines):
    return ["    " + line for line in lines]


class Writer(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.has_state = seed % 4 != 0
        # Lots that are certainly negative do not compile. The first 20 seeds have none, and must stay as they are.
        is_pinned = seed < 20 and type(self) is Writer
        self.lots_form = "tame({}, 9)" if is_pinned else "(tame({}, 9) if m.spread > 0 else 1)"
        extras = [name for features in FEATURES.values() if self.random() < 0.3 for name in features]
        self.operands = [x for x in NUMBERS if self.has_state or not x.startswith(("self.a", "self.b", "self.r"))]
        self.operands += INPUTS + extras * 2
        self.forms = FORMS + DEAR_FORMS * (self.random() < 0.3)
        if self.has_state:
            self.forms += ["self.counted({0})", "self.recent[whole({0}, 3)]"]
        self.asks = [["target"], ["target"], ["quote"], ["quote", "ladder", "target"], ["stop", "quote", "target"]][
            seed % 5
        ]
        self.asks += ["wake"] * (self.random() < 0.3)

    def number(self, depth=2):
        if depth == 0 or self.random() < 0.25:
            return self.choice(self.operands)
        return self.choice(self.forms).format(*(self.number(depth - 1) for _ in range(3)))

    def price(self, side, away=""):
        sign = "-" if side == "bid" else "+"
        ticks = self.choice(["0", "0", "1", "-1", "self.width", "m.position / 2", f"tame({self.number(1)}, 3)"])
        return self.choice([f"m.{side} {sign} ({ticks}{away}) * m.tick_size"] * 9 + [f"m.{side}_px[1]"])

    def ask(self, kind, side):
        lots = self.choice(["1", "2", "7", self.lots_form.format(self.number(1))])
        if kind == "target":
            limit = self.choice(["", "", f", limit={self.price(side)}"])
            return [f"m.target(tame({self.number()}, 4){limit})"]
        if kind == "quote":
            return [f"m.quote_{side}({self.price(side)}, {lots})"]
        if kind == "stop":
            return [f"m.stop_{'sell' if side == 'bid' else 'buy'}({self.price(side)}, {lots})"]
        if kind == "wake":
            return [f"m.wake_at({self.choice(WAKES)})"]
        return ["for k in range(self.levels):", f"    m.quote_{side}({self.price(side, ' + k')}, {lots})"]

    def statement(self, asks, depth, in_loop):
        kinds = ["local", "pair", "ask", "ask"] + ["state", "item", "shift"] * self.has_state
        kind = self.choice(kinds + ["if", "if", "for", "exit"] * (depth > 0))
        if kind == "ask" and asks:
            return self.ask(self.choice(asks), self.choice(["bid", "ask"]))
        if kind == "if":
            lines = [f"if {self.number()} > {self.number(0)}:", *self.block(asks, depth - 1, in_loop)]
            return lines + self.choice([[], ["else:", *self.block(asks, depth - 1, in_loop)]])
        if kind == "for":
            over = self.choice(["range(2)", "STEPS", f"range(min(whole({self.number(1)}, 9), 3))", "range(2, 0, -1)"])
            return [f"for x in {over}:", *self.block([ask for ask in asks if ask != "ladder"], 1, True, most=2)]
        if kind == "exit":
            return [f"if {self.number(1)} > 1:", "    " + self.choice(["break", "continue"] if in_loop else ["return"])]
        return [
            {
                "pair": f"x, y = both({self.number()}, y)",
                "state": f"self.{self.choice('ab')} {self.choice(['=', '+='])} tame({self.number()}) / 4",
                "item": f"self.recent[whole({self.number(1)}, 3)] = tame({self.number()})",
                "shift": f"self.recent = [tame({self.number(1)})] + self.recent[:2]",
            }.get(kind, f"{self.choice('xy')} = {self.number()}")
        ]

    def block(self, asks, depth, in_loop=False, most=3):
        statements = [self.statement(asks, depth - in_loop, in_loop) for _ in range(self.randint(1, most))]
        return indented(line for lines in statements for line in lines)

    def method(self, signature, first, asks, depth):
        body = [*indented(["x = y = 0", *first]), *self.block(asks, depth)]
        return [f"def {signature}:", *body, ""]

    def standing_asks(self):
        return [line for kind in self.asks for side in ("bid", "ask") for line in self.ask(kind, side)]

    def on_fill(self, anytime):
        if not self.has_state or self.random() >= 0.5:
            return []
        told = ["x, y = fill.lots, self.ticks(m, fill.price) + fill.is_maker", "self.b = tame(self.b + x + y)"]
        return self.method("on_fill(self, m, fill)", told, anytime, 1)

    def source(self):
        lines, anytime = [], [ask for ask in self.asks if ask in ("target", "wake")]
        if self.has_state:
            state = ["self.a = self.b = 0", "self.recent = [0.0] * 3"]
            lines += self.method(self.choice(["on_day(self, m)"] * 3 + ["on_start(self, m)"]), state, anytime, 0)
        lines += self.on_fill(anytime)
        lines += self.method("on_event(self, m)", self.standing_asks(), self.asks, 2)
        return PRELUDE + "\n" + "\n".join(indented(lines))


NAMES = tuple("abcdefgh")
JOINT_INPUTS = ["JOINT.open_pnl_usd / 20", "JOINT.day_pnl_usd / 100"]
# Each goes with one of the features.
JOINT_FEATURES = {
    "past": ["JOINT.ago(0.01)[NAMES[-1]].spread", "(JOINT[self.lead].volume - JOINT.ago(0.5)[self.lead].volume)"],
    "clock": ["JOINT.seconds_since_open * 100 % 5", "JOINT.seconds_to_close * 10 % 3"],
}
JOINT_WAKES = ["JOINT.seconds_since_open", "(JOINT.seconds_since_open // 900 + 1) * 900"]
ROLES = [[], ["target"], ["target"], ["quote"], ["quote", "ladder", "target"], ["stop", "quote", "target"]]


class JointWriter(Writer):
    """Puts an instrument in place of each m that Writer writes. JOINT stands for plain m until the end."""

    def __init__(self, seed, instruments):
        super().__init__(seed)
        self.names = NAMES[:instruments]
        # More makers than this would ask for more resting orders than a decision may.
        roles = [self.asks, *(self.choice(ROLES if k < 5 else ROLES[:3]) for k in range(1, instruments))]
        self.shuffle(roles)
        self.roles = dict(zip(self.names, roles, strict=True))
        self.asks = sorted({ask for role in roles for ask in role})
        self.operands += JOINT_INPUTS
        self.operands += [x for kind, xs in JOINT_FEATURES.items() if FEATURES[kind][0] in self.operands for x in xs]

    def about(self, text, name):
        return re.sub(r"\bm\b", f"JOINT[{name}]", text)

    def spelt(self, name):
        forms = [repr(name), repr(name), f"NAMES[{self.names.index(name)}]"]
        return self.choice(forms + ["self.lead"] * (name == self.names[0]))

    def those_that(self, kind):
        return tuple(name for name in self.names if kind in self.roles[name])

    def number(self, depth=2):
        return self.about(super().number(depth), self.spelt(self.choice(self.names)))

    def ask(self, kind, side, name=None):
        if kind == "wake" and self.random() < 0.5:
            return [f"JOINT.wake_at({self.choice(JOINT_WAKES)})"]
        name = name or self.spelt(self.choice(self.those_that(kind)))
        return [self.about(line, name) for line in super().ask(kind, side)]

    def standing_asks(self):
        lines = ["for name in NAMES:", "    y += tame(JOINT[name].bid_sz[0] - JOINT[name].ask_sz[0]) / 50"]
        for kind in self.asks:
            for side in ("bid", "ask")[: 1 if kind in ("target", "wake") else 2]:
                if self.random() < 0.3:
                    lines += [f"for name in {self.those_that(kind)}:", *indented(self.ask(kind, side, "name"))]
                else:
                    lines += [x for name in self.those_that(kind) for x in self.ask(kind, side, self.spelt(name))]
        return lines

    def on_fill(self, anytime):
        if self.random() < 0.3:
            return []
        lines = ["x, y = fill.lots, self.ticks(JOINT[fill.instrument], fill.price) + fill.is_maker"]
        lines += ["self.b = tame(self.b + x + y)"] * self.has_state
        if takers := self.those_that("target"):
            hedge = self.choice(takers)
            held = self.choice([name for name in self.names if name != hedge and self.roles[name]] or [hedge])
            test = self.choice([f"== {held!r}", f"!= {hedge!r}", f"in {(held, self.names[-1])}"])
            lines += [f"if fill.instrument {test}:", f"    JOINT[{hedge!r}].target(tame(-JOINT[{held!r}].position, 9))"]
        if self.random() < 0.2:
            lines += ["if abs(JOINT[fill.instrument].position) > 3:", "    JOINT[fill.instrument].target(0)"]
        return self.method("on_fill(self, m, fill)", lines, anytime, 1)

    def source(self):
        return f"NAMES = {self.names}\n{super().source()}\n    lead = {self.names[0]!r}\n".replace("JOINT", "m")


def strategy_of(seed, folder, instruments=1):
    path = Path(folder, f"random_{seed}_{instruments}.py" if instruments > 1 else f"random_{seed}.py")
    path.write_text((JointWriter(seed, instruments) if instruments > 1 else Writer(seed)).source())
    return runpy.run_path(str(path))["Random"]()


if __name__ == "__main__":
    count, *instruments = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        json.dump([strategy_of(seed, folder, *instruments).to_tree() for seed in range(count)], sys.stdout)
