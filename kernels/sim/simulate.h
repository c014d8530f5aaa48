// The event loop. A warp runs some rows through one day, a row in each of its first lanes.
//
// Rows that only take each go to their own next event, which the whole warp searches for. Other rows, which may have to
// look at every event, go through the events in step, and so share their loads and the instructions of the rules.
#pragma once

#include "sim/skipping.h"

// Saved is a backtest between launches.
struct Saved {
  Backtest backtest;
  Ledger ledger;
  Tables tables;
  Orders orders;
  OrderLists lists;
  Reports reports;
};
static_assert(sizeof(Saved) <= Strategy::kStateBytes);

// Rows that are searched for keep these where the whole warp can read them.
struct SearchedRow {
  Tables tables;
  Held held;
};

// Crowded rows keep these out of their registers. The padding spreads the lanes over the banks.
struct CrowdedRow {
  Orders orders;
  Ledger ledger;
  Latencies latencies;
  i64 padding;
};

// A build has one kind of rows, or neither.
struct Shared {
  union {
    SearchedRow searched[Strategy::kSearches ? Strategy::kRowsPerWarp : 1];
    CrowdedRow crowded[Strategy::kCrowded ? kWarp : 1];
  };
  Common common;
};

// A plain assignment would be unrolled, which takes long to compile.
FXT_FN void copy(Tables& to, const Tables& from) {
  FXT_UNROLLED_TWICE
  for (int k = 0; k < int(sizeof(Tables) / 8); ++k)
    reinterpret_cast<u64*>(&to)[k] = reinterpret_cast<const u64*>(&from)[k];
}

// Deadline ends a launch in time, however slow its policy.
struct Deadline {
  u64 time;
  bool passed;

  // The first warp that has work to do starts the clock, and so is never late.
  FXT_FN void start(const Launch& job) {
    const u64 now = nanoseconds();
    time = warpShuffle(warpLane() == 0 ? lesser(now, lowerTo(&job.pace->started, now)) : 0, 0) + job.nanoseconds;
    passed = warpShuffleInt(now > time, 0);
  }

  FXT_FN void check() { passed = warpAny(nanoseconds() > time); }
};

// cacheEvents has the lanes load side by side what steps would otherwise wait for one load after another. The prefetch
// instruction does not do that.
FXT_FN void cacheEvents(const Launch& job, int first) {
  const int event = first + lesser(warpLane(), job.events - 1 - first);
  u32 digest = u32(job.exchange[event] ^ job.local[event]) ^ job.touches[event].bid ^ job.usedAt[event];
  digest ^= levelsAt(job, event, kBid)->size ^ levelsAt(job, event, kAsk)->size ^ job.changes[event];
  if (Strategy::kQuotes) digest ^= job.records[event].size;
  if (Strategy::kSearches) digest ^= job.moves[event / kBlockEvents];
  if (!Strategy::kOnlyReadsTouch && job.horizons > 0) digest ^= *alphasAt(job, event) > 0;
  keepLoads(digest);
}

// findCommon has each lane work out the common values of one event.
FXT_FN void findCommon(const Context& c, Backtest& b, const Held& held, int first) {
  warpSync();
  if (warpLane() < c.job.events - first) {
    const Moment at{first + warpLane(), -1, c.job.local[first + warpLane()] - c.day.open};
    Trader::CommonFrame frame{{c.job, held.policy, c, held, b.exchange, b.trader, at}};
    Strategy::follow(frame);
  }
  warpSync();
}

