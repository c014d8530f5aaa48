// One instrument's own events, as far as most steps read them. See timeline_cache.h.

// A cached book has the lots at so many ticks from each best price on.
constexpr int kNearTicks = Strategy::kNearTicks;
// Before those comes any price inside the spread, and after them any that is not near.
constexpr int kPlaces = kNearTicks + 2;
// A queue that nothing reads is moved at once to the end of its run. Others, and proportional ones, move at each event.
constexpr bool kMovesAhead = kNearTicks > 0 && Strategy::kMovesAhead;
constexpr bool kCachesShown = kInStep && kNearTicks > 0 && (Strategy::kProportional || !kMovesAhead);

FXT_FN int placeOf(int side, i32 price, Touch touch) {
  const i32 best = bestOn(touch, side);
  const u32 ticks = u32(best ^ -side) - u32(price ^ -side);
  return atLeastAsGood(side, best, price) ? 1 + int(lesser<u32>(ticks, kNearTicks)) : 0;
}

FXT_FN const u32* leastShownAt(const Market& market, int event, int side) {
  return market.leastShown + u64(2 * u32(event) + side) * u32(market.nearTicks);
}

// Quad is loaded at once.
struct alignas(16) Quad {
  u32 lots[4];
};

// NearLots has the places of the bids, and then of the asks. One more spreads the lanes' events over the banks.
struct NearLots {
  u32 shown[2 * kPlaces + 1];

  FXT_FN u32 at(int side, i32 price, Touch touch) const { return shown[side * kPlaces + placeOf(side, price, touch)]; }

  FXT_FN void readLeast(const Market& market, int event, int side) {
    const Quad* least = reinterpret_cast<const Quad*>(leastShownAt(market, event, side));
    shown[side * kPlaces] = 0, shown[side * kPlaces + kPlaces - 1] = kNotNear;
    FXT_UNROLLED
    for (int k = 0; k < kNearTicks; k += 4) {
      const Quad quad = least[k / 4];
      FXT_UNROLLED
      for (int at = 0; at < 4; ++at) shown[side * kPlaces + 1 + k + at] = quad.lots[at];
    }
  }

  FXT_FN void read(const Market& market, int event, int side, Touch touch) {
    const Level* stored = levelsAt(market, event, side);
    Level levels[kNearTicks + 1];
    FXT_UNROLLED
    for (int k = 0; k < kNearTicks; ++k) levels[k] = stored[k];
    const Level last = stored[lesser(market.depth, kNearTicks) - 1];
    const int inView = last.size == 0 ? kNearTicks : lesser(kNearTicks, placeOf(side, last.price, touch));
    FXT_UNROLLED
    for (int place = 0; place < kPlaces; ++place) shown[side * kPlaces + place] = place <= inView ? 0 : kNotNear;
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
  Ring<NearLots, kCachesShown> near;
  Ring<NearLots, kMovesAhead> least;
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
  FXT_FN i64 shown(int event, int side, i32 price, int& depth, bool isCached) const {
    const u32 near = kCachesShown && isCached ? cached.near[event].at(side, price, cached.touches[event]) : kNotNear;
    return near != kNotNear ? near : shownFrom(market, event, side, price, depth);
  }

  // leastShown returns the fewest lots at a price from a tradable event to the end of its run, or kNotNear.
  FXT_FN u32 leastShown(int event, int side, i32 price) const {
    if (kInStep) return cached.least[event].at(side, price, cached.touches[event]);
    const int place = placeOf(side, price, market.touches[event]);
    return place == 0 ? 0 : place > kNearTicks ? kNotNear : leastShownAt(market, event, side)[place - 1];
  }

  // cache is for one lane's event, which may lie outside the market's.
  FXT_FN void cache(int event, bool readsShown) const {
    const int within = greater(0, lesser(event, market.events - 1));
    const Touch touch = cached.touches[event] = market.touches[within];
    cached.exchange[event] = market.exchange[within], cached.changes[event] = market.changes[within];
    if (!Strategy::kQuotes) return;
    cached.records[event] = market.records[within], cached.usedAt[event] = market.usedAt[within];
    FXT_UNROLLED
    for (int side = 0; side < 2; ++side) {
      if (kMovesAhead) cached.least[event].readLeast(market, within, side);
      if (kCachesShown && readsShown) cached.near[event].read(market, within, side, touch);
    }
  }
};
