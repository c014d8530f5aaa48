"""Which row of a backtest's orders each of its fills came from."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def orders_of_fills(fills: pa.Table, orders: pa.Table) -> NDArray[np.int64]:
    """Returns each fill's row of `orders`, or -1 for the close. The rows of one id take its fills' lots in turn."""
    ids = orders["order_id"].unique()
    of_order, of_fill = (pc.index_in(table["order_id"], ids).fill_null(-1).to_numpy() for table in (orders, fills))
    by_order, by_fill = np.argsort(of_order, kind="stable"), np.argsort(of_fill, kind="stable")
    by_fill = by_fill[of_fill[by_fill] >= 0]
    filled, lots = orders["filled"].to_numpy()[by_order].cumsum(), fills["qty"].to_numpy()[by_fill].cumsum()
    rows = np.full(len(fills), -1)
    rows[by_fill] = by_order[np.searchsorted(filled, lots)]
    return rows
