// Inference for compute capability 9.0, where shared memory holds all the weights. A warp keeps every state of its
// sequences in its registers, so warps pass nothing on. While one warpgroup works out its inputs, the other two take
// turns at the tensor cores.
#pragma once

#include "model/inputs.h"
#include "model/warpgroup.h"

namespace hopper {

static_assert(kWideTiles * kTileColumns == kPackedRows);

constexpr int kWarpgroups = kHopperThreads / kWarpgroup, kGroupWarps = kWarpgroup / kWarp, kHalfRows = kTileRows / 2;
// Inputs are fetched for so many steps at a time, while those before are in use.
constexpr int kFetchSteps = 2, kHeldSteps = 2 * kFetchSteps;
// Each warpgroup has a barrier for its steps, and one that gives it its turn.
constexpr int kStepBarriers = 1, kTurnBarriers = kStepBarriers + kWarpgroups;

// Step is the inputs of eight sequences. Its size spreads a fetch over the banks.
struct alignas(64) Step {
  Quad features[inputs::kQuads][kHalfRows];
  float elapsed[kHalfRows];
};

// Output says where a sequence's results go, as if the steps of its warm-up had some too.
struct alignas(16) Output {
  float* first;
  int warmup, events;
};

// HalfTile is the upper or the lower rows of a warp's tiles.
struct alignas(512) HalfTile {
  Step steps[kHeldSteps];
  Output outputs[kHalfRows];
};

union WarpShared {
  inputs::Shared inputs;
  HalfTile halves[2];
};
static_assert(sizeof(WarpShared) == 2 * sizeof(HalfTile));

// The tanh of a sum is 1 - 2 × kLeast / d, where d is kLeast × (1 + exp(2 × sum)). It rounds to 1 before d reaches 1.
constexpr float kLeast = 0x1p-30f;

// UnitPair and ReadoutPair are what a lane needs of its two columns of a tile. A gain is kLeast × exp(2 × bias).
struct alignas(16) UnitPair {
  float gain[2], decayRate[2];
};

struct alignas(16) ReadoutPair {
  float scale[2], bias[2];
};

struct Shared {
  WarpShared ofWarp[kHopperThreads / kWarp];
  // Each pair of tiles has its high parts, then its low.
  WideOperand weights[2 * (kInputPairs + kStatePairs)];
  UnitPair units[kStateTiles][kTileColumns / 2];
  ReadoutPair readouts[kTileColumns / 2];
};

// loadWeights scales the hidden units' so that their sums are tanh's exponents. The launcher has checked their range.
FXT_FN void loadWeights(const PackedTile* packed, Shared& shared) {
  for (int tile = threadIndex() / kWarp; tile < kWideTiles; tile += kHopperThreads / kWarp) {
    const PackedTile& from = packed[tile];
    const float scale = tile < kStateTiles ? kTanhExponent * from.scale[tileRow()] : 1;
    FXT_UNROLLED_TWICE
    for (int pair = 0; pair < kInputPairs + kStatePairs; ++pair) {
      const Quad words = loadWide<4>(from.splits[pair][warpLane()]);
      for (int k = 0; k < 2; ++k) {
        const Split packed = {words.at[k], words.at[k + 2]};
        const Split both = split(scale * packed.at(0), scale * packed.at(1));
        shared.weights[2 * pair].at[tile][k][warpLane()] = both.high;
        shared.weights[2 * pair + 1].at[tile][k][warpLane()] = both.low;
      }
    }
    if (const int unit = warpLane(); unit < kTileColumns && tile < kStateTiles) {
      shared.units[tile][unit / 2].gain[unit % 2] = kLeast * expf(2 * from.bias[unit]);
      shared.units[tile][unit / 2].decayRate[unit % 2] = from.decayRate[unit];
    } else if (unit < kTileColumns) {
      shared.readouts[unit / 2].scale[unit % 2] = from.scale[unit];
      shared.readouts[unit / 2].bias[unit % 2] = from.bias[unit];
    }
  }
  publishOperands();
  blockSync();
}

// Places are where a sequence's first and last inputs are stored.
struct Places {
  int first, last;
};

// fetch starts to copy a lane's sequence's inputs for one of the steps from first on. One that has ended repeats its
// last, as its last readout is a product with the next inputs too, and 0 times junk may be NaN.
FXT_FN void fetch(const inputs::Store& store, Places places, u32 first, WarpShared& own) {
  const int sequence = warpLane() / kFetchSteps, step = warpLane() % kFetchSteps;
  const int event = lesser<int>(places.first + first + step, places.last);
  Step& to = own.halves[sequence / kHalfRows].steps[first % kHeldSteps + step];
  FXT_UNROLLED
  for (int k = 0; k < inputs::kQuads; ++k) startCopy(&to.features[k][sequence % kHalfRows], &store.quad(event, k));
  startCopy(&to.elapsed[sequence % kHalfRows], store.elapsed + event);
}

// States are kept split, as there are no registers for their floats too.
using States = SplitPair[kStatePairs];

// startProducts takes the step of the warpgroup's first rows.
FXT_FN void startProducts(Tile (&sums)[kWideTiles], const States& states, const Step& step, const Shared& shared) {
  beginProducts();
  FXT_UNROLLED
  for (int pair = 0; pair < kInputPairs; ++pair) {
    const SharedLeft high = {step.features[2 * pair], sizeof(HalfTile)};
    const SharedLeft low = {step.features[kInputTiles + 2 * pair], sizeof(HalfTile)};
    startProduct(sums, low, shared.weights, 2 * pair, pair > 0);
    startProduct(sums, high, shared.weights, 2 * pair + 1, true);
    startProduct(sums, high, shared.weights, 2 * pair, true);
  }
  FXT_UNROLLED
  for (int k = 0; k < kStatePairs; ++k) {
    const int pair = kInputPairs + k;
    startProduct(sums, states[k].low, shared.weights, 2 * pair);
    startProduct(sums, states[k].high, shared.weights, 2 * pair + 1);
    startProduct(sums, states[k].high, shared.weights, 2 * pair);
  }
  commitProducts();
}

// advance waits for the products. Shared memory is slow while others' run, so it reads that a few tiles ahead.
FXT_FN void advance(States& states, Tile (&sums)[kWideTiles], const WarpShared& own, u32 step, const Shared& shared) {
  constexpr int kAhead = 2;
  float elapsed[2];
  for (int row = 0; row < 2; ++row) elapsed[row] = own.halves[row].steps[step % kHeldSteps].elapsed[tileRow()];
  UnitPair units[kStateTiles];
  for (int k = 0; k < kAhead; ++k) units[k] = loadWhole(&shared.units[k][tileColumn() / 2]);
  finishProducts(sums);
  FXT_UNROLLED
  for (int k = 0; k < kStateTiles; ++k) {
    if (k + kAhead < kStateTiles) units[k + kAhead] = loadWhole(&shared.units[k + kAhead][tileColumn() / 2]);
    FXT_UNROLLED
    for (int row = 0; row < 2; ++row) {
      Halves &high = states[k / 2].high.at[k % 2 * 2 + row], &low = states[k / 2].low.at[k % 2 * 2 + row];
      // Two units share a reciprocal, as the special functions are as busy as the tensor cores.
      float d[2], next[2];
      for (int column = 0; column < 2; ++column) {
        d[column] = saturated(fmaf(powerOfTwo(sums[k].at[row][column]), units[k].gain[column], kLeast));
      }
      const float inverse = reciprocal(d[0] * d[1] * (-0.5f / kLeast));
      FXT_UNROLLED
      for (int column = 0; column < 2; ++column) {
        const float target = fmaf(inverse, d[1 - column], 1);
        next[column] =
            relax(Split{high, low}.at(column), target, powerOfTwo(elapsed[row] * units[k].decayRate[column]));
      }
      const Split both = split(next[0], next[1]);
      high = both.high, low = both.low;
    }
  }
}

// normalise is the layer norm of a row that four lanes hold. A call, as for a division, would hold up the products.
FXT_FN void normalise(float (&values)[2], const float* weights) {
  const float mean = laneSum<4>(values[0] + values[1]) / kEmbedding, a = values[0] - mean, b = values[1] - mean;
  const float scale = exactReciprocal(exactRoot(laneSum<4>(a * a + b * b) / kEmbedding + kNormEpsilon));
  for (int k = 0; k < 2; ++k) {
    values[k] =
        fmaf((values[k] - mean) * scale, weights[kProjG + tileColumn() + k], weights[kProjN + tileColumn() + k]);
  }
}

FXT_FN void readOut(const Inference& job, const Tile& sums, int step, const WarpShared& own, const Shared& shared) {
  const ReadoutPair readout = shared.readouts[tileColumn() / 2];
  const Output outputs[2] = {own.halves[0].outputs[tileRow()], own.halves[1].outputs[tileRow()]};
  float values[2][2];
  for (int row = 0; row < 2; ++row) {
    for (int k = 0; k < 2; ++k) values[row][k] = fmaf(sums.at[row][k], readout.scale[k], readout.bias[k]);
  }
  if (job.embeds) {
    for (auto& row : values) normalise(row, job.weights);
  } else {
    for (auto& row : values) row[0] = sigmoid(row[0]), row[1] = sigmoid(row[1]);
  }
  FXT_UNROLLED
  for (int row = 0; row < 2; ++row) {
    float* out = const_cast<float*>(reused(outputs[row].first + (step * job.width + tileColumn())));
    const bool wanted = u32(step - outputs[row].warmup) < u32(outputs[row].events);
    for (int k = 0; k < 2; ++k) {
      if (wanted & (tileColumn() + k < job.width)) out[k] = values[row][k];
    }
  }
}

// prepare writes the inputs of a warp's blocks, if it has any, and returns the places of those that the lane fetches.
FXT_FN Places prepare(const Inference& job, int first, int count, const inputs::Store& store, WarpShared& own) {
  const auto ownBlock = [&] { return job.blocks[lesser(first + warpLane(), job.blockCount - 1)]; };
  const int place = inputs::writeAll(job.history, ownBlock(), count, store, own.inputs);
  if (const float zeros[kInputs] = {}; count <= 0 && warpLane() == 0) store.put(0, zeros, 0);  // as it still fetches
  warpSync();
  const Sequence block = ownBlock();
  const bool used = warpLane() < count;
  if (warpLane() < kTileRows) {
    own.halves[warpLane() / kHalfRows].outputs[warpLane() % kHalfRows] = {
        job.out + (block.out - block.warmup) * job.width, block.warmup, used ? block.events : 0};
  }
  const int last = used ? place + block.warmup + block.events - 1 : 0;
  return {warpShuffleInt(place, warpLane() / kFetchSteps), warpShuffleInt(last, warpLane() / kFetchSteps)};
}

FXT_FN void run(const Inference& job, int warp, const inputs::Store& store, Places places, Shared& shared) {
  const int warpgroup = warp / kGroupWarps;
  WarpShared& own = shared.ofWarp[warp];
  States states = {};
  Tile readout = {};
  fetch(store, places, 0, own);
  FXT_ROLLED
  for (int step = 0; step <= job.steps; ++step) {
    const bool fetches = step % kFetchSteps == 0;
    if (fetches) {
      awaitCopies();
      publishOperands();
      awaitBarrier(kStepBarriers + warpgroup, kWarpgroup);
    }
    Tile sums[kWideTiles];
    startProducts(sums, states, shared.ofWarp[warpgroup * kGroupWarps].halves[0].steps[step % kHeldSteps], shared);
    if (fetches) fetch(store, places, step + kFetchSteps, own);
    // The last tile is the readout of the states before, and is written while the next products run.
    readOut(job, readout, step - 2, own, shared);
    advance(states, sums, own, step, shared);
    readout = sums[kStateTiles];
  }
  readOut(job, readout, job.steps - 1, own, shared);
  awaitCopies();
  awaitBarrier(kStepBarriers + warpgroup, kWarpgroup);
}

}  // namespace hopper

