// One row on its way through a day. Mirrors core/sim/backtest.go.
#pragma once

#include "sim/trader.h"

struct Backtest {
  Exchange exchange;
  Trader trader;
  // next is the first event that has yet to be applied, and segment is its.
  int next, segment;

  FXT_FN void openDay(const Context& c) {
    next = c.begin, segment = c.day.firstSegment;
    exchange.book.counts = 0;
    exchange.expireResting(c);
    exchange.inFlight.openDay(c);
    c.ledger.openDay(c);
    trader.openDay(c);
  }

  FXT_FN int nextOnStride(const Context& c, int event) const {
    const int stride = c.stride;
    return stride == 1
               ? event
               : int(lesser<i64>(event + i64(stride - 1 - (u32(event - c.begin) + stride - 1) % stride), 0x7fffffff));
  }

  // idleUntil is the last local time by which no news has come and no timer has fired.
  FXT_FN i64 idleUntil() const {
    i64 news = trader.awaitsOnlyConfirmations(exchange.inFlight) ? kNever : exchange.inFlight.nextNews;
    if (Strategy::kWakes) news = lesser(news, trader.wake);
    return lesser(Strategy::kTimers ? trader.timer : kNever, news - 1);
  }

  FXT_FN i64 nextTimer() const {
    return lesser(trader.nextDecision(), Strategy::kHasFill ? exchange.inFlight.nextReport : kNever);
  }

  FXT_FN bool timerComesFirst(const Context& c) const { return Strategy::kTimers && nextTimer() < c.job.local[next]; }

  // receiveDue applies the stops and requests that come before the next event. It returns false after each of a
  // script's requests, of which there may be any number.
  FXT_FN bool receiveDue(const Context& c) {
    const i64 exchangeTime = c.job.exchange[next];
    if (exchange.triggeredAt(c) < exchangeTime) exchange.sendStops(c, next - 1);
    FXT_ROLLED
    while (exchange.inFlight.arrivesBefore(c, exchangeTime)) {
      exchange.receive(c, next - 1);
      if (Strategy::kScript) return false;
    }
    return true;
  }

  // step applies the next event, or a timer that comes before it, once all that is due has been received.
  FXT_FN void step(const Context& c, Held& held) {
    const bool isTimer = timerComesFirst(c);
    const int event = next - isTimer, changes = c.job.changes[event];
    if (!isTimer) {
      if (exchange.rests() && changes & kTradable) exchange.applyEvent(c, event, changes);
      if (exchange.holdsStops(c)) exchange.watchTrade(c, event);
      if (changes & kMoved || c.ledger.unmarked) c.ledger.mark(c, event);
      ++next;
    }
    if (!Strategy::kScript) onMoment(c, held, event, changes, isTimer);
    if (isTimer && c.row.interval > 0) skipIdleTimers(c, changes);
  }

  // skipIdleTimers passes over the timers that could only repeat the one that has just fired.
  FXT_FN void skipIdleTimers(const Context& c, int changes) {
    if (changes & kTradable && trader.canAct() && (!trader.settled || Strategy::kReadsClock)) return;
    i64 change = lesser(c.job.local[next], lesser(exchange.inFlight.quietUntil, exchange.inFlight.nextNews));
    if (Strategy::kWakes) change = lesser(change, trader.wake);
    if (trader.updates < c.job.updates) change = lesser(change, c.job.updateTimes[trader.updates]);
    if (change > trader.timer) trader.setTimer(c, change - 1);
  }

  // onMoment delivers the reports and decides, at an event or at the timer after it.
  FXT_FN void onMoment(const Context& c, Held& held, int event, int changes, bool isTimer) {
    i64 now = isTimer ? nextTimer() : c.job.local[event];
    if (Strategy::kHasFill && isTimer)
      trader.lastTimer = now = greater(now, greater(trader.lastTimer, c.job.local[event]));
    const Moment at{event, isTimer ? trader.latestUpdate(c, event, now) : -1, now - c.day.open, isTimer};
    const bool waited = trader.taking != 0;
    trader.deliver(c, held, exchange, at, now);
    if (Strategy::kSearches && waited && trader.taking == 0 && !isTimer) {
      --next;  // a search decides sooner whether to act, and nothing else is changed by applying the event again
      return;
    }
    if ((Strategy::kHasStart || Strategy::kHasDay) && !isTimer && event == c.firstTradable) {
      if (Strategy::kHasStart && !trader.started) trader.call<kFnStart>(c, held, exchange, at);
      if (Strategy::kHasDay) trader.call<kFnDay>(c, held, exchange, at);
      trader.started = true;
    }
    if (changes & kMoved && !isTimer) trader.settled = false;
    const bool due = isTimer ? !Strategy::kHasFill || trader.nextDecision() <= now
                             : !(Strategy::kTimers && c.row.interval > 0) && nextOnStride(c, event) == event;
    if (due && changes & kTradable && trader.canAct() && !(Strategy::kOnlyReadsTouch && trader.settled)) {
      trader.call<kFnDecide>(c, held, exchange, at);
    } else if (Strategy::kWakes && isTimer && trader.wake <= now) {
      trader.setWake(c, next + c.job.origin < c.day.end ? double(c.job.local[next] - c.day.open) : infinity());
    }
    if (isTimer) trader.endTimer(c, event, now);
  }

  FXT_FN void endSegment(const Context& c, Held& held) {
    const Segment ended = c.job.segments[segment++];
    if (ended.sample != kNoSlot) {
      c.job.kellyCaps[i64(c.index) * c.job.sampleCount + ended.sample] = meanOf(c, &HorizonRecord::scale, 0);
    }
    if (ended.end == c.day.end) closeDay(c, held);
    if (ended.period != kNoSlot) {
      const i64 gain = twiceGainAt(c, c.ledger, twiceMarkAt(c.job, c.begin, next - 1));
      c.job.periods[i64(c.index) * c.job.periodCount + ended.period] = doubleOfBits(gain);
    }
  }

  FXT_FN void closeDay(const Context& c, Held& held) {
    const int last = next - 1;
    const i64 now = c.job.exchange[last];
    InFlight& inFlight = exchange.inFlight;
    if (Strategy::kTimers && trader.nextDecision() == c.job.local[last])
      onMoment(c, held, last, c.job.changes[last], true);
    if (exchange.triggeredAt(c) != kNever) exchange.sendStops(c, last);
    // What a script sends after the last day meets no book either.
    FXT_ROLLED
    while (inFlight.hasRequest(c, c.day.endsData ? kNever : now)) exchange.receive(c, last, now);
    exchange.expireResting(c);
    if (!kSendsReports) Trader::learnFromLedger(c);
    if (c.row.flattenAtClose || c.day.endsContract) exchange.closePosition(c, last);
    if (!kSendsReports) Trader::learnFromLedger(c);
    trader.closeDay(c, held, exchange, last);
    c.ledger.closeDay(c, last);
  }
};
