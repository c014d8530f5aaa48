// The marks of a row that has a warp to itself. No decision reads them, so each lane keeps the events from one order to
// the next, and all mark theirs at once.
#pragma once

#include "sim/backtest.h"

// The whole warp calls each method, with the context of its one instrument. They do nothing unless kMarksTogether.
struct Spans {
  // A lane's span is the events (from, to], with their account.
  Account account;
  int unmarked, from, to;
  // So many lanes have one, and the last of them ends at an event.
  int count, last;

  template <class Context> FXT_FN void start(const Context& c) {
    if (kMarksTogether) count = 0, last = warpShuffleInt(warpLane() == 0 ? int(c.tables.lastMarked) : 0, 0);
  }

  // add ends a span at the first lane's event.
  template <class Context> FXT_FN void add(const Context& c, int event) {
    if (!kMarksTogether) return;
    const Account now{warpShuffle(c.ledger.position, 0), warpShuffle(c.ledger.base, 0),
                      doubleOfBits(warpShuffle(bitsOfDouble(c.ledger.entry), 0))};
    const int isNew = warpShuffleInt(c.ledger.unmarked, 0), end = warpShuffleInt(event, 0);
    if (warpLane() == count) account = now, unmarked = isNew, from = last, to = end;
    c.ledger.unmarked &= end == last, last = end;
    if (++count == kWarp) mark(c);
  }

  template <class Context> FXT_FN void mark(const Context& c) {
    if constexpr (kMarksTogether) markAll(c);
  }

  template <class Context> FXT_FN void markAll(const Context& c) {
    auto span = c.ledger;
    static_cast<Account&>(span) = account, span.unmarked = unmarked;
    auto &own = span.equity, &all = c.ledger.equity;
    if (warpLane() > 0) own.twiceHigh = -kNever / 2, own.twiceLow = kNever / 2, own.twiceDrawdown = 0;
    if (warpLane() < count) span.markSpan(c, from, to);
    warpSync();
    i64 high = own.twiceHigh;  // up to the end of this lane's span
    FXT_ROLLED
    for (int reach = 1; reach < kWarp; reach *= 2)
      high = greater(high, warpShuffle(high, greater(0, warpLane() - reach)));
    const i64 highBefore = warpShuffle(high, greater(0, warpLane() - 1));
    all.twiceDrawdown = -warpLeast(-greater(own.twiceDrawdown, warpLane() > 0 ? highBefore - own.twiceLow : 0));
    all.twiceHigh = warpShuffle(high, kWarp - 1), all.twiceLow = warpLeast(own.twiceLow), count = 0;
    if (warpLane() == 0) c.tables.lastMarked = last;
  }
};
