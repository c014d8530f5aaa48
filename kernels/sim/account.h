// What the instruments of a backtest have in common. A build includes this before it compiles each one's rules.
#pragma once

#include "include/tuple.h"
#include "sim/funding.h"
#include "sim/held.h"
#include "sim/latency.h"
#include "sim/outcome.h"
#include "sim/timeline_cache.h"

// A policy that is searched for can do nothing until its answer comes, so its ledger serves as its report.
constexpr bool kSendsReports = !Strategy::kSearches && !Strategy::kScript;

// A row that has a warp to itself is as slow as its instructions, one after another, and its other lanes are spare.
constexpr bool kLone = Strategy::kSearches && Strategy::kRowsPerWarp == 1;
// They then make its marks (spans.h), unless those are logged or funding comes between them.
constexpr bool kMarksTogether = kLone && !Strategy::kLogs && !Strategy::kFunds;

// Account is what a report tells of the ledger. See core/sim/ledger.go.
struct Account {
  i64 position, base;
  double entry;
  i64 since;
};

struct Trips {
  i64 count, lastPnl;
};

struct ReportedFill {
  i64 lots;
  double price;
  int maker, instrument;
};

struct JointEquity;

// Extremes are those of a day's gain.
struct Extremes {
  i64 twiceHigh, twiceLow, twiceDrawdown;

  FXT_FN void mark(JointEquity&, i64 twiceGain) {
    twiceHigh = greater(twiceHigh, twiceGain);
    twiceLow = lesser(twiceLow, twiceGain);
    twiceDrawdown = greater(twiceDrawdown, twiceHigh - twiceGain);
  }

  FXT_FN void record(Outcome& out) const {
    out.twiceHigh = twiceHigh, out.twiceLow = twiceLow, out.twiceDrawdown = twiceDrawdown;
  }
};

struct JointEquity : Extremes {
  i64 twiceGain;
};

// Share is one instrument's part of a joint gain.
struct Share {
  i64 twiceGain;

  FXT_FN void mark(JointEquity& joint, i64 now) {
    joint.twiceGain += now - twiceGain, twiceGain = now;
    joint.mark(joint, joint.twiceGain);
  }

  FXT_FN void record(Outcome&) const {}
};

template <bool kOfSeveral> struct EquityOf : Extremes {};
template <> struct EquityOf<true> : Share {};

// Equity is what a ledger keeps of its marks.
using Equity = EquityOf<kJoint>;

// Sent says what a decision's requests have changed for the trader.
struct Sent {
  bool any, taking, wasRefused;
};

// AgentStep is what an environment's loop and its agent's program tell one another.
struct AgentStep {
  double answers[kStepActions + Strategy::kActions], reward;
  float* observation;
  // now is the step's local time, and isBetween says that it lies between two events.
  i64 now;
  bool isBetween, opens;

  FXT_FN void store(int index, double value) {
    if (index < Strategy::kObservations) observation[index] = float(value);
    if (index == Strategy::kObservations) reward = value;
  }
};

// Stepping takes no room in a build without an agent.
template <bool kSteps> struct Stepping {
  static constexpr AgentStep* step = nullptr;
};

template <> struct Stepping<true> {
  AgentStep* step;
};

// Task is a lane's work: one row through one day. A lane without a row has the first lane's, and runs it too if
// kFillsWarps.
struct Task : Stepping<Strategy::kSteps> {
  const Launch& job;
  const Day& day;
  JointEquity& joint;
  Timeline timeline;
  // index is the row's place in the launch.
  int index;
  bool hasRow;
};

// InstrumentList has a tuple of each thing that an instrument has.
template <class... Instrument> struct InstrumentList {
  using References = Tuple<Instrument&...>;
  using Asked = Tuple<typename Instrument::Asked...>;
  using Saved = Tuple<typename Instrument::Saved...>;
  using Shared = Tuple<typename Instrument::Shared...>;
};

template <class Reference> constexpr int kNumberOf = 0;
template <class Instrument> constexpr int kNumberOf<Instrument&> = Instrument::kNumber;
