// Draws windows and writes their fields, bit for bit as label.Sampler does. A thread has one event of its block's tile.
#pragma once

#include "sampler/stage.h"

namespace sampler {

// Moment is what the labels need of an event.
struct Moment {
  i64 row;
  Touch touch;
  float variance;
  // reach is the longest horizon that has labels.
  i32 reach;
};

FXT_FN int dayHolding(const Gathering& job, i64 position) {
  int day = 0;
  for (int left = job.dayCount; left > 1; left -= left / 2) {
    if (job.before[day + left / 2] <= position) day += left / 2;
  }
  return day;
}

FXT_FN u32 bitsOf(float value) { return reinterpret_cast<const u32&>(value); }

FXT_FN void stageFeatures(u32* place, const float (&values)[kFeatures]) {
  storeFloats(reinterpret_cast<float*>(place), values);
}

// Each of the next four waits until the stage is free, fills it, and writes it out.

FXT_FN void writeEvents(const Tile& tile, Stage& stage, const Event& event, int regime) {
  const Gathering& job = tile.job;
  const Record& record = event.record;
  const u32 narrow[] = {bitsOf(float((hitsSide(record, kAsk) - hitsSide(record, kBid)) * i64(record.size))),
                        record.action == 'T', u32(regime), bitsOf(job.elapsed ? event.elapsed() : 0)};
  const u64 wide[] = {bitsOfDouble(event.opened ? midOf(event.touchBefore) : notANumber()), u64(event.time),
                      u64(event.timeBefore)};
  u32* widePlanes = stage.words + 4 * planeWords(1);
  blockSync();
  for (int k = 0; k < 4; ++k) *tile.own(stage.words + k * planeWords(1), 1) = narrow[k];
  for (int k = 0; k < 3; ++k)
    storeWide<2>(tile.own(widePlanes + k * planeWords(2), 2), {{u32(wide[k]), u32(wide[k] >> 32)}});
  blockSync();
  tile.write(stage.words, 1, {job.tradeSignedVol, job.tradeCount, job.regime, job.elapsed});
  tile.write(widePlanes, 2, {job.prevMid, job.tsNs, job.prevTsNs});
}

FXT_FN void writeLevels(const Tile& tile, Stage& stage, const Book& book) {
  const auto price = [](Level level) { return level.size == 0 ? 0 : u32(level.price); };
  blockSync();
  FXT_UNROLLED
  for (int side = 0; side < 2; ++side) {
    u32* prices = tile.own(stage.words + 2 * side * planeWords(kMaxDepth), kMaxDepth);
    FXT_UNROLLED
    for (int k = 0; k < kMaxDepth; k += 2) {
      const Level a = book.levels[side][k], b = book.levels[side][k + 1];
      storeWide<2>(prices + k, {{price(a), price(b)}});
      storeWide<2>(prices + planeWords(kMaxDepth) + k, {{bitsOf(float(a.size)), bitsOf(float(b.size))}});
    }
  }
  blockSync();
  tile.write(stage.words, kMaxDepth, {tile.job.bidPx, tile.job.bidSz, tile.job.askPx, tile.job.askSz});
}

FXT_FN void writeInputs(const Tile& tile, Stage& stage, const Event& event, const Past& past, const Book& book) {
  float values[kFeatures];
  writeFeatures(event, past, book, values);
  blockSync();
  stageFeatures(tile.own(stage.words, kFeatures), values);
  blockSync();
  tile.write(stage.words, kFeatures, {tile.job.features});
}

constexpr int kLabels = 6, kEarlyHorizons = 5;
static_assert(planeWords(sizeof Gathering::horizons / sizeof(i32)) <= kStageWords);

// loadEarly loads the touches at the first horizons, or if they are not wanted, one that is at hand.
FXT_FN void loadEarly(const Gathering& job, i64 row, bool wanted, Touch (&early)[kEarlyHorizons]) {
  FXT_UNROLLED
  for (int k = 0; k < kEarlyHorizons; ++k) early[k] = job.history.touches[row + (wanted ? job.horizons[k] : 0)];
}

// The stage takes as many of the labels at a time as it has room for.
FXT_FN void writeLabels(const Tile& tile, Stage& stage, const Moment& now, const Touch (&early)[kEarlyHorizons]) {
  const Gathering& job = tile.job;
  float* const fields[kLabels] = {job.direction, job.profLong, job.profShort, job.sizeLong, job.sizeShort, job.sigma};
  const int horizons = job.horizonCount, plane = planeWords(horizons), room = kStageWords / plane;
  FXT_ROLLED
  for (int first = 0; first < kLabels; first += room) {
    u32* planes = stage.words - first * plane;
    void* staged[kLabels];
    FXT_UNROLLED
    for (int k = 0; k < kLabels; ++k) staged[k] = k >= first && k < first + room ? fields[k] : nullptr;
    const auto stageLabels = [&](int index, Touch then) {
      const int horizon = job.horizons[index];
      const double gainLong = double(i64(then.bid) - now.touch.ask) - job.costTicks;
      const double gainShort = double(i64(now.touch.bid) - then.ask) - job.costTicks;
      const i64 change = twiceMid(then) - twiceMid(now.touch);
      const float direction = change > 0 ? 1 : change < 0 ? 0 : 0.5f;
      const float sigma = exactRoot(greater(0.25f, float(horizon) * now.variance));
      const float sizeLong = features::ratio(float(gainLong), sigma),
                  sizeShort = features::ratio(float(gainShort), sigma);
      const float labels[kLabels] = {direction, float(gainLong > 0), float(gainShort > 0), sizeLong, sizeShort, sigma};
      FXT_UNROLLED
      for (int k = 0; k < kLabels; ++k) {
        const float label = horizon <= now.reach ? labels[k] : float(notANumber());
        if (staged[k]) tile.own(planes + k * plane, horizons)[index] = bitsOf(label);
      }
    };
    blockSync();
    FXT_UNROLLED
    for (int k = 0; k < kEarlyHorizons; ++k) {
      if (k < horizons) stageLabels(k, early[k]);
    }
    FXT_UNROLLED_TWICE
    for (int k = kEarlyHorizons; k < horizons; ++k) stageLabels(k, job.history.touches[now.row + job.horizons[k]]);
    blockSync();
    tile.write(planes, horizons, staged);
  }
}

FXT_FN void writeBins(const Gathering& job, int window, const Moment& now, double variance) {
  i64 bins[kLabelBinHorizons];
  FXT_UNROLLED
  for (int k = 0; k < kLabelBinHorizons; ++k) {
    const int horizon = job.horizons[lesser(k * job.horizonCount / 2, job.horizonCount - 1)];
    const double change = double(twiceMid(job.history.touches[now.row + horizon]) - twiceMid(now.touch)) / 2;
    const double sigmas = quotient(change, sqrt(greater(0.25, horizon * variance)));
    const double bin = (sigmas + kLabelRange) * kLabelBins / (2 * kLabelRange);
    bins[k] = horizon <= now.reach ? i64(lesser(greater(bin, 0.0), kLabelBins - 1.0)) : -1;
  }
  FXT_UNROLLED
  for (int k = 0; k < kLabelBinHorizons; ++k) job.frd[i64(window) * kLabelBinHorizons + k] = bins[k];
}

}  // namespace sampler

