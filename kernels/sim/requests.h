// Brings a policy's resting orders to what a decision wants. Mirrors core/sim/requests.go.

FXT_FN WorkingOrder workingAt(const Context& c, int slot) {
  return kSlots == 0 ? WorkingOrder{} : c.orders.working[lesser(slot, kSlots - 1)];
}

FXT_FN bool isLive(const WorkingOrder& w) { return w.id != 0 || w.inFlight; }
FXT_FN i32 exposure(const WorkingOrder& w) { return w.id == 0 ? 0 : greater(0, w.remaining + w.excess); }

FXT_FN void onFill(WorkingOrder& w, u32 filled) {
  if (kLadder && filled == 0) return;
  w.remaining -= filled & ~kFinished, w.filled += filled & ~kFinished;
  if (filled & kFinished) w.id = 0;
}

// onAnswer takes back a rejected modify, whose slot has the price before it and the lots that it added.
FXT_FN void onAnswer(WorkingOrder& w, const Slot& r) {
  if (Strategy::kRecorded && r.action == (kModify | kRejected)) w.price = r.price, w.remaining -= r.lots;
  if (r.finished) w.id = 0;
  if (Strategy::kCuts) w.excess = 0;
  w.inFlight = w.cancelling = false;
}

// Wants has a price and lots for each slot, though any slot of a group may get an order.
struct Wants {
  i32 prices[kSlots + 1], lots[kSlots + 1];
};

// Room is the lots that each side has left under max_lots. An array would be indexed, and so lie in memory.
struct Room {
  i64 bids, asks;

  FXT_FN i64 of(int side) const { return side == kBid ? bids : asks; }
  FXT_FN void set(int side, i64 lots) { bids = side == kBid ? lots : bids, asks = side == kAsk ? lots : asks; }
};

struct Requests {
  const Context& c;
  InFlight& inFlight;
  u32& orders;
  i64 now;
  bool cuts;
  Room toWant, toSend;
  // complete is cleared if an order must wait, and passedOver set if a group is taken to be as it was.
  bool complete = true, passedOver = false;

  FXT_FN void findRoom(i64 position, i32 take) {
    cuts = Strategy::kCuts && c.row.maxLotsGiven;
    if (!cuts) return;
    toSend.bids = toWant.bids = i64(c.row.maxLots) - position - greater(0, take);
    toSend.asks = toWant.asks = i64(c.row.maxLots) + position - greater(0, -take);
    FXT_UNROLLED_TWICE
    for (int k = 0; k < kSlots; ++k) {
      const i32 lots = exposure(c.orders.working[k]), side = sideOfGroup(groupOf(k));
      toSend.bids -= side == kBid ? lots : 0, toSend.asks -= side == kAsk ? lots : 0;
    }
  }

  FXT_FN bool fits(int side) const { return !cuts || toSend.of(side) >= 0; }

  // keepAll passes over a ladder's groups that want what they did, if they were kept to that.
  FXT_FN void keepAll(const Wants& wants, const Wants& last, bool kept, const double (&tags)[2]) {
    u32 changed = kLadder && kept ? 0 : ~0u;
    FXT_UNROLLED
    for (int k = 0; kLadder && k < kSlots; ++k) {
      changed |= (wants.prices[k] != last.prices[k] || wants.lots[k] != last.lots[k]) << groupOf(k);
    }
    if (cuts && changed != 0) changed = ~0u;
    passedOver = changed != ~0u;
    if (changed >> kSellStops & 1) keep<kSellStops>(wants, 0);
    if (changed >> kBuyStops & 1) keep<kBuyStops>(wants, 0);
    // A copy for each side would overflow the cache of instructions.
    if (kLadder && Strategy::kBidOrders == Strategy::kAskOrders) {
      FXT_ROLLED
      for (u32 sides = changed & 3; sides != 0; sides &= sides - 1) keep<kBids>(wants, 0, lowestBit(sides));
      return;
    }
    if (changed >> kBids & 1) keep<kBids>(wants, tags[kBid]);
    if (changed >> kAsks & 1) keep<kAsks>(wants, tags[kAsk]);
  }

  struct Want {
    i32 price, lots;
  };

  // sort puts the nearest first, and adds together those at one price. It leaves 0 lots in the places after them.
  static FXT_FN void sort(int group, Want* wants, int count) {
    FXT_ROLLED
    for (int k = 0, sorted = 0; k < count; ++k) {
      const Want w = wants[k];
      if (wants[k].lots = 0; w.lots == 0) continue;
      int at = sorted;
      while (at > 0 && !atLeastAsGood(group & 1, wants[at - 1].price, w.price)) --at;
      if (at > 0 && wants[at - 1].price == w.price) {
        wants[at - 1].lots = lesser(kMaxLots, wants[at - 1].lots + w.lots);
        continue;
      }
      FXT_ROLLED
      for (int moved = sorted++; moved > at; --moved) wants[moved] = wants[moved - 1];
      wants[at] = w;
    }
  }

  // readWants lists a group's, nearest first, with one for each price. Any of them may have 0 lots.
  template <int kGroup, int kCount> FXT_FN void readWants(const Wants& all, int group, Want (&wants)[kCount]) {
    bool isSorted = true;
    i32 before = i32(directionOf(group & 1) * 0x7fffffff);
    FXT_UNROLLED
    for (int k = 0; k < kCount; ++k) {
      const int slot = firstSlot(kGroup) + k, next = lesser(slot + kCount, kSlots);
      Want w{all.prices[slot], all.lots[slot]};
      if (group != kGroup) w = Want{all.prices[next], all.lots[next]};
      isSorted &= w.lots == 0 || !atLeastAsGood(group & 1, w.price, before), before = w.lots == 0 ? before : w.price;
      wants[k] = w;
    }
    if (kCount > 1 && !isSorted) sort(group, wants, kCount);
    i64 room = toWant.of(sideOfGroup(group));
    FXT_UNROLLED
    for (int k = 0; cuts && k < kCount; ++k) room -= wants[k].lots = lesser<i64>(wants[k].lots, greater<i64>(0, room));
    toWant.set(sideOfGroup(group), room);
  }

