// Runs the network over blocks of events. A team of warps takes one block for each row of a tile. Each warp has a
// share of the hidden units, with their weights in its registers, and passes their states on through shared memory.
#pragma once

#include "include/floats.h"
#include "model/inference_abi.h"
#include "model/tiles.h"
#include "sampler/feature.h"

constexpr int kInputTiles = kInputs / kTileColumns, kStateTiles = kHidden / kTileColumns;

// packNetwork gives each of kPackedRows a thread.
FXT_FN void packNetwork(const Inference& job) {
  const int row = blockIndex() * kWarp + threadIndex(), unit = row % kTileColumns;
  if (row >= kPackedRows) return;
  const bool hidden = row < kHidden;
  const int readout = (job.embeds ? kHeads : 0) + unit;
  const auto weight = [&](int input) {
    if (input < kInputs) return hidden ? job.weights[kWIn + row * kInputs + input] : 0;
    return job.weights[(hidden ? kWRec + row * kHidden : kHeadsW + readout * kHidden) + input - kInputs];
  };

  // The row's largest weight is brought to just under 2^15.
  float largest = 0x1p-100f;
  for (int input = 0; input < kInputs + kHidden; ++input) largest = fmaxf(largest, fabsf(weight(input)));
  const float scale = ldexpf(1, ilogbf(largest) - 14), inverse = 1 / scale;

  PackedTile& tile = job.packed[row / kTileColumns];
  for (int input = 0; input < kInputs + kHidden; input += 2) {
    const int inputTile = input / kTileColumns, lane = 4 * unit + input % kTileColumns / 2;
    const Split both = split(weight(input) * inverse, weight(input + 1) * inverse);
    u32* words = &tile.splits[inputTile / 2][lane][inputTile % 2];
    words[0] = both.high, words[2] = both.low;
  }
  tile.scale[unit] = scale;
  tile.bias[unit] = job.weights[hidden ? kBias + row : kHeadsB + readout];
  tile.decayRate[unit] = hidden ? decayRate(job.weights[kTau + row]) : 0;
}

FXT_FN void listBlocks(const Listing& job) {
  const int block = blockIndex() * kListingThreads + threadIndex();
  if (block >= job.blockCount) return;
  const Sequence* day = job.days;
  for (int left = job.dayCount; left > 1; left -= left / 2) {
    if (day[left / 2].out <= block) day += left / 2;
  }
  const int before = (block - day->out) * kBlockEvents;
  const i64 first = day->first + before;
  job.blocks[block] = {day->dayStart,
                       day->dayOpen,
                       first,
                       first,
                       lesser(before, kWarmupEvents),
                       lesser(day->events - before, kBlockEvents)};
}

constexpr int kTeamWarps = kTeamThreads / kWarp, kOwnTiles = kStateTiles / kTeamWarps;
// Products are taken two tiles at a time.
constexpr int kInputPairs = kInputTiles / 2, kStatePairs = kStateTiles / 2, kOwnPairs = kOwnTiles / 2;
// Each thread finds the features of one event, which makes a stage: so many steps of every sequence.
constexpr int kStageSteps = kTeamThreads / kTileRows;

FXT_FN int teamWarp() { return threadIndex() / kWarp; }

// statePair numbers the pairs of states from a warp's own.
FXT_FN int statePair(int k) { return (teamWarp() * kOwnPairs + k) % kStatePairs; }

// SharedPair is a left operand, as each lane loads it.
struct SharedPair {
  Quad high[kWarp], low[kWarp];

  FXT_FN SplitPair load() const { return {high[warpLane()], low[warpLane()]}; }
  FXT_FN void store(const SplitPair& pair) { high[warpLane()] = pair.high, low[warpLane()] = pair.low; }
};

struct StagedStep {
  // Once the features are used, their place holds each warp's part of the readout of the step before.
  union {
    SharedPair features[kInputPairs];
    Wide<float, 2> readouts[kTeamWarps][kTileRows][kTileColumns / 2];
  };
  float elapsed[kTileRows];
  // The padding spreads the steps over the banks.
  Quad padding;
};

