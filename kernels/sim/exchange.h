// Matches our orders against the market's events. Mirrors exchange.go, resting.go, stops.go and close.go in core/sim.

FXT_FN int sideOf(i64 signedLots) { return signedLots < 0 ? kAsk : kBid; }

struct Exchange {
  InFlight inFlight;
  Liquidity book;
  RestingOrders bids, asks;
  // watched has the changes, beside those that start a run, that can move a queue. It has kTradable if an order is
  // crossed.
  int watched;

  // A group is copied out and back, since indexing would move them all from registers to memory.
  FXT_FN RestingOrders resting(const Context& c, int group) const {
    RestingOrders orders = bids;
    if (group == kAsks) orders = asks;
    if (kHoldsStops && group >= kSellStops) static_cast<OrderList&>(orders) = c.lists.stops[group & 1];
    return orders;
  }

  FXT_FN void putBack(const Context& c, int group, const RestingOrders& orders) {
    if (group == kBids) bids = orders;
    if (group == kAsks) asks = orders;
    if (kHoldsStops && group >= kSellStops) c.lists.stops[group & 1] = orders;
  }

  FXT_FN bool rests() const { return bids.size() | asks.size(); }
  FXT_FN bool holdsStops(const Context& c) const {
    return kHoldsStops && (c.lists.stops[kBid].count | c.lists.stops[kAsk].count);
  }
  FXT_FN i64 triggeredAt(const Context& c) const { return kHoldsStops ? c.lists.triggeredAt : kNever; }

  FXT_FN void expireResting(const Context& c) {
    bids.clear(), asks.clear(), watched = 0;
    if (kHoldsStops) c.lists.stops[kBid] = c.lists.stops[kAsk] = OrderList{}, c.lists.triggeredAt = kNever;
  }

  // reportResting tells of the end of each order that is about to expire.
  FXT_FN void reportResting(const Context& c, i64 now) {
    FXT_ROLLED
    for (int group = 0; kSlots > 0 && group < (kHoldsStops ? kGroups : kSellStops); ++group) {
      const RestingOrders orders = resting(c, group);
      FXT_ROLLED
      for (int k = 0; k < orders.size(); ++k)
        inFlight.report(c, now, c.ledger, kLadder ? orders.at(c, group, k).label : group, 0, true);
    }
  }

  // receive handles the oldest request, which arrives after an event. That is before the day's first if the market is
  // closed. A request that arrives after the last exchange time only counts.
  FXT_FN void receive(const Context& c, int event, i64 lastTime = kNever) {
    Slot r;
    const i64 request = inFlight.scripted;
    const Request* scripted = c.job.script + request;
    const int slot = inFlight.takeRequest(c, r);
    const bool takes = Strategy::kScript ? scripted->market : Strategy::kTakes && (!kSlots || slot == kTakingSlot);
    const bool isRejected = Strategy::kRecorded && r.action & kRejected;
    const bool isNew = (takes && !Strategy::kScript) || r.action == (isRejected ? kRejected | kNew : kNew);
    if (r.time > lastTime) {
      c.ledger.orders += isNew;
      if (!Strategy::kScript) inFlight.answer(c, slot, kNever, false);
      return;
    }
    if (isRejected) {  // its whole round trip has passed
      c.ledger.orders += isNew;
      if (!Strategy::kScript) inFlight.answer(c, slot, inFlight.inTurn(r.time), isNew), inFlight.surprises = true;
      return;
    }
    RestingOrders orders = resting(c, r.group);
    Order o{0, r.order, 0, r.lots};
    o.label = Strategy::kScript ? scripted->tif : slot;
    bool rests = false;
    const bool places = isNew || amend(c, r, request, orders, o, rests);
    o.price = !takes || (Strategy::kLimits && !Strategy::kScript) ? r.price : i32(directionOf(r.group) * 0x7fffffff);
    if (!Strategy::kScript && !kLadder) o.label = Strategy::kLearns ? r.tag : 0;
    if (kCountsBehind && places) c.reports.behind[slot] = Behind{0, event};
    if (place(c, r, places, takes, o, event)) {
      orders.insert(c, r.group, kHoldsStops && r.group >= kSellStops ? o : queued(c, r.group, o, event), request);
      rests = true;
    }
    if (!takes) putBack(c, r.group, orders);
    if (Strategy::kScript) return;
    if (takes) inFlight.report(c, r.time, c.ledger);
    inFlight.answer(c, slot, inFlight.dueAfter(c, r.time), !rests);
    if (kSlots > 0) inFlight.surprises |= takes || rests == (r.action == kCancel);
  }

