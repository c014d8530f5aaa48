// Brings a policy's resting orders to what a decision wants. Mirrors core/sim/requests.go.
#pragma once

#include "sim/inflight.h"

FXT_FN WorkingOrder workingAt(const Context& c, int slot) {
  if (kLadder) return c.orders.working[lesser(slot, kSlots - 1)];
  WorkingOrder found = c.orders.working[0];
  if (kSlots == 2 && slot == 1) found = c.orders.working[kSlots - 1];
  return found;
}

FXT_FN bool isLive(const WorkingOrder& w) { return w.id != 0 || w.inFlight; }
FXT_FN i32 exposure(const WorkingOrder& w) { return w.id == 0 ? 0 : greater(0, w.remaining + w.excess); }

FXT_FN void onFill(WorkingOrder& w, u32 filled) {
  if (kLadder && filled == 0) return;
  w.remaining -= filled & ~kFinished, w.filled += filled & ~kFinished;
  if (filled & kFinished) w.id = 0;
}

FXT_FN void onAnswer(WorkingOrder& w, bool isIts, bool finished) {
  w.id = isIts && finished ? 0 : w.id, w.excess = isIts ? 0 : w.excess;
  w.inFlight &= !isIts, w.cancelling &= !isIts;
}

// Wants has a price and lots for each slot, though any slot of a group may get an order.
struct Wants {
  i32 prices[kSlots + 1], lots[kSlots + 1];
};

struct Requests {
  const Context& c;
  InFlight& inFlight;
  u32& orders;
  i64 now;
  bool cuts;
  i64 toWant[2], toSend[2];

  FXT_FN void findRoom(i64 position, i32 take) {
    cuts = Strategy::kDeclares && kSlots > 0 && c.row.maxLotsGiven;
    if (!cuts) return;
    toSend[kBid] = toWant[kBid] = i64(c.row.maxLots) - position - greater(0, take);
    toSend[kAsk] = toWant[kAsk] = i64(c.row.maxLots) + position - greater(0, -take);
    FXT_UNROLLED_TWICE
    for (int k = 0; k < kSlots; ++k) {
      const i32 lots = exposure(c.orders.working[k]), side = sideOfGroup(groupOf(k));
      toSend[kBid] -= side == kBid ? lots : 0, toSend[kAsk] -= side == kAsk ? lots : 0;
    }
  }

  FXT_FN bool fits(int side) const { return !cuts || (side == kBid ? toSend[kBid] : toSend[kAsk]) >= 0; }

  // keepAll passes over a ladder's groups that want what they did, if they were kept to that.
  FXT_FN void keepAll(const Wants& wants, const Wants& last, bool kept, const double (&tags)[2]) {
    u32 changed = kLadder && kept ? 0 : ~0u;
    FXT_UNROLLED
    for (int k = 0; kLadder && k < kSlots; ++k) {
      changed |= (wants.prices[k] != last.prices[k] || wants.lots[k] != last.lots[k]) << groupOf(k);
    }
    if (cuts && changed != 0) changed = ~0u;
    if (changed >> kSellStops & 1) keep<kSellStops>(wants, 0);
    if (changed >> kBuyStops & 1) keep<kBuyStops>(wants, 0);
    if (changed >> kBids & 1) keep<kBids>(wants, tags[kBid]);
    if (changed >> kAsks & 1) keep<kAsks>(wants, tags[kAsk]);
  }

  struct Want {
    i32 price, lots;
  };

  // readWants lists a group's, nearest first, with one for each price, and returns how many there are.
  template <int kGroup, int kCount> FXT_FN int readWants(const Wants& all, Want (&wants)[kCount]) {
    int count = 0;
    FXT_UNROLLED
    for (int slot = firstSlot(kGroup); slot < firstSlot(kGroup + 1); ++slot) {
      wants[kCount == 1 ? 0 : count] = Want{all.prices[slot], all.lots[slot]};
      count += all.lots[slot] != 0;
    }
    int sorted = lesser(count, 1);
    FXT_ROLLED
    for (int k = 1; kCount > 1 && k < count; ++k) {
      const Want w = wants[k];
      int at = sorted;
      while (at > 0 && !atLeastAsGood(kGroup & 1, wants[at - 1].price, w.price)) --at;
      if (at > 0 && wants[at - 1].price == w.price) {
        wants[at - 1].lots = lesser(kMaxLots, wants[at - 1].lots + w.lots);
        continue;
      }
      FXT_ROLLED
      for (int moved = sorted++; moved > at; --moved) wants[moved] = wants[moved - 1];
      wants[at] = w;
    }
    i64& room = toWant[sideOfGroup(kGroup)];
    FXT_ROLLED
    for (int k = 0; cuts && k < kCount && k < sorted; ++k) {
      if (room <= 0) return k;
      i32& lots = wants[kCount == 1 ? 0 : k].lots;
      lots = lesser<i64>(lots, room), room -= lots;
    }
    return sorted;
  }

