// Runs a policy on what has been reported. Mirrors trader.go and strategy.go in core/sim.
#pragma once

#include "sim/exchange.h"
#include "sim/held.h"
#include "sim/requests.h"
#include "sim/sizer.h"

// Unless Held reads the orders, only news changes it. It is then brought up to date at once, and needs no test at its
// uses.
constexpr bool kHoldsAtOnce = Strategy::kFollows && !Strategy::kTakes && !Strategy::kHoldsOrders;

struct Trader {
  Account known;
  Trips trips;
  i64 knownAt, timer, wake, lastTimer;
  u32 orders;
  // taking is the signed lots of the order that takes, while its final report is due.
  i32 taking;
  // last is what a strategy's last decision wanted.
  Wants last;
  double state[Strategy::kState + 1], wakeSinceOpen;
  int lookbacks[Strategy::kLookbacks + 1];
  int updates, wakes, wokenAfter;
  // stale is set when Held is out of date. A bool would take instructions to widen at each use.
  int settled, kept, complete, stale, started, faulted;

  FXT_FN bool idle(const Context& c) const {
    bool live = false;
    FXT_UNROLLED_TWICE
    for (int k = 0; k < kSlots; ++k) live |= isLive(c.orders.working[k]);
    return known.position == 0 && taking == 0 && !live;
  }

  FXT_FN bool canAct() const { return (taking == 0 || kSendsReports) && !(Strategy::kDeclares && faulted); }
  FXT_FN i64 nextDecision() const { return Strategy::kWakes ? lesser(timer, wake) : timer; }

  FXT_FN void openDay(const Context& c) {
    if (kSendsReports) known = c.ledger;
    orders = updates = lastTimer = 0, trips = Trips{}, wokenAfter = -1, stale = true, settled = kept = faulted = false;
    setWake(c, infinity());
    setTimer(c, c.job.local[c.begin] - 1);
  }

  FXT_FN void closeDay(const Context& c, Held& held, Exchange& exchange, int lastEvent) {
    if (kSendsReports && !idle(c)) {
      const i64 now = c.job.local[lastEvent];
      deliver<true>(c, held, exchange, Moment{lastEvent, -1, now - c.day.open, true}, kNever - 1);
      knownAt = c.job.exchange[lastEvent];
    }
    taking = 0;
    FXT_UNROLLED_TWICE
    for (int k = 0; k < kSlots; ++k) c.orders.working[k] = WorkingOrder{};
    if (Strategy::kDeclares && faulted) c.tables.outcome.status = kFaulted;
  }

  // awaitsOnlyConfirmations reports whether all the news on its way says that orders are as they were wanted. That
  // changes no decision, so it can wait for a step. So few orders cannot hold it back by filling the room for reports.
  FXT_FN bool awaitsOnlyConfirmations(const InFlight& inFlight) const {
    constexpr bool kIgnoresOrders = !Strategy::kReadsOrders && !Strategy::kHoldsOrders;
    return kSlots > 0 && kSlots <= kMaxReports / 2 && kIgnoresOrders && kept && complete && inFlight.reports == 0 &&
           !inFlight.surprises;
  }

  template <bool kClosed = false>
  FXT_FN void deliver(const Context& c, Held& held, Exchange& exchange, Moment at, i64 due) {
    InFlight& inFlight = exchange.inFlight;
    if (inFlight.nextNews > due) return;
    const bool confirms = awaitsOnlyConfirmations(inFlight);
    if (kSendsReports) knownAt = due;
    FXT_ROLLED
    while (kSendsReports && inFlight.nextReport <= due) {
      const int place = inFlight.takeReport(c);
      const Report& r = c.reports.reports[place];
      known = Strategy::kReadsAccount ? c.reports.accounts[place] : Account{r.position};
      if (Strategy::kReadsTrips) trips = c.reports.trips[place];
      if (Strategy::kLearns) learn(c, c.reports.closed[place]);
      FXT_UNROLLED_TWICE
      for (int k = 0; k < kSlots; ++k) onFill(c.orders.working[k], r.filled[k]);
      if (Strategy::kHasFill && inFlight.nextReport > due) takeAnswers(c, inFlight, due);
      FXT_ROLLED
      for (int side = 0; Strategy::kHasFill && side < 2; ++side) {
        ReportedFill fill = c.reports.fills[place][side];
        fill.lots *= directionOf(side), stale = true;
        if (fill.lots != 0) call<kFnFill, kClosed>(c, held, exchange, at, fill);
      }
    }
    if (!kSendsReports) learnFromLedger(c);
    takeAnswers(c, inFlight, due);
    if (!confirms) settled = kept = false, stale = true;
    if (kHoldsAtOnce && !confirms) refresh(c, held);
    if (inFlight.answers == 0) inFlight.surprises = false;
    inFlight.awaitNews(c);
  }

