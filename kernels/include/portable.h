// What differs between the device and the host build. Everything else compiles unchanged on both.
#pragma once

using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

constexpr int kWarp = 32;

#ifdef __CUDACC__

#define FXT_FN __device__ __forceinline__
#define FXT_LAMBDA __attribute__((always_inline))
#define FXT_CONSTANT_FN __host__ __device__ constexpr
#define FXT_ROLLED _Pragma("unroll 1")
#define FXT_UNROLLED _Pragma("unroll")
#define FXT_UNROLLED_TWICE _Pragma("unroll 2")

// All 32 lanes of a warp must reach each of these together.
FXT_FN int warpLane() { return threadIdx.x % kWarp; }
FXT_FN void warpSync() { __syncwarp(); }
FXT_FN u32 warpBallot(bool vote) { return __ballot_sync(~0u, vote); }
FXT_FN bool warpAny(bool vote) { return __any_sync(~0u, vote); }
FXT_FN i64 warpShuffle(i64 value, int lane) { return __shfl_sync(~0u, value, lane); }

FXT_FN int warpShuffleInt(int value, int lane) { return __shfl_sync(~0u, value, lane); }
FXT_FN float warpShuffleFloat(float value, int lane) { return __shfl_sync(~0u, value, lane); }

FXT_FN int threadIndex() { return threadIdx.x; }
FXT_FN int blockIndex() { return blockIdx.x; }
FXT_FN int blockCount() { return gridDim.x; }
// All threads of a block must reach this together.
FXT_FN void blockSync() { __syncthreads(); }

// lowerTo lowers a value that threads share, unless it is lower already, and returns what it was.
FXT_FN u64 lowerTo(u64* least, u64 value) { return atomicMin(least, value); }

// countOn adds one to such a value, and returns what it was.
FXT_FN u64 countOn(u64* count) { return atomicAdd(count, 1); }

FXT_FN u64 nanoseconds() {
  u64 now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// floatAbove rounds up.
FXT_FN float floatAbove(double value) { return __double2float_ru(value); }

// floorToInt gives the nearest end of the range for a number beyond it, and the lower one for NaN.
FXT_FN i32 floorToInt(double value) {
  i32 whole;
  asm("cvt.rmi.s32.f64 %0, %1;" : "=r"(whole) : "d"(value));  // CUDA's own function promises neither
  return whole;
}

// keepLoads gives loads a use, without which they would be dropped. Its signal to a profiler is harmless.
FXT_FN void keepLoads(u32 digest) {
  if (digest == 0x9e3779b9) asm volatile("pmevent 0;");
}

// opaque hides where a number came from, so that the compiler cannot undo a choice of it.
FXT_FN double opaque(double value) {
  asm("" : "+d"(value));
  return value;
}

FXT_FN int opaque(int value) {
  asm("" : "+r"(value));
  return value;
}

// roughInverse has about 20 good bits.
FXT_FN double roughInverse(double value) {
  asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(value));
  return value;
}

// reused has an address in global memory worked out once, and not again for each offset from it.
template <class T> FXT_FN const T* reused(const T* address) {
  asm("" : "+l"(address));
  __builtin_assume(__isGlobal(address));
  return address;
}

FXT_FN int bitCount(u32 bits) { return __popc(bits); }
FXT_FN int highestBit(u32 bits) { return 31 - __clz(bits); }
FXT_FN int lowestBit(u32 bits) { return __ffs(bits) - 1; }
FXT_FN int lowestBit(u64 bits) { return __ffsll(bits) - 1; }
FXT_FN u64 productHigh(u64 a, u64 b) { return __umul64hi(a, b); }
FXT_FN float floatOfBits(u32 bits) { return __uint_as_float(bits); }
FXT_FN double doubleOfBits(u64 bits) { return __longlong_as_double(bits); }
FXT_FN u64 bitsOfDouble(double value) { return __double_as_longlong(value); }

#else

#include <math.h>

#define FXT_FN inline
#define FXT_LAMBDA
#define FXT_CONSTANT_FN constexpr
#define FXT_ROLLED
#define FXT_UNROLLED
#define FXT_UNROLLED_TWICE

// threads.cpp runs a block's threads as coroutines, which meet at each collective.
int threadIndex();
int blockIndex();
int blockCount();
void blockSync();
int warpLane();
void warpSync();
u32 warpBallot(bool vote);
i64 warpShuffle(i64 value, int lane);

// Collectives are built from these. Once a lane has made its offer, it can read every lane's until it makes another.
constexpr int kMaxOfferBytes = 32;
void warpOffer(const void* value, int bytes);
const void* warpOffered(int lane);

