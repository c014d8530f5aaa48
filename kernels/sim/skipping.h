// The next event at which a backtest can act. Mirrors core/sim/skipping.go.
#pragma once

#include "sim/backtest.h"

// nextDue returns the first event before which a request arrives, a report is due or a timer fires, or else the end.
FXT_FN int nextDue(const Run& c, const Backtest& b, int end) {
  end = firstAfter(c.job.exchange, c.first().quietUntil(), b.next, end);
  return firstAfter(c.job.local, b.idleUntil(c), b.next, end);
}

// follows reports whether a row's program must run at each decision, and can do so without the rest of a step.
FXT_FN bool follows(const Run& c, const Backtest& b) {
  return Strategy::kFollows && b.trader.kept && !b.trader.awaitsAMove() && b.trader.canAct(c);
}

// needsSteps reports whether only a whole step can tell what a row decides at an event.
FXT_FN bool needsSteps(const Run& c, const Backtest& b) {
  return !(Strategy::kFilters || b.trader.awaitsAMove() || follows(c, b) || c.hasInterval());
}

// fetchEvent loads side by side what a step would wait for one load after another.
FXT_FN void fetchEvent(const Launch& job, int wanted) {
  const int event = lesser(wanted, job.events - 1);
  u32 digest = u32(job.local[event] ^ job.exchange[event]) ^ job.changes[event] ^ job.touches[event].bid;
  digest ^= levelsAt(job, event, kBid)->size ^ levelsAt(job, event, kAsk)->size;
  keepLoads(digest ^ (Strategy::kQuotes ? job.records[event].size : job.usedAt[event]));
}

// skipAlone takes a row, which no other is in step with, to the next event that can matter to it, or else to the end.
// On the way it only moves its queues. Unless it may reach the end, it stays where it is instead, and returns false.
FXT_FN bool skipAlone(const Run& c, Backtest& b, int end, bool mayEnd) {
  auto& n = c.first();
  const int watched = (needsSteps(c, b) ? kTradable : 0) | n.watchedChanges();
  int wake = firstWith(c.job, watched & ~kQueueChanges, b.next, end), queues = watched & kQueueChanges;
  fetchEvent(c.job, wake);
  const int last = lesser(wake, c.job.events - 1);
  if (c.job.exchange[last] > n.quietUntil() || c.job.local[last] > b.idleUntil(c)) wake = nextDue(c, b, wake);
  if (wake == end && !mayEnd) return false;
  if (Strategy::kReadsQueues && queues != 0 && b.next < wake && wake < end && c.job.changes[wake] & kRunStarts)
    queues &= n.exchange.moveQueuesAhead(n.c, b.next, !isProportional(n.c));  // as nothing reads them before that
  FXT_ROLLED
  for (; (b.next = firstWith(c.job, queues, b.next, wake)) < wake; ++b.next)
    n.exchange.moveQueues(n.c, b.next, c.job.changes[b.next] & queues);
  return true;
}

// Otherwise a row that does not follow needs a step at every event, and so keeps its warp from following.
constexpr bool kMayFollowWithout = Strategy::kSchedules || Strategy::kStrides || Strategy::kOnlyReadsTouch;

// followAt gives the state after a decision, and whether that wants anything new.
FXT_FN Trader::FollowFrame followAt(const Run& c, Backtest& b, const Held& held, Moment at, const Common& common,
                                    bool decides) {
  Trader::LookFrame past{{c.job, held.policy, c, held, b.trader, at}};
  if (decides) Strategy::look(past);
  Trader::FollowFrame frame{past, b.trader.state, common};
  Strategy::follow(frame);
  return frame;
}

// followInPairs is followInStep with two events in each round, for rows that all follow and look back at none.
FXT_FN int followInPairs(const Run& c, Backtest& b, const Held& held, int from, int end, bool runs) {
  const auto follow = [&](int event, const State& before) FXT_LAMBDA {
    const Moment at{event, -1, c.timeline.localAt(event) - c.day.open};
    Trader::FollowFrame frame{{c.job, held.policy, c, held, b.trader, at}, before, c.timeline.cached.common[event]};
    Strategy::follow(frame);
    return frame;
  };
  FXT_ROLLED
  for (;; from += 2) {
    const auto one = follow(from, b.trader.state), two = follow(from + 1, one.state);
    const bool first = warpAny(runs & one.found), second = warpAny(runs & two.found) | (from + 1 == end);
    if (first | second | (from + 2 == end)) {
      if (!first) b.trader.state = second ? one.state : two.state;
      return from + (first ? 0 : second ? 1 : 2);
    }
    b.trader.state = two.state;
  }
}

