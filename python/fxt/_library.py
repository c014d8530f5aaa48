"""The ctypes binding of fxt.h. ctypes lets go of the GIL for the length of each call."""

import ctypes
import json
import os
import sys
import weakref
from ctypes import POINTER, c_char_p, c_double, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, NoReturn

from fxt._errors import DataError, DeviceError, Error, SettingError

ABI_VERSION = 1
OK, RUNNING, CANCELLED = 0, 1, 6
_ERRORS: dict[int, type[Error]] = {3: DataError, 4: SettingError, 5: DeviceError}


class Input(ctypes.Structure):
    """fxt_input."""

    _fields_ = (("name", c_char_p), ("table", c_void_p), ("array", c_void_p))


HANDLE, OUT_HANDLE, OUT_TEXT = c_uint64, POINTER(c_uint64), POINTER(c_char_p)
START = (HANDLE, c_char_p, OUT_HANDLE)
START_RUN = (HANDLE, c_char_p, POINTER(Input), c_size_t, OUT_HANDLE)
_ARGUMENTS: dict[str, tuple[Any, ...]] = {
    "fxt_free": (c_char_p,),
    "fxt_release": (HANDLE,),
    "fxt_job_wait": (HANDLE, c_int64),
    "fxt_job_progress": (HANDLE, OUT_TEXT),
    "fxt_job_cancel": (HANDLE,),
    "fxt_job_take_handle": (HANDLE, OUT_HANDLE),
    "fxt_job_take_table": (HANDLE, c_void_p, c_void_p),
    "fxt_job_take_json": (HANDLE, OUT_TEXT),
    "fxt_search_packages": (c_char_p,),
    "fxt_load": (c_char_p, c_void_p, OUT_HANDLE),
    "fxt_synthetic": (c_char_p, OUT_HANDLE),
    "fxt_dataset_info": (HANDLE, OUT_TEXT),
    "fxt_dataset_between": (HANDLE, c_char_p, c_char_p, OUT_HANDLE),
    "fxt_dataset_split": (HANDLE, c_double, OUT_HANDLE, OUT_HANDLE),
    "fxt_dataset_table": START,
    "fxt_settings": (OUT_TEXT,),
    "fxt_settings_check": (c_char_p,),
    "fxt_backtest": START_RUN,
    "fxt_simulate": START_RUN,
    "fxt_result_info": (HANDLE, OUT_TEXT),
    "fxt_result_settings": (HANDLE, c_int64, OUT_TEXT),
    "fxt_result_table": START,
    "fxt_result_best": START,
    "fxt_result_write": START,
    "fxt_output_check": (c_char_p,),
    "fxt_policy_check": (c_char_p, OUT_TEXT),
    "fxt_policy_grid": (c_char_p, c_size_t, OUT_TEXT),
}


def _open() -> ctypes.CDLL:
    path = Path(__file__).with_name("libfxt.so")
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise ImportError(f"cannot load fxt's library ({error}); in a checkout, run `make install`") from None
    if library.fxt_abi_version() != ABI_VERSION:
        raise ImportError(f"{path} belongs to another version of fxt; install fxt again")
    for name, arguments in _ARGUMENTS.items():
        getattr(library, name).argtypes = arguments
    library.fxt_free.restype = None
    library.fxt_last_error.restype = c_char_p
    for folder in sys.path:  # where the package of NVRTC may be
        if Path(folder).is_absolute():
            library.fxt_search_packages(os.fsencode(folder))
    return library


lib = _open()


def declare(name: str, *arguments: Any) -> Any:
    """Returns a function of the library, given the types of its arguments."""
    function = getattr(lib, name)
    function.argtypes = arguments
    return function


def check(status: int) -> None:
    """Raises the error that a call's status stands for."""
    if status != OK:
        raise _ERRORS.get(status, Error)(lib.fxt_last_error().decode())


def ask(function: Any, *arguments: object) -> Any:
    """Calls a function whose last argument receives JSON, and returns that decoded."""
    text = c_char_p()
    try:
        check(function(*arguments, text))
        return json.loads(text.value or b"")
    finally:
        lib.fxt_free(text)


_collect = declare("fxt_collect")


class Handle:
    """Owns a dataset or a result in the library, and releases it when closed or collected."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        # The library writes straight into the slot, so no interrupt can come between making a handle and owning it.
        self.slot = c_uint64()
        self._finalizer = weakref.finalize(self, release, self.slot)
        self._finalizer.atexit = False

    def get(self) -> int:
        if not (value := self.slot.value):
            raise Error(f"this {self._kind} is closed")
        return value

    def close(self) -> None:
        self._finalizer()

    def close_now(self) -> None:
        """Also waits for a GPU, and frees what the handle had there."""
        self.close()
        _collect()  # fails only after a fork, where there is nothing to free

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {self._kind} cannot be pickled or copied; pass its tables, or make it anew in each process")


def release(slot: c_uint64) -> None:
    """Releases a handle if there is one. That fails only after a fork, where there is nothing to release."""
    if slot.value:
        lib.fxt_release(slot)
        slot.value = 0