FXT_FN bool warpAny(bool vote) { return warpBallot(vote) != 0; }
FXT_FN int warpShuffleInt(int value, int lane) { return int(warpShuffle(value, lane)); }

FXT_FN float warpShuffleFloat(float value, int lane) {
  return __builtin_bit_cast(float, u32(warpShuffle(__builtin_bit_cast(u32, value), lane)));
}

FXT_FN u64 lowerTo(u64* least, u64 value) {
  const u64 before = *least;
  *least = value < before ? value : before;
  return before;
}

FXT_FN u64 countOn(u64* count) { return (*count)++; }
u64 nanoseconds();
FXT_FN void keepLoads(u32) {}
FXT_FN double roughInverse(double value) {
  return __builtin_bit_cast(double, __builtin_bit_cast(u64, 1 / value) >> 32 << 32);
}
template <class T> FXT_FN T opaque(T value) { return value; }
template <class T> FXT_FN const T* reused(const T* address) { return address; }
FXT_FN float floatAbove(double value) {
  return float(value) < value ? nextafterf(float(value), INFINITY) : float(value);
}

FXT_FN i32 floorToInt(double value) { return value >= -0x1p31 ? i32(floor(fmin(value, 0x7fffffff))) : -0x7fffffff - 1; }

FXT_FN int bitCount(u32 bits) { return __builtin_popcount(bits); }
FXT_FN int highestBit(u32 bits) { return 31 - __builtin_clz(bits); }
FXT_FN int lowestBit(u32 bits) { return __builtin_ctz(bits); }
FXT_FN int lowestBit(u64 bits) { return __builtin_ctzll(bits); }
FXT_FN u64 productHigh(u64 a, u64 b) { return u64((unsigned __int128)a * b >> 64); }
FXT_FN float floatOfBits(u32 bits) { return __builtin_bit_cast(float, bits); }
FXT_FN double doubleOfBits(u64 bits) { return __builtin_bit_cast(double, bits); }
FXT_FN u64 bitsOfDouble(double value) { return __builtin_bit_cast(u64, value); }

#endif

FXT_FN int lowestBit(int bits) { return lowestBit(u32(bits)); }
FXT_FN int bitCount(u64 bits) { return bitCount(u32(bits)) + bitCount(u32(bits >> 32)); }
FXT_FN double notANumber() { return doubleOfBits(0x7ff8000000000000); }
FXT_FN double infinity() { return doubleOfBits(0x7ff0000000000000); }

// A NaN in the first argument is returned.
template <class T> FXT_FN T lesser(T a, T b) { return b < a ? b : a; }
template <class T> FXT_FN T greater(T a, T b) { return b > a ? b : a; }
FXT_FN i64 magnitude(i64 n) { return greater(n, -n); }

// warpLeast and warpUnion give every lane the least of the lanes' values, and the bits that any has set.
#if __CUDA_ARCH__ >= 800

FXT_FN i64 warpLeast(i64 value) {
  const int high = __reduce_min_sync(~0u, int(value >> 32));
  return i64(u64(high) << 32 | __reduce_min_sync(~0u, int(value >> 32) == high ? u32(value) : ~0u));
}

FXT_FN int warpLeast(int value) { return __reduce_min_sync(~0u, value); }
FXT_FN int warpUnion(int bits) { return __reduce_or_sync(~0u, bits); }

#else

template <class T> FXT_FN T warpLeast(T value) {
  for (int reach = 1; reach < kWarp; reach *= 2) value = lesser(value, T(warpShuffle(value, warpLane() ^ reach)));
  return value;
}

FXT_FN int warpUnion(int bits) {
  for (int reach = 1; reach < kWarp; reach *= 2) bits |= warpShuffleInt(bits, warpLane() ^ reach);
  return bits;
}

#endif

// quotient divides by a positive number. A GPU divides 0 on a slow path, and most of these dividends are 0.
FXT_FN double quotient(double dividend, double divisor) { return dividend == 0 ? dividend : dividend / divisor; }

// perCount divides by a count below 2^45, for a dividend that is 0 or far from the ends of the range. Such a quotient
// is never near a tie, so one correction rounds it rightly. A division would call a slow path, which takes 30
// registers.
FXT_FN double perCount(double dividend, double count) {
  double inverse = roughInverse(count), error = fma(-count, inverse, 1);
  inverse = fma(inverse, fma(error, error, error), inverse);
  const double guess = dividend * inverse;
  return fma(fma(guess, count, -dividend), -inverse, guess);
}
