"""Calls on several instruments that run, or could, but would mislead."""

import math
import warnings

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from small_markets import book, market, ns

import fxt
from fxt._cli import main
from fxt._report.evidence import Replay

FREE = {"latency_ns": 0, "fee_per_lot": 0}
DAY = 86_400_000


def quiet(*times, **options):
    return market([book(ms) for ms in times or (0, 1, 2)], **options)


def pair():
    """a's book comes first."""
    return {"a": quiet(0, 2, 4), "b": quiet(1, 3, 5)}


def warnings_of(data, policy, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fxt.backtest(data, policy=policy, **FREE | options)
    return [str(warning.message) for warning in caught]


class Follow(fxt.Strategy):
    def on_event(self, m):
        m["a"].target(m["b"].mid > 0)


def test_copies_of_an_instrument_are_no_more_evidence():
    data = fxt.synthetic(20_000)
    alone = fxt.backtest({"a": data}, fxt.imbalance, **FREE).summary.to_pylist()[0]
    copies = fxt.backtest(dict.fromkeys("abcd", data), fxt.imbalance, **FREE)
    line = copies.summary.to_pylist()[0]
    for name in ("t_stat", "sharpe_ann", "sortino_ann"):
        assert alone[name] is not None
        assert line[name] is None
        assert copies.by_instrument()[name].to_pylist() == [alone[name]] * 4
    assert line["sharpe_daily"] == pytest.approx(alone["sharpe_daily"])
    with pytest.raises(fxt.SettingError, match="round trips overlap; rank by sharpe_daily"):
        copies.best(by="sharpe_ann")


class FromOpen(fxt.Strategy):
    of: str = "b"

    def on_day(self, m):
        self.open = m[self.of].mid

    def on_event(self, m):
        m["a"].target(m["b"].mid > self.open)


class Waits(FromOpen):
    def on_event(self, m):
        if math.isnan(self.open):
            self.open = m["b"].mid
        super().on_event(m)


class Last(FromOpen):
    def on_event(self, m):
        super().on_event(m)
        self.open = m["b"].mid


class Average(fxt.Strategy):
    def on_day(self, m):
        self.gap = 0.0

    def on_event(self, m):
        self.gap += 0.1 * (m["a"].mid - m["b"].mid - self.gap)
        m["a"].target(self.gap < 0)


class Guarded(Average):
    def on_event(self, m):
        if not math.isnan(m["b"].mid):
            super().on_event(m)


class WithEma(fxt.Strategy):
    def on_day(self, m):
        self.gap = fxt.Ema(1)

    def on_event(self, m):
        m["a"].target(self.gap.update(m["a"].mid - m["b"].mid, m) < 0)


@pytest.mark.parametrize(("policy", "name"), [(FromOpen(), "open"), (Average(), "gap")])
def test_state_that_takes_in_a_book_before_it_comes(policy, name):
    (warning,) = warnings_of(pair(), policy)
    assert warning.startswith(f'self.{name} takes in m["b"] before that has a book on 1 of the 1 days')


@pytest.mark.parametrize("policy", [FromOpen(of="a"), Waits(), Last(), Guarded(), WithEma()], ids=repr)
def test_state_that_is_safe_from_a_late_book(policy):
    assert warnings_of(pair(), policy) == []


def test_only_the_days_with_a_late_book_count():
    data = {"a": quiet(0, 2, DAY + 1, DAY + 3), "b": quiet(1, 3, DAY, DAY + 2)}
    assert "1 of the 2 days" in warnings_of(data, FromOpen())[0]


class Hedged(fxt.Strategy):
    made: str = "a"

    def on_event(self, m):
        m["a"].quote_bid(100, 1)

    def on_fill(self, m, fill):
        if fill.instrument == self.made:
            m["b"].target(-1)


def test_a_fill_compared_with_a_misspelt_name():
    assert warnings_of(pair(), Hedged(made="b")) == []
    with pytest.raises(fxt.SettingError, match='fill.instrument is never "A"; did you mean "a"'):
        fxt.backtest(pair(), policy=Hedged(made="A"), **FREE)


def test_asking_m_whose_event_it_is():
    class Asks(fxt.Strategy):
        def on_event(self, m):
            m.target(m.instrument == "a")

    with pytest.raises(fxt.SettingError, match="m has no instrument; name each yourself"):
        fxt.backtest(pair(), policy=Asks(), **FREE)


@pytest.mark.parametrize(("lot_size", "setting"), [(0.001, "maker_fee_bps"), (0.1, "fee_bps")])
def test_the_fee_plot_weighs_lots_by_value(lot_size, setting):
    # a makes 3 lots and takes 1, at 100 each. b takes 200 lots, at 0.1 or at 10 each.
    trades = [book(ms, trade=("sell", 99, 1)) for ms in (2, 4, 6)]

    class Maker(fxt.Strategy):
        def on_event(self, m):
            if m["a"].trades_today == 0 and m["a"].position < 2:
                m["a"].quote_bid(100, 1)
            elif m["a"].position == 2:
                m["a"].quote_ask(101, 1)
            m["b"].target(100)

    a = market([book(0), *trades[:2], book(6), book(8, trade=("buy", 102, 1))])
    result = fxt.backtest({"a": a, "b": quiet(0, 8, lot_size=lot_size)}, policy=Maker(), latency_ns=0, fee_bps=1)
    assert result.by_instrument().select(["volume_lots", "maker_share"]).to_pydict() == {
        "volume_lots": [4, 200],
        "maker_share": [0.75, 0],
    }
    assert Replay(result, 0).fee["setting"] == setting


class Clocks(fxt.Strategy):
    def on_event(self, m):
        m["b"].target(m["a"].seconds_since_open > 0)


class JointClock(Clocks):
    def on_event(self, m):
        m["b"].target(m["a"].seconds_since_open > 0 and m.seconds_to_close > 0)


def test_the_joint_close_needs_every_instruments_hours():
    data = {"a": quiet(hours="09:00-17:00 UTC"), "b": quiet()}
    fxt.backtest(data, policy=Clocks(), **FREE)
    with pytest.raises(fxt.DataError, match=r'instrument "b".*open and close are not known'):
        fxt.backtest(data, policy=JointClock(), **FREE)


def test_one_number_of_lots_for_lots_of_different_sizes():
    data = {"a": quiet(), "b": quiet(lot_size=0.01)}
    for name in ("max_lots", "fee_per_lot"):
        (warning,) = warnings_of(data, Follow(), **{name: 2})
        assert warning.startswith(f'{name} is the same for every instrument, but a lot is 1 of "a" and 0.01 of "b"')
        assert warnings_of(data, Follow(), **{name: {"a": 2, "b": 2}}) == []


def test_an_instrument_whose_data_ends_early():
    def over(days):
        return quiet(*(day * DAY + ms for day in days for ms in (0, 1)))

    (warning,) = warnings_of({"a": over(range(6)), "b": over(range(2))}, Follow())
    assert warning.startswith('"b" runs only from 2024-01-02T15') and "2 of the 6 dates" in warning
    assert warnings_of({"a": over(range(6)), "b": over([0, 5])}, Follow()) == []


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [0.9], "b": [0.2]}, r"named after instruments \(a, b\)"),
        ({"instrument": ["a"], "p": [0.9]}, "column instr"),
    ],
)
def test_one_table_with_the_alphas_of_several(columns, message):
    with pytest.raises(fxt.SettingError, match=message):
        fxt.backtest(pair(), pa.table({"available_at": [ns(1)], **columns}), **FREE)


