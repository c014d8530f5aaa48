// The event loop. A warp runs some rows through one day, a row in each of its first lanes.
//
// Rows that only take each go to their own next event, which the whole warp searches for. Other rows, which may have to
// look at every event, go through the events in step, and so share their loads and the instructions of the rules.
// Environments each have events of their own.
#pragma once

#include "sim/search.h"

// Saved is a backtest between launches.
struct Saved {
  Backtest backtest;
  JointEquity joint;
  Instruments::Saved instruments;
};
static_assert(sizeof(Saved) <= Strategy::kStateBytes);

// A build has one kind of rows, or neither.
struct Shared {
  union {
    SearchedRow searched[Strategy::kSearches ? Strategy::kRowsPerWarp : 1];
    Instruments::Shared instruments;
  };
  TimelineCache events;
};
static_assert(!Strategy::kRowsInShared || sizeof(Shared) <= Strategy::kSharedBytes + sizeof(Shared::searched));

// Deadline ends a launch in time, however slow its policy, and before its log of accounts is full.
struct Deadline {
  u64 time;
  bool passed;

  // The first warp that has work to do starts the clock, and so is never late.
  FXT_FN void start(const Launch& job) {
    const u64 now = nanoseconds();
    time = warpShuffle(warpLane() == 0 ? lesser(now, lowerTo(&job.pace->started, now)) : 0, 0) + job.nanoseconds;
    passed = warpAny(warpLane() == 0 && (now > time || isFull(job)));
  }

  FXT_FN void check(const Launch& job) {
    if constexpr (!Strategy::kSteps) passed = warpAny(nanoseconds() > time || isFull(job));
  }

  static FXT_FN bool isFull(const Launch& job) {
    return Strategy::kLogs && static_cast<volatile u64&>(job.pace->logged) >= u64(job.accountRoom);
  }
};

// cacheEvents has each lane cache one event, from that before the next on. It returns the first that is not cached.
FXT_FN int cacheEvents(const Run& c, Backtest& b, const Held& held) {
  const Launch& job = c.job;
  const int event = b.next - 1 + warpLane(), within = greater(0, lesser(event, job.events - 1));
  const bool fetchesAlphas = !kHasCommon && !Strategy::kOnlyReadsTouch && job.horizons > 0;
  const float alpha = fetchesAlphas ? *alphasAt(job, within) : 0;
  warpSync();
  c.timeline.cache(event);
  c.each([&](auto& n) FXT_LAMBDA {
    n.c.books.cache(kJoint ? n.part().next[b.next] - 1 + warpLane() : event,
                    Strategy::kProportional ? warpAny(!movesAhead(n.c)) : true);
  });
  if (kHasCommon && (!kJoint || event == within)) {
    const Moment at{within, -1, job.local[within] - c.day.open};
    Trader::CommonFrame frame{{job, held.policy, c, held, b.trader, at}, c.timeline.cached.common[event]};
    Strategy::follow(frame);
  }
  if (fetchesAlphas) keepLoads(bitsOfDouble(alpha) >> 29);
  if (kJoint) warpSync();
  c.each([&](auto& n) FXT_LAMBDA {
    const int own = n.nextAt(event);
    if (kJoint)
      c.timeline.cached.exchange[n.kNumber][event] = n.isClosedBefore(own) ? kNever : n.c.books.exchangeAt(own);
  });
  warpSync();
  return b.next - 1 + kWarp;
}

// anyInStep takes the vote of the rows that share their segments, as an environment does with none.
FXT_FN bool anyInStep(bool vote) { return Strategy::kSteps ? vote : warpAny(vote); }

// isAnyBefore reports whether a row has yet to reach an event. Rows in step give theirs to the lanes that have none.
FXT_FN bool isAnyBefore(const Run& c, Backtest& b, int event) {
  return kInStep ? (b.next = warpShuffleInt(b.next, 0)) < event : warpAny(c.hasRow && b.next < event);
}

