// Turns a tile's values from the order in which they are read to that in which they are written.
//
// Neighbouring threads have one window's steps, which are neighbours in the market. In a field, a step's windows are
// neighbours. So values pass through shared memory, and both reads and writes come in long runs.
#pragma once

#include "include/copies.h"
#include "sampler/feature.h"
#include "sampler/sampler_abi.h"

namespace sampler {

// A gap after each step spreads the steps over the banks.
constexpr int kGapWords = 4;
static_assert(kMostTileSteps * kGapWords <= kGatherThreads);

// planeWords is the room that a field of so many words an event takes, with its gaps.
FXT_CONSTANT_FN int planeWords(int width) { return kGatherThreads * width + kGatherThreads; }

constexpr int kStageWords = 4 * planeWords(kMaxDepth);

union Stage {
  u32 words[kStageWords];
  Words quads[kStageWords / 4];
};

// Tile is a block's part of the batch: 2^stepBits steps of as many windows as give each thread an event.
struct Tile {
  const Gathering& job;
  int windowBits, firstStep, firstWindow;
  // step and slot are the thread's, within the tile.
  int step, slot;

  FXT_FN explicit Tile(const Gathering& job) : job(job), windowBits(lowestBit(kGatherThreads) - job.stepBits) {
    const u32 tilesDown = ((job.seqLen - 1) >> job.stepBits) + 1;
    firstStep = blockIndex() % tilesDown << job.stepBits, firstWindow = blockIndex() / tilesDown << windowBits;
    slot = threadIndex() >> job.stepBits, step = threadIndex() - (slot << job.stepBits);
  }

  // own returns the place of the thread's event in a plane.
  FXT_FN u32* own(u32* plane, int width) const {
    return plane + ((step << windowBits) + slot) * width + step * kGapWords;
  }

  // write copies planes, which follow each other, to those of the fields that are wanted.
  template <int kFields> FXT_FN void write(const u32* planes, int width, void* const (&fields)[kFields]) const {
    if (job.batchSize * u32(width) % 4 == 0) {
      writeAs<Words>(planes, width, fields);
    } else {
      writeAs<u32>(planes, width, fields);
    }
  }

  template <class T, int kFields>
  FXT_FN void writeAs(const u32* planes, u32 width, void* const (&fields)[kFields]) const {
    constexpr int kWords = sizeof(T) / sizeof(u32);
    const u32 run = lesser(1 << windowBits, job.batchSize - firstWindow) * width;
    const u32 end = (lesser(1 << job.stepBits, job.seqLen - firstStep) << windowBits) * width;
    FXT_ROLLED
    for (u32 word = threadIndex() * kWords; word < end; word += kGatherThreads * kWords) {
      const u32 step = word / width >> windowBits, along = word - (step << windowBits) * width;
      if (along >= run) continue;
      const i64 to = (i64(firstStep + step) * job.batchSize + firstWindow) * width + along;
      FXT_UNROLLED
      for (int k = 0; k < kFields; ++k) {
        const u32* from = planes + k * planeWords(width) + step * kGapWords + word;
        if (fields[k]) *reinterpret_cast<T*>(static_cast<u32*>(fields[k]) + to) = *reinterpret_cast<const T*>(from);
      }
    }
  }
};

// fetchBooks has a warp copy its lanes' books to the stage, in the order of memory.
FXT_FN void fetchBooks(const History& history, i64 ownRow, Stage& stage) {
  const Words* own = reinterpret_cast<const Words*>(history.books) + ownRow * kBookQuads;
  FXT_UNROLLED
  for (int k = 0; k < kBookQuads; ++k) {
    const u32 at = k * kWarp + warpLane();
    const Words* book = reinterpret_cast<const Words*>(warpShuffle(reinterpret_cast<i64>(own), at / kBookQuads));
    startCopy(stage.quads + (threadIndex() - warpLane()) * kBookQuads + at, book + at % kBookQuads);
  }
}

FXT_FN Book fetchedBook(const Stage& stage) {
  awaitCopies();
  warpSync();
  return bookOf(stage.quads + threadIndex() * kBookQuads);
}

}  // namespace sampler
