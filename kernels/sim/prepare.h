// What is worked out once for all the backtests of a job.
#pragma once

#include "sim/market.h"

FXT_FN i64 itemOfThread() { return i64(blockIndex()) * kPreparingThreads + threadIndex(); }

// writeImbalance mirrors engine.Imbalance.
FXT_FN void writeImbalance(const Launch& job) {
  const i64 event = itemOfThread();
  if (event >= job.events) return;
  const Level *bidLevels = levelsAt(job, event, kBid), *askLevels = levelsAt(job, event, kAsk);
  float* out = job.alphas + event * job.horizons;
  i64 bids = 0, asks = 0;
  for (int k = 0; k < kMaxDepth; ++k) {
    bids += bidLevels[k].size;
    asks += askLevels[k].size;
    if (kImbalanceLevels >> (k + 1) & 1) {
      *out++ = float(job.records[event].tradable ? double(bids) / double(bids + asks) : notANumber());
    }
  }
}

// changesAt mirrors engine.ChangesAt.
FXT_FN int changesAt(const Launch& job, int event) {
  const Record record = job.records[event];
  int changes = kTradable;
  if (record.action == 'T') changes |= !hitsSide(record, kAsk) * kTraded | !hitsSide(record, kBid) * (kTraded << 1);
  if (!record.tradable) {
    changes = kMoved;
  } else if (event == 0 || !job.records[event - 1].tradable || job.touches[event].bid != job.touches[event - 1].bid ||
             job.touches[event].ask != job.touches[event - 1].ask) {
    changes |= kMoved;
  }
  for (int side = 0; !(changes & kMoved) && side < 2; ++side) {
    const Level *before = levelsAt(job, event - 1, side), *after = levelsAt(job, event, side);
    if (after[0].size < before[0].size) changes |= kTouchFell << side;
    for (int k = 0; k < kMaxDepth; ++k) {
      if (after[k].size < before[k].size || after[k].price != before[k].price ||
          (before[k].size == 0 && after[k].size != 0)) {
        changes |= kQueueChanged << side;
      }
    }
  }
  return changes;
}

FXT_FN void writeChanges(const Launch& job) {
  const i64 event = itemOfThread();
  if (event / kBlockEvents >= job.blocks) return;
  const int changes = event < job.events ? changesAt(job, event) : 0;
  job.changes[event] = changes | (job.nearTicks > 0 && event % kLongestRun == 0) * kMoved;
}

// writeFalls finds the next fall in each best level, which is one of no lots if there is none nearby. Its low byte
// counts the events up to it, and the rest its lots. One that does not fit, or is not at a tradable event, is 0.
FXT_FN void writeFalls(const Launch& job) {
  const i64 event = itemOfThread() / 2;
  if (event >= job.events) return;
  const int side = itemOfThread() % 2, end = lesser<i64>(event + 256, job.events);
  Fall fall{end, 0};
  if (isTradable(job, event)) fall = nextFall(job, side, bestOn(job.touches[event], side), event, end);
  const int last = lesser(fall.event, end - 1);
  job.falls[itemOfThread()] = isTradable(job, last) && fall.lots < 1 << 24 ? fall.lots << 8 | (last - event) : 0;
}

// writeMarks lists twice the mark at each move, from the start of every kMarkedEvents events. Each event gets the
// length of its list so far.
FXT_FN void writeMarks(const Launch& job) {
  const i64 first = itemOfThread() * kMarkedEvents;
  int count = 0;
  for (i64 event = first; event < lesser<i64>(first + kMarkedEvents, job.events); ++event) {
    if (job.changes[event] & kMoved && !showsNoPrice(job, event))
      job.marks[first + count++] = twiceMarkAt(job, event, event);
    job.markCounts[event] = count;
  }
}

// writeLeastShown finds, for each event and each tick near a best price, the fewest lots shown there from that event to
// the end of its run, and the furthest price in view. Every kLongestRun-th event counts as a move, so that threads can
// share the work.
FXT_FN void writeLeastShown(const Launch& job) {
  const int places = int(2 * job.nearTicks), place = int(itemOfThread() % places), side = place >= job.nearTicks;
  const i64 first = itemOfThread() / places * kLongestRun, ticks = directionOf(side) * (place % job.nearTicks);
  const i32 nearest = 0x7fffffff ^ -side;
  u32 least = kNotNear;
  i32 furthest = nearest;
  for (i64 event = lesser<i64>(first + kLongestRun, job.events) - 1; event >= first; --event) {
    least = lesser(least, u32(shownAt(job, event, side, i32(bestOn(job.touches[event], side) - ticks))));
    job.leastShown[event * places + place] = least;
    const Level last = levelsAt(job, event, side)[job.depth - 1];
    const i32 edge = last.size != 0 ? last.price : ~nearest;
    furthest = atLeastAsGood(side, edge, furthest) ? furthest : edge;
    if (ticks == 0) job.furthestShown[2 * event + side] = furthest;
    if (job.changes[event] & kRunStarts) least = kNotNear, furthest = nearest;
  }
}

// writeBounds finds the least and greatest value of each series in each block. The least is NaN if any is. A
// series has its blocks together, as the lanes of a search read them.
FXT_FN void writeBounds(const Launch& job) {
  const i64 item = itemOfThread();
  if (item >= i64(job.blocks) * job.seriesCount) return;
  const Variable series = job.series[item % job.seriesCount];
  const int block = int(item / job.seriesCount), first = block * kBlockEvents;
  double low = infinity(), high = -infinity();
  for (int k = 0; k < lesser(kBlockEvents, job.events - first); ++k) {
    const double value = marketValue(job, series.kind, series.index, Moment{first + k, -1, 0});
    low = value == value ? lesser(low, value) : value, high = greater(high, value);
  }
  job.bounds[item % job.seriesCount * job.blocks + block] = Bounds{-floatAbove(-low), floatAbove(high)};
}
