// A backtest whose policy rests an order on each side. A lone warp waits for every load and every branch. So most of
// what an event touches is in registers, and conditions are joined by & and |, which do not branch.
#pragma once

#include "backtest.h"
#include "quoter.h"
#include "quotes.h"
#include "sleepers.h"

// Desk is the part of a maker's state that is copied to registers for the length of a segment.
struct Desk {
  Mail mail;
  Quoter<Maker> quoter;
  // The ledger holds the statement of this report, as no fill has come since.
  u32 latestStatement;
  // unmatched is set if the next event must be matched and marked, even without a move of the touch.
  int unmatched;
};

template <> struct Cold<Maker> {
  HorizonRecord records[kMaxHorizons];
  Statement statements[Maker::kReports];
  Desk desk;
};

struct Makers : Desk {
  struct State : Backtest<Maker> {
    Trader<Maker> trader;
    Mailbox mailbox;
    Resting orders[2];
    // filled counts each side's lots, and wraps around.
    u32 filled[2];
    u64 padding;
  };
  static_assert(sizeof(State) % 16 == 8, "the lanes' states would share banks of shared memory");
  using Shared = Page<1>;
  static constexpr int kLanes = 1;

  const Context<Maker>& c;
  State& state;
  const Program program;
  Quotes quotes;
  // decisions has the events of the block at which the policy may decide.
  u32 decisions;
  // page is null unless its prospects are of this row's kind of queue.
  const Shared* page = nullptr;

  FXT_FN Makers(const Context<Maker>& c, State& state)
      : Desk(c.cold.desk), c(c), state(state), program(c.job.programs[c.row.program]), quotes{state.orders} {}

  static FXT_FN void start(const Context<Maker>& c, State& state) {
    state.trader.sizer.start(c);
    state.orders[kAsk].side = kAsk;
    c.cold.desk = Desk{};
    c.cold.desk.mail.start();
  }

  static FXT_FN void run(const Context<Maker>& given, Shared& page, State*, State& state, bool runs) {
    const Segment day = given.day;
    const Context<Maker> c{given.job, given.row, day, given.params, given.cold};
    Makers maker(c, state);
    const int queueKind = warpShuffleInt(queueKindOf(c.row), 0);
    if (queueKind == queueKindOf(c.row)) maker.page = &page;
    sleepThrough<true>(c.job, day, page, maker, runs, queueKind);
    if (runs) c.cold.desk = maker;
  }

  FXT_FN void enter(const Scene& scene) {
    quotes.enter(scene);
    decisions = scene.block.tradable;
    if (c.row.stride != 1) decisions &= strides(scene);
  }

  // strides returns the events of a block that are a whole number of strides into the day.
  FXT_FN u32 strides(const Scene& scene) const {
    const u32 stride = c.row.stride, first = lowestBit(scene.events);
    const u32 past = u32(scene.origin + first - c.day.dayBegin) % stride;
    u32 events = 0;
    for (u32 k = first + (past == 0 ? 0 : stride - past); k < kBlockEvents; k += stride) events |= 1u << k;
    return events;
  }

  FXT_FN Alarm doze(const Scene& scene) {
    const u32 stops = quotes.runAhead(c.row, scene);
    const u32 restless = (unmatched ? scene.block.tradable : 0) | (quoter.mayAct() ? decisions : 0);
    return Alarm{stops | restless, mail.arrivals[0], lesser(mail.reportDue, quoter.resumeAt)};
  }

  // step is the loop of the rules for the block's event k.
  FXT_FN void step(const Scene& scene, int k) {
    const Times now = scene.sheet.times[k];
    while (mail.arrivals[0] < now.exchange) receive(scene, k);
    while (has(quotes.bidStirs | quotes.askStirs, k))
      meet(scene, k, has(quotes.bidStirs, k) ? kBid : kAsk, now.exchange);
    if (has(scene.block.moved, k)) quoter.reconsider();
    if (unmatched | has(scene.block.moved, k)) matchBook(scene, k, now.exchange);
    if (mail.reportDue <= now.local) {
      hear(now.local);
      quoter.settleStop(state.trader, now.local);
    }
    quoter.coolDown(now.local);
    if (quoter.mayAct() & has(decisions, k)) {
      quoter.wish(c, state.trader, program, scene.origin + k, scene.touchAt(k));
      quoter.send(c.row, state.trader, mail, state.mailbox, now.local);
    }
  }