def test_an_ignored_instrument_needs_no_settings():
    data = pair() | {"unused": quiet()}
    result = fxt.backtest(data, policy=Follow(), latency_ns=0, fee_per_lot={"a": 1, "b": 2})
    assert result.summary["total_fees_usd"].to_pylist() == [2]
    with pytest.raises(fxt.SettingError, match='fee_per_lot leaves out the instrument "b"'):
        fxt.backtest(data, policy=Follow(), latency_ns=0, fee_per_lot={"a": 1, "unused": 2})


@pytest.mark.parametrize(
    ("data", "advice"), [([quiet(), quiet()], "several in a dict by name"), ({"a": "a.dbn"}, "each of its paths")]
)
def test_data_that_is_nearly_a_dict_of_datasets(data, advice):
    with pytest.raises(fxt.SettingError, match=advice):
        fxt.backtest(data, fxt.imbalance, **FREE)


def test_the_command_line_can_give_one_instrument_the_default(tmp_path):
    path = str(tmp_path / "market.parquet")
    pq.write_table(fxt.synthetic(2000).to_arrow(), path)
    flags = ["--dataset", "a", path, "--dataset", "b", path, "--alphas", "imbalance", "--fee-per-lot", "0"]
    assert not main(["run", *flags, "--max-lots", "a=1", "--max-lots", "b=None", "--out", str(tmp_path / "run")])
