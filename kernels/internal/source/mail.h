// A maker's requests and reports on their way. It has at most one request in flight for each side, and one market
// order.
#pragma once

#include "exchange.h"

constexpr int kMarketSide = 2;

// Amendment places, modifies or, without lots, cancels a side's quote.
struct Amendment {
  i64 id;
  i32 price, lots;
  // seen counts the lots that the maker knew the side to have filled, and wraps around.
  u32 seen, credit;
  int isNew;
};

// A report of fills has a Statement as well.
struct Report {
  i64 due;
  i32 filled;
  u8 closedCredit;
  u8 side;
  bool answers, finished;

  FXT_FN bool hasStatement() const { return (filled != 0) | (side == kMarketSide); }
};

// Mailbox is in shared memory. It holds what the requests in flight ask for, and the reports.
struct Mailbox {
  Amendment amendments[2];
  Order market;
  Report reports[Maker::kReports];
};

// Mail's array is indexed only by constants, so that it can stay in registers.
struct Mail {
  Link link;
  // The requests in flight, oldest first: their times of arrival, then kForever, and their sides, two bits each.
  i64 arrivals[3];
  u32 sides;
  int flying;
  // reportDue is the oldest report's, or kForever.
  i64 reportDue;
  u32 reportsSent, reportsHeard;

  FXT_FN void start() { arrivals[0] = arrivals[1] = arrivals[2] = reportDue = kForever; }

  FXT_FN void send(const Row& row, i64 now, int side) {
    const i64 arrival = link.send(row, now);
    FXT_UNROLLED
    for (int k = 0; k < 3; ++k) arrivals[k] = k == flying ? arrival : arrivals[k];
    sides |= side << 2 * flying++;
  }

  // pop returns the side of the oldest request.
  FXT_FN int pop() {
    const int side = sides & 3;
    arrivals[0] = arrivals[1], arrivals[1] = arrivals[2], arrivals[2] = kForever;
    sides >>= 2;
    --flying;
    return side;
  }

  // report returns false if there is no room.
  FXT_FN bool report(Mailbox& box, const Report& news) {
    const u32 unheard = reportsSent - reportsHeard;
    reportDue = unheard == 0 ? news.due : reportDue;
    if (unheard < Maker::kReports) box.reports[reportsSent++ % Maker::kReports] = news;
    return unheard < Maker::kReports;
  }

  FXT_FN Report popReport(const Mailbox& box) {
    const Report oldest = box.reports[reportsHeard++ % Maker::kReports];
    const i64 nextDue = box.reports[reportsHeard % Maker::kReports].due;
    reportDue = reportsHeard == reportsSent ? kForever : nextDue;
    return oldest;
  }
};
