// Takes a batch forward through time, and stores its states and readouts.
#pragma once

#include "model/recurrence.h"

// Steps take turns to use two sets of values, so that one barrier for each is enough.
struct ForwardShared {
  Quad values[2][kFeatureTiles + kUnitTiles][kWarp];
};

// The warp after those of the units has the readouts' weights, and so is a step behind. It also fetches the features.
FXT_FN void runForward(const Training& job, ForwardShared& shared) {
  const Group group(job, blockIndex());
  const int unit = itemOf(ownTile());
  const bool readsOut = ownTile() == kUnitTiles;
  SplitPair weights[kFeatureTiles + kUnitTiles] = {};
  FXT_UNROLLED
  for (int k = 0; k < kFeatureTiles + kUnitTiles; ++k) {
    const bool input = k < kFeatureTiles;
    const int width = input ? kInputs : kHidden;
    const float* row = job.weights + (input ? kWIn : kWRec - kInputs) + unit * width + weightedItemOf(k);
    if (!(input && readsOut)) weights[k] = splitWeights(loadWide<4>(row), loadWide<4>(row + width));
  }
  const auto bias = loadWide<2>(job.weights + kBias + unit), tau = loadWide<2>(job.weights + kTau + unit % kHidden);
  const Tile biases = {{{bias.at[0], bias.at[0]}, {bias.at[1], bias.at[1]}}};
  const float rates[2] = {decayRate(tau.at[0]), decayRate(tau.at[1])};

  const auto featuresAt = [&](int step, int tile) { return group.load(job.features + itemOf(tile), kInputs, step); };

  // found is a step's states, or the readouts of the step before. It is stored while the next step multiplies.
  Tile found = {}, features[] = {featuresAt(0, 0), featuresAt(0, 1)};
  auto elapsed = group.elapsed(0);
  float* const out = readsOut ? job.readouts + itemOf(0) : job.states + unit;
  const int stride = readsOut ? kReadouts : kHidden;
  FXT_ROLLED
  for (int step = 0; step <= job.seqLen; ++step) {
    if (readsOut) {
      FXT_UNROLLED
      for (int k = 0; k < kFeatureTiles; ++k) shared.values[step % 2][k][warpLane()] = SplitTile(features[k]).byItem();
      FXT_UNROLLED
      for (int k = 0; k < kFeatureTiles; ++k) features[k] = featuresAt(step + 1, k);
    } else {
      shared.values[step % 2][kFeatureTiles + ownTile()][warpLane()] = SplitTile(found).byItem();
    }
    blockSync();
    const auto elapsedNext = group.elapsed(step + 1);
    group.store(out, stride, step - 1 - readsOut, found);
    const Tile sums = plusProducts(biases, weights, shared.values[step % 2]);
    FXT_UNROLLED
    for (int item = 0; item < 4; ++item) {
      const int row = item / 2, column = item % 2;
      const float sum = sums.at[row][column], decay = powerOfTwo(elapsed.at[column] * rates[row]);
      const float state = relax(found.at[row][column], quickTanh(sum), decay);
      found.at[row][column] = readsOut ? sum : state;
    }
    elapsed = elapsedNext;
  }
  if (readsOut) group.store(out, stride, job.seqLen - 1, found);
}
