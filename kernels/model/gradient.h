// Adds the events' terms up to a gradient, and applies it.
#pragma once

#include "include/floats.h"
#include "model/training_abi.h"

// Only a kernel with shared memory may shuffle.
struct NoShared {};

// sumTiles gives a warp to each GradientTile in each of job.parts, which divide the terms between them.
FXT_FN void sumTiles(const Training& job, NoShared&) {
  const int part = blockIndex() / job.tileCount;
  const GradientTile tile = job.tiles[blockIndex() % job.tileCount];
  const int first = tile.terms * part / job.parts, end = tile.terms * (part + 1) / job.parts;
  float sums[kTileSide][kTileSide] = {};
  FXT_UNROLLED_TWICE
  for (int term = first + warpLane(); term < end; term += kWarp) {
    const float *left = tile.left.first + term * tile.left.stride, *right = tile.right.first + term * tile.right.stride;
    const Wide<float, 4> lefts[] = {loadWide<4>(left), loadWide<4>(left + tile.left.gap)};
    const Wide<float, 4> rights[] = {loadWide<4>(right), loadWide<4>(right + tile.right.gap)};
    FXT_UNROLLED
    for (int row = 0; row < kTileSide; ++row) {
      FXT_UNROLLED
      for (int column = 0; column < kTileSide; ++column) {
        sums[row][column] = fmaf(lefts[row / 4].at[row % 4], rights[column / 4].at[column % 4], sums[row][column]);
      }
    }
  }
  float* out = job.partials + part * kSumCount + tile.out;
  FXT_UNROLLED
  for (int row = 0; row < kTileSide; ++row) {
    if (row > 0 && tile.outStride == 0) break;
    FXT_UNROLLED
    for (float& sum : sums[row]) sum = laneSum<kWarp>(sum);
    if (warpLane() == 0) storeFloats(out + row * tile.outStride, sums[row]);
  }
}

// sumGradient gives each of kSumCount a thread.
FXT_FN void sumGradient(const Training& job, NoShared&) {
  constexpr int kAtOnce = 32;
  const int index = blockIndex() * kSumThreads + threadIndex();
  float sum = 0;
  if (index < kSumCount) {
    for (int first = 0; first < job.parts; first += kAtOnce) {
      float parts[kAtOnce];
      FXT_UNROLLED
      for (int k = 0; k < kAtOnce; ++k)
        parts[k] = first + k < job.parts ? job.partials[(first + k) * kSumCount + index] : 0;
      FXT_UNROLLED
      for (float part : parts) sum += part;
    }
    sum /= job.lossScale * float(job.seqLen * job.batchSize);
    if (index < kWeightCount) {
      job.gradient[index] = sum;
    } else {
      job.losses[index - kWeightCount] += sum;
    }
  }
  const float squares = laneSum<kWarp>(index < kWeightCount ? sum * sum : 0);
  if (warpLane() == 0 && index < kWeightCount) job.squares[index / kWarp] = squares;
}

// applyAdamW is cfc.Update.Apply, with a thread for each weight.
FXT_FN void applyAdamW(const Training& job, NoShared&) {
  float squares = 0;
  FXT_UNROLLED
  for (int k = 0; k < kSquareCount; k += kWarp)
    squares += k + warpLane() < kSquareCount ? job.squares[k + warpLane()] : 0;
  const float clip = kMaxGradientNorm / fmaxf(kMaxGradientNorm, sqrtf(laneSum<kWarp>(squares)));
  const int index = blockIndex() * kAdamThreads + threadIndex();
  if (index >= kWeightCount) return;

  const Update& update = job.update;
  const float slope = clip * job.gradient[index];
  const float mean = float(kBeta1) * job.meanSlope[index] + float(1 - kBeta1) * slope;
  const float square = float(kBeta2) * job.meanSquare[index] + float(1 - kBeta2) * slope * slope;
  const float move = update.rate * update.unbias1 * mean / (sqrtf(update.unbias2 * square) + kAdamEpsilon);
  job.meanSlope[index] = mean, job.meanSquare[index] = square;
  float& weight = job.weights[index];
  if (index >= kWRec && index < kHeadsW) {
    weight = weight / (1 + kRecurrentDecay * update.rate) - kRecurrentPace * move;
  } else if (index < kTau) {
    weight = (index < kBias ? update.keep : 1) * weight - move;
  } else {
    weight = lesser(greater(weight * expf(-move), kMinTau), kMaxTau);
  }
}
