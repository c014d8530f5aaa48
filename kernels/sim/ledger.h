// The true account, and the day's sums. Mirrors core/sim/ledger.go.

struct Fill {
  i64 time, order, lots;
  i32 price;
  int side;
  bool maker;
};

FXT_FN i64 inverseGain(const Terms& terms, i64 lots, double entry, double exit) {
  return i64(round(double(lots) * terms.faceValue * (exit - entry) / entry));
}

FXT_FN i64 twiceGainAt(const Context& c, const Account& a, i64 twiceMark) {
  const Terms& terms = c.market.terms;
  if (c.inverse() && a.position != 0)
    return a.base + inverseGain(terms, 2 * a.position, a.entry, double(twiceMark) / 2);
  return a.base + a.position * terms.tickValue * twiceMark;
}

struct Ledger : Account, FundingClock<Strategy::kFunds> {
  Equity equity;
  u32 orders;
  // unmarked is set if the gain may have changed although the touch has not. A bool would leave padding.
  int unmarked;

  FXT_FN void mark(const Context& c, int event, bool closes = false) {
    const bool trades = c.books.tradesAt(event);
    i64 twiceMark = twiceMid(c.books.touchAt(event));
    if (!trades) {
      if (!unmarked && showsNoPrice(c.market, event)) return;
      twiceMark = twiceMarkAt(c.market, c.begin, event);
    }
    if (Strategy::kLogs && unmarked) {
      const i64 mark = 2 * (event + c.market.origin) + closes;
      c.job.accounts[countOn(&c.job.pace->logged)] = LoggedAccount{c.index, mark, position, base, entry};
    }
    equity.mark(c.joint, twiceGainAt(c, *this, twiceMark));
    unmarked = false;
  }

  // markSpan marks the events (marked, last] from their lists. Rows in step have made the first mark of an account
  // already, as they read only cached events.
  FXT_FN void markSpan(const Context& c, int marked, int last) {
    if (Strategy::kSearches && unmarked && marked < last) mark(c, ++marked);
    FXT_ROLLED
    while (position != 0 && marked < last) {
      const int list = (marked + 1) & -kMarkedEvents, end = lesser(last, list + (kMarkedEvents - 1));
      const int first = marked < list ? 0 : c.market.markCounts[marked], count = c.market.markCounts[end];
      FXT_ROLLED
      for (int k = first; k < count; ++k) equity.mark(c.joint, twiceGainAt(c, *this, c.market.marks[list + k]));
      marked = end;
    }
  }

  // markTo catches up with an event, if the row defers its marks.
  FXT_FN void markTo(const Context& c, int last) {
    if (Strategy::kDefersMarks) markSpan(c, int(c.tables.lastMarked), last), c.tables.lastMarked = last;
  }

  // settle pays the funding that is due by an exchange time.
  FXT_FN void settle(const Context& c, i64 now) {
    Outcome& out = c.tables.outcome;
    FXT_ROLLED
    while (Strategy::kFunds && fundedUntil() < now) {
      double paid = round(double(position) * c.part().fundingPerLot[awaitFunding(c.part(), fundedUntil() + 1) - 1]);
      if (!(fabs(paid) + fabs(double(out.funding)) < double(kMaxMoney))) out.status = kMoneyOverflow, paid = 0;
      out.funding += i64(paid), c.trip.fees += i64(paid), base -= 2 * i64(paid), unmarked = true;
      checkRange(c);
    }
  }

  FXT_FN void book(const Context& c, const Fill& fill, int tag) {
    settle(c, fill.time);
    Outcome& out = c.tables.outcome;
    const Fee rates = fill.maker ? c.row.maker : c.row.taker;
    const double notional =
        c.inverse() ? c.market.terms.faceValue : fabs(double(fill.price)) * double(c.market.terms.tickValue);
    double fee = round(double(fill.lots) * (rates.perLot + overWhole(notional * rates.bps, 10000, false)));
    if (!(fabs(fee) < double(kMaxMoney))) out.status = kMoneyOverflow, fee = 0;
    out.fills++;
    out.lots += fill.lots;
    if (fill.maker) out.makerLots += fill.lots;
    out.fees += i64(fee);
    const auto digest = [](u64 sum, u64 word) { return ((sum << 5 | sum >> 59) ^ word) * 0x100000001b3; };
    out.fillDigest =
        digest(digest(digest(out.fillDigest, fill.time), u64(fill.order) << 2 | fill.side << 1 | fill.maker),
               u64(fill.lots) << 32 | u32(fill.price));

    i64 lotsLeft = fill.lots, feeLeft = i64(fee);
    FXT_ROLLED
    while (lotsLeft > 0) {
      const i64 against = -directionOf(fill.side) * position;
      i64 lots = lotsLeft, share = feeLeft;
      if (against > 0 && against < lots)
        share = i64(round(perCount(fee * double(against), double(lots)))), lots = against;
      trade(c, fill, lots, share, tag);
      lotsLeft -= lots, feeLeft -= share;
    }
    unmarked = true;
  }

