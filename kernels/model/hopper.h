// Inference for compute capability 9.0, where shared memory holds all the weights. A warp keeps every state of its
// sequences in its registers, so warps pass nothing on, and one warpgroup's products run while the others do the rest.
#pragma once

#include "model/inference.h"
#include "model/warpgroup.h"

namespace hopper {

static_assert(kWideTiles * kTileColumns == kPackedRows);

constexpr int kWarpgroups = kHopperThreads / kWarpgroup, kGroupWarps = kWarpgroup / kWarp;
// A warp finds the features of so many steps at a time.
constexpr int kStageSteps = 4;

struct WarpShared {
  StagedStep steps[kStageSteps];
  Sequence blocks[kTileRows];
};

// UnitPair is what a lane needs of its two columns of a tile.
struct alignas(16) UnitPair {
  float scale[2], bias[2];
};

struct Shared {
  // Each pair of tiles has its high parts, then its low.
  WideOperand weights[2 * (kInputPairs + kStatePairs)];
  UnitPair units[kWideTiles][kTileColumns / 2];
  Wide<float, 2> decayRates[kWideTiles][kTileColumns / 2];
  WarpShared ofWarp[kHopperThreads / kWarp];
};

FXT_FN void loadWeights(const PackedTile* packed, Shared& shared) {
  for (int tile = threadIndex() / kWarp; tile < kWideTiles; tile += kHopperThreads / kWarp) {
    FXT_UNROLLED
    for (int pair = 0; pair < kInputPairs + kStatePairs; ++pair) {
      const Quad words = loadWide<4>(packed[tile].splits[pair][warpLane()]);
      for (int k = 0; k < 4; ++k) shared.weights[2 * pair + k / 2].at[tile][k % 2][warpLane()] = words.at[k];
    }
    if (const int unit = warpLane(); unit < kTileColumns) {
      const float factor = tile < kStateTiles ? kTanhExponent : 1;
      shared.units[tile][unit / 2].scale[unit % 2] = factor * packed[tile].scale[unit];
      shared.units[tile][unit / 2].bias[unit % 2] = factor * packed[tile].bias[unit];
      shared.decayRates[tile][unit / 2].at[unit % 2] = packed[tile].decayRate[unit];
    }
  }
  publishOperands();
  blockSync();
}

FXT_FN void stageFeatures(const Inference& job, int rows, int stage, WarpShared& own) {
  static_assert(kWarp / kStageSteps == 8);
  const int step = warpLane() % kStageSteps;
  warpSync();
  FXT_ROLLED
  for (int row = 0; row < rows; ++row) {
    const int sequence = tileRow() + 8 * row;
    Inputs(job, own.blocks[sequence], stage + step).stage(own.steps[step], sequence);
  }
  warpSync();
}

// States are kept split, as there are no registers for their floats too.
using States = SplitPair[kStatePairs];

FXT_FN void multiply(Tile (&sums)[kWideTiles], const States& states, const StagedStep& staged, const Shared& shared) {
  const auto start = [&](int pair, const SplitPair& left) {
    startProduct(sums, left.low, shared.weights, 2 * pair, pair > 0);
    startProduct(sums, left.high, shared.weights, 2 * pair + 1, true);
    startProduct(sums, left.high, shared.weights, 2 * pair, true);
  };
  // The two pairs of features take turns in the same registers. With any more, the compiler waits for each product.
  static_assert(kInputPairs == 2);
  const SplitPair first = staged.features[0].load();
  beginProducts();
  start(0, first);
  commitProducts();
  FXT_UNROLLED
  for (int pair = 0; pair < kStatePairs; ++pair) start(kInputPairs + pair, states[pair]);
  commitProducts();
  awaitProducts<1>();
  const SplitPair second = staged.features[1].load();
  beginProducts();
  start(1, second);
  commitProducts();
  finishProducts(sums);
}

template <int kRows>
FXT_FN void advance(States& states, const Tile (&sums)[kWideTiles], const StagedStep& staged, const Shared& shared) {
  const float elapsed[2] = {staged.elapsed[tileRow()], staged.elapsed[tileRow() + 8]};
  FXT_UNROLLED
  for (int k = 0; k < kStateTiles; ++k) {
    const UnitPair units = shared.units[k][tileColumn() / 2];
    const auto rates = shared.decayRates[k][tileColumn() / 2];
    FXT_UNROLLED
    for (int row = 0; row < kRows; ++row) {
      Halves &high = states[k / 2].high.at[k % 2 * 2 + row], &low = states[k / 2].low.at[k % 2 * 2 + row];
      float next[2];
      FXT_UNROLLED
      for (int column = 0; column < 2; ++column) {
        const float target = tanhOfExponent(fmaf(sums[k].at[row][column], units.scale[column], units.bias[column]));
        const float state = ofHalf(high >> 16 * column) + ofHalf(low >> 16 * column);
        next[column] = relax(state, target, powerOfTwo(elapsed[row] * rates.at[column]));
      }
      const Split both = split(next[0], next[1]);
      high = both.high, low = both.low;
    }
  }
}

// normalise is the layer norm of a row that four lanes hold.
FXT_FN void normalise(float (&values)[2], const float* weights) {
  const float mean = laneSum<4>(values[0] + values[1]) / kEmbedding, a = values[0] - mean, b = values[1] - mean;
  const float scale = 1 / sqrtf(laneSum<4>(a * a + b * b) / kEmbedding + kNormEpsilon);
  for (int k = 0; k < 2; ++k) {
    values[k] =
        fmaf((values[k] - mean) * scale, weights[kProjG + tileColumn() + k], weights[kProjN + tileColumn() + k]);
  }
}

FXT_FN void readOut(const Inference& job, int rows, const Tile& sums, const UnitPair units, const WarpShared& own,
                    int step) {
  FXT_UNROLLED
  for (int row = 0; row < 2; ++row) {
    if (row == rows) break;
    float values[2];
    for (int k = 0; k < 2; ++k) values[k] = fmaf(sums.at[row][k], units.scale[k], units.bias[k]);
    if (job.embeds) normalise(values, job.weights);
    const Sequence& block = own.blocks[tileRow() + 8 * row];
    const int event = step - block.warmup;
    float* out = job.out + (block.out + event) * job.width + tileColumn();
    for (int k = 0; k < 2; ++k) {
      const float value = job.embeds ? values[k] : sigmoid(values[k]);
      if (u32(event) < u32(block.events) && tileColumn() + k < job.width) out[k] = value;
    }
  }
}

// run has a warpgroup take the blocks from first on, with so many of each lane's two rows of a tile. Its sequences to
// spare repeat the last block, and its results.
FXT_FN void run(const Inference& job, int rows, int first, Shared& shared) {
  const auto blockAt = [&](int k) -> const Sequence& { return job.blocks[lesser(first + k, job.blockCount - 1)]; };
  const int warp = threadIndex() / kWarp, sequences = 8 * rows;
  WarpShared& own = shared.ofWarp[warp];
  warpSync();
  if (warpLane() < sequences) own.blocks[warpLane()] = blockAt(warp % kGroupWarps * sequences + warpLane());
  int steps = 0;
  for (int k = 0; k < kGroupWarps * sequences; ++k) steps = greater(steps, blockAt(k).warmup + blockAt(k).events);

  States states = {};
  FXT_ROLLED
  for (int step = 0; step <= steps; ++step) {
    if (step % kStageSteps == 0) stageFeatures(job, rows, step, own);
    const StagedStep& staged = own.steps[step % kStageSteps];
    Tile sums[kWideTiles];
    multiply(sums, states, staged, shared);
    // The last tile is the readout of the states before.
    readOut(job, rows, sums[kStateTiles], shared.units[kStateTiles][tileColumn() / 2], own, step - 1);
    rows == 2 ? advance<2>(states, sums, staged, shared) : advance<1>(states, sums, staged, shared);
  }
}

}  // namespace hopper

// inferOnHopper has a block for each multiprocessor, and gives each some work before any has more. A job that leaves
// them room ends sooner in half-empty tiles.
FXT_FN void inferOnHopper(const Inference& job, hopper::Shared& shared) {
  using namespace hopper;
  loadWeights(job.packed, shared);
  const int rows = job.blockCount <= blockCount() * kGroupWarps * kTileRows ? 1 : 2, sequences = kGroupWarps * 8 * rows;
  FXT_ROLLED
  for (int group = threadIndex() / kWarpgroup * blockCount() + blockIndex(); group * sequences < job.blockCount;
       group += kWarpgroups * blockCount()) {
    run(job, rows, group * sequences, shared);
  }
}
