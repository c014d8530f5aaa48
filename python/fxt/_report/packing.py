"""Long columns in little room, as browser/unpack.js reads them."""

import base64
import json
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fxt._report import words

Packed = dict[str, Any]


def _deflated(raw: bytes) -> str:
    return base64.b64encode(zlib.compress(raw)).decode()


def numbers(values: Any, *, differences: bool = False) -> Packed:
    """Loses nothing. `differences` suits whole numbers that are each near the last."""
    array = np.ravel(values)
    if differences:
        array = np.diff(array.astype(np.int64), prepend=0)
    kind = "f8"
    if array.dtype.kind != "f":
        array = array.astype(np.int64)
        kind = next((own for own in ("u1", "i1", "u2", "i2", "i4") if (array.astype(own) == array).all()), kind)
    # The numbers' first bytes, then their second and so on, are more alike than the bytes of each number.
    planes = array.astype(f"<{kind}").view(np.uint8).reshape(-1, int(kind[1])).T
    return {"packed": kind, "differences": differences, "bytes": _deflated(planes.tobytes())}


def texts(values: list[str]) -> Packed:
    return {"packed": "json", "bytes": _deflated(json.dumps(values, separators=(",", ":")).encode())}


def is_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def levels(column: pa.ChunkedArray) -> tuple[pa.Array, NDArray[np.intp]]:
    """Returns a column's distinct values, and each row's place among them. Text keeps the user's order."""
    distinct = column.unique()
    if not is_text(column):
        distinct = distinct.sort()
    return distinct, pc.index_in(column, distinct).to_numpy().astype(np.intp)


def written(title: str, column: pa.ChunkedArray, write: Callable[[Any], str]) -> Packed:
    """Returns a column as its distinct `texts`, and for each row a code that sorts as its value does.

    The browser then writes no amount itself, and so cannot round one differently.
    """
    distinct, places = levels(column)
    codes: dict[str, int] = {}
    own = [codes.setdefault(words.MISSING if one is None else write(one), len(codes)) for one in distinct.to_pylist()]
    return {
        "title": title,
        "texts": texts(list(codes)),
        "codes": numbers(np.array(own, np.int64)[places]),
        "missing": codes.get(words.MISSING),
    }