  // amend returns whether it leaves in o an order to place.
  FXT_FN bool amend(const Context& c, const Slot& r, i64 request, RestingOrders& orders, Order& o, bool& rests) {
    const int k = orders.find(c, r.group, r.order, request);
    if (RestingOrders::kSeveral && k < 0) return false;
    o = orders.at(c, r.group, k);
    const i64 lots = Strategy::kScript ? r.lots : r.lots - i64(u32(o.filled - r.seen));
    const bool cancels = (k < 0) | (r.action == kCancel) | (lots <= 0);
    rests = !cancels & (r.price == o.price) & (i32(lots) <= o.remaining);
    o.remaining = lots;
    if (rests) orders.set(c, r.group, k, o);
    if (!rests & (k >= 0)) orders.remove(c, r.group, k);
    return !rests & !cancels;
  }

  // place returns whether what is left of the order is to rest. It has few branches, which would part the lanes.
  FXT_FN bool place(const Context& c, const Slot& r, bool places, bool takes, Order& o, int event) {
    c.ledger.orders += places;
    const int side = r.group, shown = kInStep ? event : greater(0, event);
    const bool isAccepted = places & (event >= c.begin) & c.books.tradesAt(shown);
    if (kHoldsStops && r.group >= kSellStops) return isAccepted;
    if (Strategy::kScript ? o.label == kPostOnly : !takes)
      return isAccepted & !atLeastAsGood(side, o.price, bestOn(c.books.touchAt(shown), 1 - side));
    if (!isAccepted) return false;
    if (Strategy::kScript && o.label == kFOK && availableTo(c, side, o, event) < o.remaining) return false;
    take(c, side, o, event, r.time, false);
    return o.remaining > 0 && !takes && Strategy::kScript && o.label != kIOC;
  }

  // queued returns an order at the back of its queue.
  FXT_FN Order queued(const Context& c, int side, Order o, int event) {
    if (Strategy::kFifo) o.joinedAfter = event, o.ahead = 0;
    if (isFifo(c)) return o;
    const bool mayBeTaken = c.books.mayHaveUsed(event) | (book.count(side) != 0);
    const u32 least = leastOf(c, side, o, event, movesAhead(c));
    o.ahead = c.queueModel == kFront ? 0 : least;
    if (!mayBeTaken & (least != kNotNear)) return o;
    int depth = 0;
    const i64 shown = c.books.shown(event, side, o.price, depth, !movesAhead(c));
    i64 lots = shown;
    if (mayBeTaken) book.moveTo(c, side, event), lots = book.available(c, event, side, o.price, shown);
    o.ahead = c.queueModel == kFront ? 0 : shown == kUnknown ? kUnknown : lots;
    watched |= moveAhead(c, side, o, event, least);
    return o;
  }

  FXT_FN i64 availableTo(const Context& c, int side, const Order& o, int event) {
    book.moveTo(c, 1 - side, event);
    i64 lots = 0;
    FXT_ROLLED
    for (int k = 0; k < kMaxDepth; ++k) {
      const Level level = levelsAt(c.market, event, 1 - side)[k];
      if (level.size == 0 || !atLeastAsGood(side, o.price, level.price)) break;
      lots += book.available(c, event, 1 - side, level.price, level.size);
    }
    return lots;
  }

  FXT_FN void take(const Context& c, int side, Order& o, int event, i64 now, bool maker) {
    book.moveTo(c, 1 - side, event);
    FXT_ROLLED
    for (int k = 0; k < kMaxDepth && o.remaining > 0; ++k) {
      const Level level = levelsAt(c.market, event, 1 - side)[k];
      if (level.size == 0 || !atLeastAsGood(side, o.price, level.price)) return;
      const i64 lots = lesser<i64>(o.remaining, book.available(c, event, 1 - side, level.price, level.size));
      if (lots == 0) continue;
      book.take(c, event, 1 - side, level.price, lots);
      fill(c, o, Fill{now, o.id, lots, maker ? o.price : level.price, side, maker});
    }
  }

  FXT_FN void fill(const Context& c, Order& o, const Fill& made) {
    o.remaining -= made.lots, o.filled += made.lots;
    enter(c, made, o.label);
  }

  FXT_FN void enter(const Context& c, const Fill& made, int tag) {
    c.ledger.book(c, made, tag);
    if (Strategy::kHasFill) inFlight.reportFill(c, made, c.ledger);
  }

  FXT_FN bool reaches(const Context& c, int side, const RestingOrders& orders, i32 price) const {
    if (Strategy::kScript && orders.size() == 0) return false;
    return (orders.size() > 0) & atLeastAsGood(side, orders.at(c, side, 0).price, price);
  }

