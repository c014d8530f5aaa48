// The true account and the sums behind the statistics. Mirrors core/sim/ledger.go, which states the rules.
#pragma once

#include "market.h"

FXT_FN double toCurrency(i64 twiceMoney) { return double(twiceMoney) / (2.0 * kMoneyScale); }

// Marks sums up a run of marks of equity.
struct Marks {
  i64 peak, drawdown, trough = kForever;

  FXT_FN void add(i64 equity) {
    peak = greater(peak, equity);
    drawdown = greater(drawdown, peak - equity);
    trough = lesser(trough, equity);
  }

  // then joins a later run, which began from a peak no higher than this one's.
  FXT_FN Marks then(const Marks& later) const {
    const i64 across = peak - lesser(peak, later.trough);
    return Marks{greater(peak, later.peak), greater(greater(drawdown, later.drawdown), across),
                 lesser(trough, later.trough)};
  }
};

struct Account {
  i64 position;
  u64 base;  // unsigned because it may wrap around
  double entry;
  i64 since;

  FXT_FN i64 twiceEquity(const Launch& job, i64 twiceMid) const {
    return i64(base + u64(position) * u64(job.tickValue) * u64(twiceMid));
  }

  // markEvents marks a run of events without a fill. After its first, equity changes only where the touch moves.
  FXT_FN void markEvents(const Launch& job, i64 first, i64 end, Marks& marks) const {
    if (position == 0) return marks.add(i64(base));
    const u64 perHalfTick = u64(position) * u64(job.tickValue);
    i64 block = blockOf(first);
    for (u32 moves = (job.blocks[block].moved | bitsFrom(first) ^ bitsFrom(first) << 1) & bitsFrom(first);;) {
      FXT_ROLLED
      for (moves &= bitsBefore(block, end); moves != 0; moves &= moves - 1) {
        marks.add(i64(base + perHalfTick * u64(twiceMid(job.touches[block * kBlockEvents + lowestBit(moves)]))));
      }
      if (++block * kBlockEvents >= end) break;
      moves = job.blocks[block].moved;
    }
  }
};

// Statement is what a report of fills tells. closedPoints is the result of the latest round trip.
struct Statement : Account {
  double closedPoints;
};

struct Fill {
  i64 time, order, lots;
  i32 price;
  int side;
  bool maker;
};

FXT_FN u64 digestWord(u64 digest, u64 word) { return ((digest << 5 | digest >> 59) ^ word) * 0x100000001b3; }

FXT_FN void addTo(Moments& moments, double value) {
  if (moments.count++ == 0) moments.first = value;
  double distance = value - moments.first;
  moments.sum += distance;
  moments.squares += distance * distance;
}

struct Ledger : Statement {
  Outcome outcome;
  i64 cash, fees, peakLots;
  i64 peakEquity, dayStart, exposedSince;
  u32 credit, closedCredit;

  FXT_FN u32 takeClosedCredit() {
    const u32 taken = closedCredit;
    closedCredit = 0;
    return taken;
  }

  FXT_FN void book(const Launch& job, const Row& row, const Fill& fill, u32 orderCredit) {
    const Fee& rates = fill.maker ? row.maker : row.taker;
    double perLot = rates.perLot;
    if (rates.bps != 0) perLot += fabs(double(fill.price)) * double(job.tickValue) * rates.bps / 10000;
    double fee = round(double(fill.lots) * perLot);
    if (!(fabs(fee) < double(kMaxMoney))) {
      outcome.status = kMoneyOverflow;
      fee = 0;
    }
    count(fill, i64(fee));

    i64 lotsLeft = fill.lots, feeLeft = i64(fee);
    do {
      i64 lots = lotsLeft, share = feeLeft;
      i64 against = -directionOf(fill.side) * position;
      if (against > 0 && against < lots) {
        share = i64(round(fee * double(against) / double(lots)));
        lots = against;
      }
      trade(job, fill, lots, share, orderCredit);
      lotsLeft -= lots;
      feeLeft -= share;
    } while (lotsLeft > 0);
    base = 2 * (u64(outcome.pnl - fees) + u64(cash) * u64(job.tickValue));
  }

  FXT_FN void count(const Fill& fill, i64 fee) {
    ++outcome.fills;
    outcome.lots += fill.lots;
    if (fill.maker) outcome.makerLots += fill.lots;
    outcome.fees += fee;
    u64 digest = digestWord(outcome.fillDigest, fill.time);
    digest = digestWord(digest, u64(fill.order) << 2 | fill.side << 1 | fill.maker);
    outcome.fillDigest = digestWord(digest, u64(fill.lots) << 32 | u32(fill.price));
  }

  FXT_FN void trade(const Launch& job, const Fill& fill, i64 lots, i64 fee, u32 orderCredit) {
    i64 direction = directionOf(fill.side), held = direction * position;
    if (held == 0) {
      since = exposedSince = fill.time;
      credit = orderCredit;
      entry = fill.price;
    } else if (held > 0) {
      entry += (double(fill.price) - entry) * double(lots) / double(held + lots);
    }
    position += direction * lots;
    cash -= direction * lots * fill.price;
    fees += fee;
    peakLots = greater(peakLots, held + lots);
    checkRange(job);
    if (position == 0) closeTrip(job, fill.time);
  }

  FXT_FN void checkRange(const Launch& job) {
    double ticks = double(cash), lots = double(position);
    double swing = greater(fabs(ticks + lots * job.lowestMid), fabs(ticks + lots * job.highestMid));
    double equity = swing * double(job.tickValue) + fabs(double(outcome.pnl - fees));
    // kMaxMoney is a power of two, so the bits of all the sums can be tested at once.
    u64 sums = outcome.grossWin | outcome.grossLoss | magnitude(outcome.fees) | magnitude(fees) | magnitude(cash);
    if (equity >= double(kMaxMoney) || sums >= u64(kMaxMoney)) outcome.status = kMoneyOverflow;
  }

  FXT_FN void closeTrip(const Launch& job, i64 now) {
    i64 pnl = i64(u64(cash) * u64(job.tickValue) - u64(fees));
    outcome.pnl += pnl;
    ++outcome.trips;
    addTo(outcome.tripPnl, double(pnl));
    outcome.exposure += now - exposedSince;
    if (pnl > 0) {
      ++outcome.wins;
      outcome.grossWin += pnl;
    } else if (pnl < 0) {
      ++outcome.losses;
      outcome.grossLoss -= pnl;
      outcome.lossSquares += double(pnl) * double(pnl);
    }
    closedCredit = credit;
    if (credit != 0) {
      closedPoints = double(pnl) / job.pointValue;
      if (peakLots > 1) closedPoints /= double(peakLots);
    }
    since = now;
    cash = fees = peakLots = 0;
  }

  FXT_FN void mark(i64 equity) {
    peakEquity = greater(peakEquity, equity);
    outcome.twiceDrawdown = greater(outcome.twiceDrawdown, peakEquity - equity);
  }

  FXT_FN void markEvents(const Launch& job, i64 first, i64 end) {
    Marks marks{peakEquity, outcome.twiceDrawdown};
    Account::markEvents(job, first, end, marks);
    peakEquity = marks.peak, outcome.twiceDrawdown = marks.drawdown;
  }

  FXT_FN void openDay(i64 now) {
    exposedSince = now;
    if (position == 0) since = kNever;
  }

  FXT_FN void closeDay(i64 now, i64 equity) {
    mark(equity);
    if (position != 0) outcome.exposure += now - exposedSince;
    addTo(outcome.dayPnl, double(equity - dayStart) / 2);
    dayStart = equity;
  }
};
