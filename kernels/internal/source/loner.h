// The event loop of a taker that has a warp to itself. With few rows the GPU is idle, and all that counts is how long
// each instruction waits for the one before. So every lane keeps the account in its registers and takes the same
// branches, and what would be a loop over horizons, levels or marks is spread over the lanes.
#pragma once

#include "lane_book.h"
#include "lane_marks.h"
#include "taking.h"
#include "warming.h"

template <class V> struct Loner : TakerLoop<V> {
  using State = Taking<V>;
  using Shared = Warming::Sink;
  static constexpr int kLanes = kWarp;
  using Group = Lanes<kWarp>;

  const Context<V>& c;
  State& state;
  const Span span;
  // next is the first event whose decision is still to come.
  int next = int(c.day.begin - span.origin);

  // These stand in for the state's own while a segment runs.
  Ledger ledger = state.ledger;
  Link link = state.link;
  Order order = state.order;
  Limits limits = state.lookout.limits;
  bool flying = state.flying, waiting = state.trader.waiting;
  i64 orders = state.trader.orders, position = state.trader.known.position;
  HorizonRecord record = hasHorizon() ? c.cold.records[warpLane()] : HorizonRecord{};
  LaneBook book{c.job, state.taken};

  LaneMarks marks{c.day.begin};
  float shares = 1;
  double totalWeight = 0;

  FXT_FN Loner(const Context<V>& c, State& state) : c(c), state(state), span(c.job, c.day) {}

  FXT_FN bool hasHorizon() const { return warpLane() < c.job.horizons; }
  static FXT_FN int horizon() { return warpLane() % kMaxHorizons; }

  static FXT_FN void run(const Context<V>& shared, Shared& sink, State*, State& state, bool runs) {
    if (!runs) return;
    const Row row = shared.row;
    const Segment day = shared.day;
    const Context<V> c{shared.job, row, day, shared.params, shared.cold};
    Loner loner(c, state);
    Warming warming{};
    loner.aim(true);
    while (loner.next < loner.span.end) {
      if (!loner.waiting) loner.next = state.lookFor(c, loner.limits, loner.span, loner.next);
      if (loner.next == loner.span.end) break;
      warming.near(c.job, loner.span, loner.next, sink);
      if (!loner.waiting) loner.decide();
      if (loner.flying) loner.arrive();
      if (loner.waiting && !loner.flying) loner.hear();
    }
    loner.save();
  }

  FXT_FN void decide() {
    const i64 event = span.origin + next++, now = c.job.local[event];
    u32 votes;
    const double value = V::kRunsProgram ? state.evaluate(c, event, votes) : ensemble(event, votes);
    if (i64 lots = lotsToTarget<V>(c.row, value, position)) {
      order = marketOrder(++orders, lots, votes);
      link.send(c.row, now);
      flying = waiting = true;
    }
  }

  // ensemble is the default policy without the machine. The horizons that are not there add zeros.
  FXT_FN double ensemble(i64 event, u32& votes) const {
    const Sizer& sizer = state.trader.sizer;
    const float alpha = hasHorizon() ? alphasAt(c.job, event)[warpLane()] : 0.5f;
    const double intent = sizer.intent(c.row, horizon(), alpha, position), term = sizer.weights[horizon()] * intent;
    votes = warpBallot(intent > 0) | warpBallot(intent < 0) << 8;
    double sum = 0;
    FXT_UNROLLED
    for (int h = 0; h < kMaxHorizons; ++h) sum += doubleOfBits(warpShuffle(bitsOfDouble(term), h));
    return quotient(sum, totalWeight);
  }

  // reaches moves to the first event whose time is after a limit, and reports whether the segment has one.
  FXT_FN bool reaches(const i64* times, i64 limit) {
    times += span.origin;
    const u32 after = warpBallot(next + warpLane() >= span.end || times[next + warpLane()] > limit);
    next = after != 0 ? next + lowestBit(after) : Group::firstAfter(true, times, limit, next + kWarp, span.end);
    return next < span.end;
  }

  FXT_FN void arrive() {
    if (!reaches(c.job.exchange, link.lastArrival)) return;
    const i64 event = span.origin + next - 1;
    flying = false;
    ++ledger.outcome.orders;
    if (!isOpenAt(c.job, c.day, event)) return;
    marks.add(c.job, ledger, event + 1);
    const u32 available = book.open(c.job, 1 - order.side, event);
    FXT_ROLLED
    for (u32 levels = warpBallot(available != 0); levels != 0 && order.remaining > 0; levels &= levels - 1) {
      const int lane = lowestBit(levels);
      const u32 lots = lesser<u32>(order.remaining, warpShuffleInt(available, lane));
      const i32 price = book.take(lane, lots);
      order.remaining -= lots;
      ledger.book(c.job, c.row, Fill{link.lastArrival, order.id, lots, price, order.side, false}, order.credit);
    }
  }

  FXT_FN void hear() {
    if (!reaches(c.job.local, link.lastArrival + c.row.responseLatency - 1)) return;
    waiting = false;
    position = ledger.position;
    bool resized = false;
    if (const u32 credit = ledger.takeClosedCredit()) {
      warpSync();
      if (credit >> warpLane() & 1) resized = state.trader.sizer.learn(c.row, warpLane(), record, ledger.closedPoints);
      warpSync();
      resized = warpAny(resized);
    }
    if constexpr (V::kRunsProgram) {
      warpSync();
      if (warpLane() == 0) state.trader.known = ledger;
      if (warpLane() == 0 && resized) state.trader.sizer.averageWeights(c.job.horizons);
    }
    aim(resized || (V::kRunsProgram && state.program->linear.conflicts));
  }

  // aim brings the limits up to date with the position, and the sights if they have changed.
  FXT_FN void aim(bool sights) {
    if (V::kRunsProgram || sights) warpSync();
    if (sights) {
      shares = state.template sight<Group>(true);
      totalWeight = 0;
      FXT_UNROLLED
      for (int h = 0; h < kMaxHorizons; ++h) totalWeight += state.trader.sizer.weights[h];
      warpSync();
    }
    limits.bound(c.row, shares, position);
  }

  FXT_FN void save() {
    marks.add(c.job, ledger, c.day.end);
    marks.apply(c.job, ledger);
    warpSync();
    book.save(state.taken);
    if (hasHorizon()) c.cold.records[warpLane()] = record;
    if (warpLane() == 0) {
      state.ledger = ledger, state.link = link, state.order = order, state.flying = flying;
      state.trader.waiting = waiting, state.trader.orders = orders;
      state.trader.known.position = position;
    }
    warpSync();
  }
};
