#include "image/pgm.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <random>
#include <vector>

namespace lab::image {
namespace {

using namespace std::string_literals;

struct Frame {
  Size size;
  std::string pixels;
  bool operator==(const Frame&) const = default;
};

struct Outcome {
  std::vector<Frame> frames;
  std::string error;
};

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

Outcome read_all(std::FILE* file) {
  PgmReader reader(file);
  Outcome outcome;
  while (const std::optional<Size> size = reader.peek()) {
    std::vector<std::uint8_t> pixels(size->bytes());
    if (reader.read(pixels.data())) outcome.frames.push_back({*size, {pixels.begin(), pixels.end()}});
  }
  EXPECT_EQ(reader.frames(), outcome.frames.size());
  outcome.error = reader.error();
  return outcome;
}

Outcome read_all(std::string bytes) { return read_all(File(fmemopen(bytes.data(), bytes.size(), "r"), fclose).get()); }

TEST(Pgm, ReadsEveryWayOfWritingAHeader) {
  for (const std::string header :
       {"P5\n3 1\n255\n", "P5 3 1 255 ", "P5\t3\n\n1\t \t255\r", "P5\n# Créé par GIMP\n3 1\n# 9 9\n255\n",
        "P5#a\n3#b\n1#c\n255#d\n", "P5\r\n3 1\r\n255\r\n", "P5\r\n# a\r\n3 1\r\n255\r\n", "\nP5\n003 01\n0255\n"}) {
    // Pixels that look like a line ending, a comment and a blank.
    const Outcome outcome = read_all(header + "\n# " + header + "abc");
    EXPECT_EQ(outcome.error, "") << header;
    EXPECT_EQ(outcome.frames, (std::vector<Frame>{{{3, 1}, "\n# "}, {{3, 1}, "abc"}})) << header;
  }
}

TEST(Pgm, AnEmptyInputHasNoFramesAndATrailingNewlineIsNone) {
  EXPECT_EQ(read_all("").error, "");
  const Outcome outcome = read_all("P5 1 1 255\na\n");
  EXPECT_EQ(outcome.error, "");
  EXPECT_EQ(outcome.frames.size(), 1);
}

TEST(Pgm, ScalesWhiteTo255) {
  EXPECT_EQ(read_all("P5 4 1 15\n\x00\x01\x0F\x63"s).frames.at(0).pixels, "\x00\x11\xFF\xFF"s);
}

TEST(Pgm, NamesTheFrameAndTheFault) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"P5 2 2 255\nabc", "needs 4 bytes, and the input ends after 3"},
      {"P5 2 2 25", "ends inside its header"},
      {"P5 # never ends", "ends inside its header"},
      {"P5 1 1 65535\nab", "unsupported depth"},
      {"P5 1 1 256\nab", "unsupported depth"},
      {"P5 1 1 0\na", "unsupported depth"},
      {"P5 0 7 255\n", "size of 0 x 7"},
      {"P5 65536 1 255\n", "size of 65536 x 1"},
      {"P5 60000 60000 255\n", "size of 60000 x 60000"},
      {"P5 4294967297 1 255\na", "width of over"},
      {"P5 1 99999999999999999999999 255\na", "height of over"},
      {"P5 -1 1 255\na", "width that is not"},
      {"P5 1 1.5 255\na", "height that is not"},
      {"P2 1 1 255\n7", "is text"},
      {"P6 1 1 255\nabc", "in colour"},
      {"\x89PNG", "not binary PGM"},
  };
  for (const auto& [bad, fault] : cases) {
    const Outcome outcome = read_all("P5 1 1 255\na" + bad);
    EXPECT_EQ(outcome.frames.size(), 1) << bad;
    EXPECT_TRUE(outcome.error.starts_with("frame 2 ")) << outcome.error;
    EXPECT_NE(outcome.error.find(fault), std::string::npos) << outcome.error;
  }
}

TEST(Pgm, AFailedReadIsNotTheEndOfTheInput) {
  EXPECT_EQ(read_all(File(std::fopen("/", "r"), fclose).get()).error, "frame 1 cannot be read: Is a directory.");
}

TEST(Pgm, WrittenFramesComeBackWhereverTheFileIsCut) {
  std::mt19937 random(1);
  const File file(std::tmpfile(), fclose);
  std::vector<Frame> frames;
  std::vector<std::size_t> ends;
  for (int i = 0; i < 12; ++i) {
    const Size size{static_cast<int>(1 + random() % 11), static_cast<int>(1 + random() % 5)};
    std::vector<std::uint8_t> pixels(size.bytes());
    for (std::uint8_t& pixel : pixels) pixel = static_cast<std::uint8_t>(random());
    ASSERT_TRUE(write_pgm(file.get(), size, pixels.data()));
    frames.push_back({size, {pixels.begin(), pixels.end()}});
    ends.push_back(std::ftell(file.get()));
  }
  std::string bytes(ends.back(), 0);
  ASSERT_EQ(std::fseek(file.get(), 0, SEEK_SET), 0);
  ASSERT_EQ(std::fread(bytes.data(), 1, bytes.size(), file.get()), bytes.size());

  for (std::size_t cut = 1; cut <= bytes.size(); ++cut) {
    const Outcome outcome = read_all(bytes.substr(0, cut));
    const auto whole = std::ranges::count_if(ends, [&](std::size_t end) { return end <= cut; });
    EXPECT_EQ(outcome.frames, std::vector(frames.begin(), frames.begin() + whole)) << cut;
    EXPECT_EQ(outcome.error.find("truncated") == std::string::npos, std::ranges::count(ends, cut) == 1) << cut;
  }
}

}  // namespace
}  // namespace lab::image
