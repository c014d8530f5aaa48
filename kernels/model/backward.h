// Carries slopes back through time, and on the way sums the gradient of the weights that multiply states and features.
#pragma once

#include "model/recurrence.h"

// A state is multiplied by w_rec, and by the readouts' weights.
constexpr int kSlopeTiles = kUnitTiles + 1;

// OuterOperand is a lane's part of a tile, as the right operand of a product that sums over the windows.
struct alignas(16) OuterOperand {
  Split rows[2];
};

// Steps take turns to use two of each, so that one barrier for each is enough.
struct BackwardShared {
  // These are the slopes of the next event's pre, then of this event's readouts. The features follow them in byWindow.
  Quad byItem[2][kSlopeTiles][kWarp];
  OuterOperand byWindow[2][kSlopeTiles + kFeatureTiles][kWarp];
};

// OuterSums total the products of a warp's units with a tile's items: the even ones, then the odd.
struct OuterSums {
  Tile ofParity[2];

  // Tensor cores round sums towards zero, which would add up over a long window. So they start each step from zero.
  FXT_FN void add(const SplitTile& own, const OuterOperand others) {
    const Quad lowThenHigh = {{own.rows[0].low, own.rows[1].low, own.rows[0].high, own.rows[1].high}};
    Tile products[2] = {};
    FXT_UNROLLED
    for (int k = 0; k < 2; ++k) addProduct(products[k], lowThenHigh, others.rows[k].high, others.rows[k].low);
    FXT_UNROLLED
    for (int k = 0; k < 2; ++k) addProduct(products[k], own.rows[0].high, own.rows[1].high, others.rows[k].high);
    FXT_UNROLLED
    for (int k = 0; k < 2; ++k) ofParity[k] = ofParity[k] + products[k];
  }

  // at takes an item counted from weightedItemOf.
  FXT_FN float at(int row, int item) const { return ofParity[item % 2].at[row][item / 2]; }
};

// An exploding slope is kept in the range of halves. The gradient is clipped anyway.
FXT_FN float bounded(float slope) { return fminf(fmaxf(slope, -0x1p15f), 0x1p15f); }

struct Backward {
  const Training& job;
  BackwardShared& shared;
  const int unit = itemOf(ownTile());
  const Wide<float, 2> tau = loadWide<2>(job.weights + kTau + unit);
  const float rates[2] = {decayRate(tau.at[0]), decayRate(tau.at[1])};
  SplitPair weights[kSlopeTiles];
  OuterSums ofStates[kSlopeTiles] = {}, ofFeatures[kFeatureTiles] = {};
  float biasSlopes[2] = {}, tauSlopes[2] = {};
  int turn = 0;

  FXT_FN Backward(const Training& job, BackwardShared& shared) : job(job), shared(shared) {
    FXT_UNROLLED
    for (int k = 0; k < kSlopeTiles; ++k) {
      Wide<float, 4> upper, lower;
      FXT_UNROLLED
      for (int item = 0; item < 4; ++item) {
        const auto both = loadWide<2>(job.weights + kWRec + (weightedItemOf(k) + item) * kHidden + unit);
        upper.at[item] = both.at[0], lower.at[item] = both.at[1];
      }
      weights[k] = splitWeights(upper, lower);
    }
  }

  FXT_FN void passOn(int tile, const SplitTile& values) {
    shared.byWindow[turn][tile][warpLane()] = {{values.rows[0], values.rows[1]}};
    if (tile < kSlopeTiles) shared.byItem[turn][tile][warpLane()] = values.byItem();
  }

  // The first warp fetches the readouts' slopes for all, and the next ones the features.
  FXT_FN bool fetches() const { return ownTile() <= kFeatureTiles; }

  FXT_FN Tile fetch(const Group& group, int step) const {
    const bool slopes = ownTile() == 0;
    const float* items = slopes ? job.readouts + itemOf(0) : job.features + itemOf(ownTile() - 1);
    return group.load(items, slopes ? kReadouts : kInputs, step);
  }

  FXT_FN void passOnFetched(const Group& group, Tile fetched) {
    FXT_UNROLLED
    for (int item = 0; item < 4; ++item) {
      float& value = fetched.at[item / 2][item % 2];
      value = group.has(item % 2) ? bounded(value) : 0;
    }
    passOn(kUnitTiles + ownTile(), SplitTile(fetched));
  }

