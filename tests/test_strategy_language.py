"""The language of strategies means what Python means, and all else is an error that quotes its line."""

import decimal
import itertools
import math
import runpy
import textwrap
import time

import numpy as np
import pytest
from small_markets import book, market, run

import fxt

HEAD = """\
import math
from math import sqrt as root

import numpy as np

import fxt

TABLE = np.arange(6.0).reshape(2, 3)
SIZES = [1, 2, 3]
CONFIG = {"edge": 4}


def clip(x, low=-1, high=1):
    return min(max(x, low), high)


def endless(x):
    return endless(x)


class Peak:
    def __init__(self, start):
        self.value = start

    def update(self, x):
        self.value = max(self.value, x)


class Base(fxt.Strategy):
    def scaled(self, x):
        return 2 * x


class Mine(Base):
    rate: float = 0.5
    count: int = 3
    FIXED = 7

    def scaled(self, x):
        return super().scaled(x) + 1

    def counted(self, x):
        self.kept[0] += 1
        return x > 0

    @property
    def doubled(self):
        return 2 * self.rate

    @staticmethod
    def halved(x):
        return x / 2

    def on_day(self, m):
        self.kept = [0.0, 0.0]
        self.out = 0.0

    def on_event(self, m):
        x, y = m.column("x"), m.column("y")
"""


@pytest.fixture
def write(tmp_path):
    numbers = itertools.count()

    def strategy(body):
        path = tmp_path / f"mine_{next(numbers)}.py"
        path.write_text(HEAD + textwrap.indent(textwrap.dedent(body).strip(), " " * 8) + "\n", encoding="utf-8")
        return runpy.run_path(str(path))["Mine"]()

    return strategy


def compiled(strategy, xs, ys, **options):
    """Returns self.out after each pair of inputs."""
    data = fxt.synthetic(len(xs), days=1)
    result = fxt.backtest(data, policy=strategy, columns={"x": xs, "y": ys}, fee_per_lot=0, **options)
    return result.states(points=0)["out"].to_numpy()


class Inputs:
    def __init__(self, **values):
        self.column = values.__getitem__


def in_python(strategy, xs, ys):
    strategy.on_day(None)
    for x, y in zip(xs, ys, strict=True):
        strategy.on_event(Inputs(x=float(x), y=float(y)))
        yield float(strategy.out)


VALUES = [-7, -2.5, -1, -0.5, -0.1, 0, 0.1, 0.3, 0.5, 1, 1.5, 2, 2.5, 3, 1e-300, 5e15 + 1, 1e300, math.inf, math.nan]
PROGRAMS = """
self.out = (x and y) + 10 * (x or y) if abs(x) < 9 > abs(y) else not x
self.out = (x != y) + 2 * (x == y) + 4 * (x < y <= 2) + 8 * bool(x) + 16 * math.isnan(x) + 32 * math.isinf(y)
self.out = min(x, y) if y > 0 else max([x, y, 1])
self.out = round(x) + 3 * int(x) + math.floor(x) / 7 + math.ceil(x) / 11 if math.isfinite(x) else float("inf")
self.out = x % y if y and abs(x) < 1e15 * abs(y) else 0
self.out = x // y if y and abs(x) < 1e15 * abs(y) else 0
self.out = clip(x, high=y) + self.scaled(y) + self.doubled + self.halved(x) + self.FIXED + CONFIG["edge"] + root(4)
k = int(clip(x, -2, 1)) if x == x else 0; self.out = TABLE[k, 2] + TABLE[k][k] + SIZES[k] + len(TABLE) + TABLE.shape[1]
alias = self.kept; alias[x > 0] += 1; self.out = self.kept[0] * 100 + self.kept[1]
other = [5.0, 6.0]; chosen = other if x > y else self.kept; chosen[0] += 1; self.out = self.kept[0] * 100 + other[0]
self.kept = self.kept[1:] + [clip(x)]; copy = list(self.kept); copy[0] = 9; self.out = self.kept[0]
a, (b, c) = x, (y, 1); a, b = b, a; self.out = [a - k * c for k in range(self.count)][-1]
peak = Peak(0); peak.update(x); peak.update(y); self.out = peak.value
limit = None if x > 0 else y; self.out = 5 if limit is None else 6
self.out = sum([x, y]) + sum(SIZES[1:]) + sum((), y) + sum([x], start=2)
self.out = sum(k * x for k in range(int(clip(y, 0, 2)) if y == y else 1)) + sum(v for v in (x, y) if v > 0 if v < 3)
self.out = sum(sum(a * b for b in SIZES) for a in (x > 0, 4)) + sum((k for k in SIZES if k > y), 10)
self.out = any([x, y]) + 2 * all((x, y)) + 4 * any([]) + 8 * all([]) + 16 * any([x]) + 32 * all(v > 0 for v in (x, y))
self.out = any(k == 2 or SIZES[k + 1] > x for k in range(9)) + 2 * all(k < y and SIZES[k] < 3 for k in range(9))
self.out = any(self.counted(v) for v in (x, y, 1) if v != 2) + 2 * self.kept[0]
self.out = (x in (0, 0.5, -7)) + 2 * (y not in SIZES) + 4 * (x in [y + 0]) + 8 * (x in ()) + 16 * (0 < x in range(3))
self.out = math.copysign(x, y) + math.fabs(y) if y < 1 else math.copysign(x, -(y - y + 0.0) if y < 9 else y)
self.out = pow(x, 2) + math.pow(y, 1) if abs(x) < 9 else 0
self.out = np.sign(x) + 3 * np.isnan(y)
self.out = np.minimum(x, y)
self.out = np.maximum(x, y)
self.out = np.clip(x, y, 2)
self.out = np.clip(x, None if x > 1 else -1, y)
self.out = np.floor(x) / 7 + np.ceil(x) / 11 + np.sqrt(np.abs(y))
"""
LOOPS = """
self.out = 0
for k in range(int(clip(x, 0, 5)) if x == x else 2):
    if k == y:
        continue
    if k > 2 * y:
        break
    self.out += k + 1
else:
    self.out += 100

self.out = 0
start = round(clip(x, -1e6, 1e6)) if x == x else 0
for price in range(start + 2, start - 3, -2):
    for k, (size, weight) in enumerate(zip(SIZES, (1, y))):
        if size * weight > price:
            return
        self.out += k + price
"""


