"""What goes wrong with a dict of datasets, and what the user is told."""

import warnings

import pytest
from small_markets import book, market, order_table

import fxt

FREE = {"latency_ns": 0, "fee_per_lot": 0}
DAY = 86_400_000
TWO = [0.5, 0.5]


def quiet(*times, **options):
    return market([book(ms) for ms in times or (0, 1)], **options)


def pair():
    return {"perp": quiet(), "spot": quiet()}


def run(data=None, alphas=None, **options):
    return fxt.backtest(pair() if data is None else data, alphas, **{"policy": fxt.Target("1")} | FREE | options)


def warnings_of(*arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run(*arguments, **options)
    return [str(warning.message) for warning in caught]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "empty dict"),
        ([7], "name is text, such as '7'"),
        (["a[1]"], "without brackets"),
        (["a\0b"], "printable"),
        ([""], "cannot be empty"),
    ],
)
def test_names(names, message):
    data = {name: quiet() for name in names}
    with pytest.raises(fxt.SettingError, match=message):
        run(data)
    with pytest.raises(fxt.SettingError, match=message):
        fxt.simulate(data, order_table([(0, "new", 1, "buy", 1)]))


def test_a_name_stays_as_it_is_written():
    names = ['RIOT@41 "x"', "%d.é", "0"]
    result = run({name: quiet() for name in names}, grid={"fee_per_lot[%d.é]": [3]}, max_lots=dict.fromkeys(names, 1))
    assert result.by_instrument().select([0, 2]).to_pydict() == {"instrument": names, "total_fees_usd": [0, 6, 0]}


def test_a_value_that_is_no_dataset():
    with pytest.raises(fxt.SettingError, match=r"data\['b'\] must be an fxt.Dataset, not a str"):
        run({"a": quiet(), "b": "b.dbn"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fee_bps": {"perp": 1, "sopt": 2}}, 'fee_bps names the instrument "sopt".*did you mean "spot"'),
        ({"fee_bps": {"perp": 1}}, 'fee_bps leaves out the instrument "spot"'),
        ({"latency_ns": {"perp": "1ms"}}, 'latency_ns leaves out the instrument "spot"'),
        ({"max_lots": {"spot": 1}}, 'max_lots leaves out the instrument "perp"'),
        ({"fee_bps": {}}, "fee_bps is an empty dict"),
        ({"fee_bps": {"perp": 1, "spot": -2}}, 'instrument "spot": fee_bps must be a number from 0'),
        ({"threshold": {"perp": 0.1, "spot": 0.2}}, "threshold must be the same for every instrument"),
        ({"min_lots": 3, "max_lots": {"perp": 3, "spot": 2}}, r'instrument "spot": min_lots \(3\) is above max_lots'),
        ({"fee_bps[spot]": 1}, "outside a grid write a dict"),
        ({"grid": {"latency_ns[future]": [0]}}, 'names the instrument "future".*it has perp, spot'),
        ({"grid": {"latncy_ns[spot]": [0]}}, 'did you mean "latency_ns"'),
        ({"grid": {"threshold[spot]": [0.1]}}, "threshold must be the same for every instrument"),
        ({"grid": {"latency_ns": [{"perp": 0, "spot": 0}]}}, r"latency_ns\[spot\]"),
        ({"alphas": TWO}, "alphas must be a dict by instrument"),
        ({"alphas": {}}, "alphas is an empty dict"),
        ({"alphas": {"perp": TWO}}, 'alphas leaves out the instrument "spot"'),
        ({"alphas": {"perp": TWO, "Spot": TWO}}, 'alphas names the instrument "Spot".*did you mean "spot"'),
        ({"alphas": {"prep": TWO, "sopt": TWO}}, 'did you mean "perp"'),
        ({"columns": {"x": TWO}}, r"columns\['x'\] must be a dict by instrument"),
        (
            {"columns": {"x": {"prep": TWO, "sopt": TWO}}},
            r"dict by instrument, whose keys are among \['perp', 'spot'\]",
        ),
        ({"columns": {"x": {"perp": TWO, "sopt": TWO}}}, 'did you mean "spot"'),
        (
            {"columns": {"x": {"perp": TWO}}, "policy": fxt.Target("x")},
            'instrument "spot": a policy reads the column "x"',
        ),
        ({"columns": {"perp": {"x": TWO}, "spot": {"x": TWO}}}, "the column's name comes first"),
    ],
)
def test_settings_and_inputs(options, message):
    with pytest.raises(fxt.SettingError, match=message):
        run(**options)


