// A warp works out all the inputs of its blocks of events before it runs them. Its lanes take consecutive events, so it
// reads the market in long runs, and keeps the running totals itself.
#pragma once

#include "include/copies.h"
#include "model/inference.h"
#include "sampler/added.h"

namespace inputs {

// An event's features are a Quad of high halves for each tile, and then one of low halves.
constexpr int kQuads = 2 * kInputTiles;

// Store is a warp's part of the job's.
struct Store {
  Quad* quads;
  float* elapsed;

  FXT_FN Store(const Inference& job, int warp)
      : quads(reinterpret_cast<Quad*>(job.features) + i64(warp) * job.warpEvents * kQuads),
        elapsed(job.elapsed + i64(warp) * job.warpEvents) {}

  // The quads of a few events take turns, so that neighbouring lanes write and read whole sectors.
  static constexpr int kTogether = 4;
  FXT_FN Quad& quad(u32 event, int k) const {
    return (quads + (event / kTogether * kTogether * kQuads + event % kTogether))[k * kTogether];
  }

  FXT_FN void put(int event, const float (&features)[kInputs], float dt) const {
    elapsed[event] = dt;
    FXT_UNROLLED
    for (int tile = 0; tile < kInputTiles; ++tile) {
      Quad high, low;
      FXT_UNROLLED
      for (int k = 0; k < 4; ++k) {
        const Split both = split(features[tile * kTileColumns + 2 * k], features[tile * kTileColumns + 2 * k + 1]);
        high.at[k] = both.high, low.at[k] = both.low;
      }
      quad(event, tile) = high, quad(event, kInputTiles + tile) = low;
    }
  }
};

struct Shared {
  // These are the last rows' totals, each in the place of the one kShortWindow before.
  Words sums[kShortWindow];
  Words books[kWarp * kBookQuads];
};

// Run is the rows [begin, end) of a day that opened at a row. Their inputs go to the store from a place on.
struct Run {
  i64 open, begin, end;
  int place;
};

// pairSum adds two pairs of shorts.
FXT_FN u32 pairSum(u32 a, u32 b) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  return __vadd2(a, b);
#else
  return u16(a + b) | ((a >> 16) + (b >> 16)) << 16;
#endif
}

// Totals are Sums as whole words, with the squares as they were kLongWindow rows before.
struct Totals {
  u64 squares, longAgo;
  u32 flows[2];

  FXT_FN void add(const Totals& other) {
    squares += other.squares, longAgo += other.longAgo;
    for (int k = 0; k < 2; ++k) flows[k] = pairSum(flows[k], other.flows[k]);
  }

  FXT_FN Totals ofLane(int lane) const {
    return {u64(warpShuffle(squares, lane)),
            u64(warpShuffle(longAgo, lane)),
            {u32(warpShuffleInt(flows[0], lane)), u32(warpShuffleInt(flows[1], lane))}};
  }

  // accumulate adds those of the lanes before.
  FXT_FN void accumulate() {
    FXT_UNROLLED
    for (int distance = 1; distance < kWarp; distance *= 2) {
      const Totals other = ofLane((warpLane() - distance) & (kWarp - 1));
      if (warpLane() >= distance) add(other);
    }
  }
};

// squaresOver totals the squared changes of so many rows, up to the last.
FXT_FN u64 squaresOver(const History& history, i64 last, int rows) {
  u64 sum = 0;
  constexpr int kAtOnce = 16;
  FXT_ROLLED
  for (int first = 0; first < rows; first += kAtOnce * kWarp) {
    FXT_UNROLLED
    for (int k = 0; k < kAtOnce; ++k) {
      const int back = first + k * kWarp + warpLane();
      sum += totals::squaredChange(earlierIn(history.touches, last, lesser(back + 1, rows)),
                                   earlierIn(history.touches, last, lesser(back, rows)));
    }
  }
  for (int reach = 1; reach < kWarp; reach *= 2) sum += warpShuffle(sum, warpLane() ^ reach);
  return sum;
}

// Loads are what a lane reads of the market for a row, but for its book.
struct Loads {
  Event event;
  Past past;
  // These are the touches of the event that leaves the longest window.
  Touch leaving, beforeLeaving;
  // The event's own record would be taken apart, and so be waited for, as soon as it was asked for.
  Words record;

  FXT_FN Loads(const Untotalled& history, i64 open, i64 row)
      : event(history, open, open, row),
        past(pastAt(history, row, event.seen)),
        leaving(earlierIn(history.touches, row, event.seen)),
        beforeLeaving(earlierIn(history.touches, row, event.seen + (row - open > kLongWindow))),
        record(reinterpret_cast<const Words*>(history.records)[row]) {}
};

// startRows starts to read so many rows, or a warp's worth. Lanes to spare repeat the last.
FXT_FN Loads startRows(const Untotalled& history, i64 open, i64 first, int rows, Shared& shared) {
  const Words* books = reinterpret_cast<const Words*>(history.books) + first * kBookQuads + warpLane();
  Words* to = shared.books + warpLane();
  if (rows >= kWarp) {
    FXT_UNROLLED
    for (int k = 0; k < kWarp * kBookQuads; k += kWarp) startCopy(to + k, books + k);
  } else {
    FXT_ROLLED
    for (int k = 0; k + warpLane() < rows * kBookQuads; k += kWarp) startCopy(to + k, books + k);
  }
  return Loads(history, open, first + lesser(warpLane(), rows - 1));
}