FXT_FN void gather(const Gathering& job, sampler::Stage& stage) {
  using namespace sampler;
  const sampler::Tile tile(job);
  // Threads past the batch's edges read its last window or step, and nothing of theirs is written.
  const int window = tile.firstWindow + tile.slot, step = tile.firstStep + tile.step;
  const u64 draw = job.draws[blockIndex()] + job.newDraw;
  const i64 position = productHigh(mix(mix(job.key + draw) + lesser(window, job.batchSize - 1)), job.positions);
  const int dayIndex = dayHolding(job, position);
  const Day day = job.days[dayIndex];
  const i64 anchor = day.start + position - job.before[dayIndex] + job.shift,
            row = anchor + lesser(step, job.seqLen - 1);

  const bool labels = job.direction || job.profLong || job.profShort || job.sizeLong || job.sizeShort || job.sigma;
  const bool levels = job.bidPx || job.bidSz || job.askPx || job.askSz;
  // These loads are all under way before any is used. There are no registers for the labels' too.
  Past past;
  if (levels || job.features) fetchBooks(job.history, row, stage);
  if (job.features) past = pastAt(job.history, row, rowsSeen(day.open, row));
  const Event event(job.history, day.start, day.open, row);
  warpSync();

  if (levels || job.features) {
    const Book book = fetchedBook(stage);
    if (levels) writeLevels(tile, stage, book);
    if (job.features) writeInputs(tile, stage, event, past, book);
  }
  Touch early[kEarlyHorizons];
  loadEarly(job, row, labels, early);
  const Volatility volatility = volatilityOf(event, rowsSeen(day.start - 1, row));
  const double variance = volatility.variance();
  const Moment moment{row, event.touch, float(variance), event.opened ? i32(day.end - 1 - row) : 0};
  writeEvents(tile, stage, event, volatility.regime());
  if (labels) writeLabels(tile, stage, moment, early);

  if (threadIndex() == 0) job.draws[blockIndex()] = draw;
  if (window >= job.batchSize) return;
  if (step == job.seqLen - 1 && job.frd) writeBins(job, window, moment, variance);
  if (step == 0 && job.anchor) job.anchor[window] = anchor;
  if (tile.firstStep != 0 || !job.posFraction) return;
  const int width = 2 * job.horizonCount;
  for (int k = step; k < width; k += 1 << job.stepBits) {
    job.posFraction[i64(window) * width + k] = job.dayFractions[i64(dayIndex) * width + k];
  }
}

// writeEachEvent stages a warp's features, so that it stores whole lines.
FXT_FN void writeEachEvent(const Featuring& job, sampler::Stage& stage) {
  constexpr int kQuads = kFeatures / 4, kPitch = kQuads + 1;
  const int firstThread = threadIndex() - warpLane();
  const i64 first = job.day.start + i64(blockIndex()) * kGatherThreads + firstThread;
  const i64 row = lesser(first + warpLane(), job.day.end - 1);
  const Event event(job.history, job.day.start, job.day.open, row);
  float values[kFeatures];
  writeFeatures(event, pastAt(job.history, row, event.seen), bookAt(job.history, row), values);
  sampler::stageFeatures(stage.quads[threadIndex() * kPitch].at, values);
  warpSync();
  FXT_UNROLLED
  for (int k = 0; k < kQuads; ++k) {
    const int at = k * kWarp + warpLane();
    if (first + at / kQuads < job.day.end) {
      reinterpret_cast<Words*>(job.out)[first * kQuads + at] = stage.quads[firstThread * kPitch + at + at / kQuads];
    }
  }
}