  // keep also serves the group after its own, if that has as many slots.
  template <int kGroup> FXT_FN void keep(const Wants& all, double tag, int group = kGroup) {
    constexpr int kCount = firstSlot(kGroup + 1) - firstSlot(kGroup);
    if constexpr (kCount > 0) {
      Want wants[kCount];
      readWants<kGroup>(all, group, wants);
      i64 room = toSend.of(sideOfGroup(group));
      if (kCount > 1) {
        match(group, wants, room);
      } else {
        const int slot = firstSlot(group);
        const bool matters = (c.orders.working[slot].id != 0) | ((wants[0].lots != 0) & (!cuts | (room > 0)));
        request(slot, wants[0].lots != 0 ? wants[0] : Want{}, room, tag, matters);
      }
      toSend.set(sideOfGroup(group), room);
    }
  }

  // match finds with bits what needs a request, as it is mostly one order of a ladder, or none.
  template <int kCount> FXT_FN void match(int group, const Want (&wants)[kCount], i64& room) {
    using Bits = decltype(leastBits<kCount>());
    const WorkingOrder* orders = c.orders.working + firstSlot(group);
    Bits wanted = 0, stays = 0, resizes = 0, live = 0, spare = 0;
    FXT_UNROLLED
    for (int k = 0; k < kCount; ++k) wanted |= Bits(wants[k].lots != 0) << k;
    FXT_UNROLLED_TWICE
    for (int slot = 0; slot < kCount; ++slot) {
      const WorkingOrder o = orders[slot];
      Bits here = 0, same = 0;
      FXT_UNROLLED
      for (int k = 0; k < kCount; ++k)
        here |= Bits(wants[k].price == o.price) << k, same |= Bits(wants[k].lots == o.remaining) << k;
      here = o.id != 0 && !o.cancelling ? here & wanted : 0;
      complete &= !o.inFlight || o.cancelling || (here & same) != 0;
      stays |= here, resizes |= o.inFlight ? 0 : here & ~same;
      live |= Bits(isLive(o)) << slot, spare |= Bits(o.id != 0 && !o.inFlight && here == 0) << slot;
    }
    // After the wants come the spare orders that are left, which are cancelled.
    FXT_ROLLED
    for (Bits left = (wanted & ~stays) | resizes; (left | spare) != 0; left &= left - 1) {
      const Want w = left != 0 ? wants[lowestBit(left)] : Want{};
      int slot = 0;
      if (left & -left & resizes) {
        while (orders[slot].id == 0 || orders[slot].cancelling || orders[slot].price != w.price) ++slot;
      } else if (spare != 0) {
        slot = nearest(group, spare), spare &= ~(Bits(1) << slot);
      } else if (bitCount(live) < bitCount(wanted) && (!cuts || room > 0)) {
        slot = lowestBit(Bits(~live)), live |= Bits(1) << slot;
      } else {
        complete = false;
        continue;
      }
      request(firstSlot(group) + slot, w, room, 0);
    }
  }

  template <class Bits> FXT_FN int nearest(int group, Bits slots) const {
    const WorkingOrder* working = c.orders.working + firstSlot(group);
    int found = lowestBit(slots);
    FXT_ROLLED
    while ((slots &= slots - 1) != 0) {
      if (!atLeastAsGood(group & 1, working[found].price, working[lowestBit(slots)].price)) found = lowestBit(slots);
    }
    return found;
  }

  // request places, modifies or, with 0 lots, cancels a slot's order, unless it must wait or is as wanted.
  FXT_FN void request(int slot, Want want, i64& room, double tag, bool matters = true) {
    WorkingOrder w = c.orders.working[slot];
    const auto isAsWanted = [&] { return (w.id != 0) & (w.price == want.price) & (w.remaining == want.lots); };
    complete &= !matters | !w.inFlight | (w.cancelling ? want.lots == 0 : isAsWanted());
    if (!matters | (w.inFlight != 0) | (!cuts & isAsWanted())) return;
    if (cuts && want.lots > exposure(w)) {
      const i32 growth = lesser<i64>(want.lots - exposure(w), greater<i64>(0, room));
      room -= growth, want.lots = exposure(w) + growth;
    }
    if (cuts && isAsWanted()) return;
    Slot& r = c.slots()[slot];
    const i32 priceBefore = w.price, added = want.lots - w.remaining;
    r.action = w.id == 0 ? kNew : want.lots == 0 ? kCancel : kModify;
    if (w.id == 0) w.id = ++orders, w.filled = w.remaining = 0;
    if (Strategy::kCuts && want.lots != 0) w.excess = greater(0, w.remaining - want.lots);
    if (want.lots != 0) w.price = want.price, w.remaining = want.lots;
    r.order = w.id, r.lots = want.lots, r.price = want.price, r.seen = w.filled, r.tag = int(tag);
    w.inFlight = true, w.cancelling = want.lots == 0, c.orders.working[slot] = w;
    inFlight.send(c, slot, r, now);
    if (Strategy::kRecorded && r.action == (kModify | kRejected)) r.price = priceBefore, r.lots = added;
  }
};