  FXT_FN void takeAnswers(const Context& c, InFlight& inFlight, i64 due) {
    FXT_ROLLED
    while (inFlight.nextAnswer(c) <= due) {
      const int k = inFlight.takeAnswer(c);
      const bool finished = inFlight.slot(c, k).finished;
      WorkingOrder* working = c.orders.working;
      if (k == kTakingSlot) taking = 0;
      if (kIndexed && (!Strategy::kTakes || k < kSlots)) onAnswer(working[k], true, finished);
      if (!kIndexed && kSlots == 2)
        onAnswer(working[0], k == 0, finished), onAnswer(working[kSlots - 1], k == 1, finished);
      if (kSlots == 0) break;
    }
  }

  static FXT_FN void learnFromLedger(const Context& c) {
    if (Strategy::kLearns) learn(c, c.tables.closed), c.tables.closed.tag = 0;
  }

  FXT_FN void setTimer(const Context& c, i64 after) {
    timer = kNever;
    if (Strategy::kTimers && c.row.interval > 0) {
      timer = c.day.open + (after - c.day.open + c.row.interval) / c.row.interval * c.row.interval;
    } else if (Strategy::kTimers && c.stride == 1) {
      int next = firstAfter(c.job.updateTimes, after, updates, c.job.updates);
      while (next < c.job.updates && !(c.job.updateArrives[next] & c.job.policies[c.row.policy].inputs)) ++next;
      if (next < c.job.updates) timer = c.job.updateTimes[next];
    }
  }

  FXT_FN void setWake(const Context& c, double sinceOpen) {
    if (Strategy::kWakes)
      wakeSinceOpen = sinceOpen, wake = sinceOpen == infinity() ? kNever : c.day.open + i64(sinceOpen);
  }

  // latestUpdate returns the one that is newer than an event, or -1.
  FXT_FN int latestUpdate(const Context& c, int event, i64 now) {
    updates = firstAfter(c.job.updateTimes, now, updates, c.job.updates);
    return updates > 0 && c.job.updateTimes[updates - 1] > c.job.local[event] ? updates - 1 : -1;
  }

  // endTimer sets the next, or counts a moment that the strategy brought about.
  FXT_FN void endTimer(const Context& c, int event, i64 now) {
    if (!(Strategy::kWakes || Strategy::kHasFill) || timer <= now) return setTimer(c, now);
    const int since = event - c.begin;
    wakes = wokenAfter == since ? wakes + 1 : 1, wokenAfter = since;
    if (wakes >= kMaxWakes && now - c.job.local[event] < wakes * i64(kLeastWakeGap)) fault(c);
  }

  FXT_FN void fault(const Context& c) { faulted = true, setWake(c, infinity()); }

  // HoldFrame reads the variables that hold until a request is sent or news of one comes.
  struct HoldFrame {
    const Launch& job;
    const Policy& policy;
    const Context& c;
    const Trader& t;
    const Account& known;
    Held& held;

    FXT_FN void store(int kind, int index, double value) {
      if (kind == kVarHeld) held.values[index] = value;
      if (kind == kVarHeldTruth) held.truths[index] = value != 0;
      if (kind == kVarHeldSingle) held.singles[index] = floatAbove(value);
    }