  // applyEvent lets a tradable event's trade, then its book, act on the resting orders.
  FXT_FN void applyEvent(const Context& c, int event, int changes) {
    if ((changes ^ changes >> 1) & kTraded) applyTrade(c, changes & kTraded ? kBid : kAsk, event);
    const Touch touch = c.books.touchAt(event);
    int crossed = reaches(c, kBid, bids, touch.ask) | reaches(c, kAsk, asks, touch.bid) << 1;
    watched = moveQueuesAhead(c, event, movesAhead(c));
    if ((watched | crossed) == 0) return;
    if (changes & kRunStarts) watched = withinView(c, event, watched, movesAhead(c));
    moveQueues(c, event, changes & kMoved ? watched : changes & watched);
    FXT_ROLLED
    for (; crossed != 0; crossed &= crossed - 1) {
      const int side = lowestBit(crossed);
      RestingOrders orders = resting(c, side);
      for (bool complete = true; complete && reaches(c, side, orders, bestOn(touch, 1 - side));) {
        Order o = orders.at(c, side, 0);
        const i64 remaining = o.remaining;
        take(c, side, o, event, c.books.exchangeAt(event), true);
        complete = reportFill(c, side, orders, 0, o, event, remaining - o.remaining);
      }
      putBack(c, side, orders);
    }
    watched |= (reaches(c, kBid, bids, touch.ask) | reaches(c, kAsk, asks, touch.bid)) * kTradable;
  }

  static FXT_FN int queueChanges(int side) { return (kTouchFell | kQueueChanged) << side; }

  // moveQueuesAhead returns the changes that move the queues which it could not.
  FXT_FN int moveQueuesAhead(const Context& c, int event, bool mayMove) const {
    if (kSlots == 2) {  // so that the second side's loads need not wait for the first's store
      Order &bid = bids.at(c, kBid, 0), &ask = asks.at(c, kAsk, 0);
      const u32 ofBid = leastOf(c, kBid, bid, event, mayMove), ofAsk = leastOf(c, kAsk, ask, event, mayMove);
      return moveAhead(c, kBid, bid, event, ofBid) * bids.size() | moveAhead(c, kAsk, ask, event, ofAsk) * asks.size();
    }
    int changes = 0;
    FXT_ROLLED
    for (int side = 0; side < 2; ++side) changes |= resting(c, side).moveQueuesAhead(c, side, event, mayMove);
    return changes;
  }

  // withinView drops from those changes the ones of a side whose queues stay out of view for the rest of the run.
  FXT_FN int withinView(const Context& c, int event, int changes, bool wereMoved) const {
    FXT_ROLLED
    for (int sides = Strategy::kScript ? 0 : changes / kQueueChanged & 3; sides != 0; sides &= sides - 1) {
      const int side = ~sides & 1;
      if (!resting(c, side).mayComeIntoView(c, side, event, wereMoved)) changes &= ~queueChanges(side);
    }
    return changes;
  }

  FXT_FN void moveQueues(const Context& c, int event, int changes) {
    FXT_ROLLED
    for (int sides = (changes / kTouchFell | changes / kQueueChanged) & 3; sides != 0; sides &= sides - 1) {
      const int side = ~sides & 1;
      RestingOrders orders = resting(c, side);
      orders.moveQueues(c, side, event);
      putBack(c, side, orders);
    }
  }

  FXT_FN void applyTrade(const Context& c, int side, int event) {
    const Record trade = c.books.recordAt(event);
    RestingOrders orders = resting(c, side);
    i64 left = trade.size;
    FXT_ROLLED
    for (int k = 0; k < orders.size(); ++k) {
      Order o = orders.at(c, side, k);
      const i64 through = directionOf(side) * (o.price * c.market.tick - trade.price);
      if (through < 0 || (Strategy::kScript && left == 0 && orders.queued == 0)) break;
      if (through > 0) o.ahead = 0;
      if (o.ahead == kUnknown && !RestingOrders::kSeveral) break;
      if (o.ahead == kUnknown) continue;
      const double ahead = through == 0 && isFifo(c) ? servedAhead(c, event, side, o) : o.ahead;
      const i64 lots = greater<i64>(0, lesser<i64>(o.remaining, left - i64(ceil(ahead))));
      o.ahead = greater(0.0, o.ahead - double(left)), left -= lots;
      if (lots > 0) fill(c, o, Fill{c.books.exchangeAt(event), o.id, lots, o.price, side, true});
      k -= reportFill(c, side, orders, k, o, event, lots);
      if (!RestingOrders::kSeveral) break;  // which spares the loop
    }
    putBack(c, side, orders);
  }