// skipToWake takes a row to the next event at which it can act, and returns whether it is to step there. Rows wait for
// one another before a search, so that they then send orders and get their reports together.
FXT_FN bool skipToWake(const Context& c, Backtest& b, Shared& shared, Held& held, int end, bool runs) {
  int from = 0, wake = 0;
  if (runs) from = b.nextOnStride(c, b.next), wake = nextDue(c, b, b.next + lesser(end - b.next, Strategy::kReach));
  const bool searches = runs && from < wake && b.trader.taking == 0 && !(Strategy::kTimers && c.row.interval > 0);
  if (warpAny(runs && !searches)) {
    runs = runs && !searches;
  } else {
    if (searches) b.trader.refresh(c, held);
    warpSync();
    FXT_ROLLED
    for (u32 lanes = warpBallot(searches); lanes != 0; lanes &= lanes - 1) {
      const int lane = lowestBit(lanes), first = warpShuffleInt(from, lane), limit = warpShuffleInt(wake, lane);
      const int found = nextDecision(c.job, c.day.open, shared.searched[lane].held, first, limit);
      from = warpLane() == lane ? found : from;
    }
    if (searches) wake = lesser(wake, b.nextOnStride(c, from));
    warpSync();
    if (Strategy::kRowsPerWarp == 1) cacheEvents(c.job, warpShuffleInt(wake, 0));
  }
  if (runs) skipTo(c, b, wake);
  return runs && wake < end;
}

// advance applies the events before until, unless the deadline passes first.
FXT_FN void advance(const Context& c, Backtest& b, Shared& shared, Held& held, int until, bool hasRow) {
  // Without timers, a short program takes few steps from one load to the next. That saves a register.
  constexpr bool kChecksAtLoads = Strategy::kCommon > 0 && !Strategy::kTimers;
  Deadline deadline;
  deadline.start(c.job);
  for (int steps = 0, cached = 0; !deadline.passed && warpAny(hasRow && b.next < until);) {
    const int segmentEnd = warpShuffleInt(hasRow ? int(c.job.segments[b.segment].end - c.job.origin) : 0, 0);
    const int end = lesser(until, segmentEnd);
    FXT_ROLLED
    while (!deadline.passed && warpAny(hasRow && b.next < end)) {
      bool runs = hasRow && b.next < end;
      if (Strategy::kSearches) {
        runs = skipToWake(c, b, shared, held, end, runs);
      } else if (!Strategy::kScript) {
        b.next = warpShuffleInt(b.next, 0);
        if (b.next + kWarp / 3 >= cached) {
          cacheEvents(c.job, b.next), cached = b.next + kWarp;
          if (Strategy::kCommon > 0) findCommon(c, b, held, b.next);
          if (kChecksAtLoads) deadline.check();
        }
      }
      runs = runs && b.receiveDue(c);
      if (Strategy::kFilters || Strategy::kOnlyReadsTouch || Strategy::kFollows)
        runs &= !skipInStep(c, b, held, end, cached, runs);
      if (kSendsReports && Strategy::kTimers && warpAny(runs && b.timerComesFirst(c)))
        runs = runs && b.timerComesFirst(c);
      if (runs) b.step(c, held);
      if (!kChecksAtLoads && ++steps % Strategy::kStepsPerCheck == 0) deadline.check();
    }
    if (!warpAny(hasRow && b.next < segmentEnd) && hasRow) b.endSegment(c, held);
  }
}

// forgetUnread clears what a build writes and never reads, which would take registers only to be saved.
FXT_FN void forgetUnread(Backtest& b, Orders& orders) {
  Trader& t = b.trader;
  InFlight& f = b.exchange.inFlight;
  if (!Strategy::kReadsAccount) t.known = Account{t.known.position}, t.knownAt = 0;
  if (!Strategy::kReadsTrips) t.trips = Trips{};
  if (!Strategy::kTimers) t.timer = t.lastTimer = t.updates = 0;
  if (!Strategy::kWakes) t.wake = kNever, t.wakeSinceOpen = 0;
  if (!Strategy::kWakes && !Strategy::kHasFill) t.wakes = t.wokenAfter = 0;
  if (!Strategy::kTakes && !Strategy::kScript) t.taking = 0, f.taking = Slot{};
  if (!Strategy::kJitters) f.lastArrival = f.sent = 0;
  if (!Strategy::kTimers && !Strategy::kOnlyReadsTouch) t.settled = false;
  if (!Strategy::kHasStart) t.started = false;
  t.stale = true;
  if (!Strategy::kScript) f.scripted = 0;
  t.last.prices[kSlots] = t.last.lots[kSlots] = t.lookbacks[Strategy::kLookbacks] = 0, t.state[Strategy::kState] = 0;
  if (kSlots == 0 && !Strategy::kScript) b.exchange.bids = b.exchange.asks = RestingOrders{};
  for (int side = 0; kSlots == 2 && side < 2; ++side) {
    RestingOrders& resting = side == kBid ? b.exchange.bids : b.exchange.asks;
    resting.queued = resting.root = resting.only.tif = resting.only.slot = orders.slots[side].group = 0;
    if (!Strategy::kLearns) resting.only.tag = orders.slots[side].tag = 0;
    if (!Strategy::kCuts) orders.working[side].excess = 0;
  }
}