struct InferenceShared {
  StagedStep steps[kStageSteps];
  // A step reads one of these and writes the other.
  SharedPair states[2][kStatePairs];
  Sequence blocks[kTileRows];
};

// Inputs are those of one event. A sequence that has ended repeats its last.
struct Inputs {
  float features[kInputs], elapsed;

  FXT_FN Inputs(const Inference& job, const Sequence& block, int step) {
    const i64 row = block.first + lesser(step - block.warmup, block.events - 1);
    const Book book = bookAt(job.history, row);
    const Event event(job.history, block.dayOpen, block.dayOpen, row);
    const Past past = pastAt(job.history, row, event.seen);
    warpSync();  // keeps the compiler from putting any of the loads off
    writeFeatures(event, past, book, features);
    elapsed = event.elapsed();
  }

  FXT_FN void stage(StagedStep& staged, int sequence) const {
    staged.elapsed[sequence] = elapsed;
    FXT_UNROLLED
    for (int input = 0; input < kInputs; input += 2) {
      const int tile = input / kTileColumns, lane = sequence % 8 * 4 + input % kTileColumns / 2;
      const int word = tile % 2 * 2 + sequence / 8;
      const Split both = split(features[input], features[input + 1]);
      staged.features[tile / 2].high[lane].at[word] = both.high;
      staged.features[tile / 2].low[lane].at[word] = both.low;
    }
  }
};

// OwnWeights are a warp's. They are loaded anew for each stage, as the features need their registers.
struct OwnWeights {
  Quad units[kOwnTiles][kInputPairs + kStatePairs], readout[kOwnPairs];

  FXT_FN explicit OwnWeights(const PackedTile* packed) {
    FXT_UNROLLED
    for (int k = 0; k < kOwnTiles; ++k) {
      FXT_UNROLLED
      for (int pair = 0; pair < kInputPairs + kStatePairs; ++pair) {
        const int input = pair < kInputPairs ? pair : kInputPairs + statePair(pair - kInputPairs);
        units[k][pair] = loadWide<4>(packed[teamWarp() * kOwnTiles + k].splits[input][warpLane()]);
      }
    }
    FXT_UNROLLED
    for (int pair = 0; pair < kOwnPairs; ++pair) {
      readout[pair] = loadWide<4>(packed[kStateTiles].splits[kInputPairs + statePair(pair)][warpLane()]);
    }
  }
};

// advance takes a step. It returns the warp's part of the readout of the states before, as its products would otherwise
// each wait for the last.
FXT_FN Tile advance(Tile (&states)[kOwnTiles], const PackedTile* packed, const OwnWeights& weights,
                    const StagedStep& staged, const SharedPair (&before)[kStatePairs]) {
  Tile sums[kOwnTiles] = {}, readout = {};
  FXT_UNROLLED
  for (int pair = 0; pair < kInputPairs + kStatePairs; ++pair) {
    const int state = pair - kInputPairs;
    const SplitPair left = (state < 0 ? staged.features[pair] : before[statePair(state)]).load();
    if (state >= 0 && state < kOwnPairs) addProduct(readout, left, weights.readout[state]);
    FXT_UNROLLED
    for (int k = 0; k < kOwnTiles; ++k) addProduct(sums[k], left, weights.units[k][pair]);
  }
  const float elapsed[2] = {staged.elapsed[tileRow()], staged.elapsed[tileRow() + 8]};
  FXT_UNROLLED
  for (int k = 0; k < kOwnTiles; ++k) {
    const PackedTile& tile = packed[teamWarp() * kOwnTiles + k];
    const auto scale = loadWide<2>(tile.scale + tileColumn()), bias = loadWide<2>(tile.bias + tileColumn());
    const auto rates = loadWide<2>(tile.decayRate + tileColumn());
    FXT_UNROLLED
    for (int item = 0; item < 4; ++item) {
      const int row = item / 2, column = item % 2;
      const float target = quickTanh(fmaf(sums[k].at[row][column], scale.at[column], bias.at[column]));
      float& state = states[k].at[row][column];
      state = relax(state, target, powerOfTwo(elapsed[row] * rates.at[column]));
    }
  }
  return readout;
}

