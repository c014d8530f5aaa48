// The stack machine. Mirrors core/sim/machine.go; internal/vm defines the opcodes.
#pragma once

#include "sizer.h"

FXT_FN bool isTrue(double x) { return x < 0 || x > 0; }

// Beliefs is what a policy knows, and so all that a program can read beside the market.
struct Beliefs {
  Account known;
  i64 dayStart;
  Sizer sizer;
};

// Machine runs a program at one event. Votes are kept only if kAttributes, as looking ahead needs none.
template <class V, bool kAttributes> struct Machine {
  const Context<V>& c;
  const Beliefs& beliefs;
  i64 event;
  const Touch& touch;

  // The top of the stack stays in registers, so index 0 holds nothing and the first entry is at 1.
  struct Stack {
    double values[kMaxStack + 1];
    u16 votes[kMaxStack + 1];
    u8 weights[kMaxStack + 1];
  };

  // run returns the top entry and its votes. The entries beneath are left in the stack.
  FXT_FN double run(const u64* program, Stack& stack, u32& votes) const {
    double top = 0, regime = 0;
    int depth = 0, weight = 0;
    u32 voted = votes = 0;
    const Alphas alphas = alphasAt(c.job, event);
    for (const u64* next = program;;) {
      u64 word = *next++;
      u32 op = u32(word) & 0xff, a = u32(word) >> 8 & 0xff, b = u32(word) >> 16;
      i32 arg = i32(word >> 32);
      stack.values[depth] = top;
      stack.weights[depth] = u8(weight);
      if (kAttributes) stack.votes[depth] = u16(votes);
      // The tests run from the most common opcodes to the least, and rely on the order of the enumeration.
      if (op == kEmitPerHorizonSize) {
        ++depth;
        top = beliefs.sizer.intent(c.row, a, alphas[a], beliefs.known.position);
        weight = b;
        votes = voteOf(top, a);
        voted |= votes;
        continue;
      }
      if (op >= kNeg) {
        if (op < kAdd) {
          top = unary(op, top);
        } else if (op < kWhere) {
          top = binary(op, stack.values[--depth], top);
          if (kAttributes) votes |= stack.votes[depth];
        } else {
          depth -= 2;
          bool holds = isTrue(stack.values[depth]);
          if (holds) top = stack.values[depth + 1];
          if (kAttributes) votes = stack.votes[depth] | (holds ? stack.votes[depth + 1] : votes);
        }
      } else if (op == kPushScalar || op >= kLoadAlpha) {
        ++depth;
        top = op == kPushScalar ? doubleOfBits(program[arg]) : load(op, a, b, arg);
        votes = 0;
      } else if ((op >= kAggMean && op <= kAggMaxConfidence) || op == kApplyConflict) {
        depth -= a - 1;
        top = aggregate(op, b, stack, depth, a);
        FXT_ROLLED
        for (u32 k = 0; kAttributes && k < a; ++k) votes |= stack.votes[depth + k];
      } else if (op >= kWriteOrder) {
        FXT_ROLLED
        for (int k = 1; kAttributes && voted != 0 && k < depth; ++k) votes |= stack.votes[k];
        return top;
      } else {
        if (op == kEvalRegime) regime = column(arg);
        if (op == kJump || (op == kBranchIfRegime && regime == arg)) next = program + b;
        continue;
      }
      weight = kMeanWeight;
    }
  }

  FXT_FN double aggregate(int op, int rule, const Stack& stack, int first, int count) const {
    const double* values = stack.values + first;
    double sum = 0;
    if (op == kAggWeightedSharpe) {
      double weights = 0;
      FXT_ROLLED
      for (int k = 0; k < count; ++k) {
        double weight = beliefs.sizer.weights[stack.weights[first + k]];
        sum += weight * values[k];
        weights += weight;
      }
      return quotient(sum, weights);
    }
    if (op == kAggMaxConfidence) {
      double largest = 0;
      FXT_ROLLED
      for (int k = 0; k < count; ++k) largest = fabs(values[k]) > fabs(largest) ? values[k] : largest;
      return largest;
    }
    double firstOpinion = 0;
    bool isLong = false, isShort = false;
    FXT_ROLLED
    for (int k = 0; k < count; ++k) {
      sum += values[k];
      if (firstOpinion == 0) firstOpinion = values[k];
      isLong |= values[k] > 0;
      isShort |= values[k] < 0;
    }
    if (op == kAggMean) return quotient(sum, count);
    if (!isLong || !isShort || rule == kConflictNet) return sum;
    return rule == kConflictPriority ? firstOpinion : 0;
  }

  static FXT_FN double unary(int op, double x) {
    switch (op) {
      case kNeg: return -x;
      case kAbs: return fabs(x);
      case kSign: return isTrue(x) ? copysign(1.0, x) : x;
      case kRound: return round(x);
      case kFloor: return floor(x);
      case kCeil: return ceil(x);
      case kSqrt: return sqrt(x);
      case kNot: return !isTrue(x);
      default: return x == x ? x : 0;
    }
  }

  static FXT_FN double binary(int op, double x, double y) {
    if (op <= kMul) return op == kMul ? x * y : op == kAdd ? x + y : x - y;
    switch (op) {
      case kDiv: return x / y;
      case kMin: return y == y ? lesser(x, y) : y;
      case kMax: return y == y ? greater(x, y) : y;
      case kLess: return x < y;
      case kLessEqual: return x <= y;
      case kGreater: return x > y;
      case kGreaterEqual: return x >= y;
      case kEqual: return x == y;
      case kNotEqual: return x < y || x > y;
      case kAnd: return isTrue(x) && isTrue(y);
      default: return isTrue(x) || isTrue(y);
    }
  }

  FXT_FN double column(int index) const { return c.job.columns[index * c.job.events + event]; }

  FXT_FN double load(int op, int a, int b, int arg) const {
    if (op == kLoadInput) return input(a);
    if (op == kLoadParam) return c.params[arg];
    if (op == kLoadColumn) return column(arg);
    if (op == kLoadAlpha) return alphasAt(c.job, event)[a];
    Level level = levelsAt(c.job, event, a)[b];
    if (op == kLoadSize) return level.size;
    return level.size != 0 ? level.price : notANumber();
  }

  FXT_FN double input(int which) const {
    const Account& known = beliefs.known;
    bool flat = known.position == 0;
    if ((which <= kInputAsk) | (which == kInputPosition)) {
      return double(which == kInputPosition ? known.position : which == kInputBid ? touch.bid : touch.ask);
    }
    switch (which) {
      case kInputMid: return midOf(touch);
      case kInputSpread: return double(touch.ask) - double(touch.bid);
      case kInputTickSize: return double(c.job.tick) / kMoneyScale;
      case kInputSecondsSinceOpen: return seconds(c.job.local[event] - c.day.open);
      case kInputSecondsToClose: return seconds(c.day.close - c.job.local[event]);
      case kInputEntryPrice: return flat ? notANumber() : known.entry;
      case kInputOpenPnl:
        return flat ? 0
                    : quotient((midOf(touch) - known.entry) * double(known.position) * double(c.job.tickValue),
                               kMoneyScale);
      case kInputDayPnl: return toCurrency(known.twiceEquity(c.job, twiceMid(touch)) - beliefs.dayStart);
      default:
        if (flat != (which == kInputSecondsFlat)) return 0;
        return known.since == kNever ? infinity() : seconds(c.job.local[event] - known.since);
    }
  }

  static FXT_FN double seconds(i64 nanoseconds) { return double(nanoseconds) / 1e9; }
};
