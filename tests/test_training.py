"""What training learns, what it keeps, and what it refuses."""

import contextlib
import functools
import os
import signal
import threading
import time
import warnings

import numpy as np
import pytest
from dbn_sample import write_sample

import fxt
from bench.model_quality import auc, imbalances
from fxt._cli import main

QUICK = {"steps": 100, "batch_size": 32, "seq_len": 16, "horizons": [30, 100]}
TINY = {"steps": 3, "batch_size": 5, "seq_len": 4, "horizons": [10]}


@contextlib.contextmanager
def silence():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        yield


def direction(data, horizon):
    return data.labels(horizons=[horizon])[f"direction_{horizon}"].to_numpy()


@functools.cache
def trained(edge, device):
    earlier, later = fxt.synthetic(250_000, edge=edge).split(0.6)
    return fxt.train(earlier, **QUICK | {"horizons": None}, device=device), later


def test_with_an_edge_the_model_beats_imbalance_out_of_sample(device):
    model, later = trained(1, device)
    labels = direction(later, 30)
    ours = auc(np.asarray(model.predict(later, device=device))[:, 0], labels)
    assert ours > max(auc(shares, labels) for shares in imbalances(later)) + 0.01


def test_with_an_edge_its_backtest_beats_random_models(device):
    model, later = trained(1, device)

    def summary(alphas):
        grid = {"threshold": [0.1, 0.2, 0.3, 0.4]}
        table = fxt.backtest(later, alphas, grid=grid, fee_per_lot=1.25, device=device).summary
        return table["total_pnl_usd"].to_numpy(), table["n_trades"].to_numpy()

    with silence():
        profits, trades = summary(model)
    with pytest.warns(fxt.FxtWarning, match="UNTRAINED"):
        random_profits, random_trades = np.mean([summary(fxt.Model(seed)) for seed in range(3)], 0)
    # At the lowest thresholds the spread costs more than any signal earns, so there the busier model loses more in all.
    assert (profits / trades > random_profits / random_trades).all()
    assert profits[-1] > 0 > random_profits[-1]


def test_without_an_edge_the_model_is_a_coin_out_of_sample(device):
    model, later = trained(0, device)
    alphas, labels = np.asarray(model.predict(later, device=device))[:, 0], direction(later, 30)
    # Neighbouring labels overlap, so the error comes from the spread between long stretches.
    parts = [auc(*part) for part in zip(np.split(alphas, 20), np.split(labels, 20), strict=True)]
    error = np.std(parts, ddof=1) / np.sqrt(len(parts))
    assert abs(auc(alphas, labels) - 0.5) < 3 * error < 0.08


def test_the_history_scores_the_last_tenth_and_the_best_weights_are_kept(device):
    data = fxt.synthetic(7000, days=1, edge=0)  # so little that the later steps overfit
    model = fxt.train(data, **QUICK, lr=0.02, device=device)
    history = model.history.to_pydict()
    assert history["step"] == [25, 50, 75, 100]
    assert history["train_loss"][-1] < history["train_loss"][0]
    parts = np.array([history[f"{name}_loss"] for name in ("direction", "profit", "size", "frd")])
    np.testing.assert_allclose(history["train_loss"], [1, 0.1, 0.1, 0.1] @ parts)
    best = np.argmin(history["validation_loss"])
    assert best < 3 and history["kept"] == [row == best for row in range(4)]

    _, held_out = data.split(0.9)
    with pytest.warns(fxt.FxtWarning, match="in-sample"):  # they chose the weights
        alphas = np.asarray(model.predict(held_out, device=device), np.float64)
    labels = np.stack([direction(held_out, horizon) for horizon in model.horizons], 1)
    entropy = -np.nanmean(labels * np.log(alphas) + (1 - labels) * np.log(1 - alphas))
    assert history["validation_loss"][best] == pytest.approx(entropy, abs=1e-5)
    assert history["auc_30"][best] == pytest.approx(auc(alphas[:, 0], labels[:, 0]), abs=1e-5)
    assert history["auc_100"] == [None] * 4, "600 labels span that horizon only 6 times"


def checkpoint(model, folder):
    model.save(folder / "model")
    return (folder / "model").read_bytes()


def test_a_seed_gives_the_same_weights_and_the_held_out_events_teach_nothing(device, tmp_path):
    data = fxt.synthetic(2000, days=1)
    fitted, held_out = data.split(0.9)
    first = checkpoint(fxt.train(data, **TINY, device=device), tmp_path)
    assert first == checkpoint(fxt.train(data, **TINY, device=device), tmp_path)
    assert first == checkpoint(fxt.train(fitted, **TINY, validation=held_out, device=device), tmp_path)
    assert first != checkpoint(fxt.train(data, **TINY, seed=1, device=device), tmp_path)


