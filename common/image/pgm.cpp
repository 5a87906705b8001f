#include "image/pgm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <span>
#include <system_error>

namespace lab::image {
namespace {

constexpr const char* how_to_convert = "Convert it with: ffmpeg -i INPUT -pix_fmt gray -c:v pgm -f image2pipe -";
constexpr const char* header_cut_short =
    "is truncated: the input ends inside its header. Was its writer stopped early?";

}  // namespace

std::optional<Size> PgmReader::peek() {
  if (!size_ && error_.empty()) read_header();
  return size_;
}

bool PgmReader::read(std::uint8_t* pixels) {
  const std::optional<Size> size = peek();
  if (!size) return false;
  size_.reset();
  if (const std::size_t found = std::fread(pixels, 1, size->bytes(), file_); found < size->bytes()) {
    fail(fmt::format("is truncated: {} x {} needs {} bytes, and the input ends after {}. Was its writer stopped early?",
                     size->width, size->height, size->bytes(), found));
    return false;
  }
  if (white_ != 255) {
    for (std::uint8_t& pixel : std::span(pixels, size->bytes())) {
      pixel = static_cast<std::uint8_t>((std::min<int>(pixel, white_) * 255 + white_ / 2) / white_);
    }
  }
  ++frames_;
  return true;
}

void PgmReader::read_header() {
  if (!read_magic()) return;
  const std::optional<int> width = read_number("width");
  const std::optional<int> height = width ? read_number("height") : std::nullopt;
  const std::optional<int> white = height ? read_number("maximum value") : std::nullopt;
  if (!width || !height || !white) return;

  const Size size{*width, *height};
  if (size.bytes() == 0 || std::max(size.width, size.height) > longest_side || size.bytes() > most_pixels) {
    return fail(fmt::format("claims a size of {} x {}: give sides of 1 to {}, and at most {} pixels.", size.width,
                            size.height, longest_side, most_pixels));
  }
  if (*white < 1 || *white > 255) {
    return fail(fmt::format("has an unsupported depth: its maximum value is {}, and only 8 bits (1 to 255) will do. {}",
                            *white, how_to_convert));
  }
  // One blank ends the header, and a line feed after it is a pixel, unless the header's lines all end in CR LF.
  if (last_ == '\r' && saw_crlf_) {
    if (const int next = std::getc(file_); next != '\n') std::ungetc(next, file_);
  }
  size_ = size;
  white_ = *white;
}

/// False, with no error, at the end of the input.
bool PgmReader::read_magic() {
  int first = next_character();
  while (std::isspace(first) != 0) first = next_character();
  if (first == EOF && std::ferror(file_) == 0) return false;
  saw_crlf_ = false;
  const int kind = first == 'P' ? next_character() : 0;
  if (kind == '5') return true;

  if (kind == EOF) {
    fail(header_cut_short);
  } else if (kind == '2' || kind == '3' || kind == '6') {
    fail(fmt::format("is {} (P{:c}), and only binary grey PGM (P5) will do. {}", kind == '2' ? "text" : "in colour",
                     static_cast<char>(kind), how_to_convert));
  } else {
    fail(fmt::format("does not start with P5, so it is not binary PGM. {}",
                     frames_ == 0 ? how_to_convert : "Is the frame before it longer than its header says?"));
  }
  return false;
}

/// Also takes the one blank that follows the number.
std::optional<int> PgmReader::read_number(const char* name) {
  constexpr int most = 999'999'999;
  int next = next_character();
  while (std::isspace(next) != 0) next = next_character();
  std::int64_t value = 0;
  for (; std::isdigit(next) != 0 && value <= most; next = next_character()) value = 10 * value + (next - '0');

  if (value > most) {
    fail(fmt::format("claims a {} of over {}, which is absurd. {}", name, most, how_to_convert));
  } else if (next == EOF) {
    fail(header_cut_short);
  } else if (std::isspace(next) == 0) {
    fail(fmt::format("has a {} that is not a positive whole number. {}", name, how_to_convert));
  } else {
    return static_cast<int>(value);
  }
  return std::nullopt;
}

/// Of a header. A comment reads as the line ending that closes it.
int PgmReader::next_character() {
  int next = std::getc(file_);
  if (next == '#') {
    while (next != '\n' && next != '\r' && next != EOF) next = std::getc(file_);
  }
  saw_crlf_ = saw_crlf_ || (last_ == '\r' && next == '\n');
  return last_ = next;
}

/// A failed read looks like an early end, so it is told apart here, once.
void PgmReader::fail(const std::string& fault) {
  error_ = std::ferror(file_) != 0
               ? fmt::format("frame {} cannot be read: {}.", frames_ + 1, std::generic_category().message(errno))
               : fmt::format("frame {} {}", frames_ + 1, fault);
}

bool write_pgm(std::FILE* file, Size size, const std::uint8_t* pixels) {
  return std::fprintf(file, "P5\n%d %d\n255\n", size.width, size.height) > 0 &&
         std::fwrite(pixels, 1, size.bytes(), file) == size.bytes() && std::fflush(file) == 0;
}

}  // namespace lab::image