    FXT_FN double load(int, int kind, int index) const {
      const WorkingOrder w = workingAt(c, slotOf(index));
      switch (kind) {
        case kVarHeld: return held.values[index];
        case kVarHeldTruth: return held.truths[index] != 0;
        case kVarWaiting: return t.taking != 0;
        case kVarIdleSince: return t.idle(c) ? double(t.knownAt - c.day.open) : infinity();
        case kVarWorkingLots: return w.id != 0 ? w.remaining : 0;
        case kVarWorkingPrice: return w.price;
        case kVarInFlight: return w.inFlight;
        case kVarPlacing: return w.id != 0 && w.inFlight && !w.cancelling;
        case kVarParam: return job.params[i64(c.index) * job.paramCount + index];
        case kVarConstant: return job.constants[policy.constants + index];
        case kVarVote: return 1 << held.horizon(index);
        case kVarTickSize: return double(job.tick) / kMoneyScale;
        case kVarTick: return double(job.tick);
        case kVarMultiplier: return job.terms.multiplier;
        case kVarLotSize: return job.terms.lotSize;
        case kVarThreshold: return c.row.threshold;
        case kVarExitThreshold: return c.row.exitThreshold;
        case kVarRebalanceBand: return c.row.rebalanceBand;
        case kVarMinLots: return c.row.minLots;
        case kVarMaxLots: return c.row.maxLots;
        case kVarMaxLotsGiven: return c.row.maxLotsGiven;
        case kVarDayLength: return double(c.day.close - c.day.open);
        case kVarPosition: return double(known.position);
        case kVarEntryPrice: return known.entry;
        case kVarTickValue: return c.inverse() ? job.terms.faceValue / greater(1.0, known.entry) : job.terms.tickValue;
        case kVarAnchor: return floor(2 * known.entry);
        case kVarAnchorGain: return double(twiceGainAt(c, known, i64(floor(2 * known.entry))));
        case kVarSince: return known.since == kNever ? -infinity() : double(known.since - c.day.open);
        case kVarTrips: return double(kSendsReports ? t.trips.count : c.tables.outcome.trips);
        case kVarLastTripPnl: return double(kSendsReports ? t.trips.lastPnl : c.tables.lastPnl);
        case kVarScale: return c.tables.records[held.horizon(index)].scale;
        case kVarWeight: return c.tables.records[held.horizon(index)].weight;
        default: return meanOf(c, &HorizonRecord::weight, kLeastWeight);
      }
    }
  };

  FXT_FN void setUp(const Context& c, Held& held) {
    held.policy = c.job.policies[c.row.policy], stale = true;
    HoldFrame frame{c.job, held.policy, c, *this, known, held};
    Strategy::setUp(frame);
    if (kHoldsAtOnce) refresh(c, held);
  }

  FXT_FN void refresh(const Context& c, Held& held) {
    if (!stale) return;
    HoldFrame frame{c.job, held.policy, c, *this, kSendsReports ? known : c.ledger, held};
    Strategy::hold(frame);
    stale = false;
  }

  // Frame reads what a decision can.
  struct Frame {
    const Launch& job;
    const Policy& policy;
    const Context& c;
    const Held& held;
    const Exchange& exchange;
    Trader& t;
    Moment moment;
    ReportedFill fill;

    // The compiler drops the work that went into the second argument.
    FXT_FN double common(int k, double) const { return c.common.at(moment.event)[k]; }

    FXT_FN double load(int, int kind, int index) const {
      if (kind == kVarState) return t.state[index];
      if (!Strategy::kDeclares) return held.at(job, kind, index, moment);
      const WorkingOrder w = workingAt(c, kind == kVarQueueAhead ? slotOf(index) : 0);
      switch (kind) {
        case kVarPast:
          return marketValue(job, kVarBid + (index >> 5 & 15), index & 31, Moment{t.lookbacks[index >> 9]});
        case kVarQueueAhead:
          return w.id != 0 && !w.inFlight ? exchange.aheadOf(c, index % kGroups, w.id) : notANumber();
        case kVarFill: return index == 1 ? fill.price : double(index == 0 ? fill.lots : fill.maker);
        case kVarQuotePrice: return t.last.prices[slotOf(index)];
        case kVarQuoteLots: return t.last.lots[slotOf(index)];
        case kVarWake: return t.wakeSinceOpen;
        default: return held.at(job, kind, index, moment);
      }
    }
  };

  // LookFrame finds the last event received by each earlier time, but none before the day's first tradable one.
  struct LookFrame : Frame {
    FXT_FN void store(int, int index, double lookback) {
      const i64 time = c.day.open + moment.sinceOpen - i64(lookback);
      const int first = lesser(moment.event, c.firstTradable);
      int last = t.lookbacks[index];
      if (last < first || last > moment.event || job.local[last] > time) last = first;
      t.lookbacks[index] = firstAfter(job.local, time, last + 1, moment.event + 1) - 1;
    }
  };

