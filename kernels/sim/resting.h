// One group's resting orders, in order of service. Mirrors core/sim/resting.go.

// These compare the lots ahead by their bits, as most GPUs are slow at float64. kUnknown is then more than any number.
FXT_FN bool isQueued(const Order& o) { return bitsOfDouble(o.ahead) != 0; }
FXT_FN double atMost(double ahead, double shown) {
  return doubleOfBits(lesser(bitsOfDouble(ahead), bitsOfDouble(shown)));
}

FXT_FN bool isProportional(const Context& c) { return Strategy::kProportional && c.queueModel == kProportional; }

FXT_FN bool movesAhead(const Context& c) { return kMovesAhead && !isProportional(c); }

FXT_FN u32 leastOf(const Context& c, int side, const Order& o, int event, bool mayMove) {
  return mayMove ? c.books.leastShown(event, side, o.price) : kNotNear;
}

// moveAhead returns the changes that move the order's queue in the rest of an event's run, unless it has the least
// lots.
FXT_FN int moveAhead(const Context& c, int side, Order& o, int event, u32 least) {
  o.ahead = atMost(o.ahead, least == kNotNear ? kUnknown : double(least));
  const bool isBest = (!kMovesAhead || Strategy::kProportional) && o.price == bestOn(c.books.touchAt(event), side);
  return (least == kNotNear) & isQueued(o) ? (isBest ? kTouchFell : kQueueChanged) << side : 0;
}

// A policy's are in an array, and a script's in a tree.
struct RestingOrders : OrderList {
  static constexpr bool kSeveral = Strategy::kScript || kLadder;

  FXT_FN Order& at(const Context& c, int group, int k) const {
    if (!Strategy::kScript) return c.orders.resting[kLadder ? firstSlot(group) + k : group & (kSlots == 2)];
    const OrderTree tree(c, group & 1);
    return tree.nodes[tree.kth(root, k)].order;
  }

  FXT_FN void clear() {
    count = queued = 0;
    if (Strategy::kScript) root = 0;
  }

  FXT_FN int size() const { return kSeveral ? count : Strategy::kQuotes && count != 0; }

  FXT_FN void set(const Context& c, int group, int k, const Order& o) {
    Order& place = at(c, group, k);
    queued += Strategy::kScript * (isQueued(o) - isQueued(place)), place = o;
  }

  // find returns -1 unless the order rests. A script's is found by its request.
  FXT_FN int find(const Context& c, int group, u32 id, i64 request) const {
    if (!kSeveral) return (size() & (at(c, group, 0).id == id)) - 1;
    int k = count - 1;
    if (kLadder) {
      FXT_ROLLED
      while (k >= 0 && at(c, group, k).id != id) --k;
      return k;
    }
    const OrderTree tree(c, group & 1);
    const int node = c.job.requestNodes[request];
    k = tree.rank(root, tree.nodes[node]);
    return k < count && tree.kth(root, k) == node ? k : -1;
  }

  FXT_FN void insert(const Context& c, int group, const Order& o, i64 request) {
    if (Strategy::kScript) {
      const OrderTree tree(c, group & 1);
      const int node = c.job.requestNodes[request];
      tree.nodes[node].order = o, tree.nodes[node].request = u32(request);
      root = tree.insert(root, node);
    } else {
      int k = kLadder ? count : 0;
      FXT_ROLLED
      for (; k > 0 && !atLeastAsGood(group & 1, at(c, group, k - 1).price, o.price); --k)
        at(c, group, k) = at(c, group, k - 1);
      at(c, group, k) = o;
    }
    ++count, queued += Strategy::kScript && isQueued(o);
  }

  FXT_FN void remove(const Context& c, int group, int k) {
    if (Strategy::kScript) queued -= isQueued(at(c, group, k));
    if (Strategy::kScript) root = OrderTree(c, group & 1).remove(root, k);
    FXT_ROLLED
    for (--count; kLadder && k < count; ++k) at(c, group, k) = at(c, group, k + 1);
  }

  // moveQueuesAhead takes those that it can to the end of an event's run. It returns the changes that move the others.
  FXT_FN int moveQueuesAhead(const Context& c, int side, int event, bool mayMove) const {
    if (Strategy::kScript) return kQueueChanged << side;
    int changes = 0;
    FXT_UNROLLED
    for (int k = 0; k < greater(Strategy::kBidOrders, Strategy::kAskOrders); ++k) {
      if (k % 8 == 7 && k >= count) break;
      Order& o = at(c, side, lesser(k, greater(0, count - 1)));  // without a branch
      changes |= moveAhead(c, side, o, event, leastOf(c, side, o, event, mayMove)) * (k < count);
    }
    return changes;
  }

  // mayComeIntoView reports whether the rest of an event's run can show the lots of a queue that was not moved ahead.
  FXT_FN bool mayComeIntoView(const Context& c, int side, int event, bool wasMoved) const {
    const i32 furthest = c.market.furthestShown[2 * u32(event) + side];
    FXT_ROLLED
    for (int k = 0; k < size() && atLeastAsGood(side, at(c, side, k).price, furthest); ++k) {
      if (!wasMoved || c.books.leastShown(event, side, at(c, side, k).price) == kNotNear) return true;
    }
    return false;
  }

  // moveQueues applies one event. It leaves a queue that has been moved ahead as it is.
  FXT_FN void moveQueues(const Context& c, int side, int event) {
    FXT_ROLLED
    for (int k = 0, depth = 0, left = queued; Strategy::kScript ? left > 0 : k < size(); ++k) {
      Order o = at(c, side, k);
      if (kSeveral && !isQueued(o)) continue;
      const i64 shown = c.books.shown(event, side, o.price, depth, !movesAhead(c));
      if (shown == kUnknown) return;
      if (isProportional(c) && o.ahead != kUnknown) shareCancels(c, side, event, shown, o);
      o.ahead = atMost(o.ahead, double(shown));
      set(c, side, k, o);
      if (--left; !kSeveral) return;
    }
  }

  // shareCancels takes the order's part of a fall that trades do not explain.
  static FXT_FN void shareCancels(const Context& c, int side, int event, i64 shown, Order& o) {
    const bool adjoins = c.books.tradesAt(event - 1);
    int bookBefore = adjoins ? event - 1 : lastTradableBefore(c.market, event), depth = 0;
    i64 rest = adjoins ? c.books.shown(bookBefore, side, o.price, depth, !movesAhead(c))
                       : shownAt(c.market, bookBefore, side, o.price);
    if (rest <= shown) return;
    if (!adjoins || c.books.mayHaveUsed(bookBefore)) rest -= usedAt(c.market, bookBefore, o.price);
    const Record record = c.books.recordAt(event);
    if (hitsSide(record, side) && record.price == o.price * c.market.tick) rest -= record.size;
    if (rest <= shown) return;
    const double lotsBehind = greater(0.0, double(rest) - o.ahead);
    double before = o.ahead, behind = lotsBehind;
    FXT_ROLLED
    for (int k = 1; k < c.queuePower; ++k) before *= o.ahead, behind *= lotsBehind;
    o.ahead = greater(0.0, o.ahead - double(rest - shown) * before / (before + behind));
  }
};
