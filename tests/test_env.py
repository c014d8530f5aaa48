"""Environments: their episodes, rewards and observations, against hand calculations and backtests."""

import math

import gymnasium
import numpy as np
import pyarrow as pa
import pytest
from gymnasium.spaces import Box, Discrete
from gymnasium.utils.env_checker import check_env
from processes import run_python
from small_markets import START, book, market

import fxt

COSTS = {"fee_per_lot": 1.25, "latency_ns": "1ms"}


@pytest.fixture(scope="module")
def data():
    return fxt.synthetic(60_000, days=3)


class Holding(fxt.Agent):
    actions = Discrete(3, start=-1)

    def act(self, m, action):
        m.target(action)

    def observe(self, m):
        return [m.position, m.mid, m.episode_left, m.entry_price]


class Quoting(fxt.Agent):
    actions = Box(0, 2, (2,))

    def act(self, m, action):
        m.quote_bid(m.bid - math.floor(action[0]) * m.tick_size, 2)
        m.quote_ask(m.ask + math.floor(action[1]) * m.tick_size, 2)

    def observe(self, m):
        return [m.position, m.day_pnl_usd, m.queue_ahead(m.bid), m.volume - m.ago(9).volume, m.features]


def play(env, actions, seed=0):
    """Returns the observations, with the first, and then the rewards, terminated and truncated."""
    steps = [[np.array(env.reset(seed=seed)[0])], [], [], []]
    for action in actions:
        for part, output in zip(steps, env.step(action), strict=False):
            part.append(np.array(output))
    return [np.array(part) for part in steps]


def test_an_episode_by_hand(device):
    events = [book(0, 100), book(12, 102), book(19, 104), book(25, 107, spread=3)]
    settings = {"latency_ns": "3ms", "response_latency_ns": "9ms", "fee_per_lot": 0.25, "device": device}
    env = fxt.Env(market(events), Holding(), step="10ms", episode="25ms", **settings)
    observations, rewards, terminated, truncated = play(env, [1, 1, 1])
    # It buys at 101 after 3 ms, and hears of that after 12. The close sells at 107.
    assert observations == pytest.approx(
        np.array([[0, 100.5, 1, 0], [0, 100.5, 0.6, 0], [1, 104.5, 0.2, 101], [1, 108.5, 0, 101]])
    )
    assert list(rewards) == [0, 104.5 - 101 - 0.25, 107 - 104.5 - 0.25]
    assert (list(terminated), truncated.any()) == ([False, False, True], False)
    assert (env.episode["start"].value, env.episode["first_event"], env.episode["last_event"]) == (START, 0, 3)


class Watching(Holding):
    def observe(self, m):
        return [(m.column("fine") - 1) * 2**40, m.column("coarse")]


def test_a_column_is_read_in_full_precision(device):
    events, columns = [book(10 * k, 100) for k in range(4)], {"fine": 1 + np.arange(4) / 2**40, "coarse": np.ones(4)}
    env = fxt.Env(market(events), Watching(), step=1, columns=columns, fee_per_lot=0, device=device)
    assert play(env, [0, 0, 0])[0].tolist() == [[0, 1], [1, 1], [2, 1], [3, 1]]


def view_of(data, first, last):
    table = data.to_arrow().slice(first, last + 1 - first)
    return fxt.load(table, tick_size=data.tick_size, multiplier=data.multiplier)


class Scripted(fxt.Strategy):
    """Quoting, with its actions in columns."""

    def on_event(self, m):
        if not math.isnan(m.column("bid")):
            m.quote_bid(m.bid - math.floor(m.column("bid")) * m.tick_size, 2)
            m.quote_ask(m.ask + math.floor(m.column("ask")) * m.tick_size, 2)


def test_an_episodes_rewards_add_up_to_a_backtest_of_its_actions(data, device):
    env = fxt.VectorEnv(data, Quoting(), 6, step=25, episode=2500, autoreset_mode="Disabled", device=device, **COSTS)
    actions = np.random.default_rng(0).uniform(0, 2, (100, 6, 2)).astype(np.float32)
    _, rewards, terminated, _ = play(env, actions)
    assert terminated[-1].all() and not terminated[:-1].any()
    for k, episode in enumerate(env.episodes.to_pylist()):
        view = view_of(data, episode["first_event"], episode["last_event"])
        each = np.append(np.repeat(actions[:, k], 25, axis=0), [[np.nan] * 2], axis=0)
        columns = {"bid": each[:, 0], "ask": each[:, 1]}
        row = fxt.backtest(view, policy=Scripted(), columns=columns, decision_stride=25, **COSTS).summary.to_pylist()[0]
        assert rewards[:, k].sum() == pytest.approx(row["total_pnl_usd"], abs=1e-9) and row["n_fills"] > 10


