"""Writes small files in Tardis's layouts, and reads a dataset's events back."""

import gzip

from dbn_files import T0

HEADERS = {
    "quotes": "ask_amount,ask_price,bid_price,bid_amount",
    "trades": "side,price,amount",
    "incremental_book_L2": "is_snapshot,side,price,amount",
    "book_ticker": "ask_amount,ask_price,bid_price,bid_amount",
    "derivative_ticker": "funding_timestamp,funding_rate,predicted_funding_rate",
} | {
    f"book_snapshot_{n}": ",".join(
        f"{s}[{k}].{f}" for k in range(n) for s in ("asks", "bids") for f in ("price", "amount")
    )
    for n in (5, 25)
}
DAY = 86_400_000


def write(folder, kind, rows, *, exchange="binance-futures", symbol="BTCUSDT", name=None):
    """Each row is the exchange's time and the local time, in ms after T0, then the kind's own cells."""
    lines = [f"exchange,symbol,timestamp,local_timestamp,{HEADERS[kind]}"]
    for ms, local_ms, *cells in rows:
        lines.append(",".join(map(str, [exchange, symbol, *(T0 // 1000 + 1000 * t for t in (ms, local_ms)), *cells])))
    path = folder / f"{exchange}_{kind}_{name or symbol}.csv.gz"
    path.write_bytes(gzip.compress("\n".join([*lines, ""]).encode()))
    return path


def quote(ms, local_ms, bid_amount):
    return ms, local_ms, 5, 101, 100, bid_amount


def events(data, *names):
    frame = data.to_arrow().to_pandas()
    for name in ("ts_event", "ts_recv"):
        frame[name] = (frame[name].astype("int64") - T0) // 10**6
    return list(frame[list(names)].fillna(0).itertuples(index=False, name=None))
