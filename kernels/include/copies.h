// Copies to shared memory. From compute capability 8.0, they take no registers and run in the background.
#pragma once

#include "include/portable.h"

#if __CUDA_ARCH__ >= 800

template <class T> FXT_FN void startCopy(T* to, const T* from) {
  const u32 place = __cvta_generic_to_shared(to);
  if constexpr (sizeof(T) == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(place), "l"(from));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(place), "l"(from), "n"(sizeof(T)));
  }
}

FXT_FN void awaitCopies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

// prefetch starts to load the word around each address into the nearest cache, which the prefetch instruction does not
// reach. It is for a block of one warp, which calls awaitCopies before it repeats a kUse, and before it ends.
template <int kUse, class... Item> FXT_FN void prefetch(const Item*... addresses) {
  __shared__ u32 unread[sizeof...(Item)][kWarp];
  const u64 from[] = {(u64(addresses) & ~3ull)...};
  FXT_UNROLLED
  for (int k = 0; k < int(sizeof...(Item)); ++k)
    startCopy(unread[k] + warpLane(), reinterpret_cast<const u32*>(from[k]));
}

// loadWhole reads 16 bytes of shared memory in one instruction, however few of them are used.
template <class T> FXT_FN T loadWhole(const T* from) {
  static_assert(sizeof(T) == 16);
  T value;
  u32* words = reinterpret_cast<u32*>(&value);
  asm volatile("ld.volatile.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(u32(__cvta_generic_to_shared(from))));
  return value;
}

#else

template <class T> FXT_FN void startCopy(T* to, const T* from) { *to = *from; }
FXT_FN void awaitCopies() {}
template <int kUse, class... Item> FXT_FN void prefetch(const Item*...) {}
template <class T> FXT_FN T loadWhole(const T* from) { return *from; }

#endif
