#include "image/clip.hpp"

#include <gtest/gtest.h>

#include <functional>

namespace lab::image {
namespace {

using Pixels = std::vector<std::uint8_t>;

TEST(FindEdges, MarksBothSidesOfAStep) {
  // Blurred: 0 0 25 75 100 100. Gradient: 0 25 75 75 25 0.
  const Pixels step{0, 0, 0, 100, 100, 100};
  for (const Size size : {Size{6, 1}, Size{1, 6}}) {
    EXPECT_EQ(find_edges(step, size, 25), (Pixels{0, 255, 255, 255, 255, 0}));
    EXPECT_EQ(find_edges(step, size, 26), (Pixels{0, 0, 255, 255, 0, 0}));
    EXPECT_EQ(find_edges(step, size, 76), Pixels(6));
  }
}

/// Plays a clip through a right pipeline, and lets `spoil` at the finished frames.
Verdict verdict_after(const std::function<void(std::vector<Pixels>&)>& spoil) {
  const Size size{9, 7};
  Clip clip({.size = size, .frames = 5, .distinct = 3, .level = 24});
  clip.fill_inputs(1);
  clip.poison_outputs();
  std::vector<Pixels> finished;
  for (Pixels frame(size.bytes()); clip.read(frame.data());) finished.push_back(find_edges(frame, size, 24));
  spoil(finished);
  for (const Pixels& frame : finished) clip.write(frame.data());
  return clip.check();
}

TEST(Clip, PassesRightFrames) {
  EXPECT_FALSE(verdict_after([](auto&) {}));
}

TEST(Clip, FindsOneWrongPixel) {
  EXPECT_EQ(verdict_after([](auto& frames) { frames[4][62] ^= 255; }).value_or(Mismatch{}).index, 5 * 63 - 1);
}

TEST(Clip, FindsFramesOutOfOrder) {
  EXPECT_TRUE(verdict_after([](auto& frames) { swap(frames[1], frames[2]); }));
}

TEST(Clip, FindsALostFrame) {
  EXPECT_EQ(verdict_after([](auto& frames) { frames.pop_back(); }).value_or(Mismatch{}).message,
            "4 frames came back, of 5");
}

}  // namespace
}  // namespace lab::image
