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

// Terms are WriteQuote's operands.
struct Terms {
  double prices[2], sizes[2];
  int stops;
};

// Like Mail, Quoter stays in registers. Its flags fill one each.
template <class V> struct Quoter {
  WorkingOrder working[2];
  // resumeAt is the end of a cooldown, or kForever once that has come.
  i64 cooldown, resumeAt;
  // What the program last asked for. A steady one would ask the same until the touch or the account changes.
  Level wanted[2];
  u32 votes;
  // A pegged program is run once, and its prices are then distances from the touch.
  Terms terms;
  int termsHold;
  int wishHolds;
  // settled is set while deciding again would change nothing.
  int settled, stopping;

  FXT_FN void reconsider() { wishHolds = settled = false; }

  FXT_FN void coolDown(i64 now) { resumeAt = resumeAt <= now ? kForever : resumeAt; }
  FXT_FN bool mayAct() const { return !settled & (resumeAt == kForever); }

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

  // wish brings what is wanted up to date.
  FXT_FN void wish(const Context<V>& c, const Trader<V>& trader, const Program& program, i64 event, Touch touch) {
    if (stopping | wishHolds) return;
    wishHolds = program.steady;
    if (!termsHold) {
      typename Machine<V, true>::Stack stack;
      const Touch origin = program.pegged ? Touch{} : touch;
      const Machine<V, true> machine{c, trader, event, origin};
      const double top = machine.run(c.job.code + program.start, stack, votes);
      if (!program.quotes) {
        const i64 lots = lotsToTarget<V>(c.row, top, trader.known.position);
        wanted[kBid] = Level{touch.bid, u32(greater<i64>(0, lots))};
        wanted[kAsk] = Level{touch.ask, u32(greater<i64>(0, -lots))};
        return;
      }
      const double *prices = stack.values + kQuotePrices, *sizes = stack.values + kQuoteSizes;
      terms = Terms{{prices[kBid], prices[kAsk]}, {sizes[kBid], sizes[kAsk]}, isTrue(stack.values[kQuoteStop])};
      cooldown = top > 0 ? i64(lesser(top, double(kMaxDuration))) : 0;
      termsHold = program.pegged;
    }
    FXT_UNROLLED
    for (int side = 0; side < 2; ++side) {
      const double price = (termsHold ? bestOn(touch, side) : 0) + terms.prices[side];
      wanted[side] = quoteFor(c.row, trader.known.position, touch, side, price, terms.sizes[side]);
    }
    if (terms.stops) {
      wanted[kBid] = wanted[kAsk] = Level{};
      if (!idle(trader)) stopping = true, wishHolds = false;
    }
  }

  // send brings each side to what is wanted, as far as requests in flight allow.
  FXT_FN void send(const Row& row, Trader<V>& trader, Mail& mail, Mailbox& box, i64 now) {
    settled = wishHolds | stopping;
    if (!(differs(kBid) | differs(kAsk) | stopping)) return;
    FXT_UNROLLED
    for (int side = 0; side < 2; ++side) {
      if (!differs(side)) continue;
      box.amendments[side] = amend(trader, side);
      mail.send(row, now, side);
    }
    if (stopping && mayFlatten(row, trader)) {
      box.market = trader.orderAtMarket(-trader.known.position, 0);
      mail.send(row, now, kMarketSide);
    }
  }

  static FXT_FN Level quoteFor(const Row& row, i64 position, Touch touch, int side, double price, double size) {
    double direction = double(directionOf(side));
    double signedPrice = lesser(floor(direction * price), direction * bestOn(touch, 1 - side) - 1);
    double lots = lesser(floor(size), row.maxLots - direction * double(position));
    const bool quotes = (lots >= 1) & (signedPrice >= -0x7fffffff);
    return Level{i32(quotes ? direction * signedPrice : 0), u32(quotes ? lots : 0)};
  }

  FXT_FN bool differs(int side) const {
    const WorkingOrder& order = working[side];
    const i32 price = wanted[side].price, lots = wanted[side].size;
    const bool none = order.id == 0, asWanted = (order.price == price) & (order.remaining == lots);
    return !order.inFlight & ((none & (lots != 0)) | (!none & !asWanted));
  }

  FXT_FN Amendment amend(Trader<V>& trader, int side) {
    WorkingOrder& order = working[side];
    const i32 price = wanted[side].price, lots = wanted[side].size;
    const bool isNew = order.id == 0;
    trader.orders += isNew;
    order.id = isNew ? trader.orders : order.id;
    if (lots != 0) order.price = price, order.remaining = lots;
    order.inFlight = true;
    order.cancelling = lots == 0;
    return Amendment{order.id, price, lots, order.filled, creditOf(votes, side), isNew};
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
