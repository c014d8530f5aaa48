// A policy's decisions. Mirrors core/sim/trader.go, which states the rules.
#pragma once

#include "exchange.h"
#include "machine.h"

template <class V> FXT_FN i64 lotsToTarget(const Row& row, double value, i64 position) {
  if (V::kRunsProgram && value != value) value = 0;
  value = greater(-row.maxLots, lesser(row.maxLots, value));
  if (fabs(value - double(position)) < row.rebalanceBand) return 0;
  return i64(round(value)) - position;
}

template <class V> struct Trader : Beliefs {
  i64 orders;
  // waiting is set until a market order is reported.
  bool waiting;

  FXT_FN void openDay(const Ledger& ledger) {
    known = ledger;
    dayStart = ledger.dayStart;
  }

  FXT_FN void hear(const Context<V>& c, const Statement& statement, u32 closedCredit) {
    known = statement;
    if (closedCredit != 0) sizer.learnAll(c, closedCredit, statement.closedPoints);
  }

  // hearAll is for when no report is on its way, or none but the ledger's latest.
  FXT_FN void hearAll(const Context<V>& c, Ledger& ledger) {
    hear(c, ledger, ledger.takeClosedCredit());
    waiting = false;
  }

  FXT_FN Order orderAtMarket(i64 lots, u32 votes) {
    waiting = true;
    return marketOrder(++orders, lots, votes);
  }
};
