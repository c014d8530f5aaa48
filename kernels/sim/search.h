// Rows that only take, and so have nothing to do while their order is on its way. Each goes to its own next event,
// which the whole warp helps to find.
#pragma once

#include "include/copies.h"
#include "sim/skipping.h"
#include "sim/spans.h"

// Such a row keeps these where the whole warp can read them.
struct SearchedRow {
  instrument0::Tables tables;
  Held held;
};

// actsAmong has a bit for each of the first events of [from, end) at which one backtest's program may want something
// new. The whole warp calls it, and tests an event in each lane.
template <bool kAtTimers> FXT_FN u32 actsAmong(const Run& c, const Held& held, int from, int end) {
  const int event = from + lesser(warpLane(), end - 1 - from);
  return warpBallot(isTradable(c.job, event) & actsAt<kAtTimers>(c.job, c.day.open, held, event));
}

// laterDecision returns the first such event in the blocks after from's, or else the end. It tests a block in each
// lane.
template <bool kAtTimers> FXT_FN int laterDecision(const Run& c, const Held& held, int from, int end) {
  const int lastBlock = u32(end - 1) / kBlockEvents;
  FXT_ROLLED
  for (int blocks = u32(from) / kBlockEvents + 1; blocks <= lastBlock; blocks += kWarp) {
    const int block = blocks + warpLane();
    u32 suspects =
        warpBallot(mayActIn<kAtTimers>(c.job, c.day.open, held, lesser(block, lastBlock)) & (block <= lastBlock));
    FXT_ROLLED
    for (; suspects != 0; suspects &= suspects - 1) {
      const int first = (blocks + lowestBit(suspects)) * kBlockEvents;
      if (const u32 acts = actsAmong<kAtTimers>(c, held, first, end)) return first + lowestBit(acts);
    }
  }
  return end;
}

// nextDecision returns the first such event for each row that searches, or else its end. The whole warp calls it.
template <bool kAtTimers>
FXT_FN int nextDecision(const Run& c, const SearchedRow* rows, int from, int end, bool searches) {
  if (kLone) {
    from = warpShuffleInt(from, 0), end = warpShuffleInt(end, 0);
    if (!warpAny(searches)) return end;
    const u32 acts = actsAmong<kAtTimers>(c, rows[0].held, from, end);
    return acts != 0 ? from + lowestBit(acts) : laterDecision<kAtTimers>(c, rows[0].held, from, end);
  }
  u32 acts = 0;
  FXT_ROLLED
  for (u32 lanes = warpBallot(searches); lanes != 0;) {
    const int lane = highestBit(lanes);
    const u32 found = actsAmong<kAtTimers>(c, rows[lane].held, warpShuffleInt(from, lane), warpShuffleInt(end, lane));
    acts = warpLane() == lane ? found : acts, lanes ^= 1u << lane;
  }
  int found = from + lowestBit(acts | 1u << 31);
  FXT_ROLLED
  for (u32 lanes = warpBallot(searches && acts == 0); lanes != 0;) {
    const int lane = highestBit(lanes);
    const int later =
        laterDecision<kAtTimers>(c, rows[lane].held, warpShuffleInt(from, lane), warpShuffleInt(end, lane));
    found = warpLane() == lane ? later : found, lanes ^= 1u << lane;
  }
  return found;
}

// skipPast returns the first of a waiting row's events [from, end) whose time is after a limit, or else the end. Any
// other row stays where it is. The whole warp calls it.
FXT_FN int skipPast(const i64* times, i64 limit, int from, int end, bool waits) {
  if (!kLone) return waits ? firstAfter(times, limit, from, end) : from;
  from = warpShuffleInt(from, 0), limit = warpShuffle(waits ? limit : -kNever, 0);
  const auto areAfter = [&](int later) FXT_LAMBDA {
    const int event = from + lesser(later, end - 1 - from);
    return warpBallot(times[event] > limit);
  };
  FXT_ROLLED
  for (;;) {  // each lane tests an event, and then the last of a later 32
    if (const u32 events = areAfter(warpLane())) return from + lowestBit(events);
    const int passed = kWarp * (1 + lowestBit(areAfter(kWarp * (warpLane() + 2) - 1) | 1u << 31));
    if (passed >= end - from) return end;
    from += passed;
  }
}

// laterEvent is an event so many for each lane after one, or else the launch's last.
FXT_FN int laterEvent(const Launch& job, int event, int each) {
  return event + lesser(each * warpLane(), job.events - 1 - event);
}

// prefetchTimes is for the order that a lone row sends at an event.
FXT_FN void prefetchTimes(const Launch& job, int event) {
  const int later = laterEvent(job, event, 4);
  awaitCopies();
  prefetch<0>(job.exchange + later, job.local + later, job.changes + later);
}

