// A backtest that sends only market orders. It repeats one cycle: it looks for an event at which to act, decides, waits
// for its order to arrive, and waits for the report. Mirrors core/sim/taker.go.
#pragma once

#include "backtest.h"
#include "search.h"
#include "trader.h"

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

  // lookFor has the whole warp find the first event from one on at which the policy may act, or else the end.
  FXT_FN int lookFor(const Context<V>& c, const Limits& limits, const Span& span, int from) const {
    const Stride stride{u32(c.row.stride), u32(span.origin - c.day.dayBegin)};
    if constexpr (V::kRunsProgram) {
      if (!program->isLinear) return interpret(c, span, stride, from);
    }
    return watchAny(c.job.horizons, limits, lookout.sights, span, stride, from);
  }

  // interpret runs a program at every event, a lane for each, until it acts.
  FXT_FN int interpret(const Context<V>& c, const Span& span, Stride stride, int from) const {
    for (; from < span.end; from += kWarp) {
      const i64 event = span.origin + from + warpLane();
      bool acts = from + warpLane() < span.end && stride.includes(from + warpLane()) && isTradable(c.job, event);
      if (acts) {
        const Machine<V, false> machine{c, trader, event, c.job.touches[event]};
        typename Machine<V, false>::Stack stack;
        u32 votes;
        acts = lotsToTarget<V>(c.row, machine.run(c.job.code + program->start, stack, votes), trader.known.position);
      }
      if (u32 lanes = warpBallot(acts)) return from + lowestBit(lanes);
    }
    return span.end;
  }

  FXT_FN double evaluate(const Context<V>& c, i64 event, u32& votes) const {
    typename Machine<V, true>::Stack stack;
    return Machine<V, true>{c, trader, event, c.job.touches[event]}.run(c.job.code + program->start, stack, votes);
  }

  // sight sets each horizon's sight, a lane for each, and returns a bound on the sum of their shares that is at
  // least 1.
  template <class Group> FXT_FN float sight(bool sights) {
    const int h = Group::lane() % kMaxHorizons;
    const Linear& form = program->linear;
    // The default policy pools every horizon once, and nothing else.
    const Share share =
        V::kRunsProgram ? Share{form.fixed[h], form.pool, form.pooled[h], form.conflicts != 0} : Share{0, 1, 1, false};
    const float pooled = Group::sumOfHorizons(share.pooled * float(trader.sizer.weights[h]));
    if (sights && h == Group::lane()) lookout.aim(h, share, trader.sizer, pooled, trader.known.position);
    return V::kRunsProgram ? fmaxf(1, Group::sumOfHorizons(share.fixed) + share.pool) : 1;
  }
};

// TakerLoop is what one lane does for a taker, whichever loop runs its events.
template <class V> struct TakerLoop {
  using State = Taking<V>;

  static FXT_FN void start(const Context<V>& c, State& state) {
    state.trader.sizer.start(c);
    state.program = c.job.programs + c.row.program;
    state.lookout.start(c.row);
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
};
