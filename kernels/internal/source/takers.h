// The event loop of takers that share a warp. The whole warp looks for each one's next action in turn. They then go
// through the rest of the cycle together, each in a group of lanes, and so share its instructions.
#pragma once

#include "taking.h"

template <class V> struct Takers : TakerLoop<V> {
  using State = Taking<V>;
  struct Shared {};
  static constexpr int kLanes = kWarp / V::kRows;
  using Group = Lanes<kLanes>;

  const Context<V>& c;
  State *states, &state;
  const Span span;
  // next is the first event whose decision is still to come, and marked the first whose mark is.
  int next, marked;

  static FXT_FN bool leads() { return Group::lane() == 0; }
  static FXT_FN bool hasHorizon(const Context<V>& c) { return Group::lane() < c.job.horizons; }

  static FXT_FN void run(const Context<V>& c, Shared&, State* states, State& state, bool runs) {
    const Span span(c.job, c.day);
    const int first = runs ? int(c.day.begin - span.origin) : span.end;
    Takers takers{{}, c, states, state, span, first, first};
    takers.aim(runs, true);
    while (warpAny(takers.next < span.end)) {
      takers.decide(takers.look());
      takers.arrive();
      takers.hear();
    }
    if (leads()) takers.markUpTo(span.end);
  }

  // look moves each backtest that is free to act to where it next may, and reports whether there is such an event.
  FXT_FN bool look() {
    const bool looks = next < span.end && !state.trader.waiting;
    for (u32 leaders = warpBallot(looks && leads()); leaders != 0; leaders &= leaders - 1) {
      const int leader = lowestBit(leaders);
      const State& other = states[leader / kLanes];
      const Context<V> theirs{c.job, other.row, c.day, c.params + (&other - &state) * c.job.paramCount, c.cold};
      const int found = other.lookFor(theirs, other.lookout.limits, span, warpShuffleInt(next, leader));
      if (warpLane() - Group::lane() == leader) next = found;
    }
    return looks && next < span.end;
  }

  FXT_FN void decide(bool decides) {
    const i64 event = span.origin + next;
    Trader<V>& trader = state.trader;
    u32 votes = 0;
    double value = 0;
    if constexpr (V::kRunsProgram) {
      if (decides && leads()) value = state.evaluate(c, event, votes);
    } else {
      value = ensemble(decides, event, votes);
    }
    warpSync();
    if (decides && leads()) {
      if (i64 lots = lotsToTarget<V>(c.row, value, trader.known.position)) {
        state.order = trader.orderAtMarket(lots, votes);
        state.link.send(c.row, c.job.local[event]);
        state.flying = true;
      }
    }
    next += decides;
    warpSync();
  }

  // ensemble is the default policy without the machine. The leader gets its value.
  FXT_FN double ensemble(bool decides, i64 event, u32& votes) const {
    const Sizer& sizer = state.trader.sizer;
    const int h = Group::lane();
    double intent = 0;
    if (decides && hasHorizon(c)) {
      intent = sizer.intent(c.row, h, alphasAt(c.job, event)[h], state.trader.known.position);
      state.terms[h] = sizer.weights[h] * intent;
    }
    votes = Group::ballot(intent > 0) | Group::ballot(intent < 0) << 8;
    warpSync();
    if (!decides || !leads()) return 0;
    // The horizons that are not there add zeros.
    double sum = 0, weights = 0;
    FXT_UNROLLED
    for (int k = 0; k < kMaxHorizons; ++k) sum += state.terms[k], weights += sizer.weights[k];
    return quotient(sum, weights);
  }

  FXT_FN void arrive() {
    const bool flies = next < span.end && state.flying;
    next = Group::firstAfter(flies, c.job.exchange + span.origin, state.link.lastArrival, next, span.end);
    const bool arrives = flies && next < span.end;
    const i64 event = span.origin + next - 1;
    const bool open = arrives && isOpenAt(c.job, c.day, event);
    const int side = arrives ? 1 - state.order.side : kBid;
    Group::catchUp(open, c.job, state.taken[side], side, event);
    if (arrives && leads()) {
      markUpTo(next);
      Order order = state.order;
      if (open) state.take(c, order, state.link.lastArrival, event, false);
      ++state.ledger.outcome.orders;
      state.flying = false;
    }
    warpSync();
  }

  FXT_FN void markUpTo(int end) {
    if (marked < end) state.ledger.markEvents(c.job, span.origin + marked, span.origin + end);
    marked = end;
  }

  FXT_FN void hear() {
    Trader<V>& trader = state.trader;
    Ledger& ledger = state.ledger;
    const bool awaits = next < span.end && trader.waiting && !state.flying;
    const i64 due = state.link.lastArrival + c.row.responseLatency;
    next = Group::firstAfter(awaits, c.job.local + span.origin, due - 1, next, span.end);
    const bool hears = awaits && next < span.end;
    const int h = Group::lane();
    const bool learns = hears && ledger.closedCredit >> h & 1;
    const bool resized = learns && trader.sizer.learn(c.row, h, c.cold.records[h], ledger.closedPoints);
    warpSync();
    if (hears && leads()) {
      trader.known = ledger;
      trader.waiting = false;
      if (ledger.takeClosedCredit() != 0 && V::kRunsProgram) trader.sizer.averageWeights(c.job.horizons);
    }
    warpSync();
    aim(hears, V::kRunsProgram || warpAny(resized));
  }

  // aim brings the limits up to date with the position, and the sights if any of the warp's may have changed.
  FXT_FN void aim(bool aims, bool sights) {
    const float shares = sights ? state.template sight<Group>(aims) : 1;
    if (aims && leads()) state.lookout.limits.bound(c.row, shares, state.trader.known.position);
    warpSync();
  }
};
