/// @file
/// A kernel thread's place in its grid.
#pragma once

#include "vector_types.h"

// Constant to the program, so that reading them is not instrumented. The simulator writes them under other names.
extern "C" const uint3 threadIdx;
extern "C" const uint3 blockIdx;
extern "C" const dim3 blockDim;
extern "C" const dim3 gridDim;
inline constexpr int warpSize = 32;
