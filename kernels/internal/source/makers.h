// A backtest whose policy rests an order on each side. A lone warp waits for every load, so all that most events touch
// is copied to registers for the length of a segment.
#pragma once

#include "backtest.h"
#include "quoter.h"
#include "resting.h"
#include "sleepers.h"

template <class V> struct Desk {
  // A side without remaining lots has no order.
  Resting quotes[2];
  // filled counts each side's lots, and wraps around.
  u32 filled[2];
  Mail mail;
  Quoter<V> quoter;
  // The ledger holds the statement of this report, as no fill has come since.
  u32 latestStatement;
  // unmatched is set if the next event must be matched and marked, even without a move of the touch.
  int unmatched;
};

template <> struct Cold<Maker> {
  HorizonRecord records[kMaxHorizons];
  Statement statements[Maker::kReports];
  Desk<Maker> desk;
};

template <class V> struct Makers : Desk<V> {
  using Desk<V>::quotes, Desk<V>::filled, Desk<V>::mail, Desk<V>::quoter, Desk<V>::latestStatement, Desk<V>::unmatched;

  struct State : Backtest<V> {
    Trader<V> trader;
    Report reports[V::kReports];
    u64 padding;
  };
  static_assert(sizeof(State) % 16 == 8, "the lanes' states would share banks of shared memory");
  using Shared = PaddedSheet;
  static constexpr int kLanes = 1;

  const Context<V>& c;
  State& state;
  const Program program;

  FXT_FN Makers(const Context<V>& c, State& state)
      : Desk<V>(c.cold.desk), c(c), state(state), program(c.job.programs[c.row.program]) {
    quotes[kBid].side = kBid, quotes[kAsk].side = kAsk;
  }

  static FXT_FN void start(const Context<V>& c, State& state) {
    state.trader.sizer.start(c);
    c.cold.desk = Desk<V>{};
    c.cold.desk.mail.start();
  }

  static FXT_FN void run(const Context<V>& shared, Shared& sheet, State*, State& state, bool runs) {
#ifdef ROWREF
    const Row& row = shared.row;
#else
    const Row row = shared.row;
#endif
    const Segment day = shared.day;
    const Context<V> c{shared.job, row, day, shared.params, shared.cold};
    Makers maker(c, state);
    sleepThrough(c.job, day, sheet, maker, runs);
    if (runs) c.cold.desk = maker;
  }

  FXT_FN Alarm alarm() const { return Alarm{unmatched | !quoter.settled ? kNever : mail.arrivals[0], mail.reportDue}; }

  FXT_FN void enter(const Scene& scene, u32 events) {
    FXT_UNROLLED
    for (Resting& quote : quotes) quote.enter(scene, events);
  }

  FXT_FN void leave(const Scene& scene, u32 events) {
    FXT_UNROLLED
    for (Resting& quote : quotes) quote.follow(c.job, c.row, scene, events);
  }

  // step is the loop of the rules for the block's event k.
  FXT_FN void step(const Scene& scene, int k) {
    const Times now = scene.sheet.times[k];
    const u32 bit = 1u << k;
    while (mail.arrivals[0] < now.exchange) receive(scene, k);
    FXT_UNROLLED
    for (int side = 0; side < 2; ++side) {
      if (scene.block.traded[side] & bit) matchTrade(scene, k, side, now.exchange);
    }
    if (scene.block.moved & bit) quoter.reconsider();
    if (unmatched | (scene.block.moved & bit)) matchBook(scene, k, now.exchange);
    if (mail.reportDue <= now.local) {
      hear(now.local);
      quoter.settleStop(state.trader, now.local);
    }
    if (!quoter.settled & (scene.block.tradable >> k) && decidesAt(scene.origin + k)) {
      quoter.decide(c, state.trader, program, mail, Moment{scene.origin + k, now.local, scene.touchAt(k)});
    }
  }

  FXT_FN bool decidesAt(i64 event) const {
    return c.row.stride == 1 || u32(event - c.day.dayBegin) % u32(c.row.stride) == 0;
  }

  FXT_FN void receive(const Scene& scene, int k) {
    const i64 now = mail.arrivals[0];
    const int from = mail.pop();
    if (from == kMarketSide) return receiveMarket(now, scene.origin + k - 1);
    bool finished = false;
    FXT_UNROLLED
    for (int side = 0; side < 2; ++side) {
      if (side != from) continue;
      Resting& quote = quotes[side];
      if (amend(side) && (scene.open >> k & 1) & !quote.crosses(scene.touchAt(k - 1))) {
        quote.remaining = lotsAsked(side);
        quote.join(c.job, c.row, scene, k, state.taken[side]);
      }
      finished = quote.remaining == 0;
    }
    report(now, Report{0, 0, 0, u8(from), true, finished});
  }

  // lotsAsked takes from a request the fills that the maker had not heard of.
  FXT_FN i32 lotsAsked(int side) const { return mail.amendments[side].lots - i32(filled[side] - mail.amendments[side].seen); }

  // amend applies a side's request, and returns true if that leaves an order to place.
  FXT_FN bool amend(int side) {
    const Amendment& request = mail.amendments[side];
    Resting& quote = quotes[side];
    if (!quote.amend(request.price, request.isNew | (quote.remaining > 0) ? lotsAsked(side) : 0)) return false;
    quote.id = request.id, quote.price = request.price, quote.credit = request.credit;
    ++state.ledger.outcome.orders;
    return true;
  }

  FXT_FN void receiveMarket(i64 now, i64 event) {
    state.receiveMarket(c, mail.market, now, event);
    reportFills(now, Report{0, 0, 0, kMarketSide});
  }

  FXT_FN void matchTrade(const Scene& scene, int k, int side, i64 now) {
    Resting& quote = quotes[side];
    if (const i32 lots = quote.meetTrade(c.job, c.row, scene, k, scene.sheet.records[k].size)) {
      state.fill(c, quote, now, lots, quote.price, true);
      reportQuote(side, now, lots);
    }
  }

  // matchBook fills the quotes that the other side has reached, and marks the position.
  FXT_FN void matchBook(const Scene& scene, int k, i64 now) {
    const Touch touch = scene.touchAt(k);
    int crossed = false;
    FXT_UNROLLED
    for (int side = 0; side < 2; ++side) {
      Resting& quote = quotes[side];
      const i32 before = quote.remaining;
      if ((before > 0) & quote.crosses(touch) & (scene.block.tradable >> k)) {
        state.take(c, quote, now, scene.origin + k, true);
        if (quote.remaining < before) reportQuote(side, now, before - quote.remaining);
        crossed |= quote.remaining > 0;
      }
    }
    unmatched = crossed;
    state.markAt(c.job, touch);
  }

  FXT_FN void reportQuote(int side, i64 now, i32 lots) {
    filled[side] += lots;
    reportFills(now, Report{0, lots, 0, u8(side), false, quotes[side].remaining == 0});
  }

  FXT_FN void reportFills(i64 now, Report news) {
    Ledger& ledger = state.ledger;
    latestStatement = mail.reportsSent;
    c.cold.statements[latestStatement % V::kReports] = ledger;
    news.closedCredit = ledger.takeClosedCredit();
    report(now, news);
    unmatched = true;
  }

  FXT_FN void report(i64 now, Report news) {
    if (mail.reportsSent - mail.reportsHeard == V::kReports) {
      state.overflowed = true;
      return;
    }
    news.due = now + c.row.responseLatency;
    if (mail.reportsSent == mail.reportsHeard) mail.reportDue = news.due;
    state.reports[mail.reportsSent++ % V::kReports] = news;
  }

  FXT_FN void hear(i64 now) {
    while (mail.reportDue <= now) {
      const u32 number = mail.reportsHeard++;
      const Report news = state.reports[number % V::kReports];
      const i64 nextDue = state.reports[mail.reportsHeard % V::kReports].due;
      mail.reportDue = mail.reportsHeard == mail.reportsSent ? kForever : nextDue;
      quoter.hear(news);
      if (!news.hasStatement()) continue;
      Statement statement = state.ledger;
      if (number != latestStatement) statement = c.cold.statements[number % V::kReports];
      state.trader.hear(c, statement, news.closedCredit);
      if (news.side == kMarketSide) state.trader.waiting = false;
      quoter.reconsider();
    }
  }

  static FXT_FN void closeDay(const Context<V>& c, State& state, i64 now) {
    Makers maker(c, state);
    maker.expire(now);
    state.closeDay(c, now);
    state.trader.hearAll(c, state.ledger);
    maker.quoter.closeDay(state.trader, now);
    c.cold.desk = maker;
  }

  // expire applies the requests that arrive by the close, ends every order, and hears every report.
  FXT_FN void expire(i64 now) {
    while (mail.flying > 0) {
      const i64 arrival = mail.arrivals[0];
      const int from = mail.pop();
      if (from == kMarketSide && arrival <= now) receiveMarket(arrival, c.day.dayEnd - 1);
      if (from == kMarketSide && arrival > now) ++state.ledger.outcome.orders;
      FXT_UNROLLED
      for (int side = 0; side < 2; ++side) {
        if (from == side && (arrival <= now || mail.amendments[side].isNew)) amend(side);
      }
    }
    mail.link.lastArrival = quotes[kBid].remaining = quotes[kAsk].remaining = 0;
    hear(kForever - 1);
  }
};
