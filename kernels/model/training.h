// The kernels of a step of training. Every sum is taken in a fixed order, so a step always gives the same bits.
#pragma once

#include "model/backward.h"
#include "model/forward.h"
#include "model/gradient.h"
#include "model/losses.h"
