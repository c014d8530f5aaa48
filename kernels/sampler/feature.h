// An event's features, volatility and regime, bit for bit as package feature has them. Any thread may call these alone.
#pragma once

#include "include/floats.h"
#include "include/tape.h"
#include "sampler/feature_abi.h"

struct alignas(16) Sums {
  u64 squares;
  short trades, buys, taken, orders;
};

FXT_FN Sums operator+(Sums a, Sums b) {
  return {a.squares + b.squares, short(a.trades + b.trades), short(a.buys + b.buys), short(a.taken + b.taken),
          short(a.orders + b.orders)};
}

// Words are what one instruction loads or stores.
struct alignas(16) Words {
  u32 at[4];
};

// earlierIn returns what a column has so many rows before one.
template <class T> FXT_FN T earlierIn(const T* column, i64 row, int rows) { return reused(column + row)[-rows]; }

FXT_FN Words packedSumsAt(const History& history, i64 row, int rowsBack = 0) {
  return earlierIn(reinterpret_cast<const Words*>(history.sums), row, rowsBack);
}

// Untotalled is a History without its sums, for a caller that fills them in itself.
struct Untotalled : History {};

FXT_FN Words packedSumsAt(const Untotalled&, i64, int = 0) { return {}; }

FXT_FN Sums unpacked(const Words& words) {
  return {u64(words.at[1]) << 32 | words.at[0], short(words.at[2]), short(words.at[2] >> 16), short(words.at[3]),
          short(words.at[3] >> 16)};
}

struct Book {
  Level levels[2][kMaxDepth];
};

constexpr int kBookQuads = sizeof(Book) / sizeof(Words);

FXT_FN Book bookOf(const Words* pairs) {
  Book book;
  FXT_UNROLLED
  for (int k = 0; k < 2 * kMaxDepth; k += 2) {
    const Words pair = pairs[k / 2];
    book.levels[k / kMaxDepth][k % kMaxDepth] = {i32(pair.at[0]), pair.at[1]};
    book.levels[k / kMaxDepth][k % kMaxDepth + 1] = {i32(pair.at[2]), pair.at[3]};
  }
  return book;
}

FXT_FN Book bookAt(const History& history, i64 row) {
  return bookOf(reinterpret_cast<const Words*>(history.books + row * 2 * kMaxDepth));
}

// rowsSeen counts the rows from the day's opening event to this one, as far as any window reaches. No GPU holds a
// day of 2^31.
FXT_FN int rowsSeen(i64 open, i64 row) { return lesser(greater(int(row - open), 0), kLongWindow); }

FXT_CONSTANT_FN int flowWindow(int k) { return 1 << 2 * k; }
FXT_CONSTANT_FN int returnWindow(int k) { return k == 0 ? 1 : 4 << 2 * k; }

// Event and Past only load, so that a caller can have all its loads under way before it waits for any. They read no
// row after the event, before its day, or more than kLongWindow back.
struct Event {
  // seen is rowsSeen. The day has opened if its opening event is this one or an earlier one.
  int seen;
  bool opened;
  Record record;
  i64 time, timeBefore;
  Touch touch, touchBefore;
  Words sums, shortAgo, longAgo;

  template <class Source>
  FXT_FN Event(const Source& history, i64 start, i64 open, i64 row)
      : seen(rowsSeen(open, row)),
        opened(row >= open),
        record(history.records[row]),
        time(history.exchange[row]),
        timeBefore(earlierIn(history.exchange, row, row > start)),
        touch(history.touches[row]),
        touchBefore(earlierIn(history.touches, row, lesser(seen, 1))),
        sums(packedSumsAt(history, row)),
        shortAgo(packedSumsAt(history, row, lesser(seen, kShortWindow))),
        longAgo(packedSumsAt(history, row, seen)) {}

  // A GPU takes fewer instructions to subtract whole words than shorts.
  FXT_FN Sums since(const Words& earlier) const {
    const auto low = [&](int k) { return short(opaque(int(sums.at[k] - earlier.at[k]))); };
    const auto high = [&](int k) { return short(int(sums.at[k] - (earlier.at[k] & 0xffff0000)) >> 16); };
    return {unpacked(sums).squares - unpacked(earlier).squares, low(2), high(2), low(3), high(3)};
  }

  // elapsed is the model's dt. Its logarithm may differ from Go's in the last bits.
  FXT_FN float elapsed() const { return 1 + log1pf(float(seen > 0 ? time - timeBefore : 0) * 1e-6f); }
};

// Past is what only the features need. An Event has the longest window of flows, and the shortest of returns.
struct Past {
  Words sums[kFeatureWindows - 1];
  Touch touches[kFeatureWindows - 1];
  i64 paceAgo, shortAgo;
};
static_assert(flowWindow(kFeatureWindows - 1) == kShortWindow);

