"""The tables and arrays that a job borrows, as Arrow C streams and DLPack tensors."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import TYPE_CHECKING, Any

from fxt._errors import DataError, SettingError
from fxt._library import Input
from fxt._tables import from_path, is_table, to_reader
from fxt._tensor import DL_CPU, DL_CUDA, LEGACY_STREAM
from fxt._values import is_instance, kind_of, plain

if TYPE_CHECKING:
    from numpy.typing import NDArray

_TIMES = "available_at"
# Constants of dlpack.h.
_DL_CUDA_HOST, _DL_CUDA_MANAGED, _DL_FLOAT = 3, 13, 2

capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _DLTensor(ctypes.Structure):
    """That of dlpack.h."""

    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("type_code", c_uint8),
        ("type_bits", c_uint8),
        ("type_lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


def host_tensor(array: Any) -> ctypes.Structure:
    """Returns the DLTensor of a row-major numpy array of floats, which the caller keeps alive."""
    shape = (c_int64 * array.ndim)(*array.shape)
    return _DLTensor(array.ctypes.data, DL_CPU, 0, array.ndim, _DL_FLOAT, 8 * array.itemsize, 1, shape)


def is_on_host(values: Any) -> bool:
    """Takes anything that exports DLPack."""
    return values.__dlpack_device__()[0] in (DL_CPU, _DL_CUDA_HOST)


class Inputs:
    """A job's inputs. Their memory lives as long as this object, and a stream is released with its capsule."""

    def __init__(self) -> None:
        self._inputs: list[Input] = []
        self._owners: list[object] = []

    def stream(self, table: Any, name: str) -> int:
        """Returns the address of a table's ArrowArrayStream."""
        capsule = to_reader(table, name).__arrow_c_stream__()
        self._owners.append(capsule)
        return int(capsule_pointer(capsule, b"arrow_array_stream"))

    def add_table(self, name: str, table: Any) -> None:
        self._inputs.append(Input(name.encode(), table=self.stream(table, name)))

    def add_numbers(self, name: str, values: Any, events: int) -> None:
        """Adds an array or a table with a row for each event, or a table of timed rows."""
        if isinstance(values, str) and values == "imbalance":
            raise DataError(f"{name} must be an array of numbers or a table, or a path; did you mean fxt.imbalance?")
        values = from_path(values, events)
        if is_table(values):
            self.add_table(name, keep_only_times(values, events))
            return
        if hasattr(values, "__dlpack_device__"):
            values = values.detach() if hasattr(values, "detach") else values
            if not is_on_host(values):
                self._add_from_device(name, values)
                return
        array = _to_floats(values, name)
        tensor = host_tensor(array)
        self._owners += [array, tensor]
        self._inputs.append(Input(name.encode(), array=ctypes.addressof(tensor)))

    def _add_from_device(self, name: str, values: Any) -> None:
        """The capsule is only borrowed from, so its own destructor releases the tensor."""
        try:
            on_cuda = values.__dlpack_device__()[0] in (DL_CUDA, _DL_CUDA_MANAGED)
            capsule = values.__dlpack__(stream=LEGACY_STREAM if on_cuda else None)
        except (AttributeError, BufferError, RuntimeError, TypeError) as error:
            raise DataError(f"{name} cannot be shared from its device ({error}); copy it to the host") from None
        self._owners += [values, capsule]
        self._inputs.append(Input(name.encode(), array=capsule_pointer(capsule, b"dltensor")))

    def add_columns(self, columns: Any, events: int) -> None:
        """Adds a dict of what add_numbers takes, or each column of one table."""
        for name, values in each_column(columns, events).items():
            self.add_numbers(f"columns.{name}", values, events)

    def arguments(self) -> tuple[ctypes.Array[Input], int]:
        return (Input * len(self._inputs))(*self._inputs), len(self._inputs)


def names_times(name: object) -> bool:
    return str(name).strip().lower() == _TIMES


def holds_several(values: object, name: str) -> bool:
    """Whether a value is a dict of inputs, and not the table of the one with that name."""
    return isinstance(values, Mapping) and list(values) != [name] and not any(map(names_times, values))


def each_column(columns: Any, events: int) -> dict[str, Any]:
    """Names each of a column's several choices as the library does, such as "flow[2]"."""
    named: dict[str, Any] = {}
    for name, values in named_columns(columns, events).items():
        if holds_several(values, name):
            if not values:
                raise SettingError(f"columns[{name!r}] is an empty dict")
            named |= {f"{name}[{plain(key)}]": choice for key, choice in values.items()}
        else:
            named[name] = values
    return named


def named_columns(columns: Any, events: int) -> Mapping[str, Any]:
    """Returns a dict as it is, and each column of one table as a table with its times."""
    columns = from_path(columns, events)
    if not is_table(columns):
        raise SettingError(f"columns must be a dict of arrays or tables, not {kind_of(columns)}")
    if isinstance(columns, Mapping):
        return columns
    table = to_reader(keep_only_times(columns, events), "columns").read_all()
    times = list(filter(names_times, table.column_names))
    return {name: table.select([*times, name]) for name in table.column_names if name not in times}


def keep_only_times(frame: Any, events: int) -> Any:
    """Drops a pandas index that would be taken for a horizon.

    Times under a name other than available_at stay, unless there is a row for each event, so that the library can
    explain why it will not use them.
    """
    if not is_instance(frame, "pandas", "DataFrame", "Series"):
        return frame
    index = frame.index
    for level in filter(names_times, index.names):
        return frame.set_axis(index.get_level_values(level))
    is_timed = any(map(names_times, getattr(frame, "columns", ())))
    if is_instance(index, "pandas", "DatetimeIndex") and len(frame) != events and not is_timed:
        return frame.rename_axis(index.name or "index")
    return frame.reset_index(drop=True)


def _to_floats(values: Any, name: str) -> NDArray[Any]:
    import numpy as np

    try:
        array = np.from_dlpack(values) if _offers_only_dlpack(values) else np.asanyarray(values)
        if array.dtype.kind not in "biufO" or array.ndim == 0:
            raise TypeError(f"it is {kind_of(values)}" + (f" of {array.dtype}" if array.ndim else ""))
        array = array.astype(np.float32 if array.dtype == np.float32 else np.float64, copy=False)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise DataError(f"{name} must be an array of numbers or a table: {error}") from None
    if type(array) is not np.ndarray:
        array = np.ma.filled(array, np.nan)
    return np.require(array, requirements=["C_CONTIGUOUS", "ALIGNED"])


def _offers_only_dlpack(values: object) -> bool:
    return hasattr(values, "__dlpack__") and not hasattr(values, "__array__")
