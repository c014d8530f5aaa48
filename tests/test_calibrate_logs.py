"""Live logs as people save them, with their mistakes, from Python and on the command line."""

import shlex

import pandas as pd
import polars as pl
import pytest
from live_logs import SECOND, fills_of, requests
from reports import text_of

import fxt
from fxt._cli import main

HOUR = pd.Timedelta("1h")
KNOWN = {"latency_ns": "3ms"}  # which keeps each call short


@pytest.fixture(scope="module")
def data():
    return fxt.synthetic(30_000, days=3, seed=1)


@pytest.fixture
def log(data):
    orders = requests(data, 200, seed=0, life=100 * SECOND)
    fills = fills_of(data, orders, queue_model="front", **KNOWN).to_pandas()
    return orders.to_pandas().assign(ts=lambda frame: pd.to_datetime(frame.ts, utc=True)), fills


def saved(write):
    def save(frame, path):
        write(frame, path)
        return path

    return save


def in_chicago(frame):
    return frame.assign(ts=frame.ts.dt.tz_convert("America/Chicago"))


FORMS = {
    "polars": lambda frame, _: pl.from_pandas(frame),
    "lazy": lambda frame, _: pl.from_pandas(in_chicago(frame)).lazy(),
    "indexed": lambda frame, _: in_chicago(frame).set_index("ts"),
    "floats": lambda frame, _: frame.astype({"order_id": float, "qty": float}),
    "pandas.csv": saved(lambda frame, path: in_chicago(frame).to_csv(path)),
    "excel.csv": saved(lambda frame, path: frame.rename(columns=str.title).to_csv(path, sep=";", decimal=",")),
    "integers.csv.gz": saved(lambda frame, path: frame.astype({"ts": "int64"}).to_csv(path, index=False)),
    "polars.csv": saved(lambda frame, path: pl.from_pandas(frame).write_csv(path)),
    "pandas.parquet": saved(lambda frame, path: frame.set_index("order_id").to_parquet(path)),
    "polars.parquet": saved(lambda frame, path: pl.from_pandas(frame).write_parquet(path)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_alike(data, log, form, tmp_path):
    orders, fills = (FORMS[form](frame, tmp_path / f"{k}-{form}") for k, frame in enumerate(log))
    plain = fxt.calibrate(data, *log, **KNOWN)
    assert plain.settings == KNOWN | {"queue_model": "front"}
    for tables in (orders, fills), (log[0], fills):
        assert fxt.calibrate(data, *tables, **KNOWN).table == plain.table


def test_fills_may_be_in_any_order_with_ids_as_text(data, log):
    orders, fills = (frame.assign(order_id="o-" + frame.order_id.astype(str), venue="CME") for frame in log)
    fit = fxt.calibrate(data, orders, fills[::-1].assign(trade_id=range(len(fills))), **KNOWN)
    assert fit.table == fxt.calibrate(data, *log, **KNOWN).table
    assert fit.orders["order_id"][0].as_py() == "o-1"


def shifted(frame, by):
    return frame.assign(ts=frame.ts + by)


def first_twice(frame):
    return pd.concat([frame[:1], frame])


MISTAKES = {
    "order 1 was already placed in row 0": lambda o, f: (first_twice(o), f),
    "fills: .*asked for at most .*drop duplicate rows": lambda o, f: (o, pd.concat([f, f])),
    "exec_id.* a duplicate of the fill in row 0": lambda o, f: (o, first_twice(f.assign(exec_id=range(len(f))))),
    r"fills: .*there is no new order 10\d\d": lambda o, f: (o, f.assign(order_id=f.order_id + 1000)),
    "fills: .*the id is missing": lambda o, f: (o, f.assign(order_id=None)),
    "before it is sent; .* same time zone": lambda o, f: (o, shifted(f, -6 * HOUR)),
    "after it has ended; .* same time zone": lambda o, f: (o, shifted(f, HOUR)),
    r"with \+6 hours added; .* another time zone": lambda o, f: (shifted(o, -6 * HOUR), shifted(f, -6 * HOUR)),
    "with -5.5 hours added; .* another time zone": lambda o, f: (shifted(o, 5.5 * HOUR), shifted(f, 5.5 * HOUR)),
    "outside the data.* zone": lambda o, f: (shifted(o, 240 * HOUR), shifted(f, 240 * HOUR)),
    "fills: .*the time has no zone": lambda o, f: (o, f.assign(ts=f.ts.dt.tz_localize(None))),
    "that it is of this contract": lambda o, f: (o.assign(price=o.price + 50), f.assign(price=f.price + 50)),
    "not an average": lambda o, f: (o, f.assign(price=f.price + 0.1)),
    "with a limit of .* cannot fill at": lambda o, f: (o, f.assign(price=f.price + 1)),
    "fills: .*not a whole number of lots": lambda o, f: (o, f.assign(qty=-f.qty)),
    'fills: the column "qty" is missing': lambda o, f: (o, f.rename(columns={"qty": "size"})),
    "nothing to compare": lambda o, f: (o, f[:0]),
    "covers 9 of the log's orders": lambda o, f: (o[o.order_id < 10], f[f.order_id < 10]),
    "fills must be a table": lambda o, _: (o, None),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_wrong_log_is_explained(data, log, message):
    with pytest.raises(fxt.DataError, match=message):
        fxt.calibrate(data, *MISTAKES[message](*log))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"held_out": 30}, "between 0 and 1"),
        ({"grid": {"latency_ns": [1]}}, "its own grid"),
        ({"latency": "feed"}, "takes no latency"),
        ({"latncy_ns": 5}, "latency_ns"),
        ({"queue_model": "fifo"}, "fifo"),
    ],
)
def test_a_wrong_option_is_explained(data, log, options, message):
    with pytest.raises(fxt.SettingError, match=message):
        fxt.calibrate(data, *log, **options)


