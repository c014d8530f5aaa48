// The trader's side of one instrument: the account and the orders, as far as they have been reported. Mirrors
// core/sim/manager.go.

// Asked is what a decision wants of it.
struct Asked {
  double take, limit = notANumber(), tags[2];
  Wants wants;

  FXT_FN void store(int kind, int index, double value) {
    if (kind == kVarTake) take = value;
    if (kind == kVarLimit) limit = value;
    if (kind == kVarTag) tags[index] = value;
    if (kind == kVarQuotePrice || kind == kVarQuoteLots) store(kind, index, floorToInt(value));
  }

  FXT_FN void store(int kind, int index, i32 value) {
    (kind == kVarQuotePrice ? wants.prices : wants.lots)[slotOf(index)] = value;
  }
};

struct OrderManager {
  Account known;
  Trips trips;
  i64 knownAt;
  // last is what a strategy's last decision wanted.
  Wants last;
  // taking is the signed lots of the order that takes, while its final report is due.
  i32 taking;
  int complete;

  FXT_FN bool idle(const Context& c) const {
    bool live = false;
    FXT_UNROLLED_TWICE
    for (int k = 0; k < kSlots; ++k) live |= isLive(c.orders.working[k]);
    return known.position == 0 && taking == 0 && !live;
  }

  FXT_FN void openDay(const Context& c) {
    if (kSendsReports) known = c.ledger;
    trips = Trips{};
  }

  FXT_FN void forgetOrders(const Context& c) {
    taking = 0;
    FXT_UNROLLED_TWICE
    for (int k = 0; k < kSlots; ++k) c.orders.working[k] = WorkingOrder{};
  }

  // awaitsOnlyConfirmations reports whether all the news on its way says that orders are as they were wanted. That
  // changes no decision, so it can wait for a step. So few orders cannot hold it back by filling the room for reports.
  FXT_FN bool awaitsOnlyConfirmations(const InFlight& inFlight, bool kept) const {
    constexpr bool kIgnoresOrders = !Strategy::kReadsOrders && !Strategy::kHoldsOrders;
    return kSlots > 0 && kSlots <= kMaxReports / 2 && kIgnoresOrders && kept && complete && inFlight.reports == 0 &&
           !inFlight.surprises;
  }

  template <class OnFill> FXT_FN void deliver(const Context& c, InFlight& inFlight, i64 due, OnFill tell) {
    if (kSendsReports) knownAt = due;
    FXT_ROLLED
    while (kSendsReports && inFlight.nextReport <= due) {
      const int place = inFlight.takeReport(c);
      const Report& r = c.report(place);
      known = Account{r.position};
      if (Strategy::kReadsAccount) known = c.reports.accounts[place];
      if (Strategy::kReadsTrips) trips = c.reports.trips[place];
      if (Strategy::kLearns) learn(c, c.reports.closed[place]);
      FXT_UNROLLED_TWICE
      for (int k = 0; k < kSlots; ++k) onFill(c.orders.working[k], r.filled[k]);
      if (Strategy::kHasFill && inFlight.nextReport > due) takeAnswers(c, inFlight, due);
      FXT_ROLLED
      for (int side = 0; Strategy::kHasFill && side < 2; ++side) {
        ReportedFill fill = c.fills(place)[side];
        fill.lots *= directionOf(side);
        tell(fill);
      }
    }
    if (!kSendsReports) learnFromLedger(c);
    inFlight.awaitNews(takeAnswers(c, inFlight, due));
    if (inFlight.answers == 0) inFlight.surprises = false;
  }

  // takeAnswers returns when the next is due.
  FXT_FN i64 takeAnswers(const Context& c, InFlight& inFlight, i64 due) {
    i64 next = inFlight.nextAnswer(c);
    FXT_ROLLED
    while (next <= due) {
      const int k = inFlight.takeAnswer(c);
      if (kSlots == 0) return taking = 0, kNever;
      next = inFlight.nextAnswer(c);
      if (Strategy::kTakes && k == kTakingSlot) {
        taking = 0;
      } else {
        onAnswer(c.orders.working[k], c.slots()[k]);
      }
    }
    return next;
  }

