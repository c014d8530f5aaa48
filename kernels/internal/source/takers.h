// The event loop of backtests that send market orders. Such a backtest repeats one cycle: it looks for an event at
// which to act, decides, waits for its order to arrive, and waits for the report. The whole warp looks for each of its
// backtests in turn. They then go through the rest together, each in a group of lanes, and so share its instructions.
#pragma once

#include "backtest.h"
#include "search.h"
#include "trader.h"
#include "warming.h"

template <class V> struct Taking : Backtest<V> {
  Trader<V> trader;
  const Program* program;
  // It has one order at a time, so the ledger serves as the report. That order flies, and is then reported.
  Link link;
  Order order;
  bool flying;
  Lookout lookout;
  // The default policy's weighted intents.
  double terms[kMaxHorizons];
};

template <class V> struct Takers {
  using State = Taking<V>;
  using Shared = Warming::Sink;
  static constexpr int kLanes = kWarp / V::kRows;
  using Group = Lanes<kLanes>;

  const Context<V>& c;
  State *states, &state;
  const Span span;
  // next is the first event whose decision is still to come, and marked the first whose mark is.
  int next, marked;

  static FXT_FN bool leads() { return Group::lane() == 0; }
  static FXT_FN bool hasHorizon(const Context<V>& c) { return Group::lane() < c.job.horizons; }

  static FXT_FN void start(const Context<V>& c, State& state) {
    state.trader.sizer.start(c);
    state.program = c.job.programs + c.row.program;
    state.lookout.start(c.row);
  }

  static FXT_FN void run(const Context<V>& c, Shared& sink, State* states, State& state, bool runs) {
    const Span span(c.job, c.day);
    const int first = runs ? int(c.day.begin - span.origin) : span.end;
    Takers takers{c, states, state, span, first, first};
    Warming warming{};
    takers.aim(runs);
    while (Group::inAny(takers.next < span.end)) {
      const bool found = takers.look();
      if constexpr (V::kRows == 1) warming.near(c.job, span, takers.next, sink);
      takers.decide(found);
      takers.arrive();
      takers.hear();
    }
    if (leads()) takers.markUpTo(span.end);
  }

  static FXT_FN void closeDay(const Context<V>& c, State& state, i64 now) {
    if (state.flying && state.link.lastArrival <= now) {
      state.receiveMarket(c, state.order, state.link.lastArrival, c.day.dayEnd - 1);
    } else {
      state.ledger.outcome.orders += state.flying;
    }
    state.link.lastArrival = state.flying = false;
    state.trader.hearAll(c, state.ledger);
    state.closeDay(c, now);
    state.trader.hearAll(c, state.ledger);
  }

  // look moves each backtest that is free to act to where it next may, and reports whether there is such an event.
  FXT_FN bool look() {
    const bool looks = next < span.end && !state.trader.waiting;
    if constexpr (Group::kAlone) {
      if (looks) next = lookFor(0, next);
    } else {
      for (u32 leaders = warpBallot(looks && leads()); leaders != 0; leaders &= leaders - 1) {
        const int leader = lowestBit(leaders);
        int found = lookFor(leader / kLanes, warpShuffleInt(next, leader));
        if (warpLane() - Group::lane() == leader) next = found;
      }
    }
    return looks && next < span.end;
  }

  FXT_FN int lookFor(int group, int from) const {
    const State& other = states[group];
    const Stride stride{u32(other.row.stride), u32(span.origin - c.day.dayBegin)};
    if constexpr (V::kRunsProgram) {
      if (!other.program->isLinear) return interpret(group, stride, from);
    }
    return watchAny(c.job.horizons, other.lookout, span, stride, from);
  }

  // interpret runs a program at every event, a lane for each, until it acts.
  FXT_FN int interpret(int group, Stride stride, int from) const {
    const State& other = states[group];
    const double* params = c.params + (&other - &state) * c.job.paramCount;
    const Context<V> theirs{c.job, other.row, c.day, params, c.cold};
    for (; from < span.end; from += kWarp) {
      const i64 event = span.origin + from + warpLane();
      bool acts = from + warpLane() < span.end && stride.includes(from + warpLane()) && isTradable(c.job, event);
      if (acts) {
        const Machine<V, false> machine{theirs, other.trader, event, c.job.touches[event]};
        typename Machine<V, false>::Stack stack;
        u32 votes;
        acts = other.trader.lotsToTarget(other.row, machine.run(c.job.code + other.program->start, stack, votes));
      }
      if (u32 lanes = warpBallot(acts)) return from + lowestBit(lanes);
    }
    return span.end;
  }

  FXT_FN void decide(bool decides) {
    const i64 event = span.origin + next;
    Trader<V>& trader = state.trader;
    u32 votes = 0;
    double value = 0;
    if constexpr (V::kRunsProgram) {
      typename Machine<V, true>::Stack stack;
      const Machine<V, true> machine{c, trader, event, c.job.touches[event]};
      if (decides && leads()) value = machine.run(c.job.code + state.program->start, stack, votes);
    } else {
      value = ensemble(decides, event, votes);
    }
    warpSync();
    if (decides && leads()) {
      if (i64 lots = trader.lotsToTarget(c.row, value)) {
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
    if (hears && ledger.closedCredit >> Group::lane() & 1) trader.sizer.learn(c, Group::lane(), ledger.closedPoints);
    warpSync();
    if (hears && leads()) {
      trader.known = ledger;
      trader.waiting = false;
      if (ledger.takeClosedCredit() != 0 && V::kRunsProgram) trader.sizer.averageWeights(c.job.horizons);
    }
    warpSync();
    aim(hears);
  }

  // aim brings the lookout up to date with the position and the sizes.
  FXT_FN void aim(bool aims) {
    const Trader<V>& trader = state.trader;
    const int h = Group::lane() % kMaxHorizons;
    const Linear& form = state.program->linear;
    // The default policy pools every horizon once, and nothing else.
    const Share share =
        V::kRunsProgram ? Share{form.fixed[h], form.pool, form.pooled[h], form.conflicts != 0} : Share{0, 1, 1, false};
    const float pooled = Group::sumOfHorizons(share.pooled * float(trader.sizer.weights[h]));
    const float shares = V::kRunsProgram ? Group::sumOfHorizons(share.fixed) : 0;
    if (aims && h == Group::lane()) state.lookout.aim(h, share, trader.sizer, pooled, trader.known.position);
    if (aims && leads()) state.lookout.bound(c.row, fmaxf(1, shares + share.pool), trader.known.position);
    warpSync();
  }
};
