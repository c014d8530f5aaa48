// The heads, their losses and the slopes of those, for one event. cfc.Losses has the formulas. Here they are summed
// over the events, and times job.lossScale.
#pragma once

#include "include/floats.h"
#include "model/training_abi.h"

enum { kDirectionLoss, kProfitLoss, kSizeLoss, kFrdLoss };

// Score is a loss and its slope.
struct Score {
  float loss, slope;
};

// crossEntropy weights the positive class.
FXT_FN Score crossEntropy(float logit, float label, float weight) {
  if (label != label) return {};
  const float yes = weight * label, no = 1 - label;
  return {yes * softplus(-logit) + no * softplus(logit), no * sigmoid(logit) - yes * sigmoid(-logit)};
}

FXT_FN Score huber(float value, float label) {
  if (label != label) return {};
  const float error = value - label, slope = fminf(fmaxf(error, -1.f), 1.f);
  return {slope * (error - slope / 2), slope};
}

FXT_FN float positiveWeight(float fraction) {
  const float p = fminf(fmaxf(fraction, kMinPosFraction), kMaxPosFraction);  // fmaxf drops a NaN
  return (1 - p) * reciprocal(p);
}

// SmallWeights is a block's copy of those from aux_w on.
struct SmallWeights {
  alignas(16) float values[kTau - kAuxW];

  FXT_FN const float* at(int index) const { return values + (index - kAuxW); }
};

struct Scorer {
  const Training& job;
  const SmallWeights& weights;
  const int event, window;
  EventTerms terms = {};

  FXT_FN void score() {
    float readouts[kReadouts], normed[kEmbedding];
    loadFloats(readouts, job.readouts + event * kReadouts);
    const float scale = normalise(normed, readouts);
    scoreHorizons(readouts);
    if (event >= (job.seqLen - 1) * job.batchSize) scoreFrd();
    undoNormalise(normed, scale);

    storeFloats(job.readouts + event * kReadouts, terms.readoutSlopes);
    storeTerms(terms.readoutSlopes, terms.auxSlopes, terms.embed, terms.embedSlopes, terms.gainSlopes, terms.losses);
  }

  // storeTerms takes the fields of EventTerms in their order.
  template <int... kCounts> FXT_FN void storeTerms(const float (&... fields)[kCounts]) const {
    static_assert((sizeof fields + ...) == sizeof terms);
    float* to = job.events + 4 * event;
    const auto store = [&](const float* field, int count) {
      FXT_UNROLLED
      for (int k = 0; k < count; k += 4, to += 4 * job.seqLen * job.batchSize) {
        storeWide<4>(to, {{field[k], field[k + 1], field[k + 2], field[k + 3]}});
      }
    };
    (store(fields, kCounts), ...);
  }

  // normalise sets the embedding, and returns the reciprocal of the deviation.
  FXT_FN float normalise(float (&normed)[kEmbedding], const float (&readouts)[kReadouts]) {
    float mean = 0, variance = 0;
    FXT_UNROLLED
    for (int k = 0; k < kEmbedding; ++k) mean += readouts[kHeads + k] / kEmbedding;
    FXT_UNROLLED
    for (int k = 0; k < kEmbedding; ++k) {
      normed[k] = readouts[kHeads + k] - mean;
      variance += normed[k] * normed[k] / kEmbedding;
    }
    const float scale = 1 / sqrtf(variance + kNormEpsilon);
    FXT_UNROLLED
    for (int k = 0; k < kEmbedding; ++k) {
      normed[k] *= scale;
      terms.embed[k] = fmaf(normed[k], *weights.at(kProjG + k), *weights.at(kProjN + k));
    }
    return scale;
  }

  FXT_FN void undoNormalise(const float (&normed)[kEmbedding], float scale) {
    float slopes[kEmbedding], mean = 0, along = 0;
    FXT_UNROLLED
    for (int k = 0; k < kEmbedding; ++k) {
      terms.gainSlopes[k] = terms.embedSlopes[k] * normed[k];
      slopes[k] = terms.embedSlopes[k] * *weights.at(kProjG + k);
      mean += slopes[k] / kEmbedding, along += slopes[k] * normed[k] / kEmbedding;
    }
    FXT_UNROLLED
    for (int k = 0; k < kEmbedding; ++k) {
      terms.readoutSlopes[kHeads + k] = scale * (slopes[k] - mean - normed[k] * along);
    }
  }

