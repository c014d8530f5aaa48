"""Placement and priorities, and the list of devices."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from processes import run_python

import fxt
from fxt._cli import main
from fxt._cli.devices import describe


def status(device):
    return next(row for row in fxt.devices().to_pylist() if row["device"].startswith(device))


def sweep(data, rows, **settings):
    grid = {"threshold": np.linspace(0.05, 0.6, rows)}
    return fxt.backtest(data, fxt.imbalance, grid=grid, fee_per_lot=1, progress=False, **settings)


def test_the_cpu_comes_first_and_says_why_there_is_no_gpu():
    cpu, *gpus = fxt.devices().to_pylist()
    assert (cpu["device"], cpu["total_bytes"], cpu["running"], cpu["waiting"]) == ("cpu", None, 0, 0)
    assert cpu["note"] is None if gpus else "no GPU is usable" in cpu["note"]


def test_the_command_has_a_line_for_each_device(capsys):
    assert main(["devices"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == fxt.devices()["device"].to_pylist()


def test_a_gpus_line():
    gpu = {"device": "cuda:0", "model": "Card", "total_bytes": 12e9, "used_bytes": 6e9, "room_bytes": 4.2e9}
    gpu |= {"load": 0.5, "from_target": -0.3, "on_target": False, "note": None}
    assert describe(gpu) == "cuda:0  Card; 6.0 of 12.0 GB in use (50.0%); -30.0 points from the target; room for 4.2 GB"


def test_priority_is_a_setting_of_the_call():
    data = fxt.synthetic(2000, days=1)
    usual, low = sweep(data, 2), sweep(data, 2, priority="low")
    assert (usual.settings(0)["priority"], low.settings(0)["priority"]) == ("medium", "low")
    assert np.array_equal(usual.periods, low.periods)
    with pytest.raises(fxt.SettingError, match=r"priority.*critical"):
        sweep(data, 2, priority="urgent")
    with pytest.raises(fxt.SettingError, match="priority"):
        fxt.backtest(data, fxt.imbalance, grid={"priority": ["low", "high"]})


def test_a_critical_call_overtakes_a_running_low_one(device):
    data, copies = fxt.synthetic(200_000), 1

    def finish(priority):  # a large grid would take about as long to pass in as a GPU takes to run it
        result = sweep(data, 2, n_parallel=copies, device=device, priority=priority, execution="passive")
        return time.monotonic(), result

    while True:
        finish("medium")  # more rows may need another kernel
        began = time.monotonic()
        ended, alone = finish("medium")
        if ended - began > 0.3:  # long enough to be caught running
            break
        copies *= 2
    status(device)  # which first imports pyarrow, and would outlast the call
    with ThreadPoolExecutor() as threads:
        low = threads.submit(finish, "low")
        while not (status(device)["running"] or low.done()):
            time.sleep(0.001)
        critical, waited = threads.submit(finish, "critical"), False
        while not (waited or critical.done()):
            waited = status(device)["waiting"] == 1
            time.sleep(0.001)
    assert waited
    assert critical.result()[0] < low.result()[0]
    for call in low, critical:
        assert np.array_equal(call.result()[1].periods, alone.periods)


WAITS_FOR_A_TURN = """
import os, signal, threading, time
import fxt

def call(priority):
    fxt.backtest(data, fxt.imbalance, n_parallel=50_000, fee_per_lot=1, device="cpu", priority=priority)

def until(column):
    while not fxt.devices()[column][0].as_py():
        time.sleep(0.005)

def interrupt():
    until("waiting")
    os.kill(os.getpid(), signal.SIGINT)

data = fxt.synthetic(200_000)
fxt.devices()
threading.Thread(target=call, args=["critical"], daemon=True).start()
until("running")
threading.Thread(target=interrupt, daemon=True).start()
try:
    call("low")
except KeyboardInterrupt:
    print(fxt.devices().select(["running", "waiting"]).to_pylist()[0])
"""


def test_ctrl_c_stops_a_call_that_waits_for_its_turn():
    assert run_python(WAITS_FOR_A_TURN) == "{'running': 1, 'waiting': 0}\n"


@pytest.mark.gpu
def test_a_million_backtests_run_in_one_call():
    data, thresholds = fxt.synthetic(20_000), np.linspace(0.05, 0.9, 1024)
    latencies = np.arange(1024) * 250_000

    def run(device, step):
        grid = {"threshold": thresholds[::step], "latency_ns": latencies[::step]}
        return fxt.backtest(data, fxt.imbalance, grid=grid, fee_per_lot=1, device=device)

    every, sample = run("cuda", 1), run("cpu", 93)
    assert every.summary.num_rows == 1_048_576
    picked = (1024 * np.arange(0, 1024, 93)[:, None] + np.arange(0, 1024, 93)).ravel()
    assert picked[-1] == 1_048_575
    assert every.summary.take(picked).drop_columns("cell").equals(sample.summary.drop_columns("cell"))
    assert np.array_equal(every.periods[picked], sample.periods)
    assert sample.periods.any()
