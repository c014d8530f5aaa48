// A backtest whose policy rests an order on each side. A lone warp waits for every load, so all that most events touch
// is copied to registers for the length of a segment.
#pragma once

#include "backtest.h"
#include "quoter.h"
#include "resting.h"
#include "sleepers.h"

template <class V> struct Desk {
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
  using Desk<V>::mail, Desk<V>::quoter, Desk<V>::latestStatement, Desk<V>::unmatched;

  struct State : Backtest<V> {
    Trader<V> trader;
    Outbox outbox;
    // A side without remaining lots has no order.
    Resting quotes[2];
    // filled counts each side's lots, and wraps around.
    u32 filled[2];
    Report reports[V::kReports];
    u64 padding;
  };
  static_assert(sizeof(State) % 16 == 8, "the lanes' states would share banks of shared memory");
  using Shared = PaddedSheet;
  static constexpr int kLanes = 1;

  const Context<V>& c;
  State& state;
  const Program program;
  // The events of the block at which each quote has still to stop, and those at which the policy may decide.
  u32 stops[2], decisions;
  // behind has a bit for each side that has still to run ahead.
  u32 behind;

  FXT_FN Makers(const Context<V>& c, State& state)
      : Desk<V>(c.cold.desk), c(c), state(state), program(c.job.programs[c.row.program]) {}

  static FXT_FN void start(const Context<V>& c, State& state) {
    state.trader.sizer.start(c);
    state.quotes[kAsk].side = kAsk;
    c.cold.desk = Desk<V>{};
    c.cold.desk.mail.start();
  }

  static FXT_FN void run(const Context<V>& shared, Shared& sheet, State*, State& state, bool runs) {
    const Segment day = shared.day;
    const Context<V> c{shared.job, shared.row, day, shared.params, shared.cold};
    Makers maker(c, state);
    sleepThrough(c.job, day, sheet, maker, runs);
    if (runs) c.cold.desk = maker;
  }

  FXT_FN void enter(const Scene& scene) {
    behind = 0;
    FXT_UNROLLED
    for (int side = 0; side < 2; ++side) {
      Resting quote = state.quotes[side];
      quote.side = side;
      quote.enter(scene, scene.events);
      state.quotes[side].rung = quote.rung;
      await(side, quote);
    }
    decisions = scene.block.tradable;
    if (c.row.stride != 1) {
      const u32 stride = c.row.stride, past = u32(scene.origin + lowestBit(scene.events) - c.day.dayBegin) % stride;
      u32 strides = 0;
      for (i64 k = lowestBit(scene.events) + (past == 0 ? 0ll : stride - past); k < kBlockEvents; k += stride) strides |= 1u << k;
      decisions &= strides;
    }
  }

  // await notes the events that a quote has still to apply.
  FXT_FN void await(int side, const Resting& quote) {
    const u32 stirs = quote.remaining > 0 ? quote.stirs : 0;
    setStops(side, stirs);
    behind |= u32(stirs != 0) << side;
  }

  FXT_FN void setStops(int side, u32 events) {
    stops[kBid] = side == kBid ? events : stops[kBid];
    stops[kAsk] = side == kAsk ? events : stops[kAsk];
  }

  FXT_FN Resting quoteOn(int side) const {
    Resting quote = state.quotes[side];
    quote.stirs = side == kBid ? stops[kBid] : stops[kAsk];
    quote.side = side;
    return quote;
  }

  FXT_FN Alarm doze(const Scene& scene) {
    FXT_ROLLED
    for (; behind != 0; behind &= behind - 1) {
      const int side = ~behind & 1;
      Resting quote = quoteOn(side);
      quote.runAhead<false>(c.row, scene);
      state.quotes[side].ahead = quote.ahead;
      setStops(side, quote.stirs);
    }
    const u32 restless = (unmatched ? scene.block.tradable : 0) | (quoter.settled ? 0 : decisions);
    return Alarm{stops[kBid] | stops[kAsk] | restless, mail.arrivals[0], mail.reportDue};
  }

  // step is the loop of the rules for the block's event k.
  FXT_FN void step(const Scene& scene, int k) {
    const Times now = scene.sheet.times[k];
    const u32 bit = 1u << k;
    while (mail.arrivals[0] < now.exchange) receive(scene, k);
    while ((stops[kBid] | stops[kAsk]) & bit) meet(scene, k, stops[kBid] & bit ? kBid : kAsk, now.exchange);
    if (scene.block.moved & bit) quoter.reconsider();
    if (unmatched | (scene.block.moved & bit)) matchBook(scene, k, now.exchange);
    if (mail.reportDue <= now.local) {
      hear(now.local);
      quoter.settleStop(state.trader, now.local);
    }
    if (!quoter.settled & (decisions >> k) & (now.local >= quoter.resumeAt)) {
      if (!(quoter.stopping | quoter.wishHolds)) {
        quoter.wish(c, state.trader, program, scene.origin + k, scene.touchAt(k));
      }
      quoter.send(c.row, state.trader, mail, state.outbox, now.local);
    }
  }

  FXT_FN void receive(const Scene& scene, int k) {
    const i64 now = mail.arrivals[0];
    const int side = mail.pop();
    if (side == kMarketSide) return receiveMarket(now, scene.origin + k - 1);
    Resting quote = quoteOn(side);
    const i32 lots = amend(quote);
    if ((lots > 0) & (scene.open >> k) & !quote.crosses(scene.touchAt(k - 1))) {
      quote.remaining = lots;
      quote.join(c.job, c.row, scene, k, state.taken[side]);
    }
    state.quotes[side] = quote;
    await(side, quote);
    report(now, Report{0, 0, 0, u8(side), true, quote.remaining == 0});
  }

  // amend applies a side's request, less the fills that the maker had not heard of. It returns the lots to place anew.
  FXT_FN i32 amend(Resting& quote) {
    const Amendment request = state.outbox.amendments[quote.side];
    const i32 lots = request.lots - i32(state.filled[quote.side] - request.seen);
    const bool places = quote.amend(request.price, request.isNew | (quote.remaining > 0) ? lots : 0);
    quote.id = request.id, quote.price = request.price;
    quote.credit = places ? request.credit : quote.credit;
    state.ledger.outcome.orders += places;
    return places ? lots : 0;
  }

  FXT_FN void receiveMarket(i64 now, i64 event) {
    state.receiveMarket(c, state.outbox.market, now, event);
    reportFills(now, Report{0, 0, 0, kMarketSide});
  }

  FXT_FN void meet(const Scene& scene, int k, int side, i64 now) {
    Resting quote = quoteOn(side);
    if (const i32 lots = quote.meet(c.job, c.row, scene, k, scene.sheet.records[k].size)) {
      state.fill(c, quote, now, lots, quote.price, true);
      reportQuote(quote, now, lots);
    }
    state.quotes[side].ahead = quote.ahead;
    await(side, quote);
  }

  // matchBook fills the quotes that the other side has reached, and marks the position.
  FXT_FN void matchBook(const Scene& scene, int k, i64 now) {
    const Touch touch = scene.touchAt(k);
    const auto crossed = [&](int side) {
      const Resting quote = quoteOn(side);
      return (quote.remaining > 0) & quote.crosses(touch) & (scene.block.tradable >> k);
    };
    int staysCrossed = false;
    if (crossed(kBid) | crossed(kAsk)) {
      FXT_ROLLED
      for (int side = 0; side < 2; ++side) {
        if (!crossed(side)) continue;
        Resting quote = quoteOn(side);
        state.catchUpAndTake(c, quote, now, scene.origin + k, true);
        if (const i32 lots = state.quotes[side].remaining - quote.remaining) reportQuote(quote, now, lots);
        await(side, quote);
        staysCrossed |= quote.remaining > 0;
      }
    }
    unmatched = staysCrossed;
    state.markAt(c.job, touch);
  }

  FXT_FN void reportQuote(const Order& quote, i64 now, i32 lots) {
    state.quotes[quote.side].remaining = quote.remaining;
    state.filled[quote.side] += lots;
    reportFills(now, Report{0, lots, 0, u8(quote.side), false, quote.remaining == 0});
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
    const u32 unheard = mail.reportsSent - mail.reportsHeard;
    news.due = now + c.row.responseLatency;
    mail.reportDue = unheard == 0 ? news.due : mail.reportDue;
    if (unheard < V::kReports) state.reports[mail.reportsSent++ % V::kReports] = news;
    if (unheard == V::kReports) state.overflowed = true;
  }

  // hear needs a report that is due.
  FXT_FN void hear(i64 now) {
    do {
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
    } while (mail.reportDue <= now);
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
      const int side = mail.pop();
      if (side != kMarketSide) {
        if (arrival <= now || state.outbox.amendments[side].isNew) amend(state.quotes[side]);
      } else if (arrival <= now) {
        receiveMarket(arrival, c.day.dayEnd - 1);
      } else {
        ++state.ledger.outcome.orders;
      }
    }
    mail.link.lastArrival = state.quotes[kBid].remaining = state.quotes[kAsk].remaining = 0;
    if (mail.reportDue != kForever) hear(kForever - 1);
  }
};
