"""Sharing a real GPU with PyTorch. These tests take the whole card, so run nothing else on it meanwhile."""

import contextlib
import threading

import numpy as np
import pytest

import fxt

pytestmark = pytest.mark.gpu
MB = 1 << 20


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    if not module.cuda.is_available():
        pytest.skip("PyTorch was built without CUDA")
    module.zeros(1, device="cuda")
    return module


def gpu():
    return fxt.devices().to_pylist()[1]


@contextlib.contextmanager
def holding(torch, size):
    """Has PyTorch hold memory, and yields the card's loads meanwhile, as PyTorch reads them."""
    held, loads, stop = torch.empty(size, dtype=torch.uint8, device="cuda"), [], threading.Event()

    def watch():
        while not loads or not stop.wait(0.0005):
            free, total = torch.cuda.mem_get_info()
            loads.append(1 - free / total)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield loads
    finally:
        stop.set()
        watcher.join()
        del held
        torch.cuda.empty_cache()


def sweep(data, alphas, rows, device="cuda:0"):
    grid = {"threshold": np.linspace(0.3, 0.9, rows // 2), "execution": ["market", "passive"]}
    return fxt.backtest(data, alphas, grid=grid, fee_per_lot=1, device=device, progress=False)


def assert_same(result, other):
    assert result.summary.equals(other.summary)
    assert np.array_equal(result.periods, other.periods)
    assert result.periods.any()


@pytest.mark.parametrize(("room", "streamed"), [(280 * MB, False), (60 * MB, True)])
def test_a_sweep_finishes_under_the_ceiling_with_unchanged_results(torch, room, streamed):
    data = fxt.synthetic(400_000, days=10)  # 80 MB
    alphas = np.random.default_rng(0).random((len(data) // 1000, 3)).repeat(1000, axis=0)
    with holding(torch, gpu()["room_bytes"] - room) as loads:
        tight = sweep(data, alphas, 40_000)
    assert 0.8 < max(loads) <= 0.85
    assert "chunks" in tight.placement["reason"]
    assert ("streamed" in tight.placement["reason"]) == streamed
    roomy = sweep(data, alphas, 40_000)
    assert "chunks" not in roomy.placement["reason"]
    assert_same(tight, roomy)


def test_chunks_fill_to_the_target_once_idle_datasets_are_dropped(torch):
    idle, data = fxt.synthetic(1_000_000), fxt.synthetic(20_000)
    sweep(idle, fxt.imbalance, 2)
    before = gpu()
    assert before["idle_bytes"] > 200e6
    with holding(torch, int(0.8 * before["total_bytes"]) - before["used_bytes"] - 200 * MB) as loads:
        result = sweep(data, fxt.imbalance, 300_000)
        assert gpu()["idle_bytes"] < 200e6
    assert "chunks" in result.placement["reason"]
    assert max(loads) == pytest.approx(0.8, abs=50 * MB / before["total_bytes"])


def test_a_full_card_refuses_or_hands_the_job_to_the_cpu(torch):
    data = fxt.synthetic(20_000)
    with holding(torch, gpu()["room_bytes"] + gpu()["total_bytes"] // 50):
        assert not gpu()["on_target"]
        with pytest.raises(fxt.DeviceError, match=r"\d+ bytes are needed and 0 are free"):
            sweep(data, fxt.imbalance, 8192)
        fallen = sweep(data, fxt.imbalance, 8192, device="auto")
    assert fallen.placement["device"] == "cpu"
    assert "no GPU has room" in fallen.placement["reason"]
    assert_same(fallen, sweep(data, fxt.imbalance, 8192))