// followInStep updates the rows' states up to the first of the events [from, end) at which any wants something new, and
// returns that, or else the end. There is one event at least.
FXT_FN int followInStep(const Run& c, Backtest& b, const Held& held, int from, int end, bool runs) {
  if (Strategy::kFollowsInPairs && !kMayFollowWithout) return followInPairs(c, b, held, from, end, runs);
  Common next = c.timeline.cached.common[from];
  FXT_ROLLED
  for (;;) {
    const auto frame = followAt(c, b, held, Moment{from, -1, c.timeline.localAt(from) - c.day.open}, next, runs);
    next = c.timeline.cached.common[from + 1];
    const bool found = warpAny(runs & frame.found);
    if (found | (from + 1 == end)) {
      if (!found && (runs || !kMayFollowWithout)) b.trader.state = frame.state;
      return from + !found;
    }
    if (runs || !kMayFollowWithout) b.trader.state = frame.state;
    ++from;
  }
}

// followOnStride is followInStep for rows that decide only at some events.
FXT_FN int followOnStride(const Run& c, Backtest& b, const Held& held, int from, int end, bool runs) {
  int own = runs ? b.nextOnStride(c, from) : end;
  FXT_ROLLED
  while ((from = warpLeast(own)) < end) {
    const Moment at{from, -1, c.timeline.localAt(from) - c.day.open};
    const auto frame = followAt(c, b, held, at, c.timeline.cached.common[from], own == from);
    if (warpAny((own == from) & frame.found)) return from;
    if (own == from) b.trader.state = frame.state, own += lesser(c.stride, end - from);
  }
  return end;
}

// This bounds the work between two checks of the deadline.
constexpr int kMostTimersFollowed = 256;

// followTimers takes each row through its timers before an event, until any row wants something new. No step may be due
// before that event.
FXT_FN void followTimers(const Run& c, Backtest& b, const Held& held, int end, bool runs) {
  Trader& t = b.trader;
  const i64 limit = runs ? lesser(c.timeline.localAt(end), b.uninformedUntil(c) + 1) : -kNever;
  if (t.awaitsAMove() && t.timer < limit) t.setTimer(c, limit - 1);
  int event = greater(c.begin, b.next - 1);
  FXT_ROLLED
  for (int k = 0; Strategy::kFollows && k < kMostTimersFollowed && warpAny(t.timer < limit); ++k) {
    const bool fires = t.timer < limit;
    FXT_ROLLED
    while (fires && c.timeline.localAt(event + 1) <= t.timer) ++event;
    const bool decides = fires && c.timeline.changesAt(event) & kTradable;
    const Moment at{event, fires ? t.latestUpdate(c, event, t.timer) : -1, t.timer - c.day.open, true};
    const auto frame = followAt(c, b, held, at, Common{}, decides);
    if (warpAny(decides & frame.found)) return;
    if (!fires) continue;
    // A timer that changes nothing would be repeated up to the next event or timed row.
    i64 next = lesser(limit, c.timeline.localAt(event + 1));
    if (t.updates < c.job.updates) next = lesser(next, c.job.updateTimes[t.updates]);
    const bool repeats =
        (t.timer += c.row.interval) < next && (!decides || (!Strategy::kReadsClock && t.state.equals(frame.state)));
    if (decides) t.state = frame.state;
    if (repeats) t.setTimer(c, next - 1);
  }
}

// BlockTest is the last of a warp's, which holds until a row's Held changes.
struct BlockTest {
  int block = -1;
  bool mayAct;
};

// nextDecisionInStep returns the first of the events [from, end) that passes any row's filter, or else the end.
FXT_FN int nextDecisionInStep(const Run& c, const Held& held, int from, int end, bool runs, BlockTest& tested) {
  FXT_ROLLED
  for (int blockEnd; from < end; from = blockEnd) {
    blockEnd = lesser(end, (from | (kBlockEvents - 1)) + 1);
    const int block = u32(from) / kBlockEvents;
    if (block != tested.block && blockEnd - from > 2)
      tested = BlockTest{block, warpAny(runs & mayActIn(c.job, c.day.open, held, block))};
    if (block == tested.block && !tested.mayAct) continue;
    FXT_ROLLED
    for (; from < blockEnd; from += 2) {  // the loads of two events overlap
      const bool first = actsAt(c.job, c.day.open, held, from), second = actsAt(c.job, c.day.open, held, from + 1);
      if (warpAny(runs & (first | second))) return from + !warpAny(runs & first);
    }
  }
  return end;
}

