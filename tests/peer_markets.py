"""Markets in the form that the peers take."""

import numpy as np
import pyarrow as pa

import fxt


def reloaded(data, hours, scale=1, instant=False):
    """The first day, with sizes in lots and ts_recv on the exchange's clock, as events_of needs them.

    With a `scale`, each lot becomes that many and each level gets half of one more. A lone order of one lot fills as
    it did, but the lots that other such orders take no longer matter. An `instant` feed has no latency.
    """
    table = data.to_arrow().slice(0, data.days["events"][0].as_py())
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for name, column in columns.items():
        if name == "size" or "_sz_" in name:
            lots = np.rint(np.asarray(column.fill_null(0)) / data.lot_size).astype(np.int64)
            columns[name] = lots * scale + (lots > 0) * (name != "size") * (scale // 2)
    columns["ts_recv"] = np.asarray(table["ts_recv"].cast("int64")) + data.report["clock_shift_ns"]
    if instant:
        columns["ts_recv"] = columns["ts_event"]
    return fxt.load(pa.table(columns), tick_size=data.tick_size, multiplier=1, hours=hours)
