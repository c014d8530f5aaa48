// What every backtest reads, and when its requests arrive. Mirrors core/sim/link.go.
#pragma once

#include "ledger.h"

// A horizon's running averages over the trips credited to it.
struct HorizonRecord {
  i64 trips;
  double win, gain, loss, square;
};

// Cold is the part of a backtest's state that is touched too seldom to earn a place in shared memory.
template <class V> struct Cold {
  HorizonRecord records[kMaxHorizons];
};

// Context is what every part of a backtest reads.
template <class V> struct Context {
  const Launch& job;
  const Row& row;
  const Segment& day;
  const double* params;
  Cold<V>& cold;
};

FXT_FN u64 mix(u64 z) {
  z += 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

// Link delivers requests in the order that they were sent. Its methods return the time of arrival.
struct Link {
  i64 sent, lastArrival;

  FXT_FN i64 send(const Row& row, i64 now) {
    i64 arrival = now + row.latency;
    if (row.jitter != 0) arrival += i64(productHigh(mix(row.jitterKey + sent), u64(row.jitter) + 1));
    return sendToArrive(arrival);
  }

  FXT_FN i64 sendToArrive(i64 arrival) {
    ++sent;
    return lastArrival = greater(arrival, lastArrival);
  }
};
