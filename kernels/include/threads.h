// Runs kernels on the host, so that machines without a GPU test the same code, collectives and all.
#pragma once

#include "include/portable.h"

struct Grid {
  int blocks, threads;
};

// Body calls a lambda. std::function would double the time that each kernel takes to compile.
struct Body {
  const void* lambda;
  void (*call)(const void*);

  template <class F> Body(const F& f) : lambda(&f), call([](const void* it) { (*static_cast<const F*>(it))(); }) {}
  void operator()() const { call(lambda); }
};

// runAlone runs body as each thread of each block, one after another.
void runAlone(Grid grid, Body body);
// runTogether runs a block's threads as coroutines. Shared memory starts with junk in it.
void runTogether(Grid grid, void* shared, u64 sharedBytes, Body body);

template <int, class Argument> void runKernel(void (*kernel)(const Argument&), const void* argument, Grid grid) {
  runAlone(grid, [&] { kernel(*static_cast<const Argument*>(argument)); });
}

// kRoom is the most shared memory that a GPU would give it.
template <int kRoom, class Argument, class Shared>
void runKernel(void (*kernel)(const Argument&, Shared&), const void* argument, Grid grid) {
  static_assert(sizeof(Shared) <= kRoom);
  Shared shared;
  runTogether(grid, &shared, sizeof shared, [&] { kernel(*static_cast<const Argument*>(argument), shared); });
}
