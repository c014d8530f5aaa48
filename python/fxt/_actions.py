"""Actions and masks, as the DLPack tensors that environments take."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fxt._errors import DataError, DeviceError
from fxt._inputs import capsule_pointer, is_on_host
from fxt._tensor import DL_CUDA, stream_address
from fxt._values import is_instance, kind_of


class Borrowed(NamedTuple):
    """A DLTensor, which lasts as long as its owners, and the CUDA stream on which it is ready."""

    address: int
    stream: int
    owners: object


def borrow(values: Any, name: str, stream: Any, device: str) -> Borrowed:
    """Leaves values on the GPU of the environments where they are."""
    if isinstance(values, np.ndarray) or not hasattr(values, "__dlpack_device__") or is_on_host(values):
        array = on_host(values, name)
        # The first DLPack cannot lend what is read-only.
        capsule = array.astype(np.float32, order="C", copy=not array.flags.writeable).__dlpack__()
        return Borrowed(capsule_pointer(capsule, b"dltensor"), stream_of(stream, device), capsule)
    kind, number = values.__dlpack_device__()
    if (where := f"cuda:{number}" if kind == DL_CUDA else "another kind of device") != device:
        raise DeviceError(f"the {name} are on {where}, but the environments are on {device}")
    if is_instance(values, "torch", "Tensor"):
        values = values.detach().contiguous()
    address = stream_of(stream, device)
    try:
        capsule = values.__dlpack__(stream=address)
    except (BufferError, RuntimeError, TypeError) as error:
        raise DataError(f"{name} cannot be shared from their device: {error}") from None
    return Borrowed(capsule_pointer(capsule, b"dltensor"), address, (values, capsule))


def stream_of(stream: Any, device: str) -> int:
    """Without one it is PyTorch's current stream, which a graph may be capturing, or else the default."""
    torch = sys.modules.get("torch")
    if stream is None and device != "cpu" and torch and torch.cuda.is_initialized():
        stream = torch.cuda.current_stream(device)
    return stream_address(stream)


def on_host(values: Any, name: str) -> NDArray[Any]:
    """Returns them as an array of numbers."""
    try:
        array = np.asarray(values.detach().cpu() if is_instance(values, "torch", "Tensor") else values)
    except (RuntimeError, TypeError, ValueError) as error:
        raise DataError(f"{name} must be an array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise DataError(
            f"{name} must be an array of numbers, not {kind_of(values)}" + f" of {array.dtype}" * (array.ndim > 0)
        )
    return array