  FXT_FN float aux(int output) const {
    return dot(terms.embed, weights.at(kAuxW + output * kEmbedding), *weights.at(kAuxB + output));
  }

  // count adds a share of an auxiliary output's score to the losses and the embedding's slopes, and returns its slope.
  FXT_FN float count(int output, int loss, Score score, float share) {
    const float slope = kAuxWeight * share * score.slope;
    terms.losses[loss] += share * score.loss;
    float row[kEmbedding];
    loadFloats(row, weights.at(kAuxW + output * kEmbedding));
    FXT_UNROLLED
    for (int k = 0; k < kEmbedding; ++k) terms.embedSlopes[k] = fmaf(slope, row[k], terms.embedSlopes[k]);
    return slope;
  }

  FXT_FN void scoreHorizons(const float (&readouts)[kReadouts]) {
    const float share = job.lossScale / float(job.horizons);
    FXT_UNROLLED
    for (int head = 0; head < kHeads; ++head) {
      if (head >= job.horizons) continue;
      const int at = event * job.horizons + head;
      // The labels load together, before the branches that use them.
      const float rise = job.direction[at], *fractions = job.posFraction + 2 * window * job.horizons + head;
      const float profits[] = {job.profLong[at], job.profShort[at]}, sizes[] = {job.sizeLong[at], job.sizeShort[at]};
      const float positives[] = {positiveWeight(fractions[0]), positiveWeight(fractions[job.horizons])};
      const Score direction = crossEntropy(readouts[head], rise, 1);
      terms.losses[kDirectionLoss] += share * direction.loss;
      terms.readoutSlopes[head] = share * direction.slope;
      FXT_UNROLLED
      for (int side = 0; side < 2; ++side) {
        const int profit = (side ? kAuxProfShort : kAuxProfLong) + head;
        const int size = (side ? kAuxSizeShort : kAuxSizeLong) + head;
        const Score ofProfit = crossEntropy(aux(profit), profits[side], positives[side]);
        const Score ofSize = huber(aux(size), sizes[side]);
        terms.auxSlopes[profit] = count(profit, kProfitLoss, ofProfit, share / 2);
        terms.auxSlopes[size] = count(size, kSizeLoss, ofSize, share / 2);
      }
    }
  }

  FXT_FN void scoreFrd() {
    float* slopes = job.windows[window].frdSlopes;
    const float share = job.lossScale * float(job.seqLen) / kAuxFrdHeads;
    FXT_ROLLED
    for (int head = 0; head < kAuxFrdHeads; ++head) {
      const int first = head * kAuxFrdBins, label = job.frd[window * kAuxFrdHeads + head];
      float logits[kAuxFrdBins], highest = -3.4e38f, total = 0;
      FXT_UNROLLED
      for (int bin = 0; bin < kAuxFrdBins; ++bin) highest = fmaxf(highest, logits[bin] = aux(kAuxFrd + first + bin));
      FXT_UNROLLED
      for (int bin = 0; bin < kAuxFrdBins; ++bin) total += expf(logits[bin] - highest);
      const float logTotal = highest + logf(total);
      FXT_UNROLLED_TWICE
      for (int bin = 0; bin < kAuxFrdBins; ++bin) {
        const float surprise = logTotal - aux(kAuxFrd + first + bin), chance = expf(-surprise);
        const Score score{bin == label ? surprise : 0, bin == label ? chance - 1 : label < 0 ? 0 : chance};
        slopes[first + bin] = count(kAuxFrd + first + bin, kFrdLoss, score, share);
      }
    }
    slopes[kAuxFrdHeads * kAuxFrdBins] = 0;
  }
};

static_assert((kTau - kAuxW) % kScoreThreads == 0);

// scoreEvents gives each event a thread. The windows' last events, which have more to do, come first.
FXT_FN void scoreEvents(const Training& job, SmallWeights& weights) {
  FXT_UNROLLED
  for (int k = 0; k < kTau - kAuxW; k += kScoreThreads)
    weights.values[k + threadIndex()] = job.weights[kAuxW + k + threadIndex()];
  blockSync();
  const int event = job.seqLen * job.batchSize - 1 - (blockIndex() * kScoreThreads + threadIndex());
  if (event >= 0) Scorer{job, weights, event, event % job.batchSize}.score();
}