// advance applies the events before until, unless the deadline passes first. An environment's step has none.
//
// Each use of the rules ends with a warpSync. They nest so deeply that NVRTC may run out of convergence barriers, and a
// vote or a shuffle then does not wait for the lanes that are still in them.
FXT_FN void advance(const Run& c, Backtest& b, Shared& shared, Held& held, int until) {
  const bool hasRow = c.hasRow;
  // Without timers, a short program takes few steps from one load to the next. That saves a register.
  constexpr bool kChecksAtLoads = (kHasCommon || (kInStep && (Strategy::kOnlyReadsTouch || Strategy::kFilters))) &&
                                  !Strategy::kTimers && !Strategy::kLogs;
  Deadline deadline;
  if constexpr (Strategy::kSteps) {
    deadline.passed = false;
  } else {
    deadline.start(c.job);
  }
  // early is 1 while timers before an agent's step may have yet to fire, which keeps its row in the loop.
  int early = Strategy::kSteps ? c.step->isBetween : 0;
  // Environments wait for one another before their last events, whose queues move one event at a time.
  bool waits = false;
  BlockTest tested;
  for (int steps = 0, cached = 0; !deadline.passed && warpAny(hasRow && b.next < until + early);) {
    const int segmentEnd = Strategy::kSteps
                               ? int(c.day.end)
                               : warpShuffleInt(hasRow ? int(c.job.segments[b.segment].end - c.job.origin) : 0, 0);
    const int end = lesser(until, segmentEnd);
    if (Strategy::kRolls) cached = 0, c.each([&](auto& n) FXT_LAMBDA { n.findContract(warpShuffleInt(b.next, 0)); });
    Spans spans{};
    spans.start(c.first().c);
    FXT_ROLLED
    while (isAnyBefore(c, b, end + early) && !deadline.passed) {
      if (kInStep && b.next + kWarp / 4 >= cached) {
        cached = cacheEvents(c, b, held);
        if (kChecksAtLoads) deadline.check(c.job);
      }
      const int pause = kInStep ? lesser(end, cached - kWarp / 4) : end;
      FXT_ROLLED
      do {
        bool runs = hasRow && (kInStep || b.next < end);
        if constexpr (Strategy::kSteps) {
          const bool mayEnd = !warpAny(runs && !waits);
          if (runs && (mayEnd || !waits)) waits = !skipAlone(c, b, end, mayEnd);
          runs = hasRow && b.next < end + early && !waits;
        } else if (Strategy::kSearches) {
          runs = skipToArrival(c, b, end, runs);
          spans.add(c.first().c, b.next - 1);
        }
        runs = b.receiveDue(c, runs);
        warpSync();
        if (Strategy::kSearches) runs = skipToWake(c, b, shared.searched, held, end, runs);
        if constexpr (Strategy::kSteps) {
          if (runs && b.next == end) runs = early = b.timerComesFirst(c) && b.nextTimer(c) <= c.step->now;
        }
        bool goesOn = false;
        if (Strategy::kFilters || Strategy::kOnlyReadsTouch || Strategy::kFollows)
          goesOn = skipInStep(c, b, held, end, cached, runs, tested);
        const int event = b.next;
        if (!goesOn) {
          if (kSendsReports && Strategy::kTimers && warpAny(runs && b.timerComesFirst(c)))
            runs = runs && b.timerComesFirst(c), goesOn = true;
          if (runs) b.step(c, held);
          warpSync();
        }
        if (kInStep) b.next = Strategy::kTimers ? warpShuffleInt(event + !goesOn, 0) : event + !goesOn;
        if (!kChecksAtLoads && ++steps % Strategy::kStepsPerCheck == 0) deadline.check(c.job);
      } while ((kInStep ? b.next < pause : isAnyBefore(c, b, end + early)) && (kChecksAtLoads || !deadline.passed));
    }
    spans.mark(c.first().c);
    if (hasRow) c.first().c.ledger.markTo(c.first().c, b.next - 1);
    if (Strategy::kDefersMarks) warpSync();
    if (!anyInStep(hasRow && b.next < segmentEnd) && hasRow) b.endSegment(c, held);
    warpSync();
  }
}

