"""Writes small DBN files byte by byte. test_load_reference.py checks that Databento's own reader agrees with it."""

import struct

import numpy as np
import pyarrow as pa

NO_PRICE, NO_TIME = 2**63 - 1, 2**64 - 1
SECOND = 10**9
DAY = 86_400 * SECOND
LAST, SNAPSHOT, GAP = 128, 32, 4
SCHEMAS = {
    "mbo": 0,
    "mbp-1": 1,
    "mbp-10": 2,
    "tbbo": 3,
    "trades": 4,
    "ohlcv-1m": 6,
    "definition": 9,
    "status": 11,
    "mixed": 0xFFFF,
}
ALWAYS = (20200101, 20300101)


def ns(utc):
    return int(np.datetime64(utc, "ns").astype("int64"))


T0 = ns("2024-01-09T15:00")  # a Tuesday, with Chicago and New York both open


def units(price):
    return NO_PRICE if price is None else round(price * 1e9)


def symbol_field(text, version):
    return str(text).encode().ljust(22 if version == 1 else 71, b"\0")


def header(mappings=(("ESH4", 1, *ALWAYS),), *, version=3, schema="mbp-10", ts_out=False):
    """Each mapping is a symbol, its instrument id, and the dates from and until which that holds."""
    fixed = struct.pack("<16sHQQQ", b"GLBX.MDP3", SCHEMAS[schema], T0, NO_TIME, 0)
    symbology = bytes([1, 0, ts_out])
    fixed += b"\xff" * 8 + symbology if version == 1 else symbology + struct.pack("<H", 71)
    symbols = list(dict.fromkeys(mapping[0] for mapping in mappings))
    body = fixed.ljust(100, b"\0") + struct.pack("<II", 0, len(symbols))
    body += b"".join(symbol_field(symbol, version) for symbol in symbols) + struct.pack("<III", 0, 0, len(symbols))
    for symbol in symbols:
        intervals = [mapping[1:] for mapping in mappings if mapping[0] == symbol]
        body += symbol_field(symbol, version) + struct.pack("<I", len(intervals))
        for instrument, start, end in intervals:
            body += struct.pack("<II", start, end) + symbol_field(instrument, version)
    if version >= 3:
        body += bytes(-len(body) % 8)
    return b"DBN" + struct.pack("<BI", version, len(body)) + body


def record(kind, body, ts=T0, instrument=1, publisher=1):
    return struct.pack("<BBHIQ", (16 + len(body)) // 4, kind, publisher, instrument, ts) + body


def book(ts=T0, bid=100.0, *, tick=0.25, lots=5, recv=None, trade=None, flags=0, depth=10, ts_out=False, **ids):
    """An MBP record with two levels a side, one tick wide. A trade is its side, price and size."""
    side, price, size = trade or ("B", bid, 1)
    letters = (b"T" if trade else b"A") + side.encode()
    body = struct.pack("<qI2sBBQiI", units(price), size, letters, flags, 0, ts + 1000 if recv is None else recv, 0, 0)
    for k in range(depth):
        level = (units(bid - k * tick), units(bid + (k + 1) * tick), lots + k, lots + k + 2)
        body += struct.pack("<qqIIII", *(level if k < 2 else (NO_PRICE, NO_PRICE, 0, 0)), 1, 1)
    return record(0x0A if depth == 10 else 0x01, body + bytes(8 * ts_out), ts, **ids)


def books(count, start=T0, **fields):
    """Records a second apart, each with other sizes, of which every third is a trade."""
    return [
        book(start + i * SECOND, lots=1 + i, trade=("AB"[i % 2], 100.0, 1) if i % 3 == 2 else None, **fields)
        for i in range(count)
    ]


def order(action, side, order_id, price, size, *, ts=T0, flags=LAST, recv=None, **ids):
    """An MBO record."""
    fields = (order_id, units(price), size, flags, 0, (action + side).encode(), ts + 1000 if recv is None else recv)
    return record(0xA0, struct.pack("<QqIBB2sQiI", *fields, 0, 0), ts, **ids)


def definition(
    symbol, tick, quantity, *, ts=T0 - SECOND, expires=NO_TIME, tick_value=None, factor=1, version=3, **fields
):
    """A definition record: of a future on an index, unless `kind`, `unit`, `underlying` or `size` is given."""
    length, quantity_at, size_at, symbol_at, unit_at, kind_at = {
        1: (360, 88, 168, 200, 269, 325),
        2: (400, 88, 172, 200, 318, 374),
        3: (520, 80, 184, 238, 360, 487),
    }[version]
    whole = bytearray(length)
    struct.pack_into("<QqqQQ", whole, 16, ts, units(tick), units(factor), expires, NO_TIME)
    struct.pack_into("<qq", whole, quantity_at, units(quantity), units(tick_value))
    struct.pack_into("<i", whole, size_at, fields.pop("size", 2**31 - 1))
    texts = symbol, fields.pop("unit", "IPNT"), fields.pop("underlying", ""), fields.pop("kind", "F")
    whole[symbol_at - 14 : symbol_at - 10] = fields.pop("currency", "").encode().ljust(4, b"\0")
    for at, text in zip((symbol_at, unit_at, unit_at + 31, kind_at), texts, strict=True):
        whole[at : at + len(text)] = text.encode()
    return record(0x13, bytes(whole[16:]), ts, **fields)


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


def write(path, records, *mappings, **options):
    content = header(*([mappings] if mappings else []), **options) + b"".join(records)
    path.write_bytes(zstd(content) if path.suffix == ".zst" else content)
    return path


def assert_same(one, other):
    assert one.to_arrow().equals(other.to_arrow(), check_metadata=True)
    assert one.days.equals(other.days)
