// What every backtest has, and what one lane does to it as segments and days end. Mirrors core/sim/backtest.go.
#pragma once

#include "exchange.h"

template <class V> struct Backtest : Exchange<V> {
  using Exchange<V>::ledger;

  Row row;
  i64 periodStart;
  // overflowed is set once a fixed buffer has lost something. Whatever follows means nothing.
  i64 overflowed;

  FXT_FN bool failed() const { return overflowed | (ledger.outcome.status != kComplete); }

  FXT_FN Outcome outcome() const { return overflowed ? Outcome{kBufferOverflow} : ledger.outcome; }

  FXT_FN void openDay(const Context<V>& c) {
    ledger.openDay(c.job.exchange[c.day.dayBegin]);
    this->taken[kBid].count = this->taken[kAsk].count = 0;
  }

  FXT_FN void markAt(const Launch& job, Touch touch) { ledger.mark(ledger.twiceEquity(job, twiceMid(touch))); }

  // closeDay follows the end of every order.
  FXT_FN void closeDay(const Context<V>& c, i64 now) {
    if (row.flattenAtClose || c.day.endsContract) this->closePosition(c, now);
    ledger.closeDay(now, equityAtEnd(c));
  }

  FXT_FN void endPeriod(const Context<V>& c, i64 index) {
    const i64 equity = equityAtEnd(c);
    c.job.periods[index * c.job.periodCount + c.day.period] = toCurrency(equity - periodStart);
    periodStart = equity;
  }

  FXT_FN i64 equityAtEnd(const Context<V>& c) const {
    return ledger.twiceEquity(c.job, twiceMid(c.job.touches[c.day.end - 1]));
  }
};
