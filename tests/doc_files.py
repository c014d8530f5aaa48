"""Writes the files that the examples in the docs read, from the synthetic market."""

import ast
import gzip
import shutil

import dbn_files
import live_logs
import numpy as np
import tardis_files
from dbn_files import ALWAYS, T0
from doc_pages import CHECKOUT, examples

import fxt

MS = 10**6
SIDES = ("bid", "ask")
STRATEGIES = {"bands.py": ("docs/strategies.md", "Reversion"), "hedged.py": ("docs/instruments.md", "Hedged")}
LEVEL = [("bid_px", "i8"), ("ask_px", "i8"), ("bid_sz", "u4"), ("ask_sz", "u4"), ("bid_ct", "u4"), ("ask_ct", "u4")]
MBP_10 = np.dtype(
    [
        *[("length", "u1"), ("rtype", "u1"), ("publisher_id", "u2"), ("instrument_id", "u4"), ("ts_event", "i8")],
        *[("price", "i8"), ("size", "u4"), ("action", "S1"), ("side", "S1"), ("flags", "u1"), ("depth", "u1")],
        *[("ts_recv", "i8"), ("ts_in_delta", "i4"), ("sequence", "u4")],
        *[(f"{name}_{k:02}", kind) for k in range(10) for name, kind in LEVEL],
    ]
)
HFT_FIELDS = {"ev": "u8", "exch_ts": "i8", "local_ts": "i8", "px": "f8", "qty": "f8", "order_id": "u8"}
HFT_EVENT = np.dtype([*HFT_FIELDS.items(), ("ival", "i8"), ("fval", "f8")], align=True)


def frame_of(data):
    return data.to_arrow().to_pandas().astype({"ts_event": "int64", "ts_recv": "int64"})


def market(seed, price, tick, start=T0, events=1500):
    """A synthetic market that starts at `price` and `start`, with an event every 200 ms."""
    frame = frame_of(fxt.synthetic(events, days=1, seed=seed))
    prices = frame.filter(regex="^price$|_px_").columns
    frame[prices] = (price + (frame[prices] - frame["bid_px_00"][0]) / 0.25 * tick).round(2)
    frame["ts_event"] = start + (200 * np.arange(events) + seed) * MS
    frame["ts_recv"] = frame["ts_event"] + MS
    return frame


def write_dbn(path, *books):
    """Each book is a symbol, a publisher and a frame."""
    ids = {symbol: i + 1 for i, (symbol, _, _) in enumerate(books)}
    parts = [np.zeros(len(frame), MBP_10) for _, _, frame in books]
    for part, (symbol, publisher, frame) in zip(parts, books, strict=True):
        for name in set(MBP_10.names) & set(frame):
            values = frame[name].to_numpy()
            part[name] = np.round(np.nan_to_num(values) * 1e9) if values.dtype.kind == "f" else values
        part[["length", "rtype", "publisher_id", "instrument_id"]] = MBP_10.itemsize // 4, 0x0A, publisher, ids[symbol]
    records = np.concatenate(parts)
    path.parent.mkdir(exist_ok=True)
    mappings = [(symbol, number, *ALWAYS) for symbol, number in ids.items()]
    dbn_files.write(path, [records[np.argsort(records["ts_recv"], kind="stable")].tobytes()], *mappings)


def write_databento(folder):
    data = fxt.synthetic(42_000, days=21)
    frame = frame_of(data)
    for day in data.days.to_pylist():
        book = "ESH4", 1, frame[day["start"] : day["start"] + day["events"]]
        write_dbn(folder / "es" / f"{day['date']}.mbp-10.dbn.zst", book)
    (folder / "es" / "2024-01-15.mbp-10.dbn.zst").unlink()  # a holiday, which the synthetic market ignores
    for month, date in {"january": "2024-01-09", "february": "2024-02-06"}.items():
        book = "ESH4", 1, market(0, 4800, 0.25, dbn_files.ns(f"{date}T15:00"), events=8000)
        write_dbn(folder / month / "es.dbn", book)
    futures = {"ESH4": (4800, 0.25), "NQH4": (16_800, 0.25), "CLG4": (72, 0.01)}
    write_dbn(folder / "glbx" / "glbx.dbn", *((name, 1, market(0, *terms)) for name, terms in futures.items()))
    stocks = [("RIOT", 39), ("RIOT", 41), ("HL", 41), ("ASAI", 41), ("CGAU", 41)]
    start = dbn_files.ns("2024-07-03T15:28")
    books = [(*stock, market(seed, 10, 0.01, start)) for seed, stock in enumerate(stocks)]
    write_dbn(folder / "equities" / "all.mbp-10.dbn.zst", *books)
    for name in ("equities.mbp-10.dbn.zst", "equities-2024-07-03.mbp-10.dbn.zst"):
        shutil.copy(folder / "equities" / "all.mbp-10.dbn.zst", folder / name)


def changes(frame):
    """Yields (ms after T0, "trade" or "level", side, price, lots) for each trade and each change of a level."""
    known = {}
    for event in frame.to_dict("records"):
        ms = (event["ts_event"] - T0) // MS
        if event["action"] == "T":
            yield ms, "trade", "buy" if event["side"] == "B" else "sell", event["price"], event["size"]
        book = {(side, event[f"{side}_px_{k:02}"]): event[f"{side}_sz_{k:02}"] for side in SIDES for k in range(10)}
        for level, lots in (dict.fromkeys(known.keys() - book.keys(), 0) | book).items():
            if known.get(level) != lots:
                yield ms, "level", *level, lots
        known = book