def test_a_modify_allows_more_lots_and_a_further_price(data):
    orders = requests(data, 100, seed=0, takers=0, life=1000 * SECOND).to_pandas()
    new = orders[orders.action == "new"]
    crossing = new.price + new.side.map({"buy": 0.5, "sell": -0.5})
    orders = pd.concat([orders, new.assign(ts=new.ts + SECOND, action="modify", qty=9, price=crossing)])
    fit = fxt.calibrate(data, orders, fills_of(data, orders, **KNOWN), **KNOWN)
    assert max(fit.orders["live_filled"].to_pylist()) >= 9
    assert set(fit.orders["agreement"].to_pylist()) == {1}


@pytest.mark.filterwarnings("ignore:only .* filled live")
def test_orders_beyond_the_data_are_left_out(data, log):
    days = data.between(None, data.days["date"][2])
    inside = (log[0].action == "new") & (log[0].ts <= days.to_arrow("ts_event")[0][-1].as_py())
    with pytest.warns(fxt.FxtWarning, match=f"{200 - inside.sum()} of the log's 200 orders were sent outside"):
        assert len(fxt.calibrate(days, *log, **KNOWN).orders) == inside.sum()


@pytest.fixture
def command(data, log, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pl.from_arrow(data.to_arrow()).write_parquet("es.parquet")
    for name, frame in zip(("orders", "fills"), log, strict=True):
        frame.to_csv(f"{name}.csv")
        pd.concat([frame.assign(instrument=key) for key in "ab"]).to_parquet(f"{name}.parquet")

    def call(arguments):
        terms = ["--tick-size", "0.25", "--multiplier", "50", "--hours", "17:00-16:00 America/Chicago"]
        return main(["calibrate", *arguments.split(), *terms]), *capsys.readouterr()

    return call


def test_the_command_prints_flags_and_writes_a_page(command, tmp_path):
    status, out, _ = command("--data es.parquet --orders orders.csv --fills fills.csv --out fit.html")
    assert status == 0
    flags = shlex.split(out.partition("Backtest with: ")[2].splitlines()[0])
    assert (flags[0], flags[2:]) == ("--latency-ns", ["--queue-model", "front"])
    assert int(flags[1]) == pytest.approx(3e6, rel=0.2)
    assert "Of 60 held-out orders" in out
    assert "Of 60 held-out orders" in text_of(tmp_path / "fit.html")


def test_the_command_takes_several_instruments(command):
    data = "--dataset a es.parquet --dataset b es.parquet"
    status, out, _ = command(f"{data} --orders orders.parquet --fills fills.parquet --latency-ns 3ms")
    assert status == 0
    assert out.endswith("Backtest with: --latency-ns 3ms --queue-model a=front --queue-model b=front\n")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--fills orders.csv --out fills.csv", 2, "is not a report of fxt"),
        ("--fills fills.csv --latency-ns soon", 2, "latency_ns"),
        ("--fills none.csv", 1, "none.csv"),
    ],
)
def test_the_command_checks_what_it_can_before_it_loads(command, arguments, status, message):
    got, out, err = command(f"--data absent.dbn --orders orders.csv {arguments}")
    assert (got, out) == (status, "")
    assert message in err
