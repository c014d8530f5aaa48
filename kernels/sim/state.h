// The part of a backtest's state that stays in memory, as it is indexed or seldom touched. The rest is in registers.
// What is copied whole has no padding, which would be read unwritten.

struct ClosedTrip {
  double points;
  // openTag is that of the trip after it, and lies here to fill the struct.
  int tag, openTag;
};

struct OpenTrip {
  i64 cash, fees, peakLots, exposedSince;
};

// A policy has a slot for each order that may rest, group after group, and then one for the order that takes.
FXT_CONSTANT_FN int firstSlot(int group) {
  return (group > kBids) * Strategy::kBidOrders + (group > kAsks) * Strategy::kAskOrders +
         (group > kSellStops) * Strategy::kSellStopOrders + (group > kBuyStops) * Strategy::kBuyStopOrders;
}

FXT_CONSTANT_FN int groupOf(int slot) {
  if (firstSlot(kGroups) == 2) return slot;
  return (slot >= firstSlot(kAsks)) + (slot >= firstSlot(kSellStops)) + (slot >= firstSlot(kBuyStops));
}

// slotOf takes a program's index of an order.
FXT_CONSTANT_FN int slotOf(int index) { return firstSlot(index % kGroups) + index / kGroups; }
FXT_CONSTANT_FN int sideOfGroup(int group) { return (group & 1) ^ group >> 1; }

constexpr int kSlots = firstSlot(kGroups), kTakingSlot = kSlots;
constexpr bool kHoldsStops = Strategy::kScript || kSlots > firstSlot(kSellStops);
// A ladder has more than a bid and an ask.
constexpr bool kLadder = kSlots > 2;

// The slots in flight are listed in a word, with so many bits each, or else in a ring in memory.
constexpr int kSlotBits = kSlots < 4 ? 2 : kSlots < 16 ? 4 : 0;

template <int kCount> FXT_FN auto leastBits() {
  if constexpr (kCount <= 32) {
    return u32();
  } else {
    return u64();
  }
}

// A report's other parts are in Reports, for the builds that read them.
struct Report {
  i64 due, position;
  // filled has each slot's lots, and kFinished if its order is gone.
  u32 filled[kSlots + 1];
};

constexpr u32 kFinished = 1u << 31;

// Behind counts the real lots behind a slot's order.
struct Behind {
  i64 lots, countedTo;
};

constexpr bool kCountsBehind = Strategy::kFifo && Strategy::kReadsQueues;

struct Reports {
  Report reports[kSendsReports ? kMaxReports : 1];
  Account accounts[Strategy::kReadsAccount && kSendsReports ? kMaxReports : 1];
  ClosedTrip closed[Strategy::kLearns && kSendsReports ? kMaxReports : 1];
  Trips trips[Strategy::kReadsTrips && kSendsReports ? kMaxReports : 1];
  Behind behind[kCountsBehind ? kSlots + 1 : 1];
  ReportedFill fills[Strategy::kHasFill ? kMaxReports : 1][2];
};

// Slot is one order's request, and then its answer. A script has only the taking order's, for whatever it sends.
struct Slot {
  // time is when the request arrives, and then when its answer is due.
  i64 time;
  // seen is how many of its order's lots the policy knew to be filled.
  u32 order, seen;
  i32 lots, price;
  short tag, action, group, finished;
};

struct WorkingOrder {
  u32 id, filled;
  i32 remaining, price, excess;
  short inFlight, cancelling;
};

// OrderList counts a group's orders at the exchange, and those of a script that have lots ahead.
struct OrderList {
  int count, queued, root;
};

template <int kCount> struct Slots {
  Slot slots[kCount];
};

template <> struct Slots<0> {
  static constexpr Slot* slots = nullptr;
};

// The oldest report is mostly the only one. It is read soon after it is written, which global memory is slow at.
constexpr bool kKeepsFirstReport = kSendsReports && Strategy::kRowsInShared && !kLadder && Strategy::kInstruments <= 2;

template <bool kHasReport, bool kHasFills> struct FirstReport {
  static constexpr Report* report = nullptr;
  static constexpr ReportedFill* fills = nullptr;
};

template <> struct FirstReport<true, false> : FirstReport<false, false> {
  Report report[1];
};

template <> struct FirstReport<true, true> : FirstReport<true, false> {
  ReportedFill fills[2];
};

// Orders has what a policy keeps for each slot. It is apart from the rest, which indexing it would move to memory too.
struct Orders : Slots<kLadder ? 0 : kSlots>, FirstReport<kKeepsFirstReport, Strategy::kHasFill> {
  WorkingOrder working[kSlots + !kSlots];
  Order resting[kSlots + !kSlots];
};

// OrderLists is what only ladders and stops need. With the slots here, shared memory has room for more warps.
struct OrderLists : Slots<kLadder ? kSlots : 0> {
  i64 triggeredAt, furthest[2];
  OrderList stops[2];
  u8 inFlight[kSlotBits > 0 ? 8 : 128];
};

struct TakenLevel {
  i32 price;
  u32 lots;
};

struct HorizonRecord {
  i64 trips;
  double win, gain, loss, square, scale, weight;
};

struct Tables {
  Outcome outcome;
  OpenTrip trip;
  ClosedTrip closed;
  i64 lastPnl;
  // lastMarked is an event. It is kept only by a row that defers its marks.
  i64 lastMarked;
  // Only a level in view can have lots taken. takenEvents has the book that each side is up to date with.
  int takenEvents[2];
  TakenLevel taken[2][kMaxDepth];
  HorizonRecord records[kMaxHorizons];
};

// Latencies are a row's, and read too often to be left there.
struct Latencies {
  i64 request, response;
};

struct Ledger;

// Context is what every rule reads, for one instrument.
struct Context {
  const Launch& job;
  const Market& market;
  Timeline timeline;
  Books books;
  const Day* day;
  const Row& row;
  const Latencies& latencies;
  Ledger& ledger;
  JointEquity& joint;
  Tables& tables;
  OpenTrip& trip;
  Reports& reports;
  Orders& orders;
  OrderLists& lists;
  // index is the row's place in the launch, and begin the day's first event among the market's.
  int index, begin = int(day->begin - market.origin);
  // These are the row's, and read too often to be left in memory.
  int queueModel = row.queueModel, queuePower = row.queuePower;
  bool jitters = Strategy::kJitters && row.jitter != 0;

  FXT_FN Slot* slots() const { return kLadder ? lists.slots : orders.slots; }
  FXT_FN Report& report(int k) const { return *(kKeepsFirstReport && k == 0 ? orders.report : reports.reports + k); }
  FXT_FN ReportedFill* fills(int k) const { return kKeepsFirstReport && k == 0 ? orders.fills : reports.fills[k]; }
  FXT_FN const Part& part() const { return job.parts[Strategy::kNumber]; }
  FXT_FN bool inverse() const { return Strategy::kInverse && market.terms.faceValue != 0; }
};
