// When a position next pays funding. Mirrors core/sim/funding.go.
#pragma once

#include "sim/market.h"

// FundingClock takes no room in a build without funding.
template <bool kFunds> struct FundingClock {
  FXT_FN i64 fundedUntil() const { return kNever; }
  FXT_FN void stopFunding() {}
  FXT_FN int awaitFunding(const Part&, i64) { return 0; }
};

template <> struct FundingClock<true> {
  i64 until;

  // fundedUntil is the last exchange time at which nothing is to be paid.
  FXT_FN i64 fundedUntil() const { return until; }
  FXT_FN void stopFunding() { until = kNever; }

  // awaitFunding finds the first settlement after a time, and returns its place.
  FXT_FN int awaitFunding(const Part& part, i64 after) {
    const int next = firstAfter(part.fundingTimes, after, 0, int(part.fundingCount));
    until = next < part.fundingCount ? part.fundingTimes[next] - 1 : kNever;
    return next;
  }
};
