// A lone taker's marks. Nothing that it decides depends on them, so each lane keeps one run of events between fills,
// and the lanes mark their runs all at once.
#pragma once

#include "ledger.h"

struct LaneMarks {
  // marked is the first event that is in no run.
  i64 marked;
  int runs = 0;
  i64 first = 0, end = 0;
  Account account{};

  // add keeps the run up to an event, through which the ledger has not changed.
  FXT_FN void add(const Launch& job, Ledger& ledger, i64 upTo) {
    if (warpLane() == runs) first = marked, end = upTo, account = ledger;
    marked = upTo;
    if (++runs == kWarp) apply(job, ledger);
  }

  FXT_FN void apply(const Launch& job, Ledger& ledger) {
    Marks own{ledger.peakEquity, ledger.outcome.twiceDrawdown};
    if (first < end) account.markEvents(job, first, end, own);
    FXT_ROLLED
    for (int reach = 1; reach < kWarp; reach *= 2) {
      const int lane = warpLane() ^ reach;
      const Marks other{warpShuffle(own.peak, lane), warpShuffle(own.drawdown, lane), warpShuffle(own.trough, lane)};
      own = lane < warpLane() ? other.then(own) : own.then(other);
    }
    ledger.peakEquity = own.peak, ledger.outcome.twiceDrawdown = own.drawdown;
    runs = 0, first = end = 0;
  }
};
