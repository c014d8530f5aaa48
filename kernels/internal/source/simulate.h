// Takes a warp's backtests through a launch's segments, with their state in shared memory.
#pragma once

#include "loner.h"
#include "makers.h"
#include "scripts.h"
#include "takers.h"

template <class V> struct Loop : Takers<V> {};
template <> struct Loop<LoneEnsemble> : Loner<LoneEnsemble> {};
template <> struct Loop<LoneTaker> : Loner<LoneTaker> {};
template <> struct Loop<Maker> : Makers {};
template <> struct Loop<Scripted> : Scripts<Scripted> {};

template <class V> struct States {
  typename Loop<V>::State ofWarp[V::kRows];
  typename Loop<V>::Shared shared;
};

// What a backtest keeps in device memory between launches.
template <class V> struct Saved {
  typename Loop<V>::State hot;
  Cold<V> cold;
};

// copyState has a warp copy from a source, or write zeros if there is none.
template <class State> FXT_FN void copyState(State& to, const State* from) {
  for (int k = warpLane(); k < int(sizeof to / sizeof(u64)); k += kWarp) {
    reinterpret_cast<u64*>(&to)[k] = from ? reinterpret_cast<const u64*>(from)[k] : 0;
  }
}

// openSegment and endSegment are one lane's work. A backtest's memory starts zeroed.
template <class V, class State> FXT_FN void openSegment(const Context<V>& c, State& state, i64 index, bool isFirst) {
  if (isFirst) state.row = c.job.rows[index];
  if (c.day.begin == c.day.dayBegin) state.openDay(c);
  if constexpr (!V::kScripted) {
    if (isFirst) Loop<V>::start(c, state);
    if (c.day.begin == c.day.dayBegin) state.trader.openDay(state.ledger);
  }
}

template <class V, class State> FXT_FN void endSegment(const Context<V>& c, State& state, i64 index) {
  const Launch& job = c.job;
  if (c.day.sample != kNoSlot) {
    double mean = 0;
    if constexpr (!V::kScripted) mean = Sizer::meanOr(state.trader.sizer.scales, job.horizons, 0);
    job.kellyCaps[index * job.sampleCount + c.day.sample] = mean;
  }
  if (c.day.end == c.day.dayEnd && !state.failed()) Loop<V>::closeDay(c, state, job.exchange[c.day.dayEnd - 1]);
  if (c.day.period != kNoSlot) state.endPeriod(c, index);
}

template <class V> FXT_FN void simulate(const Launch& job, States<V>& states) {
  using State = typename Loop<V>::State;
  static_assert(sizeof(Saved<V>) <= V::kStateBytes, "raise this kernel's StateBytes in kernels/internal/abi");
  const int first = blockIndex() * job.rowsPerWarp, count = lesser(job.rowsPerWarp, job.rowCount - first);
  Saved<V>* saved = reinterpret_cast<Saved<V>*>(job.states) + first;
  // Lanes without a backtest point at the last, and leave it alone.
  const int group = warpLane() / Loop<V>::kLanes, mine = lesser(group, count - 1);
  const bool used = group < count, leads = used && warpLane() % Loop<V>::kLanes == 0;
  const i64 index = first + mine;
  State& backtest = states.ofWarp[mine];

  for (int k = 0; k < count; ++k) copyState<State>(states.ofWarp[k], job.firstSegment == 0 ? nullptr : &saved[k].hot);
  warpSync();
  for (i64 s = job.firstSegment; s < job.endSegment && !warpAny(*job.stop != 0); ++s) {
    const Context<V> c{job, backtest.row, job.segments[s], job.params + index * job.paramCount, saved[mine].cold};
    if (leads) openSegment(c, backtest, index, s == 0);
    warpSync();
    Loop<V>::run(c, states.shared, states.ofWarp, backtest, used && !backtest.failed());
    if (leads) endSegment(c, backtest, index);
    warpSync();
  }
  if (leads) job.outcomes[index] = backtest.outcome();
  for (int k = 0; k < count; ++k) copyState(saved[k].hot, &states.ofWarp[k]);
}
