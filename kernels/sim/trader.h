// Runs a policy on what has been reported. Mirrors trader.go and strategy.go in core/sim.
#pragma once

// Unless Held reads the orders, only news changes it. It is then brought up to date at once, and needs no test at its
// uses.
constexpr bool kHoldsAtOnce = Strategy::kFollows && !Strategy::kTakes && !Strategy::kHoldsOrders;

// Otherwise Held reads only what reports tell.
constexpr bool kHoldsAnswers = Strategy::kTakes || Strategy::kHoldsOrders || Strategy::kReadsAccount;

// Run is what every part of a backtest reads. Its row has the settings that all instruments share.
struct Run : Task {
  Instruments::References instruments;
  const Row& row = job.rows[index];
  // begin is the day's first event among the launch's.
  int begin = int(day.begin - job.origin), firstTradable = int(day.firstTradable - job.origin);
  int stride = Strategy::kStrides ? row.stride : 1;

  template <class Visit> FXT_FN void each(Visit visit) const { instruments.each(visit); }
  FXT_FN bool hasInterval() const { return Strategy::kIntervals && row.interval > 0; }
  FXT_FN auto& first() const { return instruments.at<0>(); }
};

struct State {
  double values[Strategy::kState + 1];

  FXT_FN bool equals(const State& other) const {
    bool same = true;
    FXT_UNROLLED
    for (int k = 0; k < Strategy::kState; ++k) same &= bitsOfDouble(values[k]) == bitsOfDouble(other.values[k]);
    return same;
  }
};

struct Trader {
  i64 timer, wake, lastTimer;
  State state;
  double wakeSinceOpen;
  u32 orders;
  int lookbacks[Strategy::kLookbacks + 1 + Strategy::kLookbacks % 2];
  int updates, wakes, wokenAfter;
  // stale is set when Held is out of date. A bool would take instructions to widen at each use.
  int settled, kept, stale, started, faulted;
  // refreshed is set when it has changed since a block was tested.
  int refreshed;
  // passesFilter is set if the filter has just stopped the warp at this event, which it then need not test again.
  int passesFilter;

  FXT_FN bool canAct(const Run& c) const {
    return (kSendsReports || c.first().manager.taking == 0) && !(Strategy::kDeclares && faulted);
  }

  FXT_FN bool awaitsAMove() const { return Strategy::kOnlyReadsTouch && settled; }

  FXT_FN i64 nextDecision() const {
    return lesser(Strategy::kSchedules ? timer : kNever, Strategy::kWakes ? wake : kNever);
  }

  FXT_FN void openDay(const Run& c) {
    orders = updates = lastTimer = 0, wokenAfter = -1, stale = true, settled = kept = faulted = false;
    setWake(c, infinity());
    setTimer(c, c.job.local[c.begin] - 1);
  }

  FXT_FN void closeDay(const Run& c, Held& held, int lastEvent) {
    const Moment at{lastEvent, -1, c.job.local[lastEvent] - c.day.open, true};
    c.each([&](auto& n) FXT_LAMBDA {
      if (kSendsReports && n.kTrades && !n.manager.idle(n.c)) {
        deliver<true>(c, held, n, at, kNever - 1);
        if (!kJoint) n.manager.knownAt = c.job.exchange[lastEvent];  // which no strategy reads
      }
      n.manager.forgetOrders(n.c);
    });
    if (Strategy::kDeclares && faulted) c.first().c.tables.outcome.status = kFaulted;
  }

  template <bool kClosed = false, class Instrument>
  FXT_FN void deliver(const Run& c, Held& held, Instrument& n, Moment at, i64 due) {
    auto& inFlight = n.exchange.inFlight;
    if (!n.kTrades || inFlight.nextNews > due) return;
    const bool confirms = n.manager.awaitsOnlyConfirmations(inFlight, kept), hasReports = inFlight.nextReport <= due;
    n.manager.deliver(n.c, inFlight, due, [&](ReportedFill fill) FXT_LAMBDA {
      fill.instrument = n.kNumber, stale = true;
      if (fill.lots != 0) call<kFnFill, kClosed>(c, held, at, fill);
    });
    if (!confirms) settled = kept = false, stale |= kHoldsAnswers || hasReports;
    if (kHoldsAtOnce) refresh(c, held);
  }

  FXT_FN void setTimer(const Run& c, i64 after) {
    timer = kNever;
    if (c.hasInterval()) {
      timer = c.day.open + (after - c.day.open + c.row.interval) / c.row.interval * c.row.interval;
    } else if (Strategy::kSchedules && c.stride == 1) {
      int next = firstAfter(c.job.updateTimes, after, updates, c.job.updates);
      while (next < c.job.updates && !(c.job.updateArrives[next] & c.job.policies[c.row.policy].inputs)) ++next;
      if (next < c.job.updates) timer = c.job.updateTimes[next];
    }
  }

