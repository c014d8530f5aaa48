"""Both ways of installing fxt, each into a new environment outside the checkout."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import fxt

CHECKOUT = Path(__file__).resolve().parent.parent

pytestmark = [pytest.mark.packaging, pytest.mark.skipif(shutil.which("go") is None, reason="needs Go")]

EXAMPLE = """
import sys
import fxt, numpy as np

assert fxt.__file__.startswith(sys.prefix)
data = fxt.load(sys.argv[1]) if sys.argv[1:] else fxt.synthetic(40_000)
result = fxt.backtest(data, fxt.imbalance, fee_per_lot=1.25,
                      grid={"threshold": np.linspace(0.05, 0.9, 4096), "latency_ns": ["1ms", "10ms", "100ms"]})
best = result.best()
assert len(result.trades(best)) == result.summary["n_trades"][best].as_py() >= 30
print(len(result.summary))
"""


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def install_and_try(tmp_path, request):
    """Runs the example on the real ES file where there is one, and on a synthetic market elsewhere."""
    try:
        files = [request.getfixturevalue("market_data").resolve() / "dbn" / "esh4-2023-12-25.mbp-10.dbn.zst"]
    except pytest.skip.Exception:
        files = []

    def check(requirement):
        programs = tmp_path / "venv" / "bin"
        run(sys.executable, "-m", "venv", programs.parent, cwd=tmp_path)
        run(programs / "pip", "install", "--no-compile", requirement, cwd=tmp_path)
        assert run(programs / "python", "-I", "-c", EXAMPLE, *files, cwd=tmp_path) == "12288\n"
        assert run(programs / "fxt-backtest", "--version", cwd=tmp_path) == f"fxt-backtest {fxt.__version__}\n"

    return check


def test_the_wheel(tmp_path, install_and_try):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, CHECKOUT, cwd=tmp_path)
    (wheel,) = tmp_path.glob("fxt_backtest-*-py3-none-*.whl")
    assert not wheel.stem.endswith("-any")
    with zipfile.ZipFile(wheel) as archive:
        others = [name for name in archive.namelist() if not name.endswith(".py") and ".dist-info/" not in name]
        (metadata,) = (archive.read(name) for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
        library = archive.read("fxt/libfxt.so")
    pages = sorted(f"fxt/_report/browser/{file.name}" for file in (CHECKOUT / "python/fxt/_report/browser").iterdir())
    assert sorted(others) == [*pages, "fxt/fxt.h", "fxt/libfxt.so", "fxt/py.typed"]
    # Kernels are compiled on the user's machine, so the wheel needs the compiler and carries none of its output.
    assert re.search(
        rb"^Requires-Dist: nvidia-cuda-nvrtc-cu12>=12\.4[.\d]*(; sys_platform == .linux.)?$", metadata, re.M
    )
    assert not re.search(rb"\.target sm_\d+", library)
    install_and_try(wheel)


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="needs a git checkout")
def test_installing_the_last_commit_from_git(install_and_try):
    install_and_try(f"git+{CHECKOUT.as_uri()}")