def test_a_fill_before_the_first_observation_counts_in_the_first_reward(device):
    class Long(Holding):
        def on_day(self, m):
            m.target(1)

    events = [book(10 * k) for k in range(3)]
    env = fxt.Env(market(events), Long(), step="10ms", latency_ns=0, fee_per_lot=0.25, device=device)
    # Half the spread and the fee, on the way in and at the close.
    assert play(env, [1, 1])[1].tolist() == [-0.75, -0.75]


def lean_against(observations):
    return np.stack([observations[:, 0] > 0, observations[:, 0] < 0], axis=1).astype(np.float32)


class Leaning(fxt.Strategy):
    """Quoting under lean_against."""

    def on_event(self, m):
        m.quote_bid(m.bid - (m.position > 0) * m.tick_size, 2)
        m.quote_ask(m.ask + (m.position < 0) * m.tick_size, 2)


def test_an_evaluation_is_the_backtest_of_the_same_strategy_also_when_its_row_is_run_again(data, tmp_path):
    train, test = data.split(0.34)
    env = fxt.VectorEnv(train, Quoting(), step=7, episode=700, **COSTS)
    result, expected = (
        env.evaluate(lean_against, test),
        fxt.backtest(test, policy=Leaning(), decision_stride=7, **COSTS),
    )
    assert result.fills().equals(expected.fills()) and len(result.fills()) > 200
    assert np.array_equal(result.periods, expected.periods)
    ours, theirs = (one.plot.latency().data[0] for one in (result, expected))
    assert list(ours.y) == list(theirs.y) and len(set(ours.y)) > 3
    assert result.explain(0, 1)["method"] == "act"

    with pytest.warns(fxt.FxtWarning, match="that the agent was trained on"):
        env.evaluate(lean_against, train).report(tmp_path / "report.html")
    assert "Not a fair test" in (tmp_path / "report.html").read_text()


def test_random_actions_are_kept_for_the_tables_of_an_evaluation(data):
    env = fxt.VectorEnv(fxt.synthetic(1000, seed=1), Holding(), step="20min", **COSTS)
    result = env.evaluate(lambda observations: np.random.default_rng().integers(-1, 2, len(observations)), data)
    assert sum(result.trades()["pnl_usd"].to_pylist()) == pytest.approx(result.summary["total_pnl_usd"][0].as_py())


@pytest.mark.gpu
@pytest.mark.parametrize(("step", "episode"), [("5s", "10min"), (40, 2000), ("1h", None)])
def test_the_devices_give_identical_episodes(data, step, episode):
    actions = np.random.default_rng(1).uniform(0, 2, (150, 300, 2)).astype(np.float32)
    cpu, gpu = (
        play(fxt.VectorEnv(data, Quoting(), 300, step=step, episode=episode, device=device, **COSTS), actions)
        for device in ("cpu", "cuda")
    )
    assert all(map(np.array_equal, cpu, gpu)) and cpu[0][..., 0].any() and cpu[2].any()


@pytest.mark.parametrize("step", ["30s", 9])
def test_later_events_change_no_earlier_observation_or_reward(step, device):
    table, other = (fxt.synthetic(3000, days=1, seed=seed).to_arrow() for seed in (0, 1))
    cut = table["ts_recv"][1999].value
    later = other.filter(pa.array(other["ts_event"].cast(pa.int64()).to_numpy() > cut))
    actions, played = np.random.default_rng(2).uniform(0, 2, (3000, 1, 2)), []
    for events in (table, pa.concat_tables([table.slice(0, 2000), later])):
        data = fxt.load(events, tick_size=0.25, multiplier=50)
        env = fxt.VectorEnv(data, Quoting(), step=step, autoreset_mode="Disabled", device=device, **COSTS)
        played.append(play(env, actions))
    steps = 1999 // 9 if step == 9 else (cut - 1 - table["ts_recv"][0].value) // (30 * 10**9)
    (seen, rewards, *_), (seen_too, rewards_too, *_) = played
    assert np.array_equal(seen[: steps + 1], seen_too[: steps + 1]) and seen[:steps, 0, 0].any()
    assert np.array_equal(rewards[:steps], rewards_too[:steps]) and not np.array_equal(seen, seen_too)


