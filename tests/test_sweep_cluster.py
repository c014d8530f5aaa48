"""One process, shards and Ray give the same folder."""

import contextlib
import importlib.util
import ipaddress
import re
import shutil
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from processes import TIMEOUT, python_command
from sweep_folders import BASE, EXAMPLES, TWO_CORES, call, command, outputs, rows_in_parts, write_sweep

import fxt

TEMPLATE = EXAMPLES / "argo-sweep.yaml"
ROWS = 4 * 100


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """A sweep over a market and a pair, with more backtests than folders. Beside it is what one process makes of it."""
    pair = {name: {"synthetic": {"events": 100_000, "seed": seed}} for seed, name in enumerate("yx")}
    cells = [
        {"name": "a", "synthetic": {"events": 30_000}},
        {"name": "b", "execution": "passive", "data": pair, "fee_per_lot": {"y": 1, "x": 2}},
        {"name": "c", "synthetic": {"events": 30_000}, "n_parallel": 2, "latency_jitter_ns": "1s"},
    ]
    base, grid = BASE | {"max_folders": 50, "device": "cpu"}, {"threshold": [step / 100 for step in range(100)]}
    path = write_sweep(tmp_path_factory.mktemp("sweep") / "sweep.yaml", base=base, cells=cells, grid=grid)
    assert len(fxt.sweep(path, path.with_name("whole"))) == ROWS
    return path


def test_three_shards_at_once_and_aggregate_equal_one_process(sweep, tmp_path, capsys):
    shards = [command("sweep", "--grid", sweep, "--out", tmp_path, f"--shard={i}/3") for i in range(3)]
    assert [process.wait(TIMEOUT) for process in [subprocess.Popen(shard) for shard in shards]] == [0, 0, 0]
    assert not (tmp_path / "aggregate.parquet").exists()
    assert call(capsys, "aggregate", tmp_path)[::2] == (0, "")
    assert outputs(tmp_path) == outputs(sweep.with_name("whole"))
    assert rows_in_parts(tmp_path) == ROWS


def test_shards_count_from_either_end_and_rows_run_twice_count_once(sweep, tmp_path):
    for shard in "1/2", "2/2":
        assert fxt.sweep(sweep, tmp_path / "halves", shard=shard) is None
    fxt.sweep(sweep, tmp_path / "third", shard="1/3")
    with pytest.raises(fxt.Error, match="cell a: 100 of 100 backtests have not finished"):
        fxt.aggregate(tmp_path / "third")
    shutil.copytree(tmp_path / "halves" / "parts", tmp_path / "third" / "parts", dirs_exist_ok=True)
    fxt.aggregate(tmp_path / "third")
    assert outputs(tmp_path / "third") == outputs(sweep.with_name("whole"))


def busy_workers(driver):
    workers = []
    for child in driver.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            workers += [child] * "".join(child.cmdline()).startswith("ray::SweepWorker.run")
    return workers


@pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the [ray] extra")
def test_a_local_ray_equals_one_process_though_a_worker_is_killed(sweep, tmp_path):
    arguments = command("sweep", "--grid", sweep, "--out", tmp_path, "--ray", "--ray-workers=2")
    environment = TWO_CORES | {"HOME": str(sweep.parent)}  # where Ray keeps its token
    with psutil.Popen(arguments, env=environment, stderr=subprocess.PIPE, text=True) as driver:
        try:
            deadline = time.monotonic() + TIMEOUT
            while len(workers := busy_workers(driver)) < 2 or not list(tmp_path.glob("parts/*.parquet")):
                assert driver.poll() is None, driver.stderr.read()
                assert time.monotonic() < deadline
                time.sleep(0.05)
            workers[0].kill()
            assert rows_in_parts(tmp_path) < ROWS
            started = driver.children(recursive=True)
            for process in driver, *started:
                with contextlib.suppress(psutil.NoSuchProcess):
                    for connection in process.net_connections():
                        address = ipaddress.ip_address(connection.laddr.ip)
                        assert (getattr(address, "ipv4_mapped", None) or address).is_loopback, process.cmdline()
                    assert "dashboard/dashboard.py" not in "".join(process.cmdline())
            errors = driver.communicate(timeout=TIMEOUT)[1]
        finally:
            if driver.poll() is None:
                driver.kill()
    assert driver.returncode == 0, errors
    assert outputs(tmp_path) == outputs(sweep.with_name("whole"))
    assert rows_in_parts(tmp_path) == ROWS


ON_A_CLUSTER = """
import os, sys
import pytest
from ray_cluster import local_cluster
import fxt

sweep, out = sys.argv[1:]
with local_cluster(num_cpus=0) as cluster:
    import ray

    with pytest.raises(fxt.Error, match="no node of the Ray cluster offers a CPU"):
        fxt.sweep(sweep, out, ray=cluster.address)
    assert os.listdir(out) == []
    nodes = {cluster.add_node(num_cpus=1).node_id for _ in range(2)}
    ray.init(cluster.address)
    seen = set()
    for workers in None, 3:
        fxt.sweep(sweep, f"{out}/{workers}", ray=True, ray_workers=workers)
        actors = {name: actor for name, actor in ray._private.state.actors().items() if name not in seen}
        seen |= set(actors)
        places = [actor["Address"]["NodeID"] for actor in actors.values()]
        assert len(places) == (workers or 2) and set(places) <= nodes, (places, nodes)
    ray.shutdown()
"""


@pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the [ray] extra")
def test_workers_keep_off_a_head_that_offers_no_cpus(sweep, tmp_path):
    environment = TWO_CORES | {"HOME": str(sweep.parent)}
    arguments = [*python_command(ON_A_CLUSTER), sweep, tmp_path]
    subprocess.run(arguments, cwd=Path(__file__).parent, env=environment, check=True, timeout=2 * TIMEOUT)
    assert outputs(tmp_path / "None") == outputs(tmp_path / "3") == outputs(sweep.with_name("whole"))


@pytest.mark.skipif(not shutil.which("argo"), reason="needs `argo` on the PATH: conda-forge's argo-cli has it")
def test_argo_accepts_the_template_and_would_notice_a_mistake(tmp_path):
    (tmp_path / "wrong.yaml").write_text(TEMPLATE.read_text().replace("template: aggregate", "template: absent"))
    for path, status in (TEMPLATE, 0), (tmp_path / "wrong.yaml", 1):
        assert subprocess.run(["argo", "lint", "--offline", path], timeout=TIMEOUT).returncode == status


def test_the_commands_of_the_template_run(sweep, tmp_path, capsys):
    containers = re.findall(
        r"command: \[fxt-backtest, (\w+)\]\s+args:(.*?)volumeMounts", TEMPLATE.read_text(), re.DOTALL
    )
    for (name, arguments), index in zip([containers[0], *containers], "010", strict=True):
        values = {"grid": sweep, "out": tmp_path, "shards": 2, "index": index}
        arguments = re.sub(r"{{\w+\.parameters\.(\w+)}}", r"{\1}", arguments)
        assert call(capsys, name, *(word.format(**values) for word in re.findall('"(.*?)"', arguments)))[0] == 0
    assert outputs(tmp_path) == outputs(sweep.with_name("whole"))
