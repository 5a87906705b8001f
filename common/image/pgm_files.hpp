/// @file
/// A video that comes from one PGM file or pipe, and goes to another.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>

#include "harness/options.hpp"
#include "image/pgm.hpp"

namespace lab::image {

/// Hands out the input in runs of frames that have the same size, since a pipeline's buffers fit one size.
class PgmFiles {
 public:
  /// Opens both files. An existing output is left alone unless the input starts like PGM. @throws Error
  explicit PgmFiles(const Files& files);

  /// Starts a run. @return the size of its frames, or nothing once the input has ended, well or badly.
  std::optional<Size> next_run();

  /// Reads the run's next frame. @return false at the end of the run.
  bool read(std::uint8_t* pixels) { return reader_.peek() == size_ && reader_.read(pixels); }

  /// Writes a frame of the run's size. @throws Error
  void write(const std::uint8_t* pixels);

  /// Says on standard error how many frames were written. @throws Error if the input ended badly.
  void finish() const;

 private:
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
  static File open(const std::string& name, std::FILE* standard);

  Files files_;
  File input_;
  PgmReader reader_;
  File output_{nullptr, nullptr};
  Size size_;
};

}  // namespace lab::image