// ownBook loads whole quads. The words that are used would each lie in only four banks, over all the lanes.
FXT_FN Book ownBook(const Shared& shared) {
  Words quads[kBookQuads];
  FXT_UNROLLED
  for (int k = 0; k < kBookQuads; ++k) quads[k] = loadWhole(shared.books + warpLane() * kBookQuads + k);
  return bookOf(quads);
}

// topBefore returns that of the row before, from the lanes' tops now and a warp's worth of rows earlier.
FXT_FN totals::Top topBefore(const totals::Top& now, const totals::Top& earlier) {
  const auto before = [](u32 now, u32 earlier) {
    return warpShuffleInt(warpLane() == kWarp - 1 ? earlier : now, (warpLane() - 1) & (kWarp - 1));
  };
  totals::Top top;
  FXT_UNROLLED
  for (int side = 0; side < 2; ++side) {
    top.levels[side].price = before(now.levels[side].price, earlier.levels[side].price);
    top.levels[side].size = before(now.levels[side].size, earlier.levels[side].size);
  }
  top.tradable = before(now.tradable, earlier.tradable);
  return top;
}

// fillSums gives loads their totals, where the lane's row has a place among the shared ones.
FXT_FN void fillSums(Loads& loads, const Totals& totals, u32 place, Shared& shared) {
  Event& event = loads.event;
  event.sums = {{u32(totals.squares), u32(totals.squares >> 32), totals.flows[0], totals.flows[1]}};
  event.longAgo = {{u32(totals.longAgo), u32(totals.longAgo >> 32), 0, 0}};
  event.shortAgo = shared.sums[place % kShortWindow];
  shared.sums[place % kShortWindow] = event.sums;
  warpSync();
  FXT_UNROLLED
  for (int k = 0; k < kFeatureWindows - 1; ++k) {
    loads.past.sums[k] = shared.sums[(place - flowWindow(k)) % kShortWindow];
  }
}

// write starts its totals from 0 at the furthest row that the flows look back to. They stay 0 until the day opens.
FXT_FN void write(const Untotalled& history, const Run& run, const Store& store, Shared& shared) {
  const int lead = lesser(rowsSeen(run.open, run.begin), kShortWindow), rows = lead + int(run.end - run.begin);
  const i64 start = run.begin - lead;
  warpSync();
  for (int k = warpLane(); k < kShortWindow; k += kWarp) shared.sums[k] = {};
  Loads next = startRows(history, run.open, start, rows, shared);
  Totals carried = {0, -squaresOver(history, start, rowsSeen(run.open, start)), {0, 0}};
  totals::Top earlier = {};
  FXT_ROLLED
  for (int first = 0; first < rows; first += kWarp) {
    const int at = first + warpLane();
    Loads loads = next;
    loads.event.record = reinterpret_cast<const Record&>(loads.record);
    awaitCopies();
    warpSync();
    const Book book = ownBook(shared);
    warpSync();
    if (first + kWarp < rows) next = startRows(history, run.open, start + first + kWarp, rows - first - kWarp, shared);

    const Event& event = loads.event;
    const totals::Top top = {{book.levels[kBid][0], book.levels[kAsk][0]}, event.record.tradable != 0};
    const Sums added = totals::addedBy(event.record, topBefore(top, earlier), top, event.touchBefore, event.touch);
    earlier = top;
    Totals totals = {added.squares,
                     totals::squaredChange(loads.beforeLeaving, loads.leaving),
                     {u16(added.trades) | u32(added.buys) << 16, u16(added.taken) | u32(added.orders) << 16}};
    if (at == 0 || event.seen == 0) totals = {};
    totals.accumulate();
    totals.add(carried);
    carried = totals.ofLane(kWarp - 1);
    fillSums(loads, totals, at, shared);

    if (at < lead || at >= rows) continue;
    float features[kInputs];
    writeFeatures(event, loads.past, book, features);
    store.put(run.place + at - lead, features, event.elapsed());
  }
}

// writeAll takes a block in each of so many lanes, and returns the place of that lane's first inputs. A block that
// starts within the one before shares its run.
FXT_FN int writeAll(const History& history, const Sequence& block, int count, const Store& store, Shared& shared) {
  const i64 ownBegin = block.first - block.warmup, ownEnd = block.first + block.events;
  int ownPlace = 0;
  FXT_ROLLED
  for (int lane = 0, place = 0; lane < count;) {
    Run run = {warpShuffle(block.dayOpen, lane), warpShuffle(ownBegin, lane), warpShuffle(ownEnd, lane), place};
    FXT_ROLLED
    for (; lane < count; ++lane) {
      const bool joins = block.dayOpen == run.open && ownBegin >= run.begin && ownBegin <= run.end;
      if (!(warpBallot(joins) >> lane & 1)) break;
      if (warpLane() == lane) ownPlace = place + int(ownBegin - run.begin);
      run.end = greater(run.end, warpShuffle(ownEnd, lane));
    }
    write(Untotalled{history}, run, store, shared);
    place += int(run.end - run.begin);
  }
  return ownPlace;
}

}  // namespace inputs