  FXT_FN void setWake(const Run& c, double sinceOpen) {
    if (Strategy::kWakes)
      wakeSinceOpen = sinceOpen, wake = sinceOpen == infinity() ? kNever : c.day.open + i64(sinceOpen);
  }

  // latestUpdate returns the one that is newer than an event, or -1.
  FXT_FN int latestUpdate(const Run& c, int event, i64 now) {
    if (!Strategy::kSchedules) return -1;
    updates = firstAfter(c.job.updateTimes, now, updates, c.job.updates);
    return updates > 0 && c.job.updateTimes[updates - 1] > c.job.local[event] ? updates - 1 : -1;
  }

  // endTimer sets the next, or counts a moment that the strategy brought about.
  FXT_FN void endTimer(const Run& c, int event, i64 now) {
    if (!(Strategy::kWakes || Strategy::kHasFill) || (Strategy::kSchedules && timer <= now)) return setTimer(c, now);
    const int since = event - c.begin;
    wakes = wokenAfter == since ? wakes + 1 : 1, wokenAfter = since;
    if (wakes >= kMaxWakes && now - c.job.local[event] < wakes * i64(kLeastWakeGap)) fault(c);
  }

  FXT_FN void fault(const Run& c) { faulted = true, setWake(c, infinity()); }

  // HoldFrame reads the variables that hold until a request is sent or news of one comes.
  struct HoldFrame {
    const Launch& job;
    const Policy& policy;
    const Run& c;
    Held& held;

    FXT_FN void store(int kind, int index, double value) {
      if (kind == kVarHeld) held.values[index] = value;
      if (kind == kVarHeldTruth) held.truths[index] = opaque(int(value != 0));
      if (kind == kVarHeldSingle) held.singles[index] = floatAbove(value);
    }

    template <int kInstrument = 0> FXT_FN double load(int, int kind, int index) const {
      const auto& n = c.instruments.at<kInstrument>();
      switch (kind) {
        case kVarHeld: return held.values[index];
        case kVarHeldTruth: return held.truths[index] != 0;
        case kVarParam: return job.params[i64(c.index) * job.paramCount + index];
        case kVarConstant: return job.constants[policy.constants + index];
        case kVarVote: return 1 << held.horizon(index);
        case kVarThreshold: return c.row.threshold;
        case kVarExitThreshold: return c.row.exitThreshold;
        case kVarRebalanceBand: return c.row.rebalanceBand;
        case kVarMinLots: return c.row.minLots;
        case kVarDayLength: return double(c.day.close - c.day.open);
        case kVarScale: return n.c.tables.records[held.horizon(index)].scale;
        case kVarWeight: return n.c.tables.records[held.horizon(index)].weight;
        default: return n.manager.held(n.c, kind, index, c.day.open);
      }
    }
  };

  FXT_FN void setUp(const Run& c, Held& held) {
    held.policy = c.job.policies[c.row.policy], stale = true;
    HoldFrame frame{c.job, held.policy, c, held};
    Strategy::setUp(frame);
    if (kHoldsAtOnce) refresh(c, held);
  }

  FXT_FN void refresh(const Run& c, Held& held) {
    if (!stale) return;
    HoldFrame frame{c.job, held.policy, c, held};
    Strategy::hold(frame);
    stale = false, refreshed = Strategy::kFilters;
  }

  // Frame reads what a decision can.
  struct Frame {
    const Launch& job;
    const Policy& policy;
    const Run& c;
    const Held& held;
    Trader& t;
    Moment moment;
    ReportedFill fill;

    // The compiler drops the work that went into the second argument.
    FXT_FN double common(int k, double) const { return c.timeline.cached.common[moment.event].values[k]; }

    FXT_FN i32 commonWhole(int k, i32) const { return c.timeline.cached.common[moment.event].wholes[k]; }

    template <int kInstrument = 0> FXT_FN i32 loadWhole(int, int kind, int index) const {
      return c.instruments.at<kInstrument>().lastWanted(kind, index);
    }