  static FXT_FN void learnFromLedger(const Context& c) {
    if (Strategy::kLearns) learn(c, c.tables.closed), c.tables.closed.tag = 0;
  }

  // held reads a variable that holds until a request is sent or news of one comes. Times are from an open.
  FXT_FN double held(const Context& c, int kind, int index, i64 open) const {
    const Account& a = kSendsReports ? known : c.ledger;
    const Terms& terms = c.market.terms;
    const WorkingOrder w = workingAt(c, slotOf(index));
    switch (kind) {
      case kVarWaiting: return taking != 0;
      case kVarIdleSince: return idle(c) ? double(knownAt - open) : infinity();
      case kVarWorkingLots: return w.id != 0 ? w.remaining : 0;
      case kVarWorkingPrice: return w.price;
      case kVarInFlight: return w.inFlight;
      case kVarPlacing: return w.id != 0 && w.inFlight && !w.cancelling;
      case kVarTickSize: return double(c.market.tick) / kMoneyScale;
      case kVarTick: return double(c.market.tick);
      case kVarMultiplier: return terms.multiplier;
      case kVarLotSize: return terms.lotSize;
      case kVarMaxLots: return c.row.maxLots;
      case kVarMaxLotsGiven: return c.row.maxLotsGiven;
      case kVarHours: return double((index == 0 ? c.day->open : c.day->close) - open);
      case kVarPosition: return double(a.position);
      case kVarEntryPrice: return a.entry;
      case kVarTickValue: return c.inverse() ? terms.faceValue / greater(1.0, a.entry) : terms.tickValue;
      case kVarAnchor: return floor(2 * a.entry);
      case kVarAnchorGain: return double(twiceGainAt(c, a, i64(floor(2 * a.entry))));
      case kVarSince: return a.since == kNever ? -infinity() : double(a.since - open);
      case kVarTrips: return double(kSendsReports ? trips.count : c.tables.outcome.trips);
      case kVarLastTripPnl: return double(kSendsReports ? trips.lastPnl : c.tables.lastPnl);
      default: return meanOf(c, &HorizonRecord::weight, kLeastWeight);
    }
  }

  // sendRequests counts on from so many orders. kept says that the last decision's still stand.
  template <int kFunction>
  FXT_FN Sent sendRequests(const Context& c, InFlight& inFlight, const Asked& asked, u32& orders, bool kept, i64 now) {
    const bool wantsToTake = Strategy::kTakes && asked.take != 0 && taking == 0;
    const i32 take = wantsToTake ? i32(asked.take) : taking;
    Requests requests{c, inFlight, orders, now};
    requests.findRoom(known.position, take);
    const auto sent = inFlight.sent;
    if (kFunction == Strategy::kRestsIn && kSlots > 0) {
      requests.keepAll(asked.wants, last, kept && !wantsToTake, asked.tags);
      complete = requests.complete && !requests.cuts && (complete || !requests.passedOver);
      if (Strategy::kDeclares) last = asked.wants;
    }
    if (!wantsToTake || !requests.fits(sideOf(take))) return Sent{inFlight.sent != sent, false, wantsToTake};
    Slot& r = inFlight.taking;
    r.order = ++orders, r.lots = magnitude(take), r.group = sideOf(take),
    r.tag = u8(take < 0 ? asked.tags[kAsk] : asked.tags[kBid]);
    if (Strategy::kLimits)
      r.price = asked.limit == asked.limit ? i32(asked.limit) : i32(directionOf(r.group) * 0x7fffffff);
    if (Strategy::kRecorded) r.action = kNew;
    taking = take, inFlight.send(c, kTakingSlot, r, now);
    return Sent{true, true};
  }
};
