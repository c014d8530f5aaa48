// What a program's operations mean. A build includes this, then defines Strategy, then includes simulate.h.
//
// Strategy has the constants of sim.build, and the functions of package program. Each takes a frame, which loads
// and stores its variables.
#pragma once

#include "sim/market.h"

// overWhole is a / b for a whole constant below 2^32. Such a quotient is never near a tie, so one step of correction
// rounds it rightly, unless it is on the edge of the range.
FXT_FN double overWhole(double a, double b, bool mayBeTiny = true) {
  const double guess = a * (1 / b), corrected = fma(fma(guess, b, -a), -1 / b, guess);  // which keeps the sign of 0
  if (mayBeTiny && (u32(bitsOfDouble(a) >> 52) & 0x7ff) < 200 && a != 0) return a / b;
  return fabs(a) < infinity() ? corrected : guess;
}

constexpr i32 kBelowTicks = -0x7fffffff - 1;

// limitInTicks is for the first operand of a kOpMin, which passes over NaN there.
FXT_FN i32 limitInTicks(double limit) { return limit == limit ? floorToInt(limit) : 0x7fffffff; }

// T is float only in a filter, for which it does not matter what the least of NaN and a number is.
template <class T> FXT_FN T apply(int op, T a, T b, T c) {
  switch (op) {
    case kOpNeg: return -a;
    case kOpAbs: return fabs(a);
    case kOpSqrt: return sqrt(a);
    case kOpFloor: return floor(a);
    case kOpCeil: return ceil(a);
    case kOpTrunc: return trunc(a);
    case kOpFromNano: return overWhole(a, 1e9, false);
    case kOpExponent: return doubleOfBits(bitsOfDouble(a) >> 52 | 0x4330000000000000);
    case kOpToExponent: return doubleOfBits(bitsOfDouble(a) << 52);
    case kOpNot: return a == 0;
    case kOpAdd: return a + b;
    case kOpSub: return a - b;
    case kOpMul: return a * b;
    case kOpDiv: {
      // A GPU divides 0 on a slow path, and a policy's value is mostly 0.
      const bool zero = (a == 0) & (fabs(b) > 1e-300);
      const T quotient = T(opaque(zero ? 1.0 : a)) / b;
      return zero ? a * quotient : quotient;
    }
    case kOpMin: return sizeof(T) == 4 ? fminf(a, b) : a < b ? a : b;
    case kOpMax: return sizeof(T) == 4 ? fmaxf(a, b) : a > b ? a : b;
    case kOpLess: return a < b;
    case kOpLessEqual: return a <= b;
    case kOpEqual: return a == b;
    case kOpAnd: return (a != 0) & (b != 0);
    case kOpOr: return (a != 0) | (b != 0);
    default: return a != 0 ? b : c;
  }
}

// interpret runs one of the functions of the frame's policy. It serves jobs of too many programs to compile.
template <int kRegisters, class Frame> FXT_FN void interpret(Frame& frame, int function) {
  double registers[kRegisters];
  const int end = frame.policy.starts[function + 1];
  FXT_ROLLED
  for (int at = frame.policy.starts[function]; at < end; ++at) {
    const Step step = frame.job.steps[at];
    const int kind = u16(step.extra), index = u16(step.extra >> 16);
    if (step.op == kOpLiteral) {
      registers[step.to] = doubleOfBits(step.extra);
    } else if (step.op < kOpStore) {
      registers[step.to] = frame.load(step.op, kind, index);
    } else if (step.op == kOpStore) {
      frame.store(kind, index, registers[step.a]);
    } else {
      registers[step.to] = apply(step.op, registers[step.a], registers[step.b], registers[u16(step.extra)]);
    }
  }
}
