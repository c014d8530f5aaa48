"""Batches and features for models of one's own."""

from __future__ import annotations

from collections.abc import Iterable
from ctypes import c_int32, c_size_t
from typing import Any

from fxt import _jobs
from fxt._backtest import check_data
from fxt._dataset import Dataset
from fxt._display import counted, html_card
from fxt._labels import label_options
from fxt._library import HANDLE, OUT_HANDLE, OUT_TEXT, START, ask, check, declare
from fxt._tensor import Tensor, buffer_of, stream_address
from fxt._values import encode, whole

_SAMPLE, _NEXT_WINDOW, _CURRENT_WINDOW = range(3)

_open = declare("fxt_loader", *START)
_info = declare("fxt_loader_info", HANDLE, OUT_TEXT)
_tensor = declare("fxt_loader_tensor", HANDLE, c_int32, OUT_HANDLE)
_gather = declare("fxt_loader_gather", HANDLE, c_int32, c_size_t)
_features = declare("fxt_dataset_features", *START)


class Loader:
    """Draws batches of windows of events, with their features and labels, on the device that holds the data.

    A batch is a dict of `Tensor`s on a GPU, and of numpy arrays on the CPU. Every call fills the same buffers, so copy
    what must outlast the next one.

    Args:
        data: The market, or a view of it.
        batch_size: The windows in a batch.
        seq_len: The events in a window.
        seed: Decides the windows, which are the same on every device.
        horizons: The events to each label's end, rising; 30, 100, 300, 1000 and 6000 by default.
        cost_ticks: Taken from each trade's gain in the labels of profit and size.
        fields: The names to fill, if not all are needed.
        device: "auto" (a GPU if one has room), "cuda", "cuda:N" or "cpu".
        priority: Its rank among other threads' calls while it sets up.
        progress: Whether a long upload shows a progress bar.
    """

    def __init__(
        self,
        data: Dataset,
        batch_size: int = 256,
        seq_len: int = 32,
        *,
        seed: int = 0,
        horizons: Iterable[int] | None = None,
        cost_ticks: float = 0,
        fields: Iterable[str] | None = None,
        device: str = "auto",
        priority: str = "medium",
        progress: bool = True,
    ) -> None:
        check_data(data)
        options = {
            **label_options(horizons, cost_ticks),
            "batch_size": whole(batch_size),
            "seq_len": whole(seq_len),
            "seed": whole(seed),
            "fields": [fields] if isinstance(fields, str) else sorted(fields) if isinstance(fields, set) else fields,
            **_where(device, priority),
        }
        take = _jobs.take_handle("loader")
        self._handle = _jobs.run(_open, data._handle.get(), encode(options), take=take, progress=progress)
        self._info = ask(_info, self._handle.get())
        self._batch = {
            name: buffer_of(_tensor, self._handle, index, self.device)
            for index, name in enumerate(self._info["fields"])
        }

    def sample(self, stream: Any = None) -> dict[str, Any]:
        """Draws new windows. On a GPU it adds one launch to a CUDA stream (the default one for None), and returns."""
        return self._gather(_SAMPLE, stream)

    def next_window(self, stream: Any = None) -> dict[str, Any]:
        """Gathers the windows last drawn, one event on."""
        return self._gather(_NEXT_WINDOW, stream)

    def current_window(self, stream: Any = None) -> dict[str, Any]:
        """Gathers the windows last drawn, where they were drawn."""
        return self._gather(_CURRENT_WINDOW, stream)

    @property
    def horizons(self) -> tuple[int, ...]:
        return tuple(self._info["options"]["horizons"])

    @property
    def device(self) -> str:
        """Where the batches are: "cpu", or a name such as "cuda:0"."""
        return str(self._info["placement"]["device"])

    @property
    def placement(self) -> dict[str, str]:
        """The device, and the reason for it."""
        return dict(self._info["placement"])

    def close(self) -> None:
        """Frees the loader now, unless tensors of its batches are still in use. Not for use during a graph capture."""
        self._batch = {}
        self._handle.close_now()

    def __enter__(self) -> Loader:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{self._title()}{'' if self._handle.slot else ', closed'}>"

    def _repr_html_(self) -> str:
        return html_card(self._title(), {"horizons": self.horizons, "fields": ", ".join(self._info["fields"])})

    def _title(self) -> str:
        windows, events = (self._info["options"][name] for name in ("batch_size", "seq_len"))
        return f"fxt.Loader: {counted(windows, 'window')} of {counted(events, 'event')} on {self.device}"

    def _gather(self, move: int, stream: Any) -> dict[str, Any]:
        check(_gather(self._handle.get(), move, stream_address(stream)))
        return self._batch.copy()


def features(data: Dataset, *, device: str = "auto", priority: str = "medium", progress: bool = True) -> Tensor:
    """Returns every event's features, [events, 32], as a `Loader` has them: the input for a model's alphas."""
    check_data(data)
    options, take = encode(_where(device, priority)), _jobs.take_handle("tensor")
    return Tensor(_jobs.run(_features, data._handle.get(), options, take=take, progress=progress))


def _where(device: object, priority: str) -> dict[str, Any]:
    return {"device": None if device is None else str(device), "priority": priority}  # str takes a torch.device too
