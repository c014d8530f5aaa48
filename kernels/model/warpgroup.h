// Products that four warps take together on Hopper's tensor cores, in the background. Each warp has its own left
// operand and sums, as in tiles.h, and all read one right operand from shared memory. Other builds take them tile by
// tile.
#pragma once

#include "model/tiles.h"

constexpr int kWarpgroup = 4 * kWarp, kWideTiles = 17;

// WideOperand is a row of right operands, two tiles deep.
struct alignas(128) WideOperand {
  Halves at[kWideTiles][2][kWarp];
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

// Each thread that has written a WideOperand calls this before the barrier.
FXT_FN void publishOperands() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

FXT_FN void beginProducts() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
FXT_FN void commitProducts() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// awaitProducts returns once at most so many commits are unfinished.
template <int kUnfinished> FXT_FN void awaitProducts() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kUnfinished) : "memory");
}

#define FXT_TILE(k) "+f"(sums[k].at[0][0]), "+f"(sums[k].at[0][1]), "+f"(sums[k].at[1][0]), "+f"(sums[k].at[1][1])
#define FXT_TILES(k) FXT_TILE(k), FXT_TILE(k + 1), FXT_TILE(k + 2), FXT_TILE(k + 3)
#define FXT_SUMS FXT_TILES(0), FXT_TILES(4), FXT_TILES(8), FXT_TILES(12), FXT_TILE(16)

// startProduct adds to the sums, or else replaces them.
FXT_FN void startProduct(Tile (&sums)[kWideTiles], const Quad& left, const WideOperand* rights, int index, bool adds) {
  // A descriptor has the address, the stride in depth and the stride along the row, each in 16 bytes.
  constexpr u32 kDeeper = sizeof rights->at[0][0] / 16, kAlong = sizeof rights->at[0] / 16, kNext = sizeof *rights / 16;
  const u64 descriptor =
      u64(kAlong) << 32 | (u32(__cvta_generic_to_shared(rights)) / 16 + (index * kNext + (kDeeper << 16)));
  asm volatile(
      "{.reg .pred adds; setp.ne.b32 adds, %73, 0; wgmma.mma_async.sync.aligned.m64n136k16.f32.f16.f16 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, "
      "%22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42,"
      " %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, "
      "%63, %64, %65, %66, %67}, "
      "{%68, %69, %70, %71}, %72, adds, 1, 1, 0;}"
      : FXT_SUMS
      : "r"(left.at[0]), "r"(left.at[1]), "r"(left.at[2]), "r"(left.at[3]), "l"(descriptor), "r"(int(adds)));
}

// The compiler would otherwise be free to read the sums before the wait.
FXT_FN void finishProducts(Tile (&sums)[kWideTiles]) {
  awaitProducts<0>();
  asm volatile("" : FXT_SUMS);
}

#else

FXT_FN void publishOperands() {}
FXT_FN void beginProducts() {}
FXT_FN void commitProducts() {}
template <int kUnfinished> FXT_FN void awaitProducts() {}
FXT_FN void finishProducts(Tile (&)[kWideTiles]) {}

FXT_FN void startProduct(Tile (&sums)[kWideTiles], const Quad& left, const WideOperand* rights, int index, bool adds) {
  for (int k = 0; k < kWideTiles; ++k) {
    if (!adds) sums[k] = {};
    addProduct(sums[k], left, rights[index].at[k][0][warpLane()], rights[index].at[k][1][warpLane()]);
  }
}

#endif
