"""Python's many ways of writing a number, a duration or a time, as the JSON and text that the library reads."""

import datetime
import itertools
import json
import math
import numbers
import os
import sys
from collections.abc import Iterable, Mapping, Sized
from typing import Any

from fxt._errors import SettingError

# The library's limit on a call, and so on the length of any list in its options.
MAX_BACKTESTS = 1 << 24

to_json = json.JSONEncoder(separators=(",", ":")).encode


def is_instance(value: object, module: str, *classes: str) -> bool:
    """isinstance for a package that need not be installed, or imported: if it is not, nothing is one of its objects."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, name) for name in classes))


def is_list(value: object) -> bool:
    """Whether a value holds several values in order."""
    return (
        isinstance(value, Iterable)
        and not isinstance(value, (str, bytes, Mapping, set, frozenset))
        and getattr(value, "ndim", 1) != 0
    )


def at_most(values: Any, count: int) -> Any:
    """Returns values with a length, or None if there are more than `count`, having read only what it takes to tell."""
    if not isinstance(values, Sized):
        values = list(itertools.islice(values, count + 1))
    try:
        return values if len(values) <= count else None
    except OverflowError:  # a range longer than any list
        return None


def kind_of(value: object) -> str:
    """Names a value's type for a message, such as "an int"."""
    if isinstance(value, type):
        return f"the class {value.__name__}"
    name = type(value).__name__
    return f"{'an' if name[0].lower() in 'aeio' or name == 'ndarray' else 'a'} {name}"


def encode(options: object) -> bytes:
    """Returns options as JSON."""
    return to_json(plain(options)).encode()


def plain(value: Any, name: str = "a value") -> Any:
    """Returns a value in JSON's types. What JSON cannot hold becomes text, for the library to judge by name."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, type):
        raise SettingError(f"{name} cannot be {kind_of(value)}; call it, as in {value.__name__}(...)")
    if hasattr(type(value), "_fxt_json"):  # a policy
        return value._fxt_json
    if type(value) is dict or isinstance(value, Mapping):
        return {str(plain(key, name)): plain(item, str(key)) for key, item in value.items()}
    if type(value) is list or is_list(value):
        return _plain_list(value, name)
    return _plain_scalar(value, name)


def _plain_list(values: Any, name: str) -> list[Any]:
    if (values := at_most(values, MAX_BACKTESTS)) is None:
        raise SettingError(f"{name} is a list of more than {MAX_BACKTESTS:,} values, which no call takes")
    if is_instance(values, "numpy", "ndarray") and values.dtype.kind in "biuf":
        import numpy as np

        if values.dtype.itemsize == 8 and np.isfinite(values).all():
            return list(values.tolist())
    elif is_instance(values, "polars", "Series") and values.dtype.is_temporal():
        values = values.to_arrow()  # its own items are rounded to microseconds
    return [plain(item, name) for item in values]


def _plain_scalar(value: Any, name: str) -> Any:
    if is_instance(value, "pyarrow", "DurationScalar") and value.is_valid:
        return f"{value.value}{value.type.unit}"
    if is_instance(value, "pyarrow", "Scalar"):
        return plain(value.as_py(), name)
    if isinstance(value, datetime.timedelta) or is_instance(value, "numpy", "timedelta64"):
        return _duration_text(value)
    if is_instance(value, "numpy", "float16", "float32"):
        return plain(float(str(value)))  # the 0.1 that was written, not 0.10000000149
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Number) and not isinstance(value, complex):
        return plain(float(value))  # type: ignore[arg-type]
    if hasattr(value, "item") and (item := value.item()) is not value:
        return plain(item, name)
    raise SettingError(f"{name} cannot be of type {type(value).__name__}")


def _duration_text(value: Any) -> str:
    if isinstance(value, datetime.timedelta):
        microseconds = (value.days * 86_400 + value.seconds) * 10**6 + value.microseconds
        return f"{microseconds * 1000 + getattr(value, 'nanoseconds', 0)}ns"  # pandas has nanoseconds
    in_nanoseconds = value.astype("timedelta64[ns]")
    if in_nanoseconds.astype(value.dtype) != value:  # NaT, or an overflow
        return str(value)
    return f"{in_nanoseconds.astype('int64')}ns"


def whole(value: Any) -> Any:
    """Lets a count be written as 1e6. Anything else is left for the library to judge."""
    value = plain(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def in_seconds_or_finer(times: Any) -> Any:
    """Restates numpy times in a unit that Arrow has. Nanoseconds would overflow in silence."""
    coarse = times.dtype.name.removeprefix("datetime64") in ("[Y]", "[M]", "[W]", "[D]", "[h]", "[m]")
    return times.astype("datetime64[s]") if coarse else times


def time_text(value: Any) -> str:
    """Returns a date or a time as ISO text or integer nanoseconds, without rounding it."""
    if is_instance(value, "pyarrow", "TimestampScalar") and value.is_valid:
        if value.type.tz is None:  # as an integer it would be taken for UTC
            import numpy as np

            return str(np.datetime64(value.value, value.type.unit))
        return str(value.value * {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}[value.type.unit])
    if is_instance(value, "pyarrow", "Scalar"):
        return time_text(value.as_py())
    if isinstance(value, datetime.date):
        return value.isoformat()
    if is_instance(value, "numpy", "datetime64"):
        return str(value if value.dtype.name == "datetime64[D]" else in_seconds_or_finer(value))
    if isinstance(value, (str, numbers.Integral)) and not isinstance(value, bool):
        return str(value)
    raise SettingError(f"a time is a date, a datetime, ISO text or integer nanoseconds, not {value!r}")
