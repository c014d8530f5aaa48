// One row on its way through a day. Mirrors core/sim/backtest.go.
#pragma once

#include "sim/trader.h"

struct Backtest {
  Trader trader;
  // next is the first event that has yet to be applied, and segment is its.
  int next, segment;

  FXT_FN void openDay(const Run& c) {
    next = c.begin, segment = c.day.firstSegment, c.joint = JointEquity{};
    c.each([](auto& n) FXT_LAMBDA { n.openDay(); });
    trader.openDay(c);
  }

  FXT_FN int nextOnStride(const Run& c, int event) const {
    const int stride = c.stride;
    return stride == 1
               ? event
               : int(lesser<i64>(event + i64(stride - 1 - (u32(event - c.begin) + stride - 1) % stride), 0x7fffffff));
  }

  // uninformedUntil is the last local time by which no news has come and the strategy has not been woken.
  FXT_FN i64 uninformedUntil(const Run& c) const {
    i64 news = Strategy::kWakes ? trader.wake : kNever;
    c.each([&](auto& n) FXT_LAMBDA {
      const auto& inFlight = n.exchange.inFlight;
      if (n.kTrades)
        news = lesser(news, n.manager.awaitsOnlyConfirmations(inFlight, trader.kept) ? kNever : inFlight.nextNews);
    });
    return news - 1;
  }

  // idleUntil also stops at the timer of the row's settings.
  FXT_FN i64 idleUntil(const Run& c) const {
    return lesser(Strategy::kSchedules ? trader.timer : kNever, uninformedUntil(c));
  }

  FXT_FN i64 nextTimer(const Run& c) const {
    i64 time = trader.nextDecision();
    c.each([&](auto& n) FXT_LAMBDA {
      if (Strategy::kHasFill && n.kTrades) time = lesser(time, n.exchange.inFlight.nextReport);
    });
    return time;
  }

  FXT_FN bool timerComesFirst(const Run& c) const {
    return Strategy::kTimers && nextTimer(c) < c.timeline.localAt(next);
  }

  // receiveDue returns whether the row runs, and no more can be due.
  FXT_FN bool receiveDue(const Run& c, bool runs) {
    if (!kInStep && !runs) return false;
    bool isDone = runs;
    c.each([&](auto& n) FXT_LAMBDA { isDone &= n.receiveDue(next, runs); });
    return isDone;
  }

  // step applies the next event, or a timer that comes before it, once all that is due has been received.
  FXT_FN void step(const Run& c, Held& held) {
    const bool isTimer = timerComesFirst(c);
    const int event = next - isTimer, changes = c.timeline.changesAt(event);
    const i64 local = c.timeline.localAt(event);
    if (!isTimer) {
      c.each([&](auto& n) FXT_LAMBDA { n.applyEvent(event, changes); });
      ++next;
    }
    if (!Strategy::kScript) onMoment(c, held, event, local, changes, isTimer);
    if (isTimer && c.hasInterval()) skipIdleTimers(c, changes);
  }

  // skipIdleTimers passes over the timers that could only repeat the one that has just fired.
  FXT_FN void skipIdleTimers(const Run& c, int changes) {
    if (changes & kTradable && trader.canAct(c) && (!trader.settled || Strategy::kReadsClock)) return;
    i64 change = c.timeline.localAt(next);
    c.each([&](auto& n) FXT_LAMBDA {
      if (n.kTrades) change = lesser(change, lesser(n.exchange.inFlight.quietUntil, n.exchange.inFlight.nextNews));
    });
    if (Strategy::kWakes) change = lesser(change, trader.wake);
    if (trader.updates < c.job.updates) change = lesser(change, c.job.updateTimes[trader.updates]);
    if (change > trader.timer) trader.setTimer(c, change - 1);
  }

  // onMoment delivers the reports and decides, at an event or at the timer after it.
  FXT_FN void onMoment(const Run& c, Held& held, int event, i64 local, int changes, bool isTimer) {
    i64 now = isTimer ? nextTimer(c) : local;
    if (Strategy::kHasFill && isTimer) trader.lastTimer = now = greater(now, greater(trader.lastTimer, local));
    const Moment at{event, isTimer ? trader.latestUpdate(c, event, now) : -1, now - c.day.open, isTimer};
    if (!Strategy::kSearches || Strategy::kTimers)  // see skipToAnswer
      c.each([&](auto& n) FXT_LAMBDA { trader.deliver(c, held, n, at, now); });
    if ((Strategy::kHasStart || Strategy::kHasDay) && !isTimer && !trader.kept && event == c.firstTradable) {
      if (Strategy::kHasStart && !trader.started) trader.call<kFnStart>(c, held, at);
      if (Strategy::kHasDay) trader.call<kFnDay>(c, held, at);
      trader.started = true;
    }
    if (changes & kMoved && !isTimer) trader.settled = false;
    const bool due = isTimer ? !Strategy::kHasFill || trader.nextDecision() <= now
                             : !c.hasInterval() && nextOnStride(c, event) == event;
    if (due && changes & kTradable && trader.canAct(c) && !trader.awaitsAMove()) {
      trader.call<kFnDecide>(c, held, at);
    } else if (Strategy::kWakes && isTimer && trader.wake <= now) {
      trader.setWake(c, next + c.job.origin < c.day.end ? double(c.job.local[next] - c.day.open) : infinity());
    }
    if (isTimer) trader.endTimer(c, event, now);
  }

  FXT_FN void endSegment(const Run& c, Held& held) {
    const Segment ended = c.job.segments[segment++];
    const int last = next - 1;
    const bool closes = ended.end == c.day.end;
    const auto& own = c.first().c;
    if (ended.sample != kNoSlot) c.job.kellyCaps[i64(c.index) * c.job.sampleCount + ended.sample] = meanScale(own);
    if (closes && (Strategy::kSchedules || Strategy::kWakes) && trader.nextDecision() == c.job.local[last])
      onMoment(c, held, last, c.job.local[last], c.job.changes[last], true);
    c.each([&](auto& n) FXT_LAMBDA {
      const bool ends = n.has(last) && (closes || n.isClosedBefore(n.nextAt(next)));
      if (ends || closes) n.close(!kJoint || ends, kJoint && !closes);
    });
    if (closes && !Strategy::kSteps) trader.closeDay(c, held, last);
    if (ended.period != kNoSlot) {
      const i64 gain = kJoint ? c.joint.twiceGain : twiceGainAt(own, own.ledger, twiceMarkAt(c.job, c.begin, last));
      c.job.periods[i64(c.index) * c.job.periodCount + ended.period] = doubleOfBits(gain);
    }
  }

  // recordDay follows its close.
  FXT_FN void recordDay(const Run& c, Outcome& out) const {
    c.each([](auto& n) FXT_LAMBDA { n.c.tables.outcome.orders = n.c.ledger.orders; });
    if (!kJoint) {
      out = c.first().c.tables.outcome;
      return;
    }
    c.joint.record(out = Outcome{});
    c.each([&](auto& n) FXT_LAMBDA { addTrading(out, n.c.tables.outcome); });
    add(out.dayPnl, double(c.joint.twiceGain) / 2);
  }
};