@pytest.mark.parametrize("body", [*PROGRAMS.strip().split("\n"), *LOOPS.split("\n\n")])
def test_each_construct_means_what_it_does_in_python(write, body):
    xs, ys = np.array(list(itertools.product(VALUES, repeat=2))).T
    np.testing.assert_array_equal(compiled(write(body), xs, ys), list(in_python(write(body), xs, ys)))


@pytest.mark.parametrize(
    ("expression", "x", "y", "expected"),
    [
        *[
            ("x / y", 1, 0, math.inf),
            ("x / y", 0, 0, math.nan),
            ("x // y", -1, 0, -math.inf),
            ("x % y", 1, 0, math.nan),
        ],
        *[("math.log(x)", 0, 0, -math.inf), ("math.log(x)", -1, 0, math.nan), ("math.log(x)", math.inf, 0, math.inf)],
        *[("math.exp(x)", 710, 0, math.inf), ("math.exp(x)", -math.inf, 0, 0), ("math.exp(x)", math.nan, 0, math.nan)],
        *[
            ("math.tanh(x)", -math.inf, 0, -1),
            ("math.tanh(x)", math.nan, 0, math.nan),
            ("math.sqrt(x)", -1, 0, math.nan),
        ],
        *[("x ** y", 0, -1, math.inf), ("x ** y", -8, 1 / 3, math.nan), ("x ** y", 10, 400, math.inf)],
        *[("int(x)", math.nan, 0, math.nan), ("round(x)", math.inf, 0, math.inf)],
    ],
)
def test_what_python_raises_on_is_infinite_or_nan(write, expression, x, y, expected):
    np.testing.assert_array_equal(compiled(write(f"self.out = {expression}"), [x] * 9, [y] * 9)[-1], expected)


def test_powers_have_pythons_special_cases_and_whole_results(write):
    pairs = list(
        itertools.product([-math.inf, -2, -1, 0, 0.5, 1, 10, math.inf, math.nan], [0, 1, 2, 3, 15, math.inf, math.nan])
    )
    pairs += [(2, -2), (-2, -3), (9, 0.5), (-1, -math.inf), (2, 1023), (2, -1074), (math.inf, -1), (-math.inf, 0.5)]
    xs, ys = np.array(pairs).T
    np.testing.assert_array_equal(compiled(write("self.out = x ** y"), xs, ys), [float(x) ** y for x, y in pairs])