// skipInStep takes a warp's rows, which are all at one event, towards the next that can matter to any, but not to the
// end, nor beyond the events that are cached. On the way it only moves their queues and their states. Each lane
// tests one event for them all. It returns whether the rows may be able to go on without a step.
FXT_FN bool skipInStep(const Run& c, Backtest& b, Held& held, int end, int cached, bool runs, BlockTest& tested) {
  const int from = b.next, last = lesser(end, cached - 1) - 1, ahead = lesser(warpLane(), last - from);
  const int event = from + ahead, changes = c.timeline.changesAt(event);
  const int every = needsSteps(c, b) && c.stride == 1 ? kTradable : 0;
  int watched[Strategy::kInstruments], watchedHere = 0, watchedByAny = 0;
  bool goesOn = event == last;
  c.each([&](auto& n) FXT_LAMBDA {
    if (n.kTrades) goesOn |= n.dueAt(event) > warpLeast(runs ? n.quietUntil() : kNever);
    const int ofAnyRow = warpUnion(watched[n.kNumber] = (every | n.watchedChanges()) * runs);
    watchedByAny |= ofAnyRow, watchedHere = n.has(event) ? changes & ofAnyRow : watchedHere;
  });
  constexpr int kNeedNoStep = Strategy::kReadsQueues ? 0 : kQueueChanges;
  bool halts = Strategy::kDefersMarks && !(changes & kTradable);
  // on_day is due there, though a decision may not be.
  if (Strategy::kIntervals || Strategy::kStrides) halts |= event == c.firstTradable;
  if (Strategy::kStrides)
    halts |= event >= warpLeast(runs && c.stride > 1 && needsSteps(c, b) ? b.nextOnStride(c, from) : end);
  // This gives twice the events before the first stop, and 1 more if a request may be due there.
  const auto firstStop = [&](i64 idleUntil) FXT_LAMBDA {
    const bool isDue = c.timeline.localAt(event) > warpLeast(runs ? idleUntil : kNever);
    return warpLeast(goesOn | isDue | halts | ((watchedHere & ~kNeedNoStep) != 0) ? 2 * ahead + goesOn : 2 * kWarp);
  };
  if constexpr (Strategy::kIntervals && (Strategy::kFollows || Strategy::kOnlyReadsTouch)) {
    const bool skips = runs && c.hasInterval() && (follows(c, b) || b.trader.awaitsAMove());
    const int stop = firstStop(skips ? b.uninformedUntil(c) : b.idleUntil(c));
    if (skips && !kHoldsAtOnce) b.trader.refresh(c, held);
    warpSync();
    followTimers(c, b, held, from + greater(0, (stop >> 1) - (stop & 1)), skips);
    warpSync();
  }
  const int first = firstStop(b.idleUntil(c));
  if (Strategy::kFilters) b.trader.passesFilter = false;
  if (first < 2) return false;
  const int stop = b.next = from + (first >> 1);
  if (Strategy::kFilters) {
    if (runs) b.trader.refresh(c, held);
    if (warpAny(runs && b.trader.refreshed)) tested = BlockTest{};
    b.trader.refreshed = false;
    b.next = nextDecisionInStep(c, held, from, stop, runs, tested);
    b.trader.passesFilter = b.next < stop;
  }
  const bool updates = runs && (!kMayFollowWithout || (follows(c, b) && !c.hasInterval()));
  if (Strategy::kFollows && (!kMayFollowWithout || warpAny(updates))) {
    if (updates && !kHoldsAtOnce) b.trader.refresh(c, held);
    if (!kHoldsAtOnce) warpSync();
    b.next = Strategy::kStrides ? followOnStride(c, b, held, from, stop, updates)
                                : followInStep(c, b, held, from, stop, updates);
  }
  c.each([&](auto& n) FXT_LAMBDA {
    if (!n.kQuotes || !(watchedByAny & kNeedNoStep)) return;
    FXT_ROLLED
    for (u32 lanes = warpBallot(watchedHere != 0 && event < b.next && n.has(event)); lanes != 0; lanes &= lanes - 1) {
      const int own = warpShuffleInt(watchedHere, lowestBit(lanes)) & watched[n.kNumber];
      n.exchange.moveQueues(n.c, n.nextAt(from + lowestBit(lanes)), own);
    }
  });
  return first & (b.next == stop);
}