// A lane that repeats another's row has no outcome.
FXT_FN void runDay(const Run& c, Saved& saved, Shared& shared, Held& held, Outcome* outcome) {
  const Launch& job = c.job;
  Backtest b{};
  if (c.hasRow && job.opening != kOpensAfresh) b = saved.backtest;
  if (c.hasRow && job.opening == kStaysOpen && kJoint) c.joint = saved.joint;
  if (c.hasRow && job.opening != kStaysOpen) b.openDay(c);
  if (!Strategy::kScript && (c.hasRow || kHasCommon)) b.trader.setUp(c, held);

  warpSync();
  const int until = int(lesser(c.day.end, c.day.begin + job.reach) - job.origin);
  if (warpAny(c.hasRow && b.next < until)) advance(c, b, shared, held, until);
  if (kLone) awaitCopies();
  const int slowest = warpLeast(c.hasRow ? b.next : 0x7fffffff);
  if (warpLane() == 0) job.left[job.turns[blockIndex()]] = u32(c.day.end - job.origin) - slowest;
  if (!c.hasRow) return;
  if (b.next < until) lowerTo(&job.pace->finished, 0);
  if (outcome && b.segment == c.day.endSegment) b.recordDay(c, *outcome);
  if (c.day.number == job.firstDay) job.orders[c.index] = b.trader.orders;
  b.trader.forgetUnread(), saved.backtest = b;
  if (kJoint) saved.joint = c.joint;
}

// lendAll restores one instrument after another, uses them together, and saves them.
template <class First, class... Rest, class Use, class... Lent>
FXT_FN void lendAll(InstrumentList<First, Rest...>, const Task& task, Saved& saved, Shared& shared, Use use,
                    Lent&... lent) {
  auto& own = saved.instruments.at<First::kNumber>();
  auto* tables = &own.tables;
  if constexpr (Strategy::kSearches && First::kNumber == 0) tables = &shared.searched[task.hasRow * warpLane()].tables;
  const auto withOne = [&](const auto& c, auto& exchange, auto& manager) FXT_LAMBDA {
    First n{c, exchange, manager};
    if constexpr (sizeof...(Rest) > 0) {
      lendAll(InstrumentList<Rest...>{}, task, saved, shared, use, lent..., n);
    } else {
      use(Instruments::References{lent..., n});
    }
  };
  First::Storage::lend(task, own, shared.instruments.at<First::kNumber>(), *tables, withOne);
}

// hasNoTurn spares a warp the loading of its rows, if they have reached the launch's last event or its time is up.
FXT_FN bool hasNoTurn(const Launch& job, int warp) {
  const Day& day = job.days[job.firstDay + warp % job.dayCount];
  if (job.left[warp] <= greater<i64>(0, day.end - day.begin - job.reach)) return true;
  const u64 started = static_cast<volatile u64&>(job.pace->started), now = nanoseconds();
  const bool isLate = warpAny(started < now && now - started > u64(job.nanoseconds));
  if (isLate && warpLane() == 0) lowerTo(&job.pace->finished, 0);
  return isLate;
}

FXT_FN void simulate(const Launch& job, Shared& shared) {
  const int warp = job.turns[blockIndex()];
  if (!Strategy::kSearches && job.opening == kStaysOpen && hasNoTurn(job, warp)) return;
  const Group group = job.groups[warp / job.dayCount];
  const bool isOwn = warpLane() < group.count, hasRow = isOwn || Strategy::kFillsWarps;
  const int lane = isOwn ? warpLane() : 0, index = group.first + lane, d = warp % job.dayCount;
  const i64 place = i64(d) * job.rowCount + index,
            state = Strategy::kFillsWarps ? i64(warp) * kWarp + warpLane() : place;
  Saved& saved = *reinterpret_cast<Saved*>(job.states + state * Strategy::kStateBytes);
  JointEquity joint{};
  Held ownHeld{};
  Held& held = Strategy::kSearches ? shared.searched[lane].held : ownHeld;
  const Task task{{}, job, job.days[job.firstDay + d], joint, Timeline{job, shared.events}, index, hasRow};
  lendAll(Instruments{}, task, saved, shared, [&](const Instruments::References& instruments) FXT_LAMBDA {
    runDay(Run{task, instruments}, saved, shared, held, isOwn ? job.dayOutcomes + place : nullptr);
  });
}