  FXT_FN void receive(const Scene& scene, int k) {
    const i64 now = mail.arrivals[0];
    const int side = mail.pop();
    if (side == kMarketSide) return receiveMarket(now, scene.origin + k - 1);
    Resting quote = quotes.on(side);
    const i32 lots = amend(quote);
    if ((lots > 0) & has(scene.open, k) & !quote.crosses(scene.touchAt(k - 1))) {
      quote.remaining = lots;
      quote.join(c.job, c.row, scene, k, state.taken[side]);
      if (page) quote.follow(page->prospects[0][side][k], scene, k);
    }
    state.orders[side] = quote;
    quotes.await(quote);
    report(now, Report{0, 0, 0, u8(side), true, quote.remaining == 0});
  }

  // amend applies a side's request, less the fills that the maker had not heard of. It returns the lots to place anew.
  FXT_FN i32 amend(Resting& quote) {
    const Amendment request = state.mailbox.amendments[quote.side];
    const i32 lots = request.lots - i32(state.filled[quote.side] - request.seen);
    const bool places = quote.amend(request.price, request.isNew | (quote.remaining > 0) ? lots : 0);
    quote.id = request.id, quote.price = request.price;
    quote.credit = places ? request.credit : quote.credit;
    state.ledger.outcome.orders += places;
    return places ? lots : 0;
  }

  FXT_FN void receiveMarket(i64 now, i64 event) {
    state.receiveMarket(c, state.mailbox.market, now, event);
    reportFills(now, Report{0, 0, 0, kMarketSide});
  }

  FXT_FN void meet(const Scene& scene, int k, int side, i64 now) {
    Resting quote = quotes.on(side);
    if (const i32 lots = quote.meet(c.job, c.row, scene, k, scene.sheet.records[k].size)) {
      state.fill(c, quote, now, lots, quote.price, true);
      noteFills(quote, now, lots);
    }
    state.orders[side].ahead = quote.ahead;
    quotes.await(quote);
  }

  // matchBook fills the quotes that the other side has reached, and marks the position.
  FXT_FN void matchBook(const Scene& scene, int k, i64 now) {
    const Touch touch = scene.touchAt(k);
    int staysCrossed = false;
    if (has(scene.block.tradable, k) & (quotes.crosses(kBid, touch) | quotes.crosses(kAsk, touch))) {
      FXT_ROLLED
      for (int side = 0; side < 2; ++side) {
        if (!quotes.crosses(side, touch)) continue;
        Resting quote = quotes.on(side);
        state.catchUpAndTake(c, quote, now, scene.origin + k, true);
        if (const i32 lots = state.orders[side].remaining - quote.remaining) noteFills(quote, now, lots);
        quotes.await(quote);
        staysCrossed |= quote.remaining > 0;
      }
    }
    unmatched = staysCrossed;
    state.markAt(c.job, touch);
  }

  FXT_FN void noteFills(const Order& quote, i64 now, i32 lots) {
    state.orders[quote.side].remaining = quote.remaining;
    state.filled[quote.side] += lots;
    reportFills(now, Report{0, lots, 0, u8(quote.side), false, quote.remaining == 0});
  }

  FXT_FN void reportFills(i64 now, Report news) {
    latestStatement = mail.reportsSent;
    c.cold.statements[latestStatement % Maker::kReports] = state.ledger;
    news.closedCredit = state.ledger.takeClosedCredit();
    report(now, news);
    unmatched = true;
  }

  FXT_FN void report(i64 now, Report news) {
    news.due = now + c.row.responseLatency;
    if (!mail.report(state.mailbox, news)) state.overflowed = true;
  }

  // hear needs a report that is due.
  FXT_FN void hear(i64 now) {
    do {
      const u32 number = mail.reportsHeard;
      const Report news = mail.popReport(state.mailbox);
      quoter.hear(news);
      if (!news.hasStatement()) continue;
      Statement statement = state.ledger;
      if (number != latestStatement) statement = c.cold.statements[number % Maker::kReports];
      state.trader.hear(c, statement, news.closedCredit);
      if (news.side == kMarketSide) state.trader.waiting = false;
      quoter.reconsider();
    } while (mail.reportDue <= now);
  }

  static FXT_FN void closeDay(const Context<Maker>& c, State& state, i64 now) {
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
        if (arrival <= now || state.mailbox.amendments[side].isNew) amend(state.orders[side]);
      } else if (arrival <= now) {
        receiveMarket(arrival, c.day.dayEnd - 1);
      } else {
        ++state.ledger.outcome.orders;
      }
    }
    mail.link.lastArrival = state.orders[kBid].remaining = state.orders[kAsk].remaining = 0;
    if (mail.reportDue != kForever) hear(kForever - 1);
  }
};