def test_other_spellings_of_a_function_give_the_same(write):
    xs, ys = np.array(list(itertools.product(VALUES, repeat=2))).T
    for other, usual in [
        *((f"np.{name}(x)", f"math.{name}(x)") for name in ("exp", "log", "tanh")),
        *((f"{name}(x, y)", "x ** y") for name in ("pow", "math.pow")),
    ]:
        np.testing.assert_array_equal(*(compiled(write(f"self.out = {code}"), xs, ys) for code in (other, usual)))


def test_a_sum_adds_from_the_left_and_may_have_a_swept_length(write):
    assert compiled(write("self.out = sum([x, y, -x])"), [1e16] * 9, [1] * 9)[-1] == 1e16 + 1 - 1e16
    strategy, columns = write("self.out = sum(SIZES[k] for k in range(self.count))"), {"x": [0], "y": [0]}
    result = run([book(0)], policy=strategy, columns=columns, grid={"count": [0, 2, 3]})
    assert [result.states(row)["out"][-1].as_py() for row in range(3)] == [0, 3, 6]


def exact_tanh(x):
    return 1 - 2 / ((2 * x).exp() + 1)


RANDOM = np.random.default_rng(0)
WIDE, SMALL = 10 ** RANDOM.uniform(-320, 308, 1500), RANDOM.normal(size=1500) * 10 ** RANDOM.uniform(-12, 1.5, 1500)
BASES = np.concatenate([WIDE, 1 + SMALL.clip(-0.9, 0.9)[SMALL != 0]])


@pytest.mark.parametrize(
    ("expression", "exact", "xs", "ys"),
    [
        ("math.exp(x)", lambda x, y: x.exp(), np.concatenate([RANDOM.uniform(-740, 709, 1500), SMALL]), 0),
        ("math.log(x)", lambda x, y: x.ln(), BASES, 0),
        ("math.tanh(x)", lambda x, y: exact_tanh(x), np.concatenate([RANDOM.uniform(-3, 3, 1500), SMALL]), 0),
        ("x ** y", lambda x, y: x**y, BASES, RANDOM.uniform(-700, 700, len(BASES)) / np.log(BASES)),
    ],
    ids=["exp", "log", "tanh", "pow"],
)
def test_our_functions_are_within_two_units_in_the_last_place(write, expression, exact, xs, ys):
    ys, number = ys + np.zeros(len(xs)), decimal.Decimal
    with decimal.localcontext(decimal.Context(prec=50)):
        for x, y, ours in zip(xs, ys, compiled(write(f"self.out = {expression}"), xs, ys), strict=True):
            true = exact(+number(x), +number(y))
            assert abs(number(ours) - true) <= 2 * number(math.ulp(float(true))), (x, y)


MISTAKES = [
    ("while x: pass", "while cannot be compiled; write a for loop"),
    ("print(x)", "print cannot be compiled; pass compile=False"),
    ("self.out = np.exp(TABLE)", "a number is needed, not an array"),
    ("self.out = math.log1p(x)", r"write math.log\(1 \+ x\)"),
    ("self.out = divmod(x, y)[0]", "write x // y, x % y"),
    ("self.out = np.mean([x, y])", r"write sum\(xs\) / len\(xs\)"),
    ("self.out = pow(x, y, 2)", "pow cannot be compiled with 3 arguments"),
    ("self.out = math.sin(x)", "sin cannot be compiled"),
    ("self.out = max(v for v in SIZES)", "only in sum, any or all"),
    ("self.out = TABLE * 2", "loop over its items"),
    ("self.out = TABLE @ SIZES", "@ cannot be compiled"),
    ("self.out = (x > 0) & (y > 0)", "write and"),
    ("self.out = x in (1, math.nan)", "test with math.isnan"),
    ("self.out = {1: 2}[1]", "a dict cannot be compiled"),
    ("self.out = round(x, 2)", r"round\(x \* 100\) / 100"),
    ("self.out = rate", "write self.rate"),
    ("self.out = m.postion", 'm has no postion; did you mean "position"'),
    ("self.out = m.mid()", "a number cannot be called"),
    ("self.out = m.ago(1).position", "has only the book and the trades"),
    ("self.out = m.ago(m.ago(1).spread).mid", "cannot come from m.ago"),
    ("self.out = m.alpha[0]", "there are no alphas"),
    ('self.out = m.column("z")', 'there is no column "z"'),
    ("self.out = m.bid_px[10]", "an index is out of range"),
    ("self.total += x", "the state total may be read before it is set"),
    ("self.out = self.rates", 'did you mean "rate"'),
    ("self.rate = x", "rate is a parameter, which cannot change"),
    ("self.FIXED += 1", "is set in the class, so it is a constant"),
    ("SIZES[0] = 1", "what is outside the strategy is constant"),
    ("self.kept.append(x)", "a list has a fixed length"),
    ("self.kept += [x]", "cannot grow"),
    ("self.kept = self.kept + [x]", "has 2 parts at one time and 3 at another"),
    ("self.kept = [0.0] * int(x)", "a length must be fixed"),
    ("self.out = None", "use math.nan"),
    ("for k in range(int(x)): pass", r"may run more than 4096 times; .* range\(min\(n, 20\)\)"),
    ("for k in range(10**12): pass", "may run more than 4096 times"),
    ("for k in range(0.5): pass", "a range needs whole numbers"),
    ("self.kept = [0.0] * 10**9", "must be a small whole number"),
    ("for k in range(65): m.quote_bid(m.bid - k, 1)", "more than 64 resting orders"),
    ("for k in range(65): self.out += m.ago(k).mid", "more than 64 different times"),
    ("m.quote_bid(m.bid)", "m.quote_bid needs its argument lots"),
    ("m.target(1, price=2)", "has no argument price"),
    ("m.position = 1", "has no attributes to set"),
]


