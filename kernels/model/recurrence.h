// What the passes through time share. A block takes a group of windows, one for each column of a tile. Each warp has a
// tile's rows of hidden units, with their weights in its registers, and passes its values on through shared memory.
#pragma once

#include "include/floats.h"
#include "model/tiles.h"
#include "model/training_abi.h"

static_assert(kWindowsPerGroup == kTileColumns && kReadouts == kTileRows);
static_assert(kHeadsW == kWRec + kHidden * kHidden && kHeadsB == kBias + kHidden, "the readouts follow the units");

constexpr int kFeatureTiles = kInputs / kTileRows, kUnitTiles = kHidden / kTileRows;

FXT_FN int ownTile() { return threadIndex() / kWarp; }

// A lane's two rows of a tile stand for this item of a vector and the next, so that one instruction moves both.
FXT_FN int itemOf(int tile) { return tile * kTileRows + 2 * tileRow(); }

// Group is a lane's two windows. One past the batch's end repeats its last.
struct Group {
  const Training& job;
  int first;

  FXT_FN Group(const Training& job, int index) : job(job), first(index * kWindowsPerGroup + tileColumn()) {}

  FXT_FN bool has(int column) const { return first + column < job.batchSize; }

  // Loads run ahead of the steps and stores behind, so a step beyond either end is taken as that end.
  FXT_FN int event(int step, int column) const {
    return lesser(greater(step, 0), job.seqLen - 1) * job.batchSize + lesser(first + column, job.batchSize - 1);
  }

  FXT_FN Wide<float, 2> elapsed(int step) const { return {{job.elapsed[event(step, 0)], job.elapsed[event(step, 1)]}}; }

  // load and store take the address of the lane's item in the first event's vector.
  FXT_FN Tile load(const float* items, int stride, int step) const {
    const auto a = loadWide<2>(items + event(step, 0) * stride), b = loadWide<2>(items + event(step, 1) * stride);
    return {{{a.at[0], b.at[0]}, {a.at[1], b.at[1]}}};
  }

  FXT_FN void store(float* items, int stride, int step, const Tile& tile) const {
    FXT_UNROLLED
    for (int column = 0; column < 2; ++column) {
      storeWide<2>(items + event(step, column) * stride, {{tile.at[0][column], tile.at[1][column]}});
    }
  }
};

struct SplitTile {
  Split rows[2];

  FXT_FN explicit SplitTile(const Tile& tile)
      : rows{split(tile.at[0][0], tile.at[0][1]), split(tile.at[1][0], tile.at[1][1])} {}

  // byItem is the right operand of a product that sums over the tile's items.
  FXT_FN Quad byItem() const {
    return {{transposed(rows[0].high), transposed(rows[1].high), transposed(rows[0].low), transposed(rows[1].low)}};
  }
};

// A lane's left operand for byItem has the weights of four items in a row, from this one.
FXT_FN int weightedItemOf(int tile) { return tile * kTileRows + 2 * tileColumn(); }

FXT_FN SplitPair splitWeights(const Wide<float, 4>& upper, const Wide<float, 4>& lower) {
  return split(Tile{{{upper.at[0], upper.at[2]}, {lower.at[0], lower.at[2]}}},
               Tile{{{upper.at[1], upper.at[3]}, {lower.at[1], lower.at[3]}}});
}

// plusProducts keeps three sums, as each product would otherwise wait for the last.
template <int kTiles>
FXT_FN Tile plusProducts(const Tile& start, const SplitPair (&weights)[kTiles], const Quad (&values)[kTiles][kWarp]) {
  Tile sums[3] = {};
  FXT_UNROLLED
  for (int k = 0; k < kTiles; ++k) {
    const Quad right = values[k][warpLane()];
    addProduct(sums[0], weights[k].low, right.at[0], right.at[1]);
    addProduct(sums[1], weights[k].high, right.at[2], right.at[3]);
    addProduct(sums[2], weights[k].high, right.at[0], right.at[1]);
  }
  return (start + sums[2]) + (sums[1] + sums[0]);
}
