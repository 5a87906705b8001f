// A libFuzzer target: whatever the PGM reader accepts must survive being written and read again.

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "image/pgm.hpp"

namespace {

using namespace lab::image;

void require(bool condition) {
  if (!condition) std::abort();
}

void check_round_trip(Size size, const std::vector<std::uint8_t>& pixels) {
  std::vector<char> written(pixels.size() + 32);
  std::FILE* file = fmemopen(written.data(), written.size(), "w+");
  require(write_pgm(file, size, pixels.data()));
  require(std::fseek(file, 0, SEEK_SET) == 0);
  PgmReader reader(file);
  std::vector<std::uint8_t> again(pixels.size());
  require(reader.peek() == size && reader.read(again.data()) && again == pixels);
  std::fclose(file);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t bytes) {
  std::vector<std::uint8_t> input(data, data + bytes);
  if (input.empty()) return 0;
  std::FILE* file = fmemopen(input.data(), bytes, "r");
  PgmReader reader(file);
  while (const std::optional<Size> size = reader.peek()) {
    require(size->bytes() > 0 && size->bytes() <= most_pixels);
    // No more can arrive than the input holds, which spares allocating all that a header claims.
    std::vector<std::uint8_t> pixels(std::min(size->bytes(), bytes));
    if (reader.read(pixels.data())) {
      check_round_trip(*size, pixels);
    } else {
      require(!reader.error().empty());
    }
  }
  // A message is one line, and repeats none of the input's bytes to a terminal.
  require(std::ranges::all_of(reader.error(), [](char c) { return c >= ' ' && c <= '~'; }));
  std::fclose(file);
  return 0;
}