  // FollowFrame is run by the whole warp. It keeps a row's next state only if no row wants anything new.
  struct FollowFrame : Frame {
    bool runs, found;

    FXT_FN void store(int kind, int index, double value) {
      if (kind == kVarFound) found = warpAny(runs & (value != 0));
      if (kind == kVarState) t.state[index] = runs & !found ? value : t.state[index];
    }
  };

  // CommonFrame runs Strategy::follow for its common values alone.
  struct CommonFrame : Frame {
    FXT_FN double common(int k, double value) const { return c.common.at(moment.event)[k] = value; }
    FXT_FN void store(int, int, double) const {}
  };

  struct DecisionFrame : Frame {
    double take, limit, wake, changed, fault, tags[2], prices[kSlots + 1], lots[kSlots + 1];

    FXT_FN void store(int kind, int index, double value) {
      if (kind == kVarState) t.state[index] = value;
      if (kind == kVarTake) take = value;
      if (kind == kVarLimit) limit = value;
      if (kind == kVarWake) wake = value;
      if (kind == kVarChanged) changed = value;
      if (kind == kVarFault) fault = value;
      if (kind == kVarTag) tags[index] = value;
      if (kind == kVarQuotePrice) prices[slotOf(index)] = value;
      if (kind == kVarQuoteLots) lots[slotOf(index)] = value;
    }
  };

  // call runs a function, and sends the requests that bring about what it wants.
  template <int kFunction, bool kClosed = false>
  FXT_FN void call(const Context& c, Held& held, Exchange& exchange, Moment at, ReportedFill fill = {}) {
    if (Strategy::kDeclares && faulted) return;
    if (!kHoldsAtOnce || kFunction == kFnFill) refresh(c, held);
    if (Strategy::kFilters && at.update < 0 && (settled = !actsAt(c.job, c.day.open, held, at.event))) return;
    const Frame inputs{c.job, held.policy, c, held, exchange, *this, at, fill};
    LookFrame past{inputs};
    Strategy::look(past);
    DecisionFrame f{inputs, 0, notANumber()};
    if (kFunction == kFnDecide) Strategy::decide(f);
    if (kFunction == kFnStart) Strategy::start(f);
    if (kFunction == kFnDay) Strategy::day(f);
    if (kFunction == kFnFill) Strategy::fill(f);
    settled = f.changed == 0;
    setWake(c, f.wake);
    if (f.fault != 0) return fault(c);
    if (!kClosed) sendRequests<kFunction>(c, exchange.inFlight, f, c.day.open + at.sinceOpen);
  }

  template <int kFunction>
  FXT_FN void sendRequests(const Context& c, InFlight& inFlight, const DecisionFrame& f, i64 now) {
    const bool wantsToTake = Strategy::kTakes && f.take != 0 && taking == 0;
    const i32 take = wantsToTake ? i32(f.take) : taking;
    Requests requests{c, inFlight, orders, now};
    requests.findRoom(known.position, take);
    if (kFunction == kFnDecide && kSlots > 0) {
      Wants wants;
      FXT_UNROLLED
      for (int k = 0; k < kSlots; ++k)
        wants.lots[k] = i32(f.lots[k]), wants.prices[k] = f.lots[k] == 0 ? 0 : i32(f.prices[k]);
      const u32 sent = inFlight.sent;
      requests.keepAll(wants, last, kept && !wantsToTake, f.tags);
      complete = requests.complete && !requests.cuts && (complete || !requests.passedOver);
      if (Strategy::kDeclares) last = wants;
      if (inFlight.sent != sent) stale |= Strategy::kHoldsOrders, settled &= !Strategy::kReadsOrders;
    }
    if (kFunction == kFnDecide) kept = true;
    if (!wantsToTake) return;
    if (!requests.fits(sideOf(take))) {
      kept = false;
      return;
    }
    Slot& r = inFlight.taking;
    r.order = ++orders, r.lots = magnitude(take), r.group = sideOf(take),
    r.tag = u8(take < 0 ? f.tags[kAsk] : f.tags[kBid]);
    if (Strategy::kLimits) r.price = f.limit == f.limit ? i32(f.limit) : i32(directionOf(r.group) * 0x7fffffff);
    taking = take, stale = true, settled = false;
    r.time = inFlight.send(c, kTakingSlot, now);
  }
};