  template <int kGroup> FXT_FN void keep(const Wants& all, double tag) {
    constexpr int kFirst = firstSlot(kGroup), kCount = firstSlot(kGroup + 1) - kFirst;
    if constexpr (kCount > 0) {
      Want wants[kCount];
      const int count = readWants<kGroup>(all, wants);
      i64& room = toSend[sideOfGroup(kGroup)];
      // These have a bit for each slot. has is the one at each wanted price, or -1.
      u64 live = 0, spare = 0;
      int has[kCount], liveCount = 0;
      FXT_UNROLLED
      for (int k = 0; k < kCount; ++k) has[k] = -1;
      FXT_ROLLED
      for (int slot = 0; slot < kCount; ++slot) {
        const WorkingOrder o = c.orders.working[kFirst + (kCount == 1 ? 0 : slot)];
        if (!isLive(o)) continue;
        int k = o.id != 0 && !o.cancelling ? 0 : count;
        while (k < kCount && k < count && wants[kCount == 1 ? 0 : k].price != o.price) ++k;
        if (k < count) has[kCount == 1 ? 0 : k] = slot;
        live |= 1ull << slot, spare |= u64(k >= count && !o.inFlight) << slot, ++liveCount;
      }
      // After the wants come the spare orders that are left, which are cancelled.
      FXT_ROLLED
      for (int k = 0; k < count || spare != 0; ++k) {
        const Want w = k < count ? wants[kCount == 1 ? 0 : k] : Want{};
        int slot = k < count ? has[kCount == 1 ? 0 : k] : -1;
        if (slot < 0 && spare != 0) {
          slot = kCount == 1 ? 0 : nearest(kGroup, spare), spare &= ~(1ull << slot);
        } else if (slot < 0 && liveCount < count && (!cuts || room > 0)) {
          slot = kCount == 1 ? 0 : lowestBit64(~live), live |= 1ull << slot, ++liveCount;
        }
        if (slot >= 0) request(kFirst + (kCount == 1 ? 0 : slot), w, room, tag);
        if (kCount == 1) break;
      }
    }
  }

  FXT_FN int nearest(int group, u64 slots) const {
    const WorkingOrder* working = c.orders.working + firstSlot(group);
    int found = lowestBit64(slots);
    FXT_ROLLED
    while ((slots &= slots - 1) != 0) {
      if (!atLeastAsGood(group & 1, working[found].price, working[lowestBit64(slots)].price))
        found = lowestBit64(slots);
    }
    return found;
  }

  // request places, modifies or, with 0 lots, cancels a slot's order, unless it must wait or is as wanted.
  FXT_FN void request(int slot, Want want, i64& room, double tag) {
    WorkingOrder& w = c.orders.working[slot];
    if (w.inFlight) return;
    if (cuts && want.lots > exposure(w)) {
      const i32 growth = lesser<i64>(want.lots - exposure(w), greater<i64>(0, room));
      room -= growth, want.lots = exposure(w) + growth;
    }
    if (w.id != 0 && w.price == want.price && w.remaining == want.lots) return;
    Slot& r = c.orders.slots[slot];
    r.action = w.id == 0 ? kNew : want.lots == 0 ? kCancel : kModify;
    if (w.id == 0) w.id = ++orders, w.filled = w.remaining = 0;
    if (Strategy::kDeclares && want.lots != 0) w.excess = greater(0, w.remaining - want.lots);
    if (want.lots != 0) w.price = want.price, w.remaining = want.lots;
    r.order = w.id, r.lots = want.lots, r.price = want.price, r.seen = w.filled, r.tag = int(tag);
    w.inFlight = true, w.cancelling = want.lots == 0;
    r.time = inFlight.send(c, slot, now);
  }
};