def test_features_are_the_built_in_ones(data, device):
    env = fxt.VectorEnv(data, Quoting(), 50, step=10, episode=100, device=device, **COSTS)
    observations, first = np.asarray(env.reset(seed=1)[0]), env.episodes["first_event"].to_numpy()
    assert np.array_equal(observations[:, 4:], np.asarray(fxt.features(data, device="cpu"))[first])


def test_starts_are_uniform_over_the_tradable_times_at_which_an_episode_fits(device):
    # The book is crossed from 30 to 60 ms, and an episode cannot start after 80.
    data = market([book(0), book(1), book(30, spread=-1), book(60), book(100)])
    env = fxt.VectorEnv(data, Holding(), 20_000, step="5ms", episode="20ms", device=device, **COSTS)
    env.reset(seed=5)
    starts = (env.episodes["start"].cast(pa.int64()).to_numpy() - START) / 1e6
    counts, _ = np.histogram(starts, np.arange(0, 101, 10))
    assert counts == pytest.approx([4000] * 3 + [0] * 3 + [4000] * 2 + [0] * 2, rel=0.06)
    assert [bool(np.asarray(env.step(np.zeros(20_000))[2]).mean() == (k == 3)) for k in range(4)] == [True] * 4


@pytest.mark.parametrize("mode", list(gymnasium.vector.AutoresetMode))
def test_each_autoreset_mode_is_as_in_gymnasiums_own_vector_environment(data, mode):
    options = {"step": "40s", "episode": 60, **COSTS}
    ours = fxt.VectorEnv(data, Quoting(), 5, autoreset_mode=mode, **options)
    theirs = gymnasium.vector.SyncVectorEnv([lambda: fxt.Env(data, Quoting(), **options)] * 5, autoreset_mode=mode)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    assert np.array_equal(ours.reset(seed=3)[0], theirs.reset(seed=3)[0])
    ours.action_space.seed(0)
    ends = 0
    for _ in range(60):
        actions = ours.action_space.sample()
        (*got, info), (*wanted, wanted_info) = ours.step(actions), theirs.step(actions)
        assert all(map(np.array_equal, got, wanted)) and info.keys() == wanted_info.keys()
        assert all(map(np.array_equal, info.get("final_obs", ()), wanted_info.get("final_obs", ())))
        ends += got[2].sum()
        if mode == gymnasium.vector.AutoresetMode.DISABLED and got[2].any():
            assert np.array_equal(*(env.reset(options={"reset_mask": got[2]})[0] for env in (ours, theirs)))
    assert ends > 20


@pytest.mark.filterwarnings("error", "ignore:.*(normalized space|render modes)")
@pytest.mark.parametrize("agent", [Holding(), Quoting(), fxt.agents.MarketMaker(), fxt.agents.Execution(lots=-5)])
def test_gymnasiums_checker_passes(data, agent, device):
    check_env(fxt.Env(data, agent, episode="1min", device=device, **COSTS))


class Following(fxt.Agent):
    """Its action is a depth, at which on_event follows the touch."""

    actions = Discrete(2)

    def on_day(self, m):
        self.depth = math.nan

    def act(self, m, action):
        self.depth = action

    def on_event(self, m):
        m.quote_bid(m.bid - self.depth * m.tick_size, 1)

    def observe(self, m):
        return [m.working(m.bid), m.working(m.bid - m.tick_size)]


class Resting(Following):
    def act(self, m, action):
        m.quote_bid(m.bid - action * m.tick_size, 1)

    def on_event(self, m):
        self.depth = m.bid


@pytest.mark.parametrize(("agent", "seen"), [(Following(), [1, 0]), (Resting(), [0, 1])])
def test_orders_rest_until_the_method_that_asks_for_them_runs_again(agent, seen, device):
    data = market([book(0), book(2), book(5, 101), book(50, 101)])
    env = fxt.Env(data, agent, step="10ms", latency_ns=0, fee_per_lot=0, device=device)
    assert list(play(env, [0])[0][-1]) == seen


@pytest.mark.parametrize("sign", [1, -1])
def test_execution_is_rewarded_against_the_arrival_price(sign, device):
    events = [book(10 * k, 100 + sign * k) for k in range(5)]
    agent = fxt.agents.Execution(lots=3 * sign, penalty_ticks=2)
    env = fxt.Env(market(events), agent, step="10ms", latency_ns="1ms", fee_per_lot=0.25, device=device)
    _, rewards, terminated, _ = play(env, [2, 0, 2, 0])
    # Half the spread and the fee on each, 2 ticks of drift on the second, and 4 with the penalty on the one left.
    assert terminated[-1] and rewards.sum() == pytest.approx(-(0.75 + 2.75 + 0.75 + 4 + 2))


