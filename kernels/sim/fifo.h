// An order's place among the real ones. Mirrors core/sim/fifo.go.

FXT_FN bool isFifo(const Context& c) { return Strategy::kFifo && c.queueModel == kFifo; }

FXT_FN const OrderMove* movesOf(const Context& c, int event) {
  return c.market.orderMoves + c.market.orderMovesAt[event];
}

FXT_FN bool isBehind(const OrderMove& move, int event, int side, const Order& o) {
  return (move.price == o.price) & (move.side == side) & (u32(event - o.joinedAfter) > move.age);
}

FXT_FN double servedAhead(const Context& c, int event, int side, const Order& o) {
  i64 lots = c.market.records[event].size;
  FXT_ROLLED
  for (const OrderMove* move = movesOf(c, event); move->kind != 0; ++move) {
    if (move->kind == kFilled && isBehind(*move, event, side, o)) lots -= move->lots;
  }
  return double(lots);
}

FXT_FN double exactlyAhead(const Context& c, int event, int side, const Order& o, Behind& behind) {
  FXT_ROLLED
  while (behind.countedTo < event) {
    const int counted = int(++behind.countedTo);
    FXT_ROLLED
    for (const OrderMove* move = movesOf(c, counted); move->kind != 0; ++move) {
      if (!isBehind(*move, counted, side, o)) continue;
      if (move->kind == kJoined) {
        behind.lots += move->lots;
      } else if (move->kind == kLeft || move->age > 0) {
        behind.lots = greater<i64>(0, behind.lots - move->lots);
      }
    }
  }
  const i64 shown = shownAt(c.market, event, side, o.price);
  if (shown == kUnknown || !isTradable(c.market, event)) return notANumber();
  return double(greater<i64>(0, shown - usedAt(c.market, event, o.price) - behind.lots));
}