  // reportFill also stores the order, or removes it if it is complete and says so.
  FXT_FN bool reportFill(const Context& c, int side, RestingOrders& orders, int k, const Order& o, int event,
                         i64 lots) {
    if (lots > 0)
      inFlight.report(c, c.books.exchangeAt(event), c.ledger, kLadder ? o.label : side, lots, o.remaining == 0);
    if (o.remaining == 0) {
      orders.remove(c, side, k);
    } else {
      orders.set(c, side, k, o);
    }
    return o.remaining == 0;
  }

  // aheadOf returns the lots before an order that has rested, which are none once it has gone.
  FXT_FN double aheadOf(const Context& c, int slot, u32 id, int event) const {
    const int side = groupOf(slot);
    const RestingOrders orders = resting(c, side);
    const int k = orders.find(c, side, id, 0);
    if (k >= 0 && isFifo(c)) return exactlyAhead(c, event, side, orders.at(c, side, k), c.reports.behind[slot]);
    const double ahead = k < 0 ? 0 : orders.at(c, side, k).ahead;
    return ahead == kUnknown ? notANumber() : ahead;
  }

  FXT_FN bool triggers(const Context& c, int side, i64 price) const {
    const RestingOrders stops = resting(c, kSellStops + side);
    return stops.size() > 0 &&
           directionOf(side) * (stops.at(c, kSellStops + side, 0).price * c.market.tick - price) >= 0;
  }

  FXT_FN void watchTrade(const Context& c, int event) {
    const Record trade = c.books.recordAt(event);
    i64(&furthest)[2] = c.lists.furthest;
    if (trade.action != 'T') return;
    if (c.lists.triggeredAt != kNever) {
      furthest[kBid] = lesser(furthest[kBid], trade.price), furthest[kAsk] = greater(furthest[kAsk], trade.price);
    } else if (triggers(c, kBid, trade.price) || triggers(c, kAsk, trade.price)) {
      c.lists.triggeredAt = c.market.exchange[event], furthest[kBid] = furthest[kAsk] = trade.price;
    }
  }

  FXT_FN void sendStops(const Context& c, int event) {
    FXT_ROLLED
    for (int side = 0; side < 2; side += !triggers(c, side, c.lists.furthest[side])) {
      if (!triggers(c, side, c.lists.furthest[side])) continue;
      RestingOrders stops = resting(c, kSellStops + side);
      Order o = stops.at(c, kSellStops + side, 0);
      stops.remove(c, kSellStops + side, 0), putBack(c, kSellStops + side, stops);
      const i32 remaining = o.remaining;
      o.price = i32(directionOf(1 - side) * 0x7fffffff);
      if (isTradable(c.market, event)) take(c, 1 - side, o, event, c.lists.triggeredAt, false);
      inFlight.report(c, c.lists.triggeredAt, c.ledger, o.label, remaining - o.remaining, true);
    }
    c.lists.triggeredAt = kNever;
  }

  FXT_FN void closePosition(const Context& c, int last) {
    if (c.ledger.position == 0) return;
    const int side = 1 - sideOf(-c.ledger.position), tradable = int(c.day->lastTradable - c.market.origin);
    const i64 direction = directionOf(1 - side);
    const int priced = lastPriced(c.market, c.begin, last);
    const Level needed = *levelsAt(c.market, priced, side), other = *levelsAt(c.market, priced, 1 - side);
    const bool isFresh = needed.size != 0 && other.size == 0;
    const Level* levels = levelsAt(c.market, isFresh ? priced : tradable, side);
    const i64 bestCost = needed.size == 0 && other.size != 0 ? direction * other.price + 1 : -kNever;
    book.moveTo(c, side, tradable);
    i64 shown = 0, cost = 0;
    FXT_ROLLED
    for (int k = 0; c.ledger.position != 0; ++k) {
      i64 lots = magnitude(c.ledger.position);
      if (k < kMaxDepth && levels[k].size != 0) {
        shown += levels[k].size, cost = direction * levels[k].price;
        lots = lesser<i64>(
            lots, isFresh ? levels[k].size : book.available(c, tradable, side, levels[k].price, levels[k].size));
      } else {
        const double ticks = double(cost - direction * levels[0].price + 1);
        const i64 further = i64(lesser(ceil((double(lots) * ticks + double(shown)) / double(2 * shown)), 4294967295.0));
        cost += direction < 0 && c.market.terms.lowestMid > 0 ? lesser(further, greater<i64>(0, -cost - 1)) : further;
      }
      const i64 price = greater<i64>(direction * greater(cost, bestCost), c.inverse() ? 1 : -0x7fffffff);
      if (lots > 0) enter(c, Fill{c.market.exchange[last], 0, lots, i32(lesser<i64>(price, 0x7fffffff)), 1 - side}, 0);
    }
    inFlight.report(c, c.market.exchange[last], c.ledger);
  }
};