// prefetchBooks is for its fill there, and for the search that follows.
FXT_FN void prefetchBooks(const Launch& job, int event) {
  const int next = laterEvent(job, event, 1);
  prefetch<1>(levelsAt(job, event, warpLane() & 1), job.usedAt + event, job.falls + 2 * u32(event), job.touches + next);
  if (job.horizons > 0) prefetch<2>(alphasAt(job, next), alphasAt(job, laterEvent(job, event, 2)));
}

// skipToArrival takes a row whose order is on its way to the event that it arrives before, unless a timer or funding
// comes first. It returns whether the row still runs.
FXT_FN bool skipToArrival(const Run& c, Backtest& b, int end, bool runs) {
  const bool waits = runs && c.first().exchange.inFlight.requests > 0;
  const int arrival = skipPast(c.job.exchange, c.first().quietUntil(), b.next, end, waits);
  if (kLone) prefetchBooks(c.job, greater(0, arrival - 1));
  b.next = Strategy::kTimers && waits ? firstAfter(c.job.local, b.idleUntil(c), b.next, arrival) : arrival;
  return runs && b.next < end;
}

// learnTogether shares among the lanes the horizons that each row has to credit with a round trip.
FXT_FN void learnTogether(const Run& c, SearchedRow* rows, bool learns) {
  constexpr int kLanes = kWarp / Strategy::kRowsPerWarp;
  const int row = warpLane() / kLanes, index = kLone ? c.index : warpShuffleInt(c.index, row);
  auto& tables = rows[row].tables;
  const u32 credit = warpBallot(learns) >> row & 1 ? tables.closed.tag : 0;
  FXT_ROLLED
  for (int h = warpLane() % kLanes; credit >> h != 0; h += kLanes) {
    if (credit >> h & 1) learn(c.job.rows[index], tables.records[h], tables.closed.points);
    if (kLone) break;
  }
  warpSync();
  if (learns) c.first().c.tables.closed.tag = 0;
}

// skipToAnswer takes a row whose order has arrived to the event at which the answer comes, and delivers that, unless a
// timer or funding comes first.
FXT_FN void skipToAnswer(const Run& c, Backtest& b, SearchedRow* rows, Held& held, int end, bool runs) {
  const auto& inFlight = c.first().exchange.inFlight;
  const bool waits = runs && inFlight.answers > 0;
  const int due = skipPast(c.job.local, b.idleUntil(c), b.next, end, waits);
  b.next = Strategy::kFunds && waits ? firstAfter(c.job.exchange, c.first().quietUntil(), b.next, due) : due;
  const bool isAnswered = waits && b.next == due && due < end && !b.timerComesFirst(c);
  if (Strategy::kLearns) learnTogether(c, rows, isAnswered);
  if (isAnswered) b.trader.deliver(c, held, c.first(), Moment{}, inFlight.nextNews);
}

// skipTimers passes over those of a row's interval at which its program wants nothing new. It searches the events that
// they follow, up to anything that is due and the next timed row.
FXT_FN void skipTimers(const Run& c, Backtest& b, SearchedRow* rows, Held& held, int end, bool runs) {
  const Launch& job = c.job;
  int from = 0, last = 0;
  if (runs && c.hasInterval() && b.trader.canAct(c)) {
    end = firstAfter(job.exchange, c.first().quietUntil(), b.next, b.next + lesser(end - b.next, Strategy::kReach));
    from = greater(c.begin, firstAfter(job.local, b.trader.timer, b.next, end) - 1);
    const int update = firstAfter(job.updateTimes, job.local[from], greater(0, b.trader.updates - 1), job.updates);
    const i64 until = lesser(b.uninformedUntil(c), update < job.updates ? job.updateTimes[update] : kNever);
    last = firstAfter(job.local, until, from + 1, greater(from + 1, end)) - 1;
  }
  if (from < last) b.trader.refresh(c, held);
  warpSync();
  const int found = nextDecision<true>(c, rows, from, last, from < last);
  if (from < last && from < found) b.trader.setTimer(c, job.local[found] - 1);
}

// skipToWake takes a row to the next event at which it can act, and returns whether it is to step there.
FXT_FN bool skipToWake(const Run& c, Backtest& b, SearchedRow* rows, Held& held, int end, bool runs) {
  skipToAnswer(c, b, rows, held, end, runs);
  if constexpr (Strategy::kIntervals) skipTimers(c, b, rows, held, end, runs);
  int from = b.nextOnStride(c, b.next), wake = b.next + lesser(end - b.next, Strategy::kReach);
  if ((Strategy::kTimers || Strategy::kFunds) && runs) wake = nextDue(c, b, wake);
  const bool searches = runs && from < wake && !c.hasInterval();
  if (searches) b.trader.refresh(c, held);
  warpSync();
  from = nextDecision<false>(c, rows, from, wake, searches);
  if (kLone) prefetchTimes(c.job, from);
  if (searches) wake = lesser(wake, b.nextOnStride(c, from));
  warpSync();
  if (runs) b.next = wake;
  return runs && wake < end;
}
