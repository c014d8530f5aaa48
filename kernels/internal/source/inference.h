// Runs the network over blocks of events. A warp takes one block for each row of a tile, and keeps their states in
// its registers. The weights stay in the first-level cache.
#pragma once

#include "feature.h"
#include "floats.h"
#include "inference_abi.h"
#include "tiles.h"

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

// Operands are the features and the states of a warp's sequences.
using Operands = SplitTile[kInputTiles + kStateTiles];

// applyWeights finds kCount tiles of w·operands + b, from the operands' tile kFirst on.
template <int kFirst, int kCount>
FXT_FN void applyWeights(Tile (&out)[kCount], const PackedTile* weights, const Operands& operands) {
  FXT_UNROLLED
  for (int k = 0; k < kCount; ++k) out[k] = {};
  FXT_UNROLLED
  for (int input = kFirst; input < kInputTiles + kStateTiles; input += 2) {
    FXT_UNROLLED
    for (int k = 0; k < kCount; ++k) {
#ifdef KEEP
      Wide<u32, 4> words;
      asm volatile("ld.global.nc.L1::evict_last.v4.u32 {%0,%1,%2,%3}, [%4];" : "=r"(words.at[0]), "=r"(words.at[1]), "=r"(words.at[2]), "=r"(words.at[3]) : "l"(weights[k].splits[input / 2][warpLane()]));
#else
      const auto words = loadWide<4>(weights[k].splits[input / 2][warpLane()]);
#endif
      addProducts(out[k], operands[input], operands[input + 1], words.at);
    }
  }
  FXT_UNROLLED
  for (int k = 0; k < kCount; ++k) {
    const auto scale = loadWide<2>(weights[k].scale + tileColumn()), bias = loadWide<2>(weights[k].bias + tileColumn());
    FXT_UNROLLED
    for (auto& row : out[k].at) {
      row[0] = fmaf(row[0], scale.at[0], bias.at[0]), row[1] = fmaf(row[1], scale.at[1], bias.at[1]);
    }
  }
}

// Each lane finds the features of one event, which makes kStagedSteps steps of every sequence.
constexpr int kStagedSteps = kWarp / kTileRows;

struct InferenceShared {
  // The padding spreads a tile's rows over the banks.
  alignas(16) float features[kStagedSteps][kTileRows][kInputs + kTileColumns];
  float elapsed[kStagedSteps][kTileRows];
  Sequence blocks[kTileRows];
};

FXT_FN void stageFeatures(const Inference& job, InferenceShared& shared, int firstStep) {
  const int sequence = warpLane() / kStagedSteps, staged = warpLane() % kStagedSteps;
  const Sequence& block = shared.blocks[sequence];
  // A sequence that has ended repeats its last event.
  const i64 row = block.first + lesser(firstStep + staged - block.warmup, block.events - 1);
  float features[kInputs];
  writeFeatures(job.history, block.dayOpen, row, features);
  const float elapsed = elapsedAt(job.history, block.dayOpen, row);
  warpSync();
  storeFloats(shared.features[staged][sequence], features);
  shared.elapsed[staged][sequence] = elapsed;
  warpSync();
}

FXT_FN void splitStates(Operands& operands, const Tile (&states)[kStateTiles]) {
  FXT_UNROLLED
  for (int k = 0; k < kStateTiles; ++k) operands[kInputTiles + k] = split(states[k]);
}

FXT_FN void advance(Tile (&states)[kStateTiles], const Inference& job, const InferenceShared& shared, int staged) {
  Operands operands;
  FXT_UNROLLED
  for (int k = 0; k < kInputTiles; ++k) {
    const auto upper = loadWide<2>(&shared.features[staged][tileRow()][k * kTileColumns + tileColumn()]);
    const auto lower = loadWide<2>(&shared.features[staged][tileRow() + 8][k * kTileColumns + tileColumn()]);
    operands[k] = {split(upper.at[0], upper.at[1]), split(lower.at[0], lower.at[1])};
  }
  splitStates(operands, states);
  const float elapsed[2] = {shared.elapsed[staged][tileRow()], shared.elapsed[staged][tileRow() + 8]};

  // A tensor core needs several independent sums to be kept busy.
#ifndef TOG
#define TOG 4
#endif
  constexpr int kTogether = TOG;
  FXT_UNROLLED
  for (int first = 0; first < kStateTiles; first += kTogether) {
    Tile pre[kTogether];
    applyWeights<0>(pre, job.packed + first, operands);
    FXT_UNROLLED
    for (int k = 0; k < kTogether; ++k) {
      const auto rates = loadWide<2>(job.packed[first + k].decayRate + tileColumn());
      FXT_UNROLLED
      for (int item = 0; item < 4; ++item) {
        const int row = item / 2, column = item % 2;
        float& state = states[first + k].at[row][column];
        state = relax(state, quickTanh(pre[k].at[row][column]), powerOfTwo(elapsed[row] * rates.at[column]));
      }
    }
  }
}

// normalise is the layer norm, of a row whose values lie in four lanes.
FXT_FN void normalise(float (&values)[2], const float* weights) {
  const float mean = sumOfRow(values[0] + values[1]) / kEmbedding;
  const float first = values[0] - mean, second = values[1] - mean;
  const float scale = 1 / sqrtf(sumOfRow(first * first + second * second) / kEmbedding + kNormEpsilon);
  const float* own = weights + tileColumn();
  values[0] = fmaf(first * scale, own[kProjG], own[kProjN]);
  values[1] = fmaf(second * scale, own[kProjG + 1], own[kProjN + 1]);
}

FXT_FN void readOut(const Tile (&states)[kStateTiles], const Inference& job, const InferenceShared& shared, int step) {
  Operands operands;
  splitStates(operands, states);
  Tile readout[1];
  applyWeights<kInputTiles>(readout, job.packed + kStateTiles, operands);
  FXT_UNROLLED
  for (int row = 0; row < 2; ++row) {
    float (&values)[2] = readout[0].at[row];
    if (job.embeds) {
      normalise(values, job.weights);
    } else {
      values[0] = sigmoid(values[0]), values[1] = sigmoid(values[1]);
    }
    const int sequence = tileRow() + 8 * row;
    const Sequence& block = shared.blocks[sequence];
    const int event = step - block.warmup;
    if (event < 0 || event >= block.events || blockIndex() * kTileRows + sequence >= job.blockCount) continue;
    float* out = job.out + (block.out + event) * job.width + tileColumn();
    if (tileColumn() < job.width) out[0] = values[0];
    if (tileColumn() + 1 < job.width) out[1] = values[1];
  }
}

FXT_FN void infer(const Inference& job, InferenceShared& shared) {
  if (warpLane() < kTileRows) {
    shared.blocks[warpLane()] = job.blocks[lesser(blockIndex() * kTileRows + warpLane(), job.blockCount - 1)];
  }
  warpSync();
  int steps = 0;
  for (const Sequence& block : shared.blocks) steps = greater(steps, block.warmup + block.events);

  Tile states[kStateTiles] = {};
  FXT_ROLLED
  for (int step = 0; step < steps; ++step) {
    if (step % kStagedSteps == 0) stageFeatures(job, shared, step);
    advance(states, job, shared, step % kStagedSteps);
    readOut(states, job, shared, step);
  }
}
