// Products of small matrices on tensor cores, with nearly the precision of floats.
//
// A warp multiplies a 16×8 tile by an 8×8 one. Of a 16×8 tile, each lane holds columns tileColumn() and the next, in
// rows tileRow() and tileRow() + 8. Of the 8×8 one it holds rows tileColumn() and the next, in column tileRow().
// So a product is laid out as the next product's left operand must be.
#pragma once

#include "include/floats.h"

constexpr int kTileRows = 16, kTileColumns = 8;

FXT_FN int tileRow() { return warpLane() / 4; }
FXT_FN int tileColumn() { return warpLane() % 4 * 2; }

// Tile is a lane's part of a 16×8 tile.
struct Tile {
  float at[2][2];
};

FXT_FN Tile operator+(const Tile& a, const Tile& b) {
  return {{{a.at[0][0] + b.at[0][0], a.at[0][1] + b.at[0][1]}, {a.at[1][0] + b.at[1][0], a.at[1][1] + b.at[1][1]}}};
}

// Halves is two half-precision numbers, the first in the low bits.
using Halves = u32;

#ifdef __CUDACC__

FXT_FN Halves toHalves(float first, float second) {
  Halves both;
  asm("{.reg .f16 a, b; cvt.rn.f16.f32 a, %1; cvt.rn.f16.f32 b, %2; mov.b32 %0, {a, b};}"
      : "=r"(both)
      : "f"(first), "f"(second));
  return both;
}

FXT_FN float ofHalf(u16 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

// saturated keeps a number from 0 to 1, as a part of the instruction before it.
FXT_FN float saturated(float x) { return __saturatef(x); }

FXT_FN float leadingBits(float x) { return __uint_as_float(__float_as_uint(x) & 0xffffe000); }

FXT_FN void addProduct(Tile& sum, Halves upper, Halves lower, Halves right) {
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+f"(sum.at[0][0]), "+f"(sum.at[0][1]), "+f"(sum.at[1][0]), "+f"(sum.at[1][1])
               : "r"(upper), "r"(lower), "r"(right));
}

// transposed takes and returns a lane's part of eight rows of a tile.
FXT_FN Halves transposed(Halves row) {
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(row));
  return row;
}

#else

inline u32 toHalf(float x) {
  const u32 sign = signbit(x) ? 0x8000 : 0;
  if (!(fabsf(x) < 65520)) return sign | 0x7c00;
  const int exponent = greater(ilogbf(x), -14);
  return sign | (((exponent + 14) << 10) + int(nearbyintf(ldexpf(fabsf(x), 10 - exponent))));
}

inline float ofHalf(u16 bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const float size = exponent == 0 ? fraction * 0x1p-24f : (1024 + fraction) * 0x1p-25f * float(1u << exponent);
  return exponent == 31 ? NAN : bits & 0x8000 ? -size : size;
}

FXT_FN Halves toHalves(float first, float second) { return toHalf(first) | toHalf(second) << 16; }
FXT_FN float saturated(float x) { return fminf(fmaxf(x, 0), 1); }
FXT_FN float leadingBits(float x) { return __builtin_bit_cast(float, __builtin_bit_cast(u32, x) & 0xffffe000); }

inline void addProduct(Tile& sum, Halves upper, Halves lower, Halves right) {
  const struct Parts {
    float left[2][2], right[2];
  } mine = {{{ofHalf(upper), ofHalf(upper >> 16)}, {ofHalf(lower), ofHalf(lower >> 16)}},
            {ofHalf(right), ofHalf(right >> 16)}};
  static_assert(sizeof mine <= kMaxOfferBytes);
  warpOffer(&mine, sizeof mine);
  const int myRow = tileRow(), myColumn = tileColumn();
  for (int pair = 0; pair < 4; ++pair) {
    const auto& a = static_cast<const Parts*>(warpOffered(4 * myRow + pair))->left;
    for (int column = 0; column < 2; ++column) {
      const auto& b = static_cast<const Parts*>(warpOffered(4 * (myColumn + column) + pair))->right;
      for (int row = 0; row < 2; ++row) sum.at[row][column] += a[row][0] * b[0] + a[row][1] * b[1];
    }
  }
}

inline Halves transposed(Halves row) {
  warpOffer(&row, sizeof row);
  const auto from = [](int row) {
    return static_cast<const u16*>(warpOffered(4 * row + tileRow() / 2))[tileRow() % 2];
  };
  return from(tileColumn()) | u32(from(tileColumn() + 1)) << 16;
}

#endif

// Split is two floats, each as the sum of two halves. That keeps 21 bits of a float below 65,504, down to 2^-25.
struct Split {
  Halves high, low;

  FXT_FN float at(int k) const { return ofHalf(high >> 16 * k) + ofHalf(low >> 16 * k); }
};

FXT_FN Split split(float first, float second) {
  const float a = leadingBits(first), b = leadingBits(second);
  return {toHalves(a, b), toHalves(first - a, second - b)};
}

// Quad is what a lane holds of two tiles side by side. Of a left operand, it has the upper and the lower row of one
// tile, then of the other. Of a right operand, it has the high parts of the two, then the low.
using Quad = Wide<Halves, 4>;

struct SplitPair {
  Quad high, low;
};

FXT_FN SplitPair split(const Tile& first, const Tile& second) {
  SplitPair pair;
  FXT_UNROLLED
  for (int k = 0; k < 4; ++k) {
    const float (&row)[2] = (k < 2 ? first : second).at[k % 2];
    const Split both = split(row[0], row[1]);
    pair.high.at[k] = both.high, pair.low.at[k] = both.low;
  }
  return pair;
}

// From compute capability 8.0, one instruction takes two tiles.
FXT_FN void addProduct(Tile& sum, const Quad& left, Halves first, Halves second) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum.at[0][0]), "+f"(sum.at[0][1]), "+f"(sum.at[1][0]), "+f"(sum.at[1][1])
      : "r"(left.at[0]), "r"(left.at[1]), "r"(left.at[2]), "r"(left.at[3]), "r"(first), "r"(second));
#else
  addProduct(sum, left.at[0], left.at[1], first);
  addProduct(sum, left.at[2], left.at[3], second);
#endif
}

// The product of the two low parts is too small to count.
FXT_FN void addProduct(Tile& sum, const SplitPair& left, const Quad& right) {
  addProduct(sum, left.low, right.at[0], right.at[1]);
  addProduct(sum, left.high, right.at[2], right.at[3]);
  addProduct(sum, left.high, right.at[0], right.at[1]);
}
