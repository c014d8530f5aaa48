"""Order-book backtests with latency, queues and fees, tens of thousands at once on a GPU.

>>> data = fxt.synthetic(1_000_000)  # or fxt.load("es/*.mbp-10.dbn.zst")
>>> result = fxt.backtest(data, fxt.imbalance, fee_per_lot=1.25, grid={"threshold": [0.2, 0.4, 0.6]})
>>> result.trades(result.best())
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from fxt._agent import Agent
from fxt._backtest import backtest, simulate
from fxt._calibrate import Calibration, calibrate
from fxt._concat import concat
from fxt._dataset import Dataset, load, synthetic
from fxt._devices import devices
from fxt._ema import Ema
from fxt._errors import DataError, DeviceError, Error, FxtWarning, SettingError
from fxt._loader import Loader, features
from fxt._many import load_many
from fxt._market import Fill, Market
from fxt._model import Model, load_model, train
from fxt._policy import Ensemble, Leaf, Policy, Portfolio, Quote, RegimeSwitch, Target
from fxt._result import Result
from fxt._session import Session
from fxt._signal import Signal, imbalance
from fxt._strategy import Strategy
from fxt._sweep import aggregate, sweep
from fxt._tensor import Tensor
from fxt._version import __version__ as __version__
from fxt._walk_forward import WalkForward, walk_forward

if _TYPE_CHECKING:
    from fxt import agents as agents
    from fxt._env import Env as Env
    from fxt._vector_env import VectorEnv as VectorEnv
else:

    def __getattr__(name: str) -> object:
        """Imports what needs Gymnasium on first use, since that is optional."""
        if name == "agents":
            return _import_module("fxt.agents")
        if module := {"Env": "fxt._env", "VectorEnv": "fxt._vector_env"}.get(name):
            return getattr(_import_module(module), name)
        raise AttributeError(f"module 'fxt' has no attribute {name!r}")


__all__ = [
    "Agent",
    "Calibration",
    "DataError",
    "Dataset",
    "DeviceError",
    "Ema",
    "Ensemble",
    "Error",
    "Fill",
    "FxtWarning",
    "Leaf",
    "Loader",
    "Market",
    "Model",
    "Policy",
    "Portfolio",
    "Quote",
    "RegimeSwitch",
    "Result",
    "Session",
    "SettingError",
    "Signal",
    "Strategy",
    "Target",
    "Tensor",
    "WalkForward",
    "aggregate",
    "backtest",
    "calibrate",
    "concat",
    "devices",
    "features",
    "imbalance",
    "load",
    "load_many",
    "load_model",
    "simulate",
    "sweep",
    "synthetic",
    "train",
    "walk_forward",
]

# Tracebacks and pickles then use the public names, which leaves the private modules free to move.
for _name in __all__:
    if callable(_public := globals()[_name]):
        _public.__module__ = __name__