  // Each step's loads start before its products, and are first used after them.
  FXT_FN void run(const Group& group) {
    const int last = job.seqLen - 1;
    const auto statesAt = [&](int step) { return group.load(job.states + unit, kHidden, step); };
    Tile state = statesAt(last), before = statesAt(last - 1), fetched = {}, slopes = {};
    if (fetches()) fetched = fetch(group, last);
    auto elapsed = group.elapsed(last);
    SplitTile preSlopes(Tile{});
    FXT_ROLLED
    for (int step = last; step >= 0; --step, turn ^= 1) {
      passOn(ownTile(), preSlopes);
      if (fetches()) passOnFetched(group, fetched);
      if (step == 0) before = {};
      blockSync();
      if (fetches()) fetched = fetch(group, step - 1);
      const Tile earlier = statesAt(step - 2);
      const auto elapsedBefore = group.elapsed(step - 1);
      warpSync();

      slopes = plusProducts(slopes, weights, shared.byItem[turn]);
      const auto& others = shared.byWindow[turn];
      const SplitTile own(state);
      preSlopes = SplitTile(undoStep(slopes, before, state, elapsed));
      FXT_UNROLLED
      for (int k = 0; k < kSlopeTiles; ++k) ofStates[k].add(own, others[k][warpLane()]);
      FXT_UNROLLED
      for (int k = 0; k < kFeatureTiles; ++k) ofFeatures[k].add(preSlopes, others[kSlopeTiles + k][warpLane()]);
      state = before, before = earlier, elapsed = elapsedBefore;
    }
  }

  // undoStep returns the slopes of pre, and leaves the part of the states' slopes that reaches the states before.
  FXT_FN Tile undoStep(Tile& slopes, const Tile& before, const Tile& state, const Wide<float, 2>& elapsed) {
    Tile preSlopes;
    FXT_UNROLLED
    for (int item = 0; item < 4; ++item) {
      const int row = item / 2, column = item % 2;
      // A state moves over a tenth of the way to its target, as tau is at most 8. So the target need not be stored.
      const float decay = powerOfTwo(elapsed.at[column] * rates[row]), from = before.at[row][column];
      const float target = fmaf(-decay, from, state.at[row][column]) * reciprocal(1 - decay);
      float& slope = slopes.at[row][column];
      preSlopes.at[row][column] = bounded(slope * (1 - decay) * fmaf(-target, target, 1.f));
      biasSlopes[row] += preSlopes.at[row][column];
      slope *= decay;
      tauSlopes[row] = fmaf(slope * elapsed.at[column], from - target, tauSlopes[row]);
    }
    return preSlopes;
  }

  FXT_FN void write(float* gradient) const {
    FXT_UNROLLED
    for (int k = 0; k < kSlopeTiles; ++k) {
      FXT_UNROLLED
      for (int item = 0; item < 4; ++item) {
        storeWide<2>(gradient + kWRec + (weightedItemOf(k) + item) * kHidden + unit,
                     {{ofStates[k].at(0, item), ofStates[k].at(1, item)}});
      }
    }
    FXT_UNROLLED
    for (int row = 0; row < 2; ++row) {
      FXT_UNROLLED
      for (int k = 0; k < kFeatureTiles; ++k) {
        const OuterSums& sums = ofFeatures[k];
        storeWide<4>(gradient + kWIn + (unit + row) * kInputs + weightedItemOf(k),
                     {{sums.at(row, 0), sums.at(row, 1), sums.at(row, 2), sums.at(row, 3)}});
      }
      const float ofBias = laneSum<4>(biasSlopes[row]), ofTau = laneSum<4>(tauSlopes[row]);
      if (tileColumn() != 0) continue;
      gradient[kBias + unit + row] = ofBias;
      gradient[kTau + unit + row] = ofTau / (tau.at[row] * tau.at[row]);
    }
  }
};

// runBackward gives a block to each of job.parts, which divide the groups between them.
FXT_FN void runBackward(const Training& job, BackwardShared& shared) {
  Backward pass(job, shared);
  FXT_ROLLED
  for (int group = blockIndex(); group * kWindowsPerGroup < job.batchSize; group += job.parts) pass.run({job, group});
  pass.write(job.partials + blockIndex() * kSumCount);
}
