// The requests on their way to the exchange, and the reports and answers on their way back. Mirrors
// core/sim/inflight.go.

// Requests arrive in the order that they were sent, and their answers come back in that order too. So one queue of
// slots has the answers on their way, and then the requests.
struct InFlight : RecordedLatency<Strategy::kRecorded> {
  Slot taking;
  // quietUntil is the last exchange time at which no request is to be sent or to arrive.
  i64 quietUntil, lastArrival, nextReport, nextNews;
  int answers, requests, firstReport, reports;
  // queue lists the slots in flight, or says where they start in OrderLists::inFlight.
  using Queue = decltype(leastBits<kSlotBits*(kSlots + 1)>());
  Queue queue, sent;
  // scripted counts the requests of a script that have arrived.
  i64 scripted;
  // reported is set while the last report is that of an order's latest fill.
  int reported;
  // surprises is set if an answer may say other than that an order rests or is cancelled, as was asked.
  int surprises;

  FXT_FN int slotAt(const Context& c, int place) const {
    if (kSlotBits == 0) return c.lists.inFlight[(queue + place) % sizeof c.lists.inFlight];
    return kSlots == 0 ? kTakingSlot : int(queue >> kSlotBits * place) & ((1 << kSlotBits) - 1);
  }

  FXT_FN Slot slot(const Context& c, int k) const {
    if (kSlots == 0) return taking;
    Slot found = c.slots()[Strategy::kTakes ? lesser(k, kSlots - 1) : k];
    if (Strategy::kTakes && k == kTakingSlot) found = taking;
    return found;
  }

  FXT_FN void setAnswer(const Context& c, int k, i64 due, bool finished) {
    const bool takes = kSlots == 0 || (Strategy::kTakes && k == kTakingSlot);
    taking.time = takes ? due : taking.time, taking.finished = takes ? finished : taking.finished;
    if (!takes) c.slots()[k].time = due, c.slots()[k].finished = finished;
  }

  FXT_FN void openDay(const Context& c) {
    lastArrival = answers = requests = queue = sent = 0, nextReport = nextNews = kNever;
    forgetDues();
    awaitRequest(c, 0);
  }

  FXT_FN i64 dueAfter(const Context& c, i64 now) { return dueOf(c.part(), c.row, now, c.latencies.response); }

  // send sets when the request in a slot arrives, which a script may have said, and whether it is rejected.
  FXT_FN void send(const Context& c, int k, Slot& r, i64 now, i64 arrival = kAfterLatency) {
    const bool early = arrival != kAfterLatency;
    const Delay delay = early ? Delay{} : requestDelay(c.part(), c.row, now, c.latencies.request);
    if (!early) arrival = now + delay.latency;
    if (delay.rejects) r.action |= kRejected;
    if (!early && c.jitters)
      arrival += productHigh(mix(mix(c.row.jitterKey + u64(c.day->open)) + sent), c.row.jitter + 1);
    if (kSlotBits == 0) c.lists.inFlight[(queue + answers + requests) % sizeof c.lists.inFlight] = k;
    if (kSlots > 0 && kSlotBits > 0) queue |= Queue(k) << kSlotBits * (answers + requests);
    lastArrival = Strategy::kJitters ? greater(arrival, lastArrival) : arrival, ++sent, ++requests;
    quietUntil = lesser(Strategy::kScript ? kNever : quietUntil, lastArrival - early);
    r.time = lastArrival;
  }

  FXT_FN bool hasRequest(const Context& c, i64 now) {
    if (!Strategy::kScript) return quietUntil != kNever;
    if (requests == 0 && scripted < c.job.scriptLength && c.job.script[scripted].sent <= now) {
      const Request& r = c.job.script[scripted];
      taking.order = r.order, taking.lots = r.lots, taking.price = r.price, taking.action = r.action;
      taking.group = (r.side ^ r.stop) + 2 * r.stop, send(c, kTakingSlot, taking, r.sent, r.arrival);
    }
    return requests != 0;
  }

  FXT_FN bool arrivesBefore(const Context& c, i64 now) {
    return quietUntil < now && (!Strategy::kScript || (hasRequest(c, now) && quietUntil < now));
  }

