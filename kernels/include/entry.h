// The entry point of KERNEL, which is built on its own; see device.Kernel.
#ifdef __CUDACC__

template <class Argument, class... Shared> __device__ Argument argumentOf(void (*)(const Argument&, Shared&...));

template <auto kKernel, class Argument> FXT_FN void enter(void (*)(const Argument&), const Argument& argument) {
  kKernel(argument);
}

template <auto kKernel, class Argument, class Shared>
FXT_FN void enter(void (*)(const Argument&, Shared&), const Argument& argument) {
#if HOPPER_BYTES
  static_assert(sizeof(Shared) <= HOPPER_BYTES);
  extern __shared__ __align__(128) char room[];
  kKernel(argument, *reinterpret_cast<Shared*>(room));
#else
  __shared__ Shared shared;
  kKernel(argument, shared);
#endif
}

// __grid_constant__ lets a kernel index an array in its argument without copying it to local memory.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    ENTRY(const __grid_constant__ decltype(argumentOf(KERNEL)) argument) {
  enter<KERNEL>(KERNEL, argument);
}

#else

#include "include/threads.h"

extern "C" void ENTRY(const void* argument, int blocks) {
  runKernel<HOPPER_BYTES ? HOPPER_BYTES : 48 << 10>(KERNEL, argument, Grid{blocks, THREADS});
}

#endif