// passOn gives the team a warp's states, and its part of a readout.
FXT_FN void passOn(const Tile (&states)[kOwnTiles], const Tile& readout, StagedStep& staged,
                   SharedPair (&after)[kStatePairs]) {
  FXT_UNROLLED
  for (int pair = 0; pair < kOwnPairs; ++pair)
    after[statePair(pair)].store(split(states[2 * pair], states[2 * pair + 1]));
  blockSync();
  for (int row = 0; row < 2; ++row) {
    staged.readouts[teamWarp()][tileRow() + 8 * row][tileColumn() / 2] = {{readout.at[row][0], readout.at[row][1]}};
  }
}

// normalise is the layer norm.
FXT_FN void normalise(float (&values)[kEmbedding], const float* weights) {
  float mean = 0, variance = 0;
  for (float value : values) mean += value / kEmbedding;
  for (float value : values) variance += (value - mean) * (value - mean) / kEmbedding;
  const float scale = 1 / sqrtf(variance + kNormEpsilon);
  for (int k = 0; k < kEmbedding; ++k)
    values[k] = fmaf((values[k] - mean) * scale, weights[kProjG + k], weights[kProjN + k]);
}

// readOut writes the result of a thread's event.
FXT_FN void readOut(const Inference& job, const StagedStep& staged, int sequence, float* out) {
  const PackedTile& tile = job.packed[kStateTiles];
  float values[kTileColumns];
  FXT_UNROLLED
  for (int k = 0; k < kTileColumns; ++k) {
    float sum = 0;
    for (const auto& part : staged.readouts) sum += part[sequence][k / 2].at[k % 2];
    values[k] = fmaf(sum, tile.scale[k], tile.bias[k]);
  }
  if (job.embeds) normalise(values, job.weights);
  FXT_UNROLLED
  for (int k = 0; k < kTileColumns; ++k) {
    if (k < job.width) out[k] = job.embeds ? values[k] : sigmoid(values[k]);
  }
}

FXT_FN void infer(const Inference& job, InferenceShared& shared) {
  const int first = blockIndex() * kTileRows;
  if (threadIndex() < kTileRows)
    shared.blocks[threadIndex()] = job.blocks[lesser(first + threadIndex(), job.blockCount - 1)];
  for (int pair = 0; pair < kOwnPairs; ++pair) shared.states[0][statePair(pair)].store({});
  blockSync();
  int steps = 0;
  for (const Sequence& block : shared.blocks) steps = greater(steps, block.warmup + block.events);

  const int sequence = threadIndex() / kStageSteps, own = threadIndex() % kStageSteps;
  const Sequence& block = shared.blocks[sequence];
  Tile states[kOwnTiles] = {};
  FXT_ROLLED
  for (int stage = 0; stage <= steps; stage += kStageSteps) {
    const Inputs inputs(job, block, stage + own);
    blockSync();
    inputs.stage(shared.steps[own], sequence);
    blockSync();
    const OwnWeights weights(job.packed);
    FXT_ROLLED
    for (int k = 0; k < kStageSteps; ++k) {
      const Tile readout = advance(states, job.packed, weights, shared.steps[k], shared.states[k % 2]);
      passOn(states, readout, shared.steps[k], shared.states[1 - k % 2]);
    }
    blockSync();
    const int event = stage + own - 1 - block.warmup;
    if (event >= 0 && event < block.events && first + sequence < job.blockCount) {
      readOut(job, shared.steps[own], sequence, job.out + (block.out + event) * job.width);
    }
  }
}
