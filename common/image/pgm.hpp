/// @file
/// Binary PGM frames, one after another, as `ffmpeg -c:v pgm -f image2pipe` writes them.
#pragma once

#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>

#include "image/frame.hpp"

namespace lab::image {

/// Reads frames, and never seeks, so a pipe will do.
///
/// A fault ends the input and is kept in error(), as with a standard stream. A pipeline can therefore finish the frames
/// that it has under way before it reports the fault.
class PgmReader {
 public:
  /// `file` must outlive the reader.
  explicit PgmReader(std::FILE* file) : file_(file) {}

  /// The size of the frame that read() will read, or nothing at the end of the input.
  std::optional<Size> peek();

  /// Reads the frame that peek() describes, scaled so that white is 255. @return whether there was a whole frame.
  bool read(std::uint8_t* pixels);

  /// Which frame was faulty, how, and what to do. Empty if none was.
  [[nodiscard]] const std::string& error() const { return error_; }

  /// How many whole frames have been read.
  [[nodiscard]] std::uint64_t frames() const { return frames_; }

 private:
  void read_header();
  bool read_magic();
  std::optional<int> read_number(const char* name);
  int next_character();
  void fail(const std::string& fault);

  std::FILE* file_;
  std::optional<Size> size_;  ///< Of the frame whose header has been read and whose pixels have not.
  int white_ = 0;             ///< That frame's maximum value.
  int last_ = 0;              ///< The latest character of its header.
  bool saw_crlf_ = false;     ///< Whether a line of that header ended in CR LF.
  std::uint64_t frames_ = 0;
  std::string error_;
};

/// Writes a frame and flushes it, for a reader at the other end of a pipe. @return false, with errno set, on failure.
bool write_pgm(std::FILE* file, Size size, const std::uint8_t* pixels);

}  // namespace lab::image