@pytest.mark.parametrize(("line", "message"), MISTAKES)
def test_a_mistake_is_quoted_with_what_to_write(write, line, message):
    with pytest.raises(fxt.SettingError, match=message) as raised:
        compiled(write(line), [0] * 9, [0] * 9)
    assert str(raised.value).startswith(f"mine_0.py, line {HEAD.count(chr(10)) + 1}: ")
    assert str(raised.value).endswith(f"\n    {line}")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("if x: z = 1\nself.out = z", "z may be read before it is set"),
        ("self.out = endless(x)", "write recursion as a for loop"),
        ("for a in range(4000):\n for b in range(4000):\n  for c in range(4000): pass", "too long"),
        ("for a in range(4000):\n for b in range(9): self.out = self.out * x + y", "too long"),
        ("z = [x]\nfor a in range(99): z = z + z", "too long"),
        ("z = [x]\nfor a in range(99): z = [z, z] if x > a else [z]\nself.kept = z", "too long|fixed|same object"),
        ("self.out = " + " + ".join(["x"] * 1500), "nests too deeply"),
    ],
    ids=range(7),
)
def test_what_would_take_for_ever_is_refused_quickly(write, body, message):
    strategy, began = write(body), time.perf_counter()
    with pytest.raises(fxt.SettingError, match=message):
        compiled(strategy, [0] * 9, [0] * 9)
    assert time.perf_counter() - began < 5


def test_what_cannot_be_reached_need_not_compile(write):
    assert compiled(write("if CONFIG['edge'] > 5: print(x)\nself.out = x"), [3] * 9, [0] * 9)[-1] == 3


def test_a_fault_names_the_row_the_event_and_the_line(write, device):
    strategy, xs = write("if x > 0:\n    self.out = SIZES[int(x * self.rate)]"), [0, 2, -50, 5, 9, 0]
    with pytest.raises(fxt.SettingError) as raised:
        run(
            [book(k) for k in range(6)],
            policy=strategy,
            columns={"x": xs, "y": xs},
            grid={"rate": [0.1, 1]},
            device=device,
        )
    assert str(raised.value).startswith("row 1 (cell_0001): at event 3 (2024-01-02T15:00:00.003")
    assert str(raised.value).endswith("there are 3 items\n    self.out = SIZES[int(x * self.rate)]")


def test_state_is_limited_and_is_not_shared_between_two_names():
    class Large(fxt.Strategy):
        size: int

        def on_day(self, m):
            self.past = [m.mid] * self.size

    class Shares(fxt.Strategy):
        def on_day(self, m):
            self.rows = [[0.0] * 2] * 2

    assert run([book(0)], policy=Large(size=512)).states().num_columns == 2 + 512
    for strategy, options, message in [
        (Large(size=513), {}, "more than 512 numbers"),
        (Large(), {"grid": {"size": [1, 2]}}, "a length must be fixed"),
        (Large(), {}, "Large.size has no value"),
        (Large(size=1.5), {}, "Large.size is a whole number, so it cannot be 1.5"),
        (Shares(), {}, r"self.rows\[1\] is the same object as self.rows\[0\]"),
    ]:
        with pytest.raises(fxt.SettingError, match=message):
            run([book(0)], policy=strategy, **options)


