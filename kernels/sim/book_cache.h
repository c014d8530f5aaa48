// One instrument's own events, as far as most steps read them. See timeline_cache.h.

// A cached book has the lots at so many ticks from each best price on.
constexpr int kNearTicks = !Strategy::kQuotes ? 0 : Strategy::kBidOrders + Strategy::kAskOrders > 2 ? 8 : 4;
// Before those comes any price inside the spread, and after them any that is not near.
constexpr int kPlaces = kNearTicks + 2;
// kNotCached may also be a true size, which is then looked up as the others are.
constexpr u32 kNotCached = ~0u;

FXT_FN int placeOf(int side, i32 price, Touch touch) {
  const i32 best = bestOn(touch, side);
  const u32 ticks = u32(best ^ -side) - u32(price ^ -side);
  return atLeastAsGood(side, best, price) ? 1 + int(lesser<u32>(ticks, kNearTicks)) : 0;
}

// NearLots has the places of the bids, and then of the asks. One more spreads the lanes' events over the banks.
struct NearLots {
  u32 shown[2 * kPlaces + 1];

  FXT_FN u32 at(int side, i32 price, Touch touch) const { return shown[side * kPlaces + placeOf(side, price, touch)]; }

  FXT_FN void read(const Market& market, int event, int side, Touch touch) {
    const Level* stored = levelsAt(market, event, side);
    Level levels[kNearTicks + 1];
    FXT_UNROLLED
    for (int k = 0; k < kNearTicks; ++k) levels[k] = stored[k];
    const Level last = stored[lesser(market.depth, kNearTicks) - 1];
    const int inView = last.size == 0 ? kNearTicks : lesser(kNearTicks, placeOf(side, last.price, touch));
    FXT_UNROLLED
    for (int place = 0; place < kPlaces; ++place) shown[side * kPlaces + place] = place <= inView ? 0 : kNotCached;
    FXT_UNROLLED
    for (int k = 0; k < kNearTicks; ++k) {
      const int place = placeOf(side, levels[k].price, touch);
      if (levels[k].size != 0 && place <= kNearTicks) shown[side * kPlaces + place] = levels[k].size;
    }
  }
};

struct BookCache {
  Ring<Record, Strategy::kQuotes> records;
  Ring<i64> exchange;
  Ring<Touch> touches;
  Ring<int> changes;
  Ring<u32, Strategy::kQuotes> usedAt;
  Ring<NearLots, Strategy::kQuotes> near;
  NearLots least;
};

// Books reads an instrument's events. Rows in step must ask only for cached ones.
struct Books {
  const Market& market;
  BookCache& cached;

  FXT_FN i64 exchangeAt(int event) const { return kInStep ? cached.exchange[event] : market.exchange[event]; }
  FXT_FN Touch touchAt(int event) const { return kInStep ? cached.touches[event] : market.touches[event]; }
  FXT_FN Record recordAt(int event) const { return kInStep ? cached.records[event] : market.records[event]; }
  FXT_FN bool tradesAt(int event) const {
    return (kInStep ? cached.changes[event] : market.changes[event]) & kTradable;
  }
  FXT_FN bool mayHaveUsed(int event) const { return !kInStep || cached.usedAt[event] != 0; }

  // shown is shownFrom, for a tradable event.
  FXT_FN i64 shown(int event, int side, i32 price, int& depth) const {
    const u32 near = kInStep ? cached.near[event].at(side, price, cached.touches[event]) : kNotCached;
    return near != kNotCached ? near : shownFrom(market, event, side, price, depth);
  }

  // leastOf returns the fewest lots at each place over some events that have one touch. The whole warp calls it.
  FXT_FN const NearLots& leastOf(int first, int last) const {
    const int place = lesser(warpLane(), 2 * kPlaces - 1);
    u32 least = kNotCached;
    FXT_ROLLED
    for (int event = first; event <= last; event += 4) {
      FXT_UNROLLED
      for (int k = 0; k < 4; ++k) least = lesser(least, cached.near[lesser(event + k, last)].shown[place]);
    }
    warpSync();
    if (place == warpLane()) cached.least.shown[place] = least;
    warpSync();
    return cached.least;
  }

  // cache is for one lane's event, which may lie outside the market's.
  FXT_FN void cache(int event) const {
    const int within = greater(0, lesser(event, market.events - 1));
    const Touch touch = cached.touches[event] = market.touches[within];
    cached.exchange[event] = market.exchange[within], cached.changes[event] = market.changes[within];
    if (!Strategy::kQuotes) return;
    cached.records[event] = market.records[within], cached.usedAt[event] = market.usedAt[within];
    cached.near[event].read(market, within, kBid, touch), cached.near[event].read(market, within, kAsk, touch);
  }
};
