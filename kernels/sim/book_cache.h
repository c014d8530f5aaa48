// One instrument's own events, as far as most steps read them. See timeline_cache.h.

// A cached book has the lots at so many ticks from each best price on.
constexpr int kNearTicks = !Strategy::kQuotes ? 0 : Strategy::kBidOrders + Strategy::kAskOrders > 2 ? 8 : 4;

// kNotCached may also be a true size, which is then looked up as the others are.
constexpr u32 kNotCached = ~0u;

struct alignas(16) CachedBook {
  Record record;
  i64 exchange;
  Touch touch;
  int changes;
  u32 usedAt;
  // shown starts with any price inside the spread, and ends with any that is not near.
  u32 shown[2][kNearTicks + 2];
};

// Books reads an instrument's events. Rows in step must ask only for those that are cached.
struct Books {
  const Market& market;
  Ring<CachedBook>& cached;

  FXT_FN i64 exchangeAt(int event) const { return kInStep ? cached[event].exchange : market.exchange[event]; }
  FXT_FN Touch touchAt(int event) const { return kInStep ? cached[event].touch : market.touches[event]; }
  FXT_FN Record recordAt(int event) const { return kInStep ? cached[event].record : market.records[event]; }
  FXT_FN bool tradesAt(int event) const { return (kInStep ? cached[event].changes : market.changes[event]) & kTradable; }
  FXT_FN bool mayHaveUsed(int event) const { return !kInStep || cached[event].usedAt != 0; }

  static FXT_FN int placeOf(int side, i32 price, i32 best) {
    const u32 ticks = u32(best ^ -side) - u32(price ^ -side);
    return atLeastAsGood(side, best, price) ? 1 + int(lesser<u32>(ticks, kNearTicks)) : 0;
  }

  // shownNear needs a tradable event.
  FXT_FN u32 shownNear(int event, int side, i32 price) const {
    if (!kInStep) return kNotCached;
    return cached[event].shown[side][placeOf(side, price, bestOn(cached[event].touch, side))];
  }

  FXT_FN i64 shown(int event, int side, i32 price, int& depth) const {
    const u32 near = shownNear(event, side, price);
    return near != kNotCached ? near : shownFrom(market, event, side, price, depth);
  }

  // cache is for one lane's event, which may lie outside the market's.
  FXT_FN void cache(int event) const {
    const int within = greater(0, lesser(event, market.events - 1));
    CachedBook& b = cached[event];
    const Touch touch = market.touches[within];
    b.exchange = market.exchange[within], b.touch = touch, b.changes = market.changes[within];
    if (!Strategy::kQuotes) return;
    b.record = market.records[within], b.usedAt = market.usedAt[within];
    FXT_UNROLLED
    for (int side = 0; side < 2; ++side) cacheSide(b.shown[side], levelsAt(market, within, side), side, touch);
  }

  FXT_FN void cacheSide(u32* shown, const Level* stored, int side, Touch touch) const {
    Level levels[kNearTicks + 1];
    FXT_UNROLLED
    for (int k = 0; k < kNearTicks; ++k) levels[k] = stored[k];
    const Level last = stored[lesser(market.depth, kNearTicks) - 1];
    const int inView = last.size == 0 ? kNearTicks : lesser(kNearTicks, placeOf(side, last.price, bestOn(touch, side)));
    FXT_UNROLLED
    for (int place = 0; place < kNearTicks + 2; ++place) shown[place] = place <= inView ? 0 : kNotCached;
    FXT_UNROLLED
    for (int k = 0; k < kNearTicks; ++k) {
      const int place = placeOf(side, levels[k].price, bestOn(touch, side));
      if (levels[k].size != 0 && place <= kNearTicks) shown[place] = levels[k].size;
    }
  }
};