def test_a_network_of_32_by_32_agrees_with_numpy(device):
    hidden, output = np.random.default_rng(0).normal(size=(32, 32)) / 99, np.random.default_rng(1).normal(size=32)

    class Network(fxt.Strategy):
        def on_event(self, m):
            inputs = [m.bid_sz[k % 10] - m.ask_sz[k // 4] for k in range(32)]
            self.forecast = 0.0
            for weights, weight in zip(hidden, output):  # noqa: B905
                total = 0.0
                for k in range(32):
                    total += weights[k] * inputs[k]
                self.forecast += weight * math.tanh(total)
            m.target(1 if self.forecast > 0 else -1)

    data = fxt.synthetic(2000, days=1)
    table, result = data.to_arrow(), fxt.backtest(data, policy=Network(), fee_per_lot=0, device=device)
    sizes = {name: table[name].to_numpy().astype(float) for name in table.column_names if "_sz_" in name}
    inputs = np.array([sizes[f"bid_sz_{k % 10:02}"] - sizes[f"ask_sz_{k // 4:02}"] for k in range(32)])
    np.testing.assert_allclose(result.states(points=0)["forecast"], output @ np.tanh(hidden @ inputs), atol=1e-12)
    assert result.summary["n_fills"][0].as_py() > 10


def test_a_class_that_would_mislead_is_refused():
    class Typo(fxt.Strategy):
        threshold: float = 2
        max_lots: int = 3

        def on_day(self, m):
            m.target(min(self.threshold, 2 * self.max_lots))

        def on_tick(self, m):
            pass

    class Early(fxt.Strategy):
        def on_fill(self, m, fill):
            m.quote_bid(m.bid, 1)

    with pytest.raises(fxt.SettingError, match="cannot have an __init__"):
        type("Made", (fxt.Strategy,), {"__init__": lambda self: None})
    with pytest.raises(fxt.SettingError, match="did you mean threshold"):
        Typo(treshold=1)
    with pytest.raises(fxt.SettingError, match="to try several, use the grid"):
        Typo(threshold=[1, 2])
    for policy, message in [
        (Typo(), "nothing calls Typo.on_tick"),
        (Early(), "belongs in on_event"),
        (Typo, "call it"),
    ]:
        with pytest.raises(fxt.SettingError, match=message):
            run([book(0)], policy=policy)
    del Typo.on_tick
    assert run([book(0), book(1)], policy=Typo(), grid={"threshold": [3, 4]}).summary["volume_lots"].to_pylist() == [
        6,
        8,
    ]
    for options, message in [
        ({"threshold": 0.5}, "does not reach"),
        ({"grid": {"max_lots": [1]}}, "rename the parameter"),
    ]:
        with pytest.raises(fxt.SettingError, match=message):
            run([book(0)], policy=Typo(), **options)
    with pytest.raises(fxt.SettingError, match="cannot be a child"):
        fxt.Ensemble([Typo()], "mean")


def test_editing_the_file_does_not_change_a_class_that_is_loaded(write, tmp_path):
    strategy = write("self.out = x + 1")
    (tmp_path / "mine_0.py").write_text(HEAD + "        self.out = x - 1\n")
    assert compiled(strategy, [3] * 9, [0] * 9)[-1] == 4
    runpy.run_path(str(tmp_path / "mine_0.py"))
    with pytest.raises(fxt.SettingError, match="has changed since Python read it"):
        compiled(strategy, [3] * 9, [0] * 9)


def test_without_its_source_a_strategy_still_runs_as_python(capsys):
    names = {"fxt": fxt}
    exec("class Typed(fxt.Strategy):\n def on_event(self, m): print(m.bid); m.target(sum([1, 1]))", names)
    with pytest.raises(fxt.SettingError, match="keeps no source for on_event.*compile=False"):
        run([book(0)], policy=names["Typed"]())
    result = fxt.backtest(
        market([book(0), book(1, 105)]), policy=names["Typed"](), fee_per_lot=0, latency_ns=0, compile=False
    )
    assert capsys.readouterr().out == "100.0\n105.0\n"
    assert result.summary["total_pnl_usd"].to_pylist() == [8]


def test_an_exception_under_python_comes_from_the_users_own_line():
    class Divides(fxt.Strategy):
        def on_event(self, m):
            m.target(1 / m.position)

    with pytest.raises(ZeroDivisionError) as raised:
        fxt.backtest(fxt.synthetic(100_000), policy=Divides(), fee_per_lot=0, compile=False)
    assert raised.traceback[-1].name == "on_event"