@pytest.mark.parametrize(("lots", "points"), [(2, 1), (5, 1.5 + 2 * 2.5), (10, 1.5 + 3 * 2.5 + 4 * (2.5 + 1))])
def test_lots_that_execution_leaves_walk_the_book_and_pay_the_fee(view, lots, points, device):
    # Six lots lie within 3 ticks, so the next four reach 2 ticks further, and lie 1 further on average.
    events = view.events([(10 * k, [(9999, 50)], [(10_000, 3), (10_002, 3)], None) for k in range(3)])
    agent = fxt.agents.Execution(lots=view.sign * lots, penalty_ticks=0)
    env = fxt.Env(market(events, multiplier=10), agent, step="10ms", fee_per_lot=0.25, fee_bps=4, device=device)
    fees = lots * (0.25 + 10 * view.price(9999.5) * 4e-4)
    assert play(env, [0, 0])[1].sum() == pytest.approx(-10 * points - fees)


def test_an_agent_that_waits_is_judged_against_its_first_step():
    data = market([book(10 * k, 100 + k) for k in range(9)])
    env = fxt.Env(market([book(-99), book(-1)]), fxt.agents.Execution(lots=1), step="10ms", episode="40ms", **COSTS)
    (row,) = env.evaluate(lambda observations: 2 * (observations[:, 1] < 0.3), data).execution().to_pylist()
    assert (row["arrival_mid"], row["price"], row["arrival_cost_ticks"]) == (100.5, 104, 3.5)


@pytest.mark.parametrize("episode", ["40ms", 4])
def test_in_an_evaluation_the_time_left_runs_down_once_for_each_episode(episode):
    env, seen = fxt.Env(market([book(k - 99) for k in range(99)]), Holding(), step="10ms", episode=episode, **COSTS), []
    env.evaluate(lambda x: seen.append(x[0, 2]) or [0], market([book(10 * k) for k in range(8)]))
    assert seen == [1, 0.75, 0.5, 0.25, 1, 0.75, 0.5]


def test_whole_days_are_drawn_by_their_length():
    hour = 3_600_000
    data = market([book(ms) for ms in (0, 3 * hour, 24 * hour, 25 * hour, 48 * hour, 48 * hour + 1)])
    env = fxt.VectorEnv(data, Holding(), 4000, **COSTS)
    env.reset(seed=0)
    assert np.bincount(env.episodes["first_event"], minlength=5) / 4000 == pytest.approx(
        [0.75, 0, 0.25, 0, 0], abs=0.03
    )


def test_a_report_names_the_step_and_refuses_an_act_that_has_changed(data, tmp_path):
    train, test = data.split(0.34)
    env, depth = fxt.VectorEnv(train, Quoting(), step=7, episode=700, **COSTS), [0]
    result = env.evaluate(lambda observations: np.full((len(observations), 2), depth[0]), test, step=50)
    result.report(tmp_path / "report.html")
    assert "It acts every 50 events" in (tmp_path / "report.html").read_text()
    depth[0] = 1
    with pytest.raises(fxt.DataError, match="no longer gives the actions"):
        result.report(tmp_path / "report.html")


def test_execution_never_overshoots(data):
    env = fxt.VectorEnv(
        data, fxt.agents.Execution(lots=4, clip=3), 500, step=3, episode=300, fee_per_lot=0, latency_ns="9s"
    )
    left = play(env, np.random.default_rng(0).integers(0, 3, (100, 500)))[0][..., 0]
    assert left.min() == 0 and (left[-1] == 0).mean() > 0.5


def test_memory_is_flat_over_100_000_steps(device):
    # The features are 88 MB, and the episodes leave far more garbage than that.
    growth = run_python(f"""
        import numpy as np, psutil, fxt

        data, actions = fxt.synthetic(1_000_000), np.random.default_rng(0).integers(0, 4, (1000, 8, 2))
        env = fxt.VectorEnv(data, fxt.agents.MarketMaker(), 8, step=10, episode=200, device="{device}", fee_per_lot=1)
        env.reset(seed=0)
        sizes = []
        for _ in range(100):
            for action in actions:
                env.step(action)
            sizes.append(psutil.Process().memory_info().rss)
        print(max(sizes[50:]) - max(sizes[:50]), max(sizes) - sizes[0])
    """)
    late, whole = map(int, growth.split())
    assert late < 4e6 and whole < 40e6
