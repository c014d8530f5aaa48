"""A plain simulation of market-by-order records, in which our orders stand in the real queues.

It shares nothing with fxt. It matches each aggressor again, by price and then time, rather than take the order of the
fills from the records. Each of our orders meets the market as if it were the only one.
"""

from collections import defaultdict
from typing import NamedTuple

SNAPSHOT = 32
OTHER = {"B": "A", "A": "B"}
SIGN = {"B": 1, "A": -1}


class Record(NamedTuple):
    ts: int
    action: str
    side: str
    price: int
    size: int
    id: int


class Ours(NamedTuple):
    """A post-only order, which is at the exchange after the records of `arrives` and up to those of `ends`."""

    id: int
    arrives: int
    ends: int
    side: str
    price: int
    lots: int


def read(file, tick):
    """A DBN file's records, with prices in ticks and a clock that never falls."""
    import databento

    records, now = [], 0
    fields = ["ts_event", "action", "side", "price", "size", "order_id", "flags"]
    for ts, action, side, price, size, order_id, flags in (
        databento.DBNStore.from_file(file).to_ndarray()[fields].tolist()
    ):
        now = now if flags & SNAPSHOT else max(now, ts)
        records.append(Record(now, action.decode(), side.decode(), price // tick, size, order_id))
    return records


class Book:
    """Each queue is a dict, first in first, from an order's id, or from one of Ours, to its lots."""

    def __init__(self):
        self.queues = {"B": defaultdict(dict), "A": defaultdict(dict)}
        self.places = {}

    def queue_of(self, order_id):
        side, price = self.places[order_id]
        return self.queues[side][price]

    def apply(self, r):
        """Returns whether the record put an order at the back of a queue."""
        if r.action == "F" and self.places.get(r.id) == (r.side, r.price):
            queue = self.queue_of(r.id)
            queue[r.id] = max(0, queue[r.id] - r.size)
        elif r.action == "C":  # which at CME is always of the whole order
            del self.queue_of(r.id)[r.id], self.places[r.id]
        elif r.action == "M" and self.places[r.id] == (r.side, r.price) and r.size <= self.queue_of(r.id)[r.id]:
            self.queue_of(r.id)[r.id] = r.size
        elif r.action in "AM":
            if r.action == "M":
                del self.queue_of(r.id)[r.id]
            self.places[r.id] = r.side, r.price
            self.queue_of(r.id)[r.id] = r.size
            return True
        return False

    def prices(self, side):
        """Those with real orders, best first."""
        return sorted((price for price, queue in self.queues[side].items() if queue), reverse=side == "B")

    def ahead(self, order, passed):
        lots = 0
        for key, size in self.queues[order.side][order.price].items():
            if key is order:
                return lots
            lots += 0 if isinstance(key, Ours) or key in passed else size
        raise LookupError(order)


def self_matches(records):
    """By time, the orders that go without a fill. CME cancels one that an aggressor of the same firm reaches."""
    passed = defaultdict(set)
    for r in reversed(records):
        if r.action == "C":
            passed[r.ts].add(r.id)
        elif r.action == "F":
            passed[r.ts].discard(r.id)
    return passed


def lots_for(order, r, book, joined, passed):
    """What a record offers one of our orders."""
    beyond = SIGN[order.side] * (order.price - r.price)
    if r.side != OTHER[order.side] or beyond < 0:
        return 0
    if r.action == "T":
        return r.size if beyond else max(0, r.size - book.ahead(order, passed[r.ts]))
    return r.size if joined else 0


def simulate(records, orders):
    """Each order's lots filled, by exchange time."""
    book, left, coming = Book(), {}, sorted(orders, key=lambda order: -order.arrives)
    fills, passed = {order.id: {} for order in orders}, self_matches(records)
    for r in records:
        while coming and coming[-1].arrives < r.ts:
            order = coming.pop()
            left[order], book.queues[order.side][order.price][order] = order.lots, order.lots
        joined = book.apply(r)
        for order in list(left) if joined or r.action == "T" else ():
            if r.ts <= order.ends and (lots := min(left[order], lots_for(order, r, book, joined, passed))):
                fills[order.id][r.ts] = fills[order.id].get(r.ts, 0) + lots
                left[order] -= lots
            if r.ts > order.ends or left[order] == 0:
                del left[order], book.queues[order.side][order.price][order]
    return fills