  FXT_FN void trade(const Context& c, const Fill& fill, i64 lots, i64 fee, int tag) {
    OpenTrip& trip = c.trip;
    const i64 direction = directionOf(fill.side), held = direction * position;
    const double price = fill.price;
    if (held == 0) {
      since = trip.exposedSince = fill.time, entry = price, awaitFunding(c.part(), fill.time);
      if (Strategy::kLearns) c.tables.closed.openTag = tag;
    } else if (held > 0 && c.inverse()) {
      entry += (price - entry) * (double(lots) / price) / (double(held) / entry + double(lots) / price);
    } else if (held > 0) {
      entry += perCount((price - entry) * double(lots), double(held + lots));
    }
    const i64 cash = c.inverse()
                         ? inverseGain(c.market.terms, -direction * lesser(lots, greater<i64>(0, -held)), entry, price)
                         : -direction * lots * fill.price;
    position += direction * lots;
    trip.cash += cash;
    trip.fees += fee;
    base += 2 * (cash * c.market.terms.tickValue - fee);
    trip.peakLots = greater(trip.peakLots, held + lots);
    checkRange(c);
    if (position == 0) closeTrip(c, fill.time);
  }

  FXT_FN void checkRange(const Context& c) const {
    const Terms& terms = c.market.terms;
    const OpenTrip& trip = c.trip;
    Outcome& out = c.tables.outcome;
    double cash = double(trip.cash), perTick = double(position);
    if (c.inverse()) cash -= perTick * terms.faceValue, perTick = perTick * terms.faceValue / entry;
    const double swing = greater(fabs(cash + perTick * terms.lowestMid), fabs(cash + perTick * terms.highestMid));
    const double equity = swing * double(terms.tickValue) + fabs(double(out.pnl - trip.fees));
    // kMaxMoney is a power of two, so this reaches it only if one of them does.
    const i64 sums = out.grossWin | out.grossLoss | magnitude(out.fees) | magnitude(trip.fees) | magnitude(trip.cash);
    if (!(equity < double(kMaxMoney)) || sums >= kMaxMoney) out.status = kMoneyOverflow;
  }

  FXT_FN void closeTrip(const Context& c, i64 now) {
    const Terms& terms = c.market.terms;
    OpenTrip& trip = c.trip;
    Outcome& out = c.tables.outcome;
    const i64 pnl = trip.cash * terms.tickValue - trip.fees;
    out.pnl += pnl;
    out.trips++;
    add(out.tripPnl, double(pnl));
    out.exposure += now - trip.exposedSince;
    (pnl > 0 ? out.wins : out.losses) += pnl != 0;  // without branches, all these are loaded at once
    (pnl > 0 ? out.grossWin : out.grossLoss) += magnitude(pnl);
    out.lossSquares += pnl < 0 ? double(pnl) * double(pnl) : 0;
    if (Strategy::kLearns) {
      const double pointValue =
          c.inverse() ? terms.faceValue / entry * kMoneyScale / double(c.market.tick) : terms.pointValue;
      c.tables.closed = ClosedTrip{double(pnl) / pointValue / double(trip.peakLots), c.tables.closed.openTag};
    }
    if (Strategy::kReadsTrips) c.tables.lastPnl = pnl;
    since = now, trip.cash = trip.fees = trip.peakLots = 0, stopFunding();
  }

  FXT_FN void openDay(const Context& c) {
    base -= c.tables.outcome.twiceGain;
    c.tables.outcome = Outcome{}, c.tables.lastPnl = 0, c.tables.lastMarked = c.begin - 1;
    c.trip.exposedSince = c.market.exchange[lesser(c.begin, c.market.events - 1)];  // a holiday may come last
    equity = Equity{}, orders = 0, unmarked = true;
    if (position == 0) since = kNever, stopFunding();
  }

  FXT_FN void closeDay(const Context& c, int last) {
    Outcome& out = c.tables.outcome;
    if (position != 0) out.exposure += c.market.exchange[last] - c.trip.exposedSince;
    equity.record(out);
    out.twiceGain = twiceGainAt(c, *this, twiceMarkAt(c.market, c.begin, last));
    add(out.dayPnl, double(out.twiceGain) / 2);
  }
};
