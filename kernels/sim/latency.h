// Latency that changes over time. Mirrors core/sim/latency.go.
#pragma once

#include "sim/market.h"

// Delay is a request's or a report's.
struct Delay {
  i64 latency;
  bool rejects;
};

// delayAt looks from the span of the last time that it was given.
FXT_FN Delay delayAt(const LatencySeries& series, int& place, i64 time, double scale) {
  if (series.times[place] > time) place = 0;
  place = firstAfter(series.times, time, place + 1, int(series.count)) - 1;
  const LatencySpan span = series.spans[place];
  const i64 latency = greater(span.latency, ~span.latency) + i64(span.slope * double(time - series.times[place]));
  return Delay{i64(greater(0.0, lesser(round(double(latency) * scale), double(kMaxDuration)))), span.latency < 0};
}

// RecordedLatency is a backtest's place in a part's series. It takes no room in a build that has none.
template <bool kRecorded> struct RecordedLatency {
  FXT_FN void forgetDues() {}
  FXT_FN Delay requestDelay(const Part&, const Row&, i64, i64 constant) { return Delay{constant}; }
  FXT_FN i64 dueOf(const Part&, const Row&, i64 now, i64 constant) { return now + constant; }
  FXT_FN i64 inTurn(i64 due) { return due; }
};

template <> struct RecordedLatency<true> {
  i64 lastDue;
  int requestSpan, reportSpan;

  FXT_FN void forgetDues() { lastDue = 0; }

  FXT_FN Delay requestDelay(const Part& part, const Row& row, i64 now, i64 constant) {
    if (part.requests.count == 0) return Delay{constant};
    return delayAt(part.requests, requestSpan, now, row.latencyScale);
  }

  FXT_FN i64 dueOf(const Part& part, const Row& row, i64 now, i64 constant) {
    if (part.reports.count == 0) return now + constant;
    return inTurn(now + delayAt(part.reports, reportSpan, now, row.latencyScale).latency);
  }

  // inTurn keeps news from overtaking earlier news.
  FXT_FN i64 inTurn(i64 due) { return lastDue = greater(lastDue, due); }
};

// kRejected is added to the action of a request that the exchange turns away.
constexpr int kRejected = 4;
