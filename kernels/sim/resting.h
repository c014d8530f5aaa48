// One group's resting orders, in order of service. Mirrors core/sim/resting.go.

// A policy's only bid or ask stays in registers, a ladder is in an array, and a script's orders are in a tree.
struct RestingOrders : OrderList {
  Order only;

  static constexpr bool kStored = Strategy::kScript || kLadder;

  FXT_FN Order& stored(const Context& c, int group, int k) const {
    if (kLadder) return c.lists.resting[firstSlot(group) + k];
    const OrderTree tree(c, group & 1);
    return tree.nodes[tree.kth(root, k)].order;
  }

  FXT_FN void clear() {
    count = queued = 0;
    if (Strategy::kScript) root = 0;
  }

  FXT_FN int size() const { return kStored ? count : Strategy::kQuotes && count != 0; }
  FXT_FN Order at(const Context& c, int group, int k) const { return kStored ? stored(c, group, k) : only; }

  FXT_FN void set(const Context& c, int group, int k, const Order& o) {
    if (kStored) {
      Order& place = stored(c, group, k);
      queued += (o.ahead != 0) - (place.ahead != 0), place = o;
    } else {
      only = o;
    }
  }

  FXT_FN int countQueued() const { return kStored ? queued : size() & (only.ahead != 0); }

  // find returns -1 unless the order rests. A script's is found by its request.
  FXT_FN int find(const Context& c, int group, u32 id, i64 request) const {
    if (!kStored) return size() && only.id == id ? 0 : -1;
    int k = count - 1;
    if (kLadder) {
      FXT_ROLLED
      while (k >= 0 && stored(c, group, k).id != id) --k;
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
    } else if (kLadder) {
      int k = count;
      FXT_ROLLED
      for (; k > 0 && !atLeastAsGood(group & 1, stored(c, group, k - 1).price, o.price); --k)
        stored(c, group, k) = stored(c, group, k - 1);
      stored(c, group, k) = o;
    } else {
      only = o;
    }
    ++count, queued += kStored && o.ahead != 0;
  }

  FXT_FN void remove(const Context& c, int group, int k) {
    if (kStored) queued -= at(c, group, k).ahead != 0;
    if (Strategy::kScript) root = OrderTree(c, group & 1).remove(root, k);
    FXT_ROLLED
    for (--count; kLadder && k < count; ++k) stored(c, group, k) = stored(c, group, k + 1);
  }

  static FXT_FN double atMost(double ahead, double shown) { return ahead == kUnknown ? shown : lesser(ahead, shown); }

  // moveNearQueue is moveQueues without a branch, and returns whether it leaves that nothing to do.
  FXT_FN bool moveNearQueue(const Context& c, int side, int event) {
    if (kStored || !kInStep) return countQueued() == 0;
    const u32 shown = c.books.shownNear(event, side, only.price);
    const bool moves = (shown != kNotCached) & !(Strategy::kProportional && c.queueModel == kProportional);
    only.ahead = moves ? atMost(only.ahead, shown) : only.ahead;
    return moves | (countQueued() == 0);
  }

  FXT_FN void moveQueues(const Context& c, int side, int event) {
    FXT_ROLLED
    for (int k = 0, depth = 0, left = countQueued(); left > 0; ++k) {
      Order o = at(c, side, k);
      const i64 shown = c.books.shown(event, side, o.price, depth);
      if (shown == kUnknown) return;
      if (o.ahead == 0 && kStored) continue;
      const double before = o.ahead;
      if (Strategy::kProportional && c.queueModel == kProportional && o.ahead != kUnknown)
        shareCancels(c, side, event, shown, o);
      o.ahead = atMost(o.ahead, double(shown));
      if (!kStored || o.ahead != before) set(c, side, k, o);
      if (--left; !kStored) return;
    }
  }

  // shareCancels takes the order's part of a fall that trades do not explain.
  static FXT_FN void shareCancels(const Context& c, int side, int event, i64 shown, Order& o) {
    const int bookBefore = lastTradableBefore(c.market, event);
    i64 rest = shownAt(c.market, bookBefore, side, o.price);
    if (rest <= shown) return;
    rest -= usedAt(c.market, bookBefore, o.price);
    const Record record = c.market.records[event];
    if (hitsSide(record, side) && record.price == o.price * c.market.tick) rest -= record.size;
    if (rest <= shown) return;
    const double lotsBehind = greater(0.0, double(rest) - o.ahead);
    double before = o.ahead, behind = lotsBehind;
    FXT_ROLLED
    for (int k = 1; k < c.queuePower; ++k) before *= o.ahead, behind *= lotsBehind;
    o.ahead = greater(0.0, o.ahead - double(rest - shown) * before / (before + behind));
  }
};