def test_the_grid_may_set_what_a_dict_leaves_out():
    result = run(fee_per_lot={"perp": 1}, grid={"fee_per_lot[spot]": [2, 3]})
    assert result.summary["total_fees_usd"].to_pylist() == [6, 8]


@pytest.mark.parametrize("options", [{"fee_bps": {"spot": 1}}, {"grid": {"fee_bps[spot]": [1]}}])
def test_one_dataset_has_no_instruments(options):
    with pytest.raises(fxt.SettingError, match="the data is one dataset"):
        run(quiet(), **options)
    with pytest.raises(fxt.SettingError, match="ran on one dataset"):
        run(quiet()).by_instrument()


def test_an_error_says_whose_input_it_is():
    with pytest.raises(fxt.DataError, match=r'instrument "spot": alphas: the length is 3'):
        run(alphas={"perp": TWO, "spot": [0.5] * 3})
    with pytest.raises(fxt.DataError, match=r'"perp" have 1 horizons.*have 5'):
        run(alphas={"perp": TWO, "spot": fxt.imbalance})


def test_a_warning_is_given_once_and_says_whose_it_is():
    free = "no fee was given, so trading is free; set fee_per_lot or fee_bps (0 silences this)"
    assert warnings_of(fee_per_lot=None) == [free]
    assert warnings_of(fee_per_lot=None, grid={"fee_bps[perp]": [1]}) == [f"spot: {free}"]
    many = {f"s{k}": quiet() for k in range(9)}
    assert warnings_of(many, fee_per_lot=None, grid={"fee_bps[s1]": [1]}) == [f"s0, s2, s3 and 5 more: {free}"]


def test_a_portfolio_needs_spans_of_dates_that_meet():
    run({"a": quiet(0, 2 * DAY), "between": quiet(DAY, DAY + 1), "after hours": quiet(2 * DAY + 5, 2 * DAY + 6)})
    with pytest.raises(fxt.DataError, match=r'"late" never overlaps.*from 2024-01-03T15.*"a" from 2024-01-02T15'):
        run({"a": quiet(), "b": quiet(), "late": quiet(DAY, DAY + 1)})


@pytest.mark.parametrize(
    ("instruments", "message"),
    [
        (None, 'the column "instrument" is missing'),
        (["perp", "sopt"], 'row 1.*did you mean "spot"'),
        (["perp", None], "row 1.*it is empty"),
        (["perp", "spot"], "row 1.*there is no new order 1 to cancel"),
    ],
)
def test_orders(instruments, message):
    orders = order_table([(0, "new", 1, "buy", 1, 99), (0.5, "cancel", 1)])
    with pytest.raises(fxt.DataError, match=message):
        fxt.simulate(pair(), orders | ({"instrument": instruments} if instruments else {}), **FREE)


class Lookup(fxt.Strategy):
    def on_start(self, m):
        self.sizes = [1, 2]

    def on_event(self, m):
        m.target(self.sizes[int(m.bid) - 100])


def test_a_fault_in_a_portfolio_names_its_instrument():
    data = {"a": quiet(0, 1, 2, 3), "b": market([book(0), book(2.5, 105), book(3)])}
    with pytest.raises(fxt.SettingError, match=r'instrument "b": at event 1 \(2024-01-02T15:00:00.0025'):
        run(data, policy=Lookup())
