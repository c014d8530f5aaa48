// Finding the next event at which a taker does something.
#pragma once

#include "group.h"
#include "lookout.h"

// Span is a segment, with events counted from the start of a tile of blocks so that they fit 32 bits.
struct Span {
  i64 origin;
  int end;
  const float *planes, *extremes;

  FXT_FN Span(const Launch& job, const Segment& segment)
      : origin(segment.begin & -(kBlockEvents * kWarp)),
        end(int(segment.end - origin)),
        planes(job.planes + origin * job.horizons),
        extremes(job.extremes + blockOf(origin) * 2 * job.horizons) {}
};

// Stride says at which events of a span a backtest decides. The phase wraps around if the day begins after the origin.
struct Stride {
  u32 length, phase;
  FXT_FN bool includes(int event) const { return length == 1 || (phase + event) % length == 0; }
};

// firstSuspect returns the first event from next on at which a linear policy may act, or else the end. The whole warp
// takes part: its lanes test 32 blocks at a time, then the events of each block that they could not vouch for.
template <int kHorizons>
FXT_FN int firstSuspect(const Watch<kHorizons>& watch, const Span& span, Stride stride, int next) {
  const int lastBlock = (span.end - 1) / kBlockEvents;
  int blocks = next / kBlockEvents + 1 - kWarp;
  for (u32 suspects = 0;; suspects &= suspects - 1) {
    int event = lesser(next + warpLane(), span.end - 1);
    u32 acts = warpBallot(watch.mayActAt(span.planes + tiled(event, kHorizons)));
    if (acts != 0 && stride.length != 1) acts &= warpBallot(stride.includes(event));
    if (acts != 0) return next + lowestBit(acts);
    while (suspects == 0) {
      if ((blocks += kWarp) > lastBlock) return span.end;
      int block = blocks + warpLane();
      bool mayAct = watch.mayActIn(span.extremes + tiled(lesser(block, lastBlock), 2 * kHorizons));
      suspects = warpBallot(mayAct && block <= lastBlock);
    }
    next = (blocks + lowestBit(suspects)) * kBlockEvents;
  }
}

template <int kHorizons = 1>
FXT_FN int watchAny(int horizons, const Limits& limits, const Sight* sights, const Span& span, Stride stride,
                    int next) {
  if constexpr (kHorizons < kMaxHorizons) {
    if (horizons > kHorizons) return watchAny<kHorizons + 1>(horizons, limits, sights, span, stride, next);
  }
  return firstSuspect(Watch<kHorizons>(limits, sights), span, stride, next);
}
