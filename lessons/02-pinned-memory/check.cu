// exercise.cu fails on: goal (pageable-memory)
// wrong.cu fails on: race

#include "exercise/check.hpp"
#include "job.cuh"

namespace lab::grading {
namespace {

/// From one frame to the next only the middle of each row changes, so that capture() takes no time worth counting.
struct Camera {
  std::vector<uint32_t> changes;  ///< One for each row of each frame.
  int captured = 0;
} camera;

size_t changing_pixel(size_t row, size_t width) { return row * width + width / 2; }

void check(Attempt& attempt) {
  const size_t count = attempt.count;
  const size_t rows = count % 16 == 0 ? 16 : 1;
  const size_t width = count / rows;
  const int frames = attempt.repeats;
  const DeviceBuffer<uint32_t> d_frame(count), d_picture(count);
  if (attempt.timed) attempt.floor("pinned uploads, one by one", frames * Attempt::link_ms(d_frame.bytes()));
  std::vector<uint32_t> buffer(count);
  camera = {std::vector<uint32_t>(frames * rows)};
  Attempt::fill(buffer);
  Attempt::fill(camera.changes);

  std::vector<uint32_t> picture = Attempt::fill(d_picture);
  std::vector<uint32_t> frame = buffer;
  const Formula blended = attempt.formula(Kernel::blend);
  for (int f = 0; f < frames; ++f) {
    for (size_t row = 0; row < rows; ++row) frame[changing_pixel(row, width)] = camera.changes[f * rows + row];
    for (size_t i = 0; i < count; ++i) picture[i] = blended(picture[i], frame[i]);
  }
  attempt.run([&] { solve({frames, rows, width, buffer.data(), d_frame, d_picture}); });
  attempt.require(camera.captured == frames, "capture() was called " + std::to_string(camera.captured) + " times");
  attempt.expect("d_picture", Attempt::fetch(d_picture), [&](size_t i) { return picture[i]; });
  attempt.require(cudaHostUnregister(buffer.data()) != cudaSuccess, "the camera's buffer was left registered");
  cudaGetLastError();  // That call was meant to fail.
}

}  // namespace

Exercise exercise() {
  return {.goal = 0.52,
          .repeats_of = "frame",
          .elements_are = "pixel",
          .sizes = {{4096, 3}, {16 * 1001, 2}, {1, 1}},
          .timed = {256 * KiB, 64},
          .real_scale = 4,
          .check = check};
}

}  // namespace lab::grading

void Job::capture() const {
  using namespace lab::grading;
  const size_t first = camera.captured++ * rows;
  for (size_t row = 0; row < rows && first < camera.changes.size(); ++row) {
    write_for(__builtin_return_address(0), frame + changing_pixel(row, width), &camera.changes[first + row],
              sizeof(uint32_t));
  }
}
