/// @file
/// The size of a frame: rows of 8-bit grey pixels, with nothing between the rows.
#pragma once

#include <cstddef>

namespace lab::image {

/// The longest side that a frame may have.
inline constexpr int longest_side = 65535;

/// The most pixels that a frame may have, which is enough for 16K video. A header can claim any size at all, and
/// buffers are pinned on its word.
inline constexpr std::size_t most_pixels = std::size_t{1} << 27;

/// In pixels.
struct Size {
  int width = 0;   ///< Of a row.
  int height = 0;  ///< How many rows.

  /// Of the whole frame.
  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(width) * height; }
  /// Whether both sides are the same.
  bool operator==(const Size&) const = default;
};

}  // namespace lab::image
