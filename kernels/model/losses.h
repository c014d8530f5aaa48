// The heads, their losses and the slopes of those, for one event. cfc.Losses has the formulas.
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
  return (1 - p) / p;
}

struct Scorer {
  const Training& job;
  const i64 event, window;
  EventTerms terms = {};

  FXT_FN void score() {
    float readouts[kReadouts], normed[kEmbedding];
    findReadouts(readouts);
    const float scale = normalise(normed, readouts);
    scoreHorizons(readouts);
    if (event >= (job.seqLen - 1) * job.batchSize) scoreFrd();
    undoNormalise(normed, scale);

    EventTerms& out = job.events[event];
    storeFloats(out.readoutSlopes, terms.readoutSlopes), storeFloats(out.auxSlopes, terms.auxSlopes);
    storeFloats(out.embed, terms.embed), storeFloats(out.embedSlopes, terms.embedSlopes);
    storeFloats(out.gainSlopes, terms.gainSlopes), storeFloats(out.losses, terms.losses);
  }

  FXT_FN void findReadouts(float (&readouts)[kReadouts]) const {
    loadFloats(readouts, job.weights + kHeadsB);
    FXT_ROLLED
    for (int first = 0; first < kHidden; first += 16) {
      float state[16];
      loadFloats(state, job.states + event * kHidden + first);
      FXT_UNROLLED
      for (int k = 0; k < kReadouts; ++k) {
        readouts[k] = dot(state, job.weights + kHeadsW + k * kHidden + first, readouts[k]);
      }
    }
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
      terms.embed[k] = fmaf(normed[k], job.weights[kProjG + k], job.weights[kProjN + k]);
    }
    return scale;
  }

  FXT_FN void undoNormalise(const float (&normed)[kEmbedding], float scale) {
    float slopes[kEmbedding], mean = 0, along = 0;
    FXT_UNROLLED
    for (int k = 0; k < kEmbedding; ++k) {
      terms.gainSlopes[k] = terms.embedSlopes[k] * normed[k];
      slopes[k] = terms.embedSlopes[k] * job.weights[kProjG + k];
      mean += slopes[k] / kEmbedding, along += slopes[k] * normed[k] / kEmbedding;
    }
    FXT_UNROLLED
    for (int k = 0; k < kEmbedding; ++k) {
      terms.readoutSlopes[kHeads + k] = scale * (slopes[k] - mean - normed[k] * along);
    }
  }

  FXT_FN float aux(int output) const {
    return dot(terms.embed, job.weights + kAuxW + output * kEmbedding, job.weights[kAuxB + output]);
  }

  // count adds a share of an auxiliary output's score to the losses and the embedding's slopes, and returns its slope.
  FXT_FN float count(int output, int loss, Score score, float share) {
    const float slope = kAuxWeight * share * score.slope;
    terms.losses[loss] += share * score.loss;
    float weights[kEmbedding];
    loadFloats(weights, job.weights + kAuxW + output * kEmbedding);
    FXT_UNROLLED
    for (int k = 0; k < kEmbedding; ++k) terms.embedSlopes[k] = fmaf(slope, weights[k], terms.embedSlopes[k]);
    return slope;
  }

  FXT_FN void scoreHorizons(const float (&readouts)[kReadouts]) {
    const float share = 1 / float(job.seqLen * job.batchSize * job.horizons);
    FXT_UNROLLED
    for (int head = 0; head < kHeads; ++head) {
      if (head >= job.horizons) continue;
      const i64 at = event * job.horizons + head;
      const Score direction = crossEntropy(readouts[head], job.direction[at], 1);
      terms.losses[kDirectionLoss] += share * direction.loss;
      terms.readoutSlopes[head] = share * direction.slope;
      FXT_UNROLLED
      for (int side = 0; side < 2; ++side) {
        const int profit = (side ? kAuxProfShort : kAuxProfLong) + head;
        const int size = (side ? kAuxSizeShort : kAuxSizeLong) + head;
        const float weight = positiveWeight(job.posFraction[(2 * window + side) * job.horizons + head]);
        const Score ofProfit = crossEntropy(aux(profit), (side ? job.profShort : job.profLong)[at], weight);
        const Score ofSize = huber(aux(size), (side ? job.sizeShort : job.sizeLong)[at]);
        terms.auxSlopes[profit] = count(profit, kProfitLoss, ofProfit, share / 2);
        terms.auxSlopes[size] = count(size, kSizeLoss, ofSize, share / 2);
      }
    }
  }

  FXT_FN void scoreFrd() {
    float* slopes = job.windows[window].frdSlopes;
    const float share = 1 / float(kAuxFrdHeads * job.batchSize);
    FXT_ROLLED
    for (int head = 0; head < kAuxFrdHeads; ++head) {
      const int first = head * kAuxFrdBins, label = job.frd[window * kAuxFrdHeads + head];
      float logits[kAuxFrdBins], highest = -3.4e38f, total = 0;
      FXT_UNROLLED
      for (int bin = 0; bin < kAuxFrdBins; ++bin) highest = fmaxf(highest, logits[bin] = aux(kAuxFrd + first + bin));
      FXT_UNROLLED
      for (int bin = 0; bin < kAuxFrdBins; ++bin) total += expf(logits[bin] - highest);
      const float logTotal = highest + logf(total);
      FXT_UNROLLED
      for (int bin = 0; bin < kAuxFrdBins; ++bin) {
        const float surprise = logTotal - logits[bin], chance = expf(-surprise);
        const Score score{bin == label ? surprise : 0, bin == label ? chance - 1 : label < 0 ? 0 : chance};
        slopes[first + bin] = count(kAuxFrd + first + bin, kFrdLoss, score, share);
      }
    }
    slopes[kAuxFrdHeads * kAuxFrdBins] = 0;
  }
};

// scoreEvents gives each event a thread. The windows' last events, which have more to do, come first.
FXT_FN void scoreEvents(const Training& job) {
  const i64 event = job.seqLen * job.batchSize - 1 - (i64(blockIndex()) * kScoreThreads + threadIndex());
  if (event >= 0) Scorer{job, event, event % job.batchSize}.score();
}
