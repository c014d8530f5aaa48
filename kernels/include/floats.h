// Wide loads and stores, and the network's functions of one float.
#pragma once

#include "include/portable.h"

// Wide is a few values that one instruction loads or stores. Their address must be a multiple of their size.
template <class T, int kCount> struct alignas(sizeof(T) * kCount) Wide {
  T at[kCount];
};

template <int kCount, class T> FXT_FN Wide<T, kCount> loadWide(const T* from) {
  return *reinterpret_cast<const Wide<T, kCount>*>(from);
}

template <int kCount, class T> FXT_FN void storeWide(T* to, const Wide<T, kCount>& values) {
  *reinterpret_cast<Wide<T, kCount>*>(to) = values;
}

// loadFloats and storeFloats move an array 16 bytes at a time.
template <int kCount> FXT_FN void loadFloats(float (&to)[kCount], const float* from) {
  FXT_UNROLLED
  for (int first = 0; first < kCount; first += 4) {
    const auto four = loadWide<4>(from + first);
    FXT_UNROLLED
    for (int k = 0; k < 4; ++k) to[first + k] = four.at[k];
  }
}

template <int kCount> FXT_FN void storeFloats(float* to, const float (&from)[kCount]) {
  FXT_UNROLLED
  for (int k = 0; k < kCount; k += 4) storeWide<4>(to + k, {{from[k], from[k + 1], from[k + 2], from[k + 3]}});
}

// dot returns sum plus the products of an array's values and those at an address.
template <int kCount> FXT_FN float dot(const float (&values)[kCount], const float* address, float sum) {
  float others[kCount];
  loadFloats(others, address);
  FXT_UNROLLED
  for (int k = 0; k < kCount; ++k) sum = fmaf(values[k], others[k], sum);
  return sum;
}

// laneSum gives each of so many neighbouring lanes the same bits.
template <int kLanes> FXT_FN float laneSum(float value) {
  FXT_UNROLLED
  for (int reach = 1; reach < kLanes; reach *= 2) value += warpShuffleFloat(value, warpLane() ^ reach);
  return value;
}

// These two are one instruction each on a GPU, and right to 2 units in the last place.
#ifdef __CUDACC__

FXT_FN float powerOfTwo(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

FXT_FN float reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// exactReciprocal is 1 / x if both are normal. It is what the compiler makes of that, without the branch for the rest.
FXT_FN float exactReciprocal(float x) {
  const float guess = reciprocal(x);
  return fmaf(guess, fmaf(-x, guess, 1), guess);
}

// exactRoot is sqrtf of a normal number, in the same way.
FXT_FN float exactRoot(float x) {
  float inverse;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
  const float guess = x * inverse;
  return fmaf(fmaf(-guess, guess, x), 0.5f * inverse, guess);
}

#else

FXT_FN float powerOfTwo(float x) { return exp2f(x); }
FXT_FN float reciprocal(float x) { return 1 / x; }
FXT_FN float exactReciprocal(float x) { return 1 / x; }
FXT_FN float exactRoot(float x) { return sqrtf(x); }

#endif

constexpr float kLog2E = 1.44269504f;

FXT_FN float sigmoid(float x) { return reciprocal(1 + powerOfTwo(-kLog2E * x)); }

// The GPU's own tanh instruction is right to only 11 bits. tanhOfExponent takes kTanhExponent times its argument.
constexpr float kTanhExponent = 2 * kLog2E;
FXT_FN float tanhOfExponent(float x) { return fmaf(-2.f, reciprocal(1 + powerOfTwo(x)), 1.f); }
FXT_FN float quickTanh(float x) { return tanhOfExponent(kTanhExponent * x); }

FXT_FN float softplus(float x) { return fmaxf(x, 0.f) + log1pf(expf(-fabsf(x))); }

// decayRate returns r such that exp(-dt / tau) is powerOfTwo(dt × r).
FXT_FN float decayRate(float tau) { return -kLog2E / tau; }

// relax returns a unit's next state.
FXT_FN float relax(float state, float target, float decay) { return fmaf(decay, state - target, target); }
