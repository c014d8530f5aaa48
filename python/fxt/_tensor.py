"""Arrays in the library's memory, on the host or on a GPU."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import POINTER, c_int32, c_size_t, c_void_p
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn

from fxt import _jobs
from fxt._errors import SettingError
from fxt._library import HANDLE, OUT_HANDLE, OUT_TEXT, Handle, ask, check, declare, lib

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# Constants of dlpack.h, and of its Python protocol.
DL_CPU, DL_CUDA = 1, 2
LEGACY_STREAM, _NO_STREAM = 1, -1
# A capsule keeps only the address of its name, which must therefore outlive it.
_CAPSULE_NAMES = (b"dltensor", b"dltensor_versioned")
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_CAPSULE_NAMES))

_info = declare("fxt_tensor_info", HANDLE, OUT_TEXT)
_download = declare("fxt_tensor_download", HANDLE, OUT_HANDLE)
_precede = declare("fxt_tensor_precede", HANDLE, c_size_t)
_export = declare("fxt_tensor_export", HANDLE, c_int32, POINTER(c_void_p))
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class Tensor:
    """An array on the device that made it.

    `torch.from_dlpack`, and CuPy's and JAX's, take it without a copy. `numpy.asarray` copies it if it is on a GPU.
    """

    def __init__(self, handle: Handle) -> None:
        if not isinstance(handle, Handle):
            raise TypeError("a Tensor is made by a Loader, a Model or fxt.features")
        self._handle = handle
        self._info = ask(_info, handle.get())

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._info["shape"])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        import numpy as np

        return np.dtype(str(self._info["dtype"]))

    @property
    def device(self) -> str:
        """Where it is: "cpu", or a name such as "cuda:0"."""
        return str(self._info["device"])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: object) -> NoReturn:
        raise TypeError("a Tensor cannot be indexed; pass it to numpy.asarray or torch.from_dlpack first")

    def __repr__(self) -> str:
        return f"<fxt.Tensor {self._info['dtype']} {list(self.shape)} on {self.device}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        import numpy as np

        if self.device != "cpu":
            if copy is False:
                raise ValueError(f"a tensor on {self.device} cannot be an array without a copy")
            return Tensor(_jobs.run(_download, self._handle.get(), take=_jobs.take_handle("tensor"))).__array__(dtype)
        memory = {"version": 3, "shape": self.shape, "typestr": self.dtype.str, "data": (self._info["address"], False)}
        array: NDArray[Any] = np.asarray(SimpleNamespace(__array_interface__=memory, owner=self), dtype)
        return array.copy() if copy else array

    def __dlpack_device__(self) -> tuple[int, int]:
        return (DL_CPU, 0) if self.device == "cpu" else (DL_CUDA, int(self.device.removeprefix("cuda:")))

    def __dlpack__(
        self,
        stream: Any = None,
        *,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """Returns a DLPack capsule, and makes a CUDA stream's later work wait until the tensor is written."""
        wanted = self.__dlpack_device__() if dl_device is None else tuple(dl_device)
        if copy or wanted != self.__dlpack_device__():
            if copy is False or wanted[0] != DL_CPU:
                raise BufferError(f"a tensor on {self.device} is shared there, or else copied to the CPU")
            array = self.__array__(copy=True)
            return array.__dlpack__() if max_version is None else array.__dlpack__(max_version=max_version)
        if stream != _NO_STREAM:
            check(_precede(self._handle.get(), stream_address(stream)))
        versioned, managed = max_version is not None and max_version[0] >= 1, c_void_p()
        check(_export(self._handle.get(), versioned, managed))
        return _new_capsule(managed, _CAPSULE_NAMES[versioned], ctypes.cast(lib.fxt_capsule_destructor, c_void_p))


def buffer_of(lend: Callable[..., int], owner: Handle, index: int, device: str) -> Any:
    """Returns one of the buffers that a loader or environments fill, as a numpy array if it is on the CPU."""
    handle = Handle("tensor")
    check(lend(owner.get(), index, handle.slot))
    return Tensor(handle).__array__() if device == "cpu" else Tensor(handle)


def stream_address(stream: Any) -> int:
    """Returns the CUstream of an integer, of a PyTorch or CuPy stream, or of None for the default stream."""
    if stream is None:
        return LEGACY_STREAM
    address = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if isinstance(address, bool) or not hasattr(address, "__index__") or not 0 <= address < 1 << 64:
        raise SettingError(f"stream must be a CUDA stream, such as torch.cuda.current_stream(), not {stream!r}")
    return int(address) or LEGACY_STREAM
