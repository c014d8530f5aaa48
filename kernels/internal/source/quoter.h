// A policy that rests orders: quotes, or passive execution. Mirrors core/sim/quoting.go, which states the rules.
#pragma once

#include "mail.h"
#include "trader.h"

struct WorkingOrder {
  i64 id;
  i32 price, remaining;
  u32 filled;
  int inFlight, cancelling;
};

// The places of WriteQuote's operands in the stack. The cooldown is on top.
constexpr int kQuotePrices = 1, kQuoteSizes = 3, kQuoteStop = 5;

// Like Mail, Quoter stays in registers. Its flags fill one each.
template <class V> struct Quoter {
  WorkingOrder working[2];
  i64 cooldown, resumeAt;
  // What the program last asked for. A steady one would ask the same until the touch or the account changes.
  Level wanted[2];
  u32 votes;
  int wishHolds;
  // settled is set while deciding again would change nothing.
  int settled, stopping;

  FXT_FN void reconsider() { wishHolds = settled = false; }

  FXT_FN void hear(const Report& report) {
    settled = false;
    FXT_UNROLLED
    for (int side = 0; side < 2; ++side) {
      WorkingOrder& order = working[side];
      const bool own = report.side == side;
      order.remaining -= own ? report.filled : 0;
      order.filled += own ? report.filled : 0;
      if (own & report.finished) order.id = 0;
      if (own & report.answers) order.inFlight = order.cancelling = false;
    }
  }

  FXT_FN void closeDay(const Trader<V>& trader, i64 now) {
    reconsider();
    for (WorkingOrder& order : working) order.id = order.inFlight = order.cancelling = 0;
    settleStop(trader, now);
  }

  FXT_FN void decide(const Context<V>& c, Trader<V>& trader, const Program& program, Mail& mail, const Moment& at) {
    const i64 now = at.local;
    if (!stopping & !wishHolds) {
      if (now < resumeAt) return;
      wish(c, trader, program, at);
      wishHolds = program.steady & !stopping;
    }
    FXT_UNROLLED
    for (int side = 0; side < 2; ++side) {
      if (keep(trader, side, mail.amendments[side])) mail.send(c.row, now, side);
    }
    if (stopping && mayFlatten(c.row, trader)) {
      mail.market = trader.orderAtMarket(-trader.known.position, 0);
      mail.send(c.row, now, kMarketSide);
    }
    settled = wishHolds | stopping;
  }

  FXT_FN void wish(const Context<V>& c, const Trader<V>& trader, const Program& program, const Moment& at) {
    const Touch touch = at.touch;
    typename Machine<V, true>::Stack stack;
    const double top = Machine<V, true>{c, trader, at}.run(c.job.code + program.start, stack, votes);
    if (!program.quotes) {
      i64 lots = trader.lotsToTarget(c.row, top);
      wanted[kBid] = Level{touch.bid, u32(greater<i64>(0, lots))};
      wanted[kAsk] = Level{touch.ask, u32(greater<i64>(0, -lots))};
      return;
    }
    FXT_UNROLLED
    for (int side = 0; side < 2; ++side) {
      double price = stack.values[kQuotePrices + side], size = stack.values[kQuoteSizes + side];
      wanted[side] = quoteFor(c.row, trader.known.position, touch, side, price, size);
    }
    if (!isTrue(stack.values[kQuoteStop])) return;
    wanted[kBid] = wanted[kAsk] = Level{};
    if (idle(trader)) return;
    stopping = true;
    cooldown = top > 0 ? i64(lesser(top, double(kMaxDuration))) : 0;
  }

  static FXT_FN Level quoteFor(const Row& row, i64 position, Touch touch, int side, double price, double size) {
    double direction = double(directionOf(side));
    double signedPrice = lesser(floor(direction * price), direction * bestOn(touch, 1 - side) - 1);
    double lots = lesser(floor(size), row.maxLots - direction * double(position));
    const bool quotes = (lots >= 1) & (signedPrice >= -0x7fffffff);
    return Level{i32(quotes ? direction * signedPrice : 0), u32(quotes ? lots : 0)};
  }

  // keep writes the request that brings a side to what is wanted, if one is to be sent.
  FXT_FN bool keep(Trader<V>& trader, int side, Amendment& request) {
    WorkingOrder& order = working[side];
    const i32 price = wanted[side].price, lots = wanted[side].size;
    const bool isNew = order.id == 0;
    if (order.inFlight | (isNew ? lots == 0 : (order.price == price) & (order.remaining == lots))) return false;
    if (isNew) order.id = ++trader.orders;
    if (lots != 0) order.price = price, order.remaining = lots;
    order.inFlight = true;
    order.cancelling = lots == 0;
    request = Amendment{order.id, price, lots, order.filled, creditOf(votes, side), isNew};
    return true;
  }

  FXT_FN bool mayFlatten(const Row& row, const Trader<V>& trader) const {
    if (trader.known.position == 0 || trader.waiting) return false;
    const auto isClear = [&](const WorkingOrder& order) {
      return order.id == 0 || (order.cancelling && order.remaining <= row.maxLots);
    };
    return trader.known.position < 0 ? isClear(working[kBid]) : isClear(working[kAsk]);
  }

  FXT_FN void settleStop(const Trader<V>& trader, i64 now) {
    if (stopping && idle(trader)) {
      stopping = false;
      resumeAt = now + cooldown;
    }
  }

  FXT_FN bool idle(const Trader<V>& trader) const {
    const WorkingOrder &bid = working[kBid], &ask = working[kAsk];
    return trader.known.position == 0 && !trader.waiting && (bid.id | ask.id | bid.inFlight | ask.inFlight) == 0;
  }
};
