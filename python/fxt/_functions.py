"""The functions that the compiler has built in, and what to write in place of some that it lacks."""

from __future__ import annotations

import builtins
import math
import sys

from fxt._errors import SettingError


def require(condition: bool, message: str) -> None:
    """Is how fxt's own classes raise, as the compiler makes a fault of it."""
    if not condition:
        raise SettingError(message)


_PYTHON = "min max abs round pow int float bool len range enumerate zip list tuple sum any all"
_MATH = "sqrt floor ceil exp log tanh pow copysign isnan isinf isfinite"
_NUMPY = "sqrt abs exp log tanh floor ceil isnan sign clip minimum maximum"
_NAMES = {
    id(getattr(module, name)): name for module, names in ((builtins, _PYTHON), (math, _MATH)) for name in names.split()
} | {id(math.fabs): "abs", id(require): "require"}

_REWRITES = {
    "log1p": "math.log(1 + x)",
    "log2": "math.log(x) / math.log(2)",
    "log10": "math.log(x) / math.log(10)",
    "expm1": "math.exp(x) - 1",
    "exp2": "2 ** x",
    "sinh": "(math.exp(x) - math.exp(-x)) / 2",
    "cosh": "(math.exp(x) + math.exp(-x)) / 2",
    "expit": "1 / (1 + math.exp(-x))",
    "hypot": "math.sqrt(x * x + y * y)",
    "square": "x * x",
    "power": "x ** y",
    "divmod": "x // y, x % y",
    "fmod": "math.copysign(abs(x) % abs(y), x)",
    "trunc": "int(x)",
    "rint": "round(x)",
    "isclose": "abs(x - y) <= tolerance",
    "where": "x if condition else y",
    "nan_to_num": "0 if math.isnan(x) else x",
    "fsum": "sum(xs)",
    "dot": "sum(x * y for x, y in zip(xs, ys))",
    "var": "sum((x - mean) ** 2 for x in xs) / len(xs)",
    "std": "math.sqrt(sum((x - mean) ** 2 for x in xs) / len(xs))",
    "reversed": "a loop over range(len(xs) - 1, -1, -1)",
    "zeros": "[0.0] * n",
    "ones": "[1.0] * n",
    "array": "a list",
    "fabs": "abs(x)",
    **dict.fromkeys(("mean", "fmean", "average"), "sum(xs) / len(xs)"),
    **{name: f"Python's own {name}" for name in _PYTHON.split()},
    **{name: f"math.{name}" for name in _MATH.split()},
}
_ADVICE = {
    "print": "pass compile=False to print, or see result.states and result.explain",
    "breakpoint": "pass compile=False to debug",
    "deque": "use m.ago for the past, or a list of fixed length",
} | {name: f"write {rewrite}" for name, rewrite in _REWRITES.items()}


def builtin_name(function: object) -> str | None:
    """Returns the name by which the compiler knows a function, if it does."""
    if id(function) in _NAMES:
        return _NAMES[id(function)]
    numpy = sys.modules.get("numpy")  # a strategy that uses it has imported it
    return next((name for name in _NUMPY.split() if numpy and function is getattr(numpy, name)), None)


def advice(name: str) -> str:
    return _ADVICE.get(name, "compute it beforehand and pass it in columns=, or pass compile=False")