def test_backtesting_or_validating_on_the_trained_span_warns(tmp_path):
    data = fxt.synthetic(5000)
    earlier, _ = data.split(0.6)
    fxt.train(earlier, **TINY).save(tmp_path / "model")
    model = fxt.load_model(tmp_path / "model")
    with pytest.warns(fxt.FxtWarning, match="3000 of the 5000 events lie in the span that the model was trained on"):
        fxt.backtest(data, model, fee_per_lot=1)
    with silence():
        fxt.backtest(fxt.synthetic(5000, seed=1), model, fee_per_lot=1)
    with pytest.raises(fxt.DataError, match="3000 of the 5000 validation events lie in the span trained on"):
        fxt.train(earlier, **TINY, validation=data)


def test_validation_may_be_on_a_day_between_those_trained_on():
    events = fxt.synthetic(3000, days=3).to_arrow()
    outer, middle = fxt.load(events.take([*range(1000), *range(2000, 3000)])), fxt.load(events[1000:2000])
    assert fxt.train(outer, **TINY, validation=middle).history["validation_loss"][0].as_py() > 0


def test_without_held_out_labels_the_last_weights_are_kept():
    data, options = fxt.synthetic(1000, days=1), TINY | {"steps": 50, "horizons": [200]}
    with pytest.warns(fxt.FxtWarning, match="the 100 events held out have no labels"):
        history = fxt.train(data, **options).history
    with silence():
        unvalidated = fxt.train(data, **options, validation=0).history
    for table in (history, unvalidated):
        assert table.select(["auc_200", "kept"]).to_pydict() == {"auc_200": [None, None], "kept": [False, True]}


def test_ctrl_c_stops_training_within_a_second(device):
    data, sent = fxt.synthetic(10_000, days=1), []
    fxt.train(data, **TINY, device=device)  # a GPU compiles its kernels

    def interrupt():
        sent.append(time.monotonic())
        os.kill(os.getpid(), signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.2, interrupt).start()
            fxt.train(data, steps=10**9, device=device)
    finally:
        signal.signal(signal.SIGINT, before)
    assert time.monotonic() - sent[0] < 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 0}, "steps is 0"),
        ({"steps": 2.5}, "steps must be a whole number"),
        ({"lr": 0}, "lr is 0"),
        ({"lr": float("nan")}, "lr must be a finite number"),
        ({"weight_decay": -1}, "weight_decay is -1"),
        ({"validation": 1}, "validation is 1"),
        ({"batch_size": 0}, "batch_size is 0"),
        ({"batch_size": 2**20, "seq_len": 5}, "at most 4194304 events"),
        ({"seq_len": 4097}, "at most 4096"),
        ({"horizons": [100, 30]}, "horizons has 30 after 100"),
        ({"priority": "top"}, "priority"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(fxt.SettingError, match=message):
        fxt.train(fxt.synthetic(1000), **TINY | options)


def test_too_little_data_is_an_error_that_says_what_to_do():
    with pytest.raises(fxt.DataError, match="pass shorter horizons or more data"):
        fxt.train(fxt.synthetic(1000))


def test_the_command_writes_the_same_checkpoint_as_python(tmp_path, capsys):
    market, out = write_sample(tmp_path / "es.dbn"), tmp_path / "new" / "model.safetensors"
    flags = "--steps 3 --batch-size 5 --seq-len 4 --horizons 5,10 20 --seed 2 --max-events 1000 --device cpu"
    for _ in range(2):  # a checkpoint may be replaced
        assert main(["train", "--data", str(market), "--out", str(out), *flags.split()]) == 0
    assert f"Wrote {out}: the weights of step 3" in capsys.readouterr().out
    model = fxt.train(fxt.load(market, max_events=1000), **TINY | {"horizons": [5, 10, 20]}, seed=2, device="cpu")
    assert out.read_bytes() == checkpoint(model, tmp_path)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out notes", "notes exists and is not a checkpoint"),
        ("--out notes/model", "is not a folder that takes new files"),
        ("--out .", "--out must name a file"),
        ("--out model --lr 7", "lr is 7"),
        ("--out model --device gpu", "device"),
    ],
)
def test_the_command_refuses_a_wrong_call_before_reading_any_data(tmp_path, monkeypatch, capsys, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes").write_text("mine")
    assert main(["train", "--data", "missing.dbn", *flags.split()]) == 2
    assert message in capsys.readouterr().err
    assert (tmp_path / "notes").read_text() == "mine"


def test_on_the_real_es_file_the_shortest_horizon_is_predicted(market_data, device):
    earlier, later = fxt.load(market_data / "dbn" / "esh4-2023-12-25.mbp-10.dbn.zst").split(0.7)
    model = fxt.train(earlier, **QUICK, device=device)
    assert auc(np.asarray(model.predict(later, device=device))[:, 0], direction(later, 30)) > 0.7
