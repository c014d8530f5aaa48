"""What a process's first call of a policy waits for: with no kernels kept, and with those of an earlier process."""

import os
import subprocess
import sys
import tempfile
import time

import fxt
from bench.workloads import WORKLOADS

POLICIES = ("grid", "bands", "lean", "ladder")


def first_call(name: str, device: str) -> float:
    """Return the seconds of one small backtest, leaving out the start of the driver."""
    workload = next(workload for workload in WORKLOADS if workload.name == name)
    data, rows = fxt.synthetic(1000, days=1), workload.rows(1)
    fxt.devices()
    began = time.perf_counter()
    workload.run(data, rows, device).summary  # noqa: B018
    return time.perf_counter() - began


def run(device: str) -> dict[str, dict[str, float]]:
    """Print and return each policy's seconds, each in a process of its own."""
    cases = {"on the CPU": "cpu"} | ({} if device == "cpu" else {"new": device, "kept": device})
    figures: dict[str, dict[str, float]] = {name: {} for name in POLICIES}
    for name, seconds in figures.items():
        with tempfile.TemporaryDirectory() as cache:
            for case, where in cases.items():
                command = [sys.executable, "-m", __name__, name, where]
                environment = {"XDG_CACHE_HOME": cache, "CUDA_CACHE_PATH": cache}  # NVRTC 12.9 keeps its own too
                seconds[case] = float(subprocess.check_output(command, env=os.environ | environment))
        print(f"compile  {name}:", "; ".join(f"{case} {each * 1e3:,.0f} ms" for case, each in seconds.items()))
    return figures


if __name__ == "__main__":
    print(first_call(*sys.argv[1:]))