FXT_FN void simulate(const Launch& job, Shared& shared) {
  const Group group = job.groups[blockIndex() / job.dayCount];
  const bool hasRow = warpLane() < group.count;
  const int lane = hasRow ? warpLane() : 0, index = group.first + lane, d = blockIndex() % job.dayCount;
  const i64 task = i64(d) * job.rowCount + index;
  Saved& saved = *reinterpret_cast<Saved*>(job.states + task * Strategy::kStateBytes);
  const Day& day = job.days[job.firstDay + d];
  Held ownHeld{};
  Tables& tables = Strategy::kSearches ? shared.searched[lane].tables : saved.tables;
  Held& held = Strategy::kSearches ? shared.searched[lane].held : ownHeld;
  Orders ownOrders;
  Ledger ownLedger;
  Latencies ownLatencies;
  Orders& orders = Strategy::kCrowded ? shared.crowded[warpLane()].orders : ownOrders;
  Ledger& ledger = Strategy::kCrowded ? shared.crowded[warpLane()].ledger : ownLedger;
  Latencies& latencies = Strategy::kCrowded ? shared.crowded[warpLane()].latencies : ownLatencies;
  const Row& row = job.rows[index];
  orders = Orders{}, ledger = Ledger{}, latencies = Latencies{row.latency, row.responseLatency};
  OrderLists lists{};
  const int begin = int(day.begin - job.origin);
  const Context c{job, day, row, latencies, ledger, tables, saved.reports, orders, lists, shared.common, index, begin};

  Backtest b{};
  if (hasRow && job.opening == kOpensAfresh) {
    tables.outcome = Outcome{}, tables.trip = OpenTrip{}, tables.closed = ClosedTrip{};
    FXT_ROLLED
    for (int h = 0; h < job.horizons; ++h) tables.records[h] = HorizonRecord{}, resize(c.row, tables.records[h]);
    FXT_ROLLED
    for (int k = 0; Strategy::kScript && k < job.nodeCount; ++k) OrderTree(c, kBid).nodes[k] = OrderNode{};
  } else if (hasRow) {
    b = saved.backtest, ledger = saved.ledger;
    if (kSlots > 0) orders = saved.orders;
    if (kLadder || kHoldsStops) lists = saved.lists;
    if (Strategy::kSearches) copy(tables, saved.tables);
  }
  if (hasRow && job.opening != kStaysOpen) b.openDay(c);
  if (!Strategy::kScript && (hasRow || Strategy::kCommon > 0)) b.trader.setUp(c, held);

  warpSync();
  const int until = int(lesser(day.end, day.begin + job.reach) - job.origin);
  if (warpAny(hasRow && b.next < until)) advance(c, b, shared, held, until, hasRow);
  if (!hasRow) return;
  if (b.next < until) lowerTo(&job.pace->finished, 0);
  if (b.segment == day.endSegment) job.dayOutcomes[task] = tables.outcome;
  if (d == 0) job.orders[index] = b.trader.orders;
  forgetUnread(b, orders);
  saved.backtest = b, saved.ledger = ledger;
  if (kSlots > 0) saved.orders = orders;
  if (kLadder || kHoldsStops) saved.lists = lists;
  if (Strategy::kSearches) copy(saved.tables, tables);
}