  // takeRequest copies out the oldest, and returns its slot, which a policy's exchange must then answer.
  FXT_FN int takeRequest(const Context& c, Slot& request) {
    const int oldest = slotAt(c, answers);
    request = slot(c, oldest);
    if ((kSlots > 0 && !Strategy::kTakes) || oldest != kTakingSlot) request.group = groupOf(oldest);
    --requests, scripted += Strategy::kScript;
    awaitRequest(c, answers + 1);
    return oldest;
  }

  FXT_FN void awaitRequest(const Context& c, int place) {
    quietUntil = Strategy::kScript && scripted < c.job.scriptLength ? c.job.script[scripted].sent - 1 : kNever;
    if (kSlots > 0 && requests > 0) quietUntil = slot(c, slotAt(c, place)).time;
  }

  FXT_FN i64 nextAnswer(const Context& c) const { return answers > 0 ? slot(c, slotAt(c, 0)).time : kNever; }
  FXT_FN void awaitNews(i64 answer) { nextNews = lesser(kSendsReports ? nextReport : kNever, answer); }

  FXT_FN void answer(const Context& c, int k, i64 due, bool finished) {
    setAnswer(c, k, due, finished), ++answers;
    nextNews = lesser(nextNews, due);
  }

  // takeAnswer returns the oldest one's slot.
  FXT_FN int takeAnswer(const Context& c) {
    const int oldest = slotAt(c, 0);
    --answers, queue = kSlotBits == 0 ? queue + 1 : queue >> kSlotBits;
    return oldest;
  }

  FXT_FN int lastReport() const { return (firstReport + reports - 1) & (kMaxReports - 1); }

  // report sends the account, and the lots that a slot's order has filled. With no room, the last takes it in.
  FXT_FN void report(const Context& c, i64 now, const Account& account, int slot = kTakingSlot, u32 lots = 0,
                     bool finished = false) {
    if (!kSendsReports) return;
    const i64 due = dueAfter(c, now);
    const bool isSent = Strategy::kHasFill && reported, isNew = !isSent && reports < kMaxReports;
    reported = false, reports += isNew;
    Report& r = c.report(lastReport());
    r.due = due, r.position = account.position;
    if (Strategy::kReadsAccount) c.reports.accounts[lastReport()] = account;
    if (Strategy::kLearns && (isNew || c.tables.closed.tag != 0))
      c.reports.closed[lastReport()] = c.tables.closed, c.tables.closed.tag = 0;
    if (Strategy::kReadsTrips) c.reports.trips[lastReport()] = Trips{c.tables.outcome.trips, c.tables.lastPnl};
    if (isNew) {
      FXT_UNROLLED_TWICE
      for (int k = 0; k < kSlots; ++k) r.filled[k] = k == slot ? lots | finished * kFinished : 0;
      if (Strategy::kHasFill) c.fills(lastReport())[kBid] = c.fills(lastReport())[kAsk] = ReportedFill{};
      if (reports == 1) nextReport = due;
      nextNews = lesser(nextNews, due);
      return;
    }
    if (slot < kSlots) r.filled[slot] = (r.filled[slot] + lots) | finished * kFinished;
    FXT_ROLLED
    for (int place = 0; !isSent && place < answers; ++place) {
      const Slot held = this->slot(c, slotAt(c, place));
      setAnswer(c, slotAt(c, place), greater(held.time, due), held.finished);
    }
    awaitNews(nextAnswer(c));
  }

  // reportFill gives a fill a report of its own, for a strategy's on_fill.
  FXT_FN void reportFill(const Context& c, const Fill& fill, const Account& account) {
    reported = false;
    report(c, fill.time, account);
    ReportedFill& told = c.fills(lastReport())[fill.side];
    told.lots += fill.lots, told.maker = fill.maker, reported = true;
    told.price += (double(fill.price) - told.price) * (double(fill.lots) / double(told.lots));
  }

  // takeReport returns the oldest one's place. An empty queue starts again at its first, which is in the cache.
  FXT_FN int takeReport(const Context& c) {
    const int oldest = firstReport;
    firstReport = --reports == 0 ? 0 : (firstReport + 1) & (kMaxReports - 1);
    nextReport = reports == 0 ? kNever : c.report(firstReport).due;
    return oldest;
  }
};
