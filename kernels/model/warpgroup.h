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

// SharedLeft is a left operand in shared memory, two tiles deep. Its first eight rows have a Quad each for one tile,
// and then for the other. Each further eight, to the warpgroup's last, lie so many bytes on.
struct SharedLeft {
  const Quad* first;
  u32 pitch;
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

// Barriers are numbered from 1 to 15. One opens when so many threads have either awaited or passed it.
FXT_FN void awaitBarrier(int barrier, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

FXT_FN void passBarrier(int barrier, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

// Each thread that has written an operand in shared memory calls this before the barrier.
FXT_FN void publishOperands() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

FXT_FN void beginProducts() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
FXT_FN void commitProducts() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

#define FXT_TILE(k) "+f"(sums[k].at[0][0]), "+f"(sums[k].at[0][1]), "+f"(sums[k].at[1][0]), "+f"(sums[k].at[1][1])
#define FXT_TILES(k) FXT_TILE(k), FXT_TILE(k + 1), FXT_TILE(k + 2), FXT_TILE(k + 3)
#define FXT_SUMS FXT_TILES(0), FXT_TILES(4), FXT_TILES(8), FXT_TILES(12), FXT_TILE(16)

#define FXT_PRODUCT                                                                                          \
  "wgmma.mma_async.sync.aligned.m64n136k16.f32.f16.f16 "                                                     \
  "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, "    \
  "%22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42," \
  " %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, "    \
  "%63, %64, %65, %66, %67}, "

// A descriptor has an operand's address, its stride in depth and its other stride, each in 16 bytes.
FXT_FN u64 descriptorOf(const void* base, u32 offset, u32 stride) {
  constexpr u32 kDeeper = sizeof(WideOperand::at[0][0]);
  return u64(stride / 16) << 32 | (u32(__cvta_generic_to_shared(base)) / 16 + (offset / 16 + (kDeeper / 16 << 16)));
}

FXT_FN u64 descriptorOf(const WideOperand* rights, int index) {
  return descriptorOf(rights, index * sizeof *rights, sizeof rights->at[0]);
}

FXT_FN void startProduct(Tile (&sums)[kWideTiles], const Quad& left, const WideOperand* rights, int index) {
  asm volatile(FXT_PRODUCT "{%68, %69, %70, %71}, %72, 1, 1, 1, 0;"
               : FXT_SUMS
               : "r"(left.at[0]), "r"(left.at[1]), "r"(left.at[2]), "r"(left.at[3]), "l"(descriptorOf(rights, index)));
}

// This one adds to the sums, or else replaces them.
FXT_FN void startProduct(Tile (&sums)[kWideTiles], SharedLeft left, const WideOperand* rights, int index, bool adds) {
  asm volatile("{.reg .pred adds; setp.ne.b32 adds, %70, 0;" FXT_PRODUCT "%68, %69, adds, 1, 1, 0, 0;}"
               : FXT_SUMS
               : "l"(descriptorOf(left.first, 0, left.pitch)), "l"(descriptorOf(rights, index)), "r"(int(adds)));
}

// The compiler would otherwise be free to read the sums before the wait.
FXT_FN void finishProducts(Tile (&sums)[kWideTiles]) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  asm volatile("" : FXT_SUMS);
}

#else

// In these builds a warp reads only its own rows, so it need wait for no other.
FXT_FN void awaitBarrier(int, int) { warpSync(); }
FXT_FN void passBarrier(int, int) {}

FXT_FN void publishOperands() {}
FXT_FN void beginProducts() {}
FXT_FN void commitProducts() {}
FXT_FN void finishProducts(Tile (&)[kWideTiles]) {}

FXT_FN void startProduct(Tile (&sums)[kWideTiles], const Quad& left, const WideOperand* rights, int index) {
  for (int k = 0; k < kWideTiles; ++k) {
    addProduct(sums[k], left, rights[index].at[k][0][warpLane()], rights[index].at[k][1][warpLane()]);
  }
}

FXT_FN void startProduct(Tile (&sums)[kWideTiles], SharedLeft left, const WideOperand* rights, int index, bool adds) {
  Quad own;
  for (int k = 0; k < 4; ++k) {
    const Quad* rows = left.first + (threadIndex() % kWarpgroup / kWarp * 2 + k % 2) * left.pitch / sizeof(Quad);
    own.at[k] = rows[k / 2 * 8 + tileRow()].at[tileColumn() / 2];
  }
  for (Tile& sum : sums) sum = adds ? sum : Tile{};
  startProduct(sums, own, rights, index);
}

#endif