// inferOnHopper has a block for each multiprocessor, whose warpgroups take its work in turns. Only one writes inputs at
// a time, or all would wait for memory together and then for the tensor cores. Those are idle until the first turn's
// inputs are written, so that turn is the short one.
FXT_FN void inferOnHopper(const Inference& job, hopper::Shared& shared) {
  using namespace hopper;
  loadWeights(job.packed, shared);
  // The shuffle tells the compiler that the lanes agree.
  const int warp = warpShuffleInt(threadIndex() / kWarp, 0), warpgroup = warp / kGroupWarps;
  const int parts = blockCount() * kGroupWarps, part = blockIndex() * kGroupWarps + warp % kGroupWarps;
  const int partBlocks = (job.blockCount - 1) / parts + 1, turns = (partBlocks - 1) / job.warpBlocks + 1;
  const inputs::Store store(job, warpgroup * parts + part);
  FXT_ROLLED
  for (int turn = warpgroup; turn < turns; turn += kWarpgroups) {
    const int end = (part + 1) * partBlocks - (turns - 1 - turn) * job.warpBlocks;
    const int begin = greater(end - job.warpBlocks, part * partBlocks);
    if (turn > 0) awaitBarrier(kTurnBarriers + warpgroup, 2 * kWarpgroup);
    const Places places = prepare(job, begin, lesser(end, job.blockCount) - begin, store, shared.ofWarp[warp]);
    if (turn + 1 < turns) passBarrier(kTurnBarriers + (warpgroup + 1) % kWarpgroups, 2 * kWarpgroup);
    run(job, warp, store, places, shared);
  }
}
