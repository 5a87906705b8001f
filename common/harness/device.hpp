/// @file
/// The little that the harness itself asks of CUDA. Only device.cpp is compiled once for each kind of card.
#pragma once

#include <cstddef>
#include <string>

namespace lab {

/// The card that a lesson runs on.
struct DeviceInfo {
  std::string name;
  bool simulated = false;
  int copy_engines = 0;
  int multiprocessors = 0;
  std::string cuda_runtime;  ///< "13.0"
};

/// Makes card number `index` the current one. @throws Error if there is no such card, or it cannot be used.
DeviceInfo select_device(int index);

/// Of the current card's memory.
std::size_t free_device_bytes();

/// Waits until the card is idle. @throws Error if any work failed.
void wait_for_device();

/// Reads one attribute of the current card, a cudaDeviceAttr.
int device_attribute(int attribute);

}  // namespace lab