template <class Source> FXT_FN Past pastAt(const Source& history, i64 row, int seen) {
  Past past;
  FXT_UNROLLED
  for (int k = 0; k < kFeatureWindows - 1; ++k) {
    past.sums[k] = packedSumsAt(history, row, lesser(seen, flowWindow(k)));
    past.touches[k] = earlierIn(history.touches, row, lesser(seen, returnWindow(k + 1)));
  }
  past.paceAgo = earlierIn(history.exchange, row, lesser(seen, kPaceWindow));
  past.shortAgo = earlierIn(history.exchange, row, lesser(seen, kShortWindow));
  return past;
}

struct Volatility {
  u64 shortSquares, longSquares;
  u32 shortEvents, longEvents;

  FXT_FN double variance() const { return quotient(double(longSquares), double(4 * longEvents)); }

  FXT_FN int regime() const {
    if (productBelow(shortSquares, 2 * longEvents, longSquares, shortEvents)) return kCalm;
    return productBelow(longSquares, 2 * shortEvents, shortSquares, longEvents) ? kVolatile : kNormal;
  }

  static FXT_FN bool productBelow(u64 a, u64 b, u64 c, u64 d) {
    const u64 left = productHigh(a, b), right = productHigh(c, d);
    return left < right || (left == right && a * b < c * d);
  }
};

// events counts those of the day, as rowsSeen does.
FXT_FN Volatility volatilityOf(const Event& event, int events) {
  return {event.since(event.shortAgo).squares, event.since(event.longAgo).squares, u32(lesser(events, kShortWindow)),
          u32(events)};
}

namespace features {

FXT_FN float ratio(float a, float b) { return a * exactReciprocal(b); }
FXT_FN float squash(float value, float usual) { return ratio(value, fabsf(value) + usual); }
FXT_FN float contrast(float a, float b) { return ratio(a - b, a == b ? 1 : a + b); }

FXT_FN void writeBook(const Book& book, bool tradable, float (&out)[kFeatures]) {
  float bids = 0, asks = 0, levels = 0;
  int next = kImbalanceAt;
  FXT_UNROLLED
  for (int k = 0; k < kMaxDepth; ++k) {
    const float bid = book.levels[kBid][k].size, ask = book.levels[kAsk][k].size;
    bids += bid;
    asks += ask;
    levels += fminf(bid, 1) + fminf(ask, 1);
    if (kImbalanceLevels >> (k + 1) & 1) out[next++] = contrast(bids, asks);
  }
  const float mean = ratio(bids + asks, levels);
  out[kBestSizeAt + kBid] = contrast(float(book.levels[kBid][0].size), mean);
  out[kBestSizeAt + kAsk] = contrast(float(book.levels[kAsk][0].size), mean);
  out[kSpreadAt] = contrast(float(u32(book.levels[kAsk][0].price) - u32(book.levels[kBid][0].price)), 1);
  FXT_UNROLLED
  for (int k = 0; k < kUntradableAt; ++k) out[k] = tradable ? out[k] : 0;
}

}  // namespace features

FXT_FN void writeFeatures(const Event& event, const Past& past, const Book& book, float (&out)[kFeatures]) {
  using namespace features;
  const int seen = event.seen;
  const i64 lately = event.time - past.paceAgo, earlier = event.time - past.shortAgo;
  Sums flows[kFeatureWindows];
  i64 changes[kFeatureWindows];
  FXT_UNROLLED
  for (int k = 0; k < kFeatureWindows; ++k) {
    flows[k] = event.since(k < kFeatureWindows - 1 ? past.sums[k] : event.shortAgo);
    changes[k] = twiceMid(event.touch) - twiceMid(k > 0 ? past.touches[k - 1] : event.touchBefore);
  }

  writeBook(book, event.record.tradable, out);
  out[kUntradableAt] = !event.record.tradable && event.opened;
  const float variance = ratio(float(event.since(event.longAgo).squares), float(greater(seen, 1)));
  FXT_UNROLLED
  for (int k = 0; k < kFeatureWindows; ++k) {
    const float usual = kWhole * float(1 << k) / 16;
    out[kBuysAt + k] = ratio(flows[k].buys, float(flows[k].trades) + 1);
    out[kTakenAt + k] = squash(flows[k].taken, usual);
    out[kOrdersAt + k] = squash(flows[k].orders, 2 * usual);
    out[kReturnAt + k] = squash(float(changes[k]), exactRoot(greater(1.0f, float(returnWindow(k)) * variance)));
  }

  const Sums recent = flows[kFeatureWindows - 1];
  const float shortEvents = float(lesser(greater(seen, 1), kShortWindow));
  out[kTradingAt] = event.opened ? contrast(recent.trades, shortEvents / 16) : 0;
  out[kVolatilityAt] = contrast(ratio(float(recent.squares), shortEvents), variance);
  out[kPaceAt] =
      contrast(ratio(float(earlier), shortEvents), ratio(float(lately), float(lesser(greater(seen, 1), kPaceWindow))));
}
