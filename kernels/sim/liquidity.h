// A book, less the lots that trades and our own orders have taken from it. Mirrors core/sim/liquidity.go.

// leftAt returns what is still taken at a later event.
FXT_FN i64 leftAt(const Market& market, int side, TakenLevel level, int from, int event) {
  i64 lots = level.lots;
  FXT_ROLLED
  for (;;) {
    const u32 listed = market.falls[2 * u32(from) + side];
    if ((listed == 0) | (level.price != bestOn(market.touches[from], side))) break;
    if ((from += u8(listed)) > event) return lots;
    if ((lots -= listed >> 8) <= 0) return 0;
  }
  if (shownAt(market, event, side, level.price) <= shownAt(market, from, side, level.price) - lots) return 0;
  FXT_ROLLED
  while (lots > 0 && from < event) {
    const Fall fall = nextFall(market, side, level.price, from, event + 1);
    lots -= fall.lots, from = fall.event;
  }
  return lots;
}

struct Liquidity {
  // counts has a byte for each side: how many of its levels have lots taken.
  int counts;

  FXT_FN int count(int side) const { return counts >> 8 * side & 0xff; }

  // moveTo brings a side up to date with a tradable event. The methods below need that.
  FXT_FN void moveTo(const Context& c, int side, int event) {
    if (count(side) == 0) return;
    const int from = c.tables.takenEvents[side];
    int kept = 0;
    FXT_ROLLED
    for (int k = 0; k < count(side); ++k) {
      const TakenLevel level = c.tables.taken[side][k];
      const i64 lots = leftAt(c.market, side, level, from, event);
      if (lots > 0) c.tables.taken[side][kept++] = TakenLevel{level.price, u32(lots)};
    }
    counts += (kept - count(side)) * (1 << 8 * side), c.tables.takenEvents[side] = event;
  }

  // place returns where a level is listed, which is just past the list if it is not.
  FXT_FN int place(const Context& c, int side, i32 price) const {
    int k = 0;
    FXT_ROLLED
    while (k < count(side) && c.tables.taken[side][k].price != price) ++k;
    return k;
  }

  FXT_FN i64 available(const Context& c, int event, int side, i32 price, i64 shown) const {
    if (event >= c.begin) shown -= usedAt(c.market, event, price);
    const int k = place(c, side, price);
    return greater<i64>(0, k < count(side) ? shown - c.tables.taken[side][k].lots : shown);
  }

  FXT_FN void take(const Context& c, int event, int side, i32 price, u32 lots) {
    const int k = place(c, side, price);
    if (k < count(side)) lots += c.tables.taken[side][k].lots;
    if (k == count(side)) counts += 1 << 8 * side;
    c.tables.taken[side][k] = TakenLevel{price, lots}, c.tables.takenEvents[side] = event;
  }
};
