"""Several results on the same data as one."""

from collections.abc import Iterable
from ctypes import POINTER, c_size_t

from fxt import _jobs
from fxt._library import HANDLE, OUT_HANDLE, declare
from fxt._result import Result

_concat = declare("fxt_results_concat", POINTER(HANDLE), c_size_t, OUT_HANDLE)


def concat(results: Iterable[Result]) -> Result:
    """Joins results that ran on the same data, so that `best`, `overfit` and `report` count every trial.

    They may differ in their grids, policies, settings and alphas. The rows keep their order, and the summary's column
    `result` says which result each came from. A trial that an earlier result already has is left out.
    """
    if isinstance(results, Result):
        raise TypeError("concat takes a list of results, as in fxt.concat([first, second])")
    parts = list(results)
    for place, part in enumerate(parts):
        if not isinstance(part, Result):
            hint = "; pass its .result" if isinstance(getattr(part, "result", None), Result) else ""
            raise TypeError(f"concat takes results, but item {place} is a {type(part).__name__}{hint}")
    handles = (HANDLE * len(parts))(*(part._handle.get() for part in parts))
    progress = any(part._progress for part in parts)
    joined = Result(
        _jobs.run(_concat, handles, len(parts), take=_jobs.take_handle("result"), progress=progress), progress
    )
    joined._hosted = [part._hosted for part in parts]
    return joined
