// Where one instrument's state lies during a launch, and between launches.

struct Saved {
  Exchange exchange;
  OrderManager manager;
  Ledger ledger;
  Tables tables;
  Orders orders;
  OrderLists lists;
  Reports reports;
};

// SharedRow keeps these out of a row's registers, if there is room. The padding spreads the lanes over the banks.
struct SharedRow {
  Orders orders;
  Ledger ledger;
  OpenTrip trip;
  Latencies latencies;
  i64 padding[1 + (sizeof(Orders) + sizeof(Ledger)) / 8 % 2];
};

// Shared is what a warp has in shared memory, unless its rows are searched for.
struct Shared {
  BookCache books;
  SharedRow lanes[Strategy::kRowsInShared ? kWarp : 1];
};

// A plain assignment would be unrolled, which takes long to compile.
FXT_FN void copy(Tables& to, const Tables& from) {
  FXT_UNROLLED_TWICE
  for (int k = 0; k < int(sizeof(Tables) / 8); ++k)
    reinterpret_cast<u64*>(&to)[k] = reinterpret_cast<const u64*>(&from)[k];
}

// forgetUnread clears what a build writes and never reads, which would take registers only to be saved.
FXT_FN void forgetUnread(Exchange& exchange, OrderManager& m) {
  InFlight& f = exchange.inFlight;
  if (!Strategy::kReadsAccount) m.known = Account{m.known.position}, m.knownAt = 0;
  if (!Strategy::kReadsTrips) m.trips = Trips{};
  if (!Strategy::kTakes) m.taking = 0, f.taking = Slot{};
  if (!Strategy::kJitters) f.lastArrival = f.sent = 0;
  if (!Strategy::kScript) f.scripted = 0;
  m.last.prices[kSlots] = m.last.lots[kSlots] = 0;
  if (kSlots == 0 && !Strategy::kScript) exchange.bids = exchange.asks = RestingOrders{}, exchange.watched = 0;
  if (!Strategy::kScript) exchange.bids.root = exchange.asks.root = 0;
  if (!Strategy::kHasFill) f.reported = false;
  if (kSlots == 0) m.complete = f.surprises = f.queue = 0;
  if (!Strategy::kScript) exchange.bids.queued = exchange.asks.queued = 0;
}

struct Storage {
  // lend gives a row's state to a function for the length of a launch. Its parts are variables of their own, as
  // indexing any one would move a whole struct from registers to memory.
  template <class Use> static FXT_FN void lend(const Task& task, Saved& saved, Shared& warp, Tables& tables, Use use) {
    const Launch& job = task.job;
    const Part& part = job.parts[Strategy::kNumber];
    const Market& market = kJoint ? static_cast<const Market&>(part) : job;
    const Day* day = kJoint ? part.days + part.firstDays[task.day.number] : &task.day;
    const Row& row = market.rows[task.index];
    Orders ownOrders;
    Ledger ownLedger;
    Latencies ownLatencies;
    SharedRow& shared = warp.lanes[Strategy::kRowsInShared ? warpLane() : 0];
    Orders& orders = Strategy::kRowsInShared ? shared.orders : ownOrders;
    Ledger& ledger = Strategy::kRowsInShared ? shared.ledger : ownLedger;
    Latencies& latencies = Strategy::kRowsInShared ? shared.latencies : ownLatencies;
    OpenTrip& trip = Strategy::kRowsInShared ? shared.trip : tables.trip;
    orders = Orders{}, ledger = Ledger{}, latencies = Latencies{row.latency, row.responseLatency};
    OrderLists lists{};
    Exchange exchange{};
    OrderManager manager{};
    const Books books{market, warp.books};
    const Context c{job,        market, task.timeline, books,         day,    row,   latencies, ledger,
                    task.joint, tables, trip,          saved.reports, orders, lists, task.index};

    if (task.hasRow && (Strategy::kSteps ? task.step->opens : job.opening == kOpensAfresh)) {
      tables.outcome = Outcome{}, trip = OpenTrip{}, tables.closed = ClosedTrip{};
      FXT_ROLLED
      for (int h = 0; h < job.horizons; ++h) tables.records[h] = HorizonRecord{}, resize(row, tables.records[h]);
      FXT_ROLLED
      for (int k = 0; Strategy::kScript && k < job.nodeCount; ++k) OrderTree(c, kBid).nodes[k] = OrderNode{};
    } else if (task.hasRow) {
      exchange = saved.exchange, manager = saved.manager, ledger = saved.ledger;
      if (kSlots > 0 || kKeepsFirstReport) orders = saved.orders;
      if (kLadder || kHoldsStops) lists = saved.lists;
      if (Strategy::kSearches) copy(tables, saved.tables);
      if (Strategy::kRowsInShared) trip = tables.trip;
    }
    use(c, exchange, manager);
    if (!task.hasRow) return;
    forgetUnread(exchange, manager);
    saved.exchange = exchange, saved.manager = manager, saved.ledger = ledger;
    if (kSlots > 0 || kKeepsFirstReport) saved.orders = orders;
    if (kLadder || kHoldsStops) saved.lists = lists;
    if (Strategy::kSearches) copy(saved.tables, tables);
    if (Strategy::kRowsInShared) tables.trip = trip;
  }
};
