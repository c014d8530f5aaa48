// A backtest's dealings in one market. Mirrors core/sim/instrument.go.
//
// A build includes this once for each instrument, in a namespace whose Strategy says what is asked of that one. So each
// has room and code only for its own orders.

// clang-format off
#include "sim/book_cache.h"
#include "sim/state.h"
#include "sim/ledger.h"
#include "sim/liquidity.h"
#include "sim/fifo.h"
#include "sim/order_tree.h"
#include "sim/resting.h"
#include "sim/inflight.h"
#include "sim/exchange.h"
#include "sim/requests.h"
#include "sim/sizer.h"
#include "sim/manager.h"
#include "sim/saved.h"
// clang-format on

// Its events are the backtest's, unless they are called its own.
struct Instrument {
  using Asked = Self::Asked;
  using Saved = Self::Saved;
  using Storage = Self::Storage;
  using Shared = Self::Shared;
  using Tables = Self::Tables;
  static constexpr int kNumber = Strategy::kNumber;
  static constexpr bool kTrades = Strategy::kTakes || Strategy::kQuotes, kQuotes = Strategy::kQuotes;

  Context c;
  Exchange& exchange;
  OrderManager& manager;

  FXT_FN const Part& part() const { return c.part(); }
  FXT_FN bool has(int event) const { return !kJoint || c.timeline.cached.instruments[event] == kNumber; }
  // nextAt returns its own first event from one on.
  FXT_FN int nextAt(int event) const { return kJoint ? c.timeline.cached.next[kNumber][event] : event; }
  FXT_FN bool isClosedBefore(int own) const { return kJoint && own == int(c.day->end); }
  // dueAt is the exchange time of its first event from one on.
  FXT_FN i64 dueAt(int event) const {
    return kJoint ? c.timeline.cached.exchange[kNumber][event] : c.books.exchangeAt(event);
  }
  FXT_FN i64 quietUntil() const {
    return lesser(exchange.inFlight.quietUntil, lesser(exchange.triggeredAt(c), c.ledger.fundedUntil()));
  }

  FXT_FN void openDay() {
    exchange.book.counts = 0;
    exchange.expireResting(c);
    exchange.inFlight.openDay(c);
    c.ledger.openDay(c);
    manager.openDay(c);
  }

  // findContract moves on to the one that it trades from an event on.
  FXT_FN void findContract(int event) {
    FXT_ROLLED
    while (c.day->rolls && part().next[event] >= c.day->end) c.begin = int((++c.day)->begin);
  }

  // receiveDue applies the stops and requests that its book meets before its next event. It returns false after each of
  // a script's requests, of which there may be any number.
  FXT_FN bool receiveDue(int event, bool runs) {
    if (!kTrades) return true;
    const i64 due = dueAt(event), now = runs ? due : -kNever;
    const int last = kJoint && due == kNever ? -1 : nextAt(event) - 1;
    if (exchange.triggeredAt(c) < now) exchange.sendStops(c, last);
    FXT_ROLLED
    while (exchange.inFlight.arrivesBefore(c, now)) {
      if (!kMarksTogether) c.ledger.markTo(c, last);
      exchange.receive(c, last);
      if (Strategy::kScript) return false;
    }
    return true;
  }

  FXT_FN void applyEvent(int event, int changes) {
    if (!kTrades || !has(event)) return;
    const int own = nextAt(event);
    if (Strategy::kFunds && c.ledger.fundedUntil() < c.books.exchangeAt(own))
      c.ledger.markTo(c, own - 1), c.ledger.settle(c, c.books.exchangeAt(own));
    if (Strategy::kDefersMarks) {
      if (kInStep && c.ledger.unmarked) c.ledger.mark(c, own), c.tables.lastMarked = own;
      return;
    }
    const int matters = kQuotes ? kRunStarts | exchange.watched : kMoved;
    if (!Strategy::kScript && ((changes & matters) | c.ledger.unmarked) == 0) return;
    if (exchange.rests() & changes & kTradable) exchange.applyEvent(c, own, changes);
    if (exchange.holdsStops(c)) exchange.watchTrade(c, own);
    if (changes & kMoved || c.ledger.unmarked) c.ledger.mark(c, own);
  }

  // watchedChanges returns those by which its own events can matter.
  FXT_FN int watchedChanges() const {
    const int every = (kTrades && c.ledger.unmarked) | (kCountsBehind && isFifo(c) && exchange.rests());
    const bool watchesMoves = !Strategy::kDefersMarks || Strategy::kOnlyReadsTouch;
    return every * kTradable | watchesMoves * kMoved |
           (exchange.rests() | exchange.holdsStops(c) ? kRunStarts | exchange.watched : 0);
  }

  // close follows the last event of its day or contract. If the trader goes on in other markets, it is told of the
  // orders that end. If it has closed already, its requests only expire.
  FXT_FN void close(bool isOpen, bool goesOn) {
    const int last = int(c.day->end - c.market.origin) - 1;
    const i64 now = isOpen ? c.market.exchange[last] : -kNever;
    InFlight& inFlight = exchange.inFlight;
    if (exchange.triggeredAt(c) != kNever) exchange.sendStops(c, last);
    // What a script sends after the last day meets no book either.
    FXT_ROLLED
    while (kTrades && inFlight.hasRequest(c, c.day->endsData ? kNever : now) && !(goesOn && inFlight.quietUntil > now))
      exchange.receive(c, last, now);
    if (!isOpen) return;
    if (goesOn) exchange.reportResting(c, now);
    exchange.expireResting(c);
    if (!kSendsReports) OrderManager::learnFromLedger(c);
    if (kTrades && (c.row.flattenAtClose || c.day->endsContract)) exchange.closePosition(c, last);
    if (!kSendsReports) OrderManager::learnFromLedger(c);
    c.ledger.mark(c, last, true);
    if (!Strategy::kRolls || !c.day->rolls) return c.ledger.closeDay(c, last);
    exchange.book.counts = 0;
    FXT_ROLLED
    while (kTrades && inFlight.hasRequest(c, now))
      exchange.receive(c, -1);  // they were not meant for the next contract
  }

  FXT_FN i32 lastWanted(int kind, int index) const {
    return (kind == kVarQuotePrice ? manager.last.prices : manager.last.lots)[slotOf(index)];
  }

  // read gives a variable that can change at any decision. lookbacks has the event that each leads to.
  FXT_FN double read(int kind, int index, Moment at, const int* lookbacks) const {
    if (kind == kVarQueueAhead) {
      const WorkingOrder w = workingAt(c, slotOf(index));
      return w.id != 0 && !w.inFlight ? exchange.aheadOf(c, slotOf(index), w.id, nextAt(at.event + 1) - 1)
                                      : notANumber();
    }
    int event = kJoint ? part().shown[at.event] : at.event;
    if (kind == kVarPast) {
      const int past = lookbacks[index >> 9];
      event = kJoint ? greater(part().shown[past], lesser(int(c.day->firstTradable), event)) : past;
      kind = kVarBid + (index >> 5 & 15), index &= 31;
    } else if ((kind == kVarTradePrice || kind == kVarTradeSize) && (at.between || !has(at.event))) {
      return 0;
    }
    const double value = bookValue(c.market, kind, index, kJoint ? greater(0, event) : event);
    return kJoint && event < 0 ? notANumber() : value;
  }
};