    template <int kInstrument = 0> FXT_FN double load(int, int kind, int index) const {
      if (kind == kVarState) return t.state.values[index];
      if (Strategy::kSteps && kind == kVarAnswer) return c.step->answers[index];
      if (!Strategy::kDeclares) return held.at(job, kind, index, moment);
      switch (kind) {
        case kVarFill:
          return index == 1 ? fill.price : double(index == 0 ? fill.lots : index == 2 ? fill.maker : fill.instrument);
        case kVarWake: return t.wakeSinceOpen;
        case kVarHeld:
        case kVarHeldTruth:
        case kVarClock:
        case kVarAlpha:
        case kVarColumn: return held.at(job, kind, index, moment);
        default: return c.instruments.at<kInstrument>().read(kind, index, moment, t.lookbacks);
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

  // FollowFrame has a state of its own, which is kept only if no row of the warp wants anything new.
  struct FollowFrame : Frame {
    State state;
    Common shared;
    bool found;

    FXT_FN double common(int k, double) const { return shared.values[k]; }
    FXT_FN i32 commonWhole(int k, i32) const { return shared.wholes[k]; }

    template <int kInstrument = 0> FXT_FN double load(int op, int kind, int index) const {
      return kind == kVarState ? state.values[index] : Frame::load<kInstrument>(op, kind, index);
    }

    FXT_FN void store(int kind, int index, double value) {
      if (kind == kVarFound) found = value != 0;
      if (kind == kVarState) state.values[index] = value;
    }
  };

  // CommonFrame runs Strategy::follow for its common values alone.
  struct CommonFrame : Frame {
    Common& shared;

    FXT_FN double common(int k, double value) const { return shared.values[k] = value; }
    FXT_FN i32 commonWhole(int k, i32 value) const { return shared.wholes[k] = value; }
    FXT_FN void store(int, int, double) const {}

    // An exact queue would be counted up to an event that has yet to come.
    template <int kInstrument = 0> FXT_FN double load(int op, int kind, int index) const {
      return kind == kVarQueueAhead ? 0 : Frame::load<kInstrument>(op, kind, index);
    }
  };

  struct DecisionFrame : Frame {
    double wake, changed, fault;
    Instruments::Asked asked;

    template <int kInstrument = 0, class T> FXT_FN void store(int kind, int index, T value) {
      if (kind == kVarState) t.state.values[index] = value;
      if (kind == kVarWake) wake = value;
      if (kind == kVarChanged) changed = value;
      if (kind == kVarFault) fault = value;
      if (Strategy::kSteps && kind == kVarShown) c.step->store(index, value);
      asked.at<kInstrument>().store(kind, index, value);
    }
  };

  // call runs a function, and sends the requests that bring about what it wants.
  template <int kFunction, bool kClosed = false>
  FXT_FN void call(const Run& c, Held& held, Moment at, ReportedFill fill = {}) {
    if (Strategy::kDeclares && faulted) return;
    if (!kHoldsAtOnce || kFunction == kFnFill) refresh(c, held);
    const bool readsAsTheEvent = at.update < 0 && !(Strategy::kReadsClock && at.between);
    if (Strategy::kFilters && !passesFilter && readsAsTheEvent &&
        (settled = !actsAt(c.job, c.day.open, held, at.event)))
      return;
    const Frame inputs{c.job, held.policy, c, held, *this, at, fill};
    LookFrame past{inputs};
    Strategy::look(past);
    DecisionFrame f{inputs};
    if (kFunction == kFnDecide) Strategy::decide(f);
    if (kFunction == kFnStart) Strategy::start(f);
    if (kFunction == kFnDay) Strategy::day(f);
    if (kFunction == kFnFill) Strategy::fill(f);
    if (kFunction == kFnAct) Strategy::act(f);
    if (kFunction == kFnObserve) Strategy::observe(f);
    settled = f.changed == 0;
    setWake(c, f.wake);
    if (f.fault != 0) return fault(c);
    if (kClosed) return;
    const bool wasKept = !Strategy::kSteps && kept;  // an agent's other methods may have taken room since
    if (kFunction == Strategy::kRestsIn) kept = true;
    c.each([&](auto& n) FXT_LAMBDA {
      const auto& asked = f.asked.template at<kNumberOf<decltype(n)>>();
      const Sent sent = n.manager.template sendRequests<kFunction>(n.c, n.exchange.inFlight, asked, orders, wasKept,
                                                                   c.day.open + at.sinceOpen);
      if (sent.any) stale |= Strategy::kHoldsOrders, settled &= !Strategy::kReadsOrders;
      if (sent.taking) stale = true, settled = false;
      if (sent.wasRefused) kept = false;
    });
  }

  // forgetUnread clears what a build writes and never reads, which would take registers only to be saved.
  FXT_FN void forgetUnread() {
    if (!Strategy::kSchedules) timer = updates = 0;
    if (!Strategy::kHasFill) lastTimer = 0;
    if (!Strategy::kWakes) wake = kNever, wakeSinceOpen = 0;
    if (!Strategy::kWakes && !Strategy::kHasFill) wakes = wokenAfter = 0;
    if (!Strategy::kSchedules && !Strategy::kOnlyReadsTouch) settled = false;
    if (!Strategy::kHasStart) started = false;
    refreshed = passesFilter = false, stale = true, state.values[Strategy::kState] = 0;
    lookbacks[Strategy::kLookbacks] = lookbacks[Strategy::kLookbacks + Strategy::kLookbacks % 2] = 0;
  }
};
