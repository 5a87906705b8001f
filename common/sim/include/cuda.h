/// @file
/// Many programs include the driver API's header and use only the runtime API. The driver API is not simulated.
#pragma once

#include "cuda_runtime.h"

#define CUDA_VERSION CUDART_VERSION