def write_tardis(folder, frame, *kinds, lot=0.001, **names):
    folder.mkdir(exist_ok=True)
    rows, changed = {"trades": [], "incremental_book_L2": []}, list(changes(frame))
    for ms, kind, side, price, lots in changed:
        snapshot = [] if kind == "trade" else ["true" if ms == changed[0][0] else "false"]
        line = ms, ms + 1, *snapshot, side, price, round(lots * lot, 9)
        rows["trades" if kind == "trade" else "incremental_book_L2"].append(line)
    times = [(ms, ms + 1) for ms in (frame["ts_event"] - T0) // MS]
    deep = [f"{side}_{field}_{k:02}" for k in range(10) for side in ("ask", "bid") for field in ("px", "sz")]
    scaled = frame.assign(**{name: (frame[name] * lot).round(9) for name in deep if "_sz_" in name})
    for kind, columns, padding in [
        ("quotes", ["ask_sz_00", "ask_px_00", "bid_px_00", "bid_sz_00"], []),
        ("book_snapshot_25", deep, [""] * 60),
    ]:
        rows[kind] = [(*at, *cells, *padding) for at, cells in zip(times, scaled[columns].to_numpy(), strict=True)]
    for kind in ("trades", *kinds):
        tardis_files.write(folder, kind, rows[kind], **names)


def write_crypto(folder):
    perp, spot, depth = market(1, 46_000, 10), market(2, 46_000, 10), "incremental_book_L2"
    write_tardis(folder, perp, depth, "quotes")
    write_tardis(folder, spot, depth, "book_snapshot_25", exchange="binance")
    write_tardis(folder / "binance-futures", perp, depth)
    write_tardis(folder / "binance", spot, depth, exchange="binance")
    for exchange, symbol in {"deribit": "BTC-PERPETUAL", "binance-delivery": "BTCUSD_PERP"}.items():
        write_tardis(folder / "tardis", perp[:200], depth, lot=1, exchange=exchange, symbol=symbol)


def write_npz(path, frame, lot):
    """Each row is on both of hftbacktest's clocks."""
    flags = {"level": 1, "trade": 2, "bid": 1 << 29, "buy": 1 << 29, "ask": 1 << 28, "sell": 1 << 28}
    rows = [
        (3 << 30 | flags[kind] | flags[side], T0 + ms * MS, T0 + (ms + 1) * MS, price, lots * lot, 0, 0, 0)
        for ms, kind, side, price, lots in changes(frame)
    ]
    path.parent.mkdir(exist_ok=True)
    np.savez(path, data=np.array(rows, HFT_EVENT))


def write_tables(folder):
    book = market(3, 4800, 0.25, events=300)
    book.to_parquet(folder / "book.parquet")
    (partition := folder / "books" / "symbol=ESH4").mkdir(parents=True)
    book.to_parquet(partition / "part.parquet")
    export = book.drop(columns=["ts_event", "ts_recv"])
    export = export.assign(symbol="ESH4", time=book["ts_event"].astype("datetime64[ns]"))
    (folder / "export.csv.gz").write_bytes(gzip.compress(export.to_csv(index=False).encode()))
    lobster = "AAPL_2012-06-21_34200000_57600000_{}_10.csv"
    levels = ",".join(f"{5_851_000 + 100 * k},100,{5_850_000 - 100 * k},100" for k in range(10))
    (folder / lobster.format("message")).write_text("34200.1,1,7,100,5850000,1\n34200.2,5,0,10,5850500,1\n")
    (folder / lobster.format("orderbook")).write_text(f"{levels}\n{levels}\n")


def write_inputs(folder):
    """What a user makes: strategies, a signal, a model, and logs of live trading."""
    for name, (page, strategy) in STRATEGIES.items():
        (source,) = (
            ast.unparse(node)
            for code in examples(page, "python")
            for node in ast.parse(code).body
            if isinstance(node, ast.ClassDef) and node.name == strategy
        )
        (folder / name).write_text(f"import fxt\n\n{source}\n")
    np.save(folder / "alphas.npy", np.random.default_rng(0).random(len(fxt.load(folder / "es"))))
    shutil.copy(CHECKOUT / "tests" / "checkpoints" / "version-1.safetensors", folder / "model.safetensors")
    shutil.copy(CHECKOUT / "tests" / "c" / "backtest.c", folder / "main.c")
    shutil.copytree(CHECKOUT / "examples", folder / "examples")
    sent = T0 + np.arange(-10, 400) * 1000 * MS
    trips = np.rec.fromarrays([sent, sent + MS, sent + 2 * MS], names="req_ts,exch_ts,resp_ts")
    np.savez(folder / "latency.npz", data=trips)
    day = fxt.load(folder / "es" / "2024-01-09.mbp-10.dbn.zst")
    orders = live_logs.requests(day, 300, seed=0, life=600 * live_logs.SECOND)
    orders.to_pandas().astype({"qty": "Int64"}).to_csv(folder / "orders.csv", index=False)
    live_logs.fills_of(day, orders, latency_ns="2ms").to_pandas().to_csv(folder / "fills.csv", index=False)


def write_all(folder):
    write_databento(folder)
    write_crypto(folder)
    write_npz(folder / "usdm" / "btcusdt_20240109.npz", market(1, 46_000, 0.1, events=15_000), lot=0.001)
    write_npz(folder / "ESH4_20231225.npz", market(4, 4800, 0.25, events=200), lot=1)
    write_tables(folder)
    write_inputs(folder)
