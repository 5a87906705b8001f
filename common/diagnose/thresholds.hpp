/// @file
/// The numbers at which the diagnosis draws its lines. docs/explain-method.md describes where they are used.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lab::diagnose {

/// A cause that saves less than this part of the span is no finding.
inline constexpr double least_saving = 0.10;
/// A simpler fix is preferred to the best one if it reaches at least this part of its speed or its gain.
inline constexpr double nearly_as_good = 0.8;
/// Unless the program's timers say so, no more than this part of a run is left out as set-up.
inline constexpr double most_set_up = 0.5;

/// With the GPU idle, CPU time beyond this is no longer part of issuing work.
inline constexpr double long_pause_us = 1000;
/// A kernel that is launched only to have it loaded is shorter than this.
inline constexpr double idle_kernel_us = 5;
/// Beside longer work than this, no launch is worth saving.
inline constexpr double short_work_us = 50;
/// A graph has to be built once, so fewer short operations than this do not need one.
inline constexpr std::size_t fewest_in_graph = 16;
/// Fewer small copies in a row than this are not worth merging.
inline constexpr std::size_t fewest_to_merge = 8;
/// A cudaMallocAsync that takes longer than this has had to grow its pool.
inline constexpr double pool_hit_us = 20;
/// Allocations within fewer kernels than this only fill a framework's cache.
inline constexpr int cache_filling_kernels = 16;

/// Shorter CPU work between two calls is part of issuing them, and no stage of its own.
inline constexpr double least_cpu_stage_us = 100;
/// The same under a framework, whose interpreter runs between any two calls.
inline constexpr double longest_interpreting_us = 500;
/// Start-up is told from a loop's CPU stage by three things. The stage comes at least so often,
inline constexpr std::size_t fewest_cpu_stages = 3;
/// in at least this part of the passes,
inline constexpr double rarest_cpu_stage = 0.05;
/// and takes at most so many times its median length.
inline constexpr double most_uneven_cpu_stage = 10;
/// No prediction assumes more worker threads or processes than this.
inline constexpr int most_workers = 8;

/// Enough streams to keep the upload, kernel and download engines busy.
inline constexpr int pipeline_streams = 4;
/// How many hardware queues today's GPUs use, unless they are told otherwise.
inline constexpr int usual_work_queues = 8;
/// Streams for kernels alone.
inline constexpr int kernel_streams = usual_work_queues;
/// One large job is split into so many chunks,
inline constexpr int split_pieces = 8;
/// if it takes at least this long,
inline constexpr double shortest_split_us = 200;
/// and has at most so many kernels. The more passes over the data, the less likely that each is element by element.
inline constexpr int most_split_kernels = 3;
/// A stream with more operations than this is not split.
inline constexpr std::size_t most_split_steps = 16;

/// A timer that is off by less than this is right.
inline constexpr double least_timing_error_us = 20;
/// On a real GPU, a kernel's first launch that takes this much longer than others has loaded the kernel.
inline constexpr double least_loading_us = 50;
/// On a real GPU, a host function that starts later than this has waited for more than its thread.
inline constexpr double longest_wake_up_us = 500;
/// The mean gap between two kernels of a graph, in traces from an H100 and an H200.
inline constexpr double traced_graph_gap_us = 0.13;
/// On a real GPU, an operation can start this much later than the profile says without having waited for anything.
inline constexpr double start_jitter_us = 10;
/// Tracing alone can nearly double a run of very short operations. A turn of another process takes longer than this.
inline constexpr double least_outside_delay_us = 1000;
/// The recorder's own work is taken out of a prediction if it is at least this part of the span.
inline constexpr double least_tracing_share = 0.03;
/// On a real GPU, the CPU's and the GPU's clocks may disagree by this much.
inline constexpr double clock_error_us = 2;
/// A call that takes so many times its usual time, while the GPU is busy, was held back by a full queue.
inline constexpr double held_call_ratio = 10;

/// The CPU is assumed to go through a buffer no faster than this.
inline constexpr double fastest_host_gbps = 20;
/// A framework copies data into a pinned buffer of its own at least this fast.
inline constexpr double slowest_staging_gbps = 4;
/// A library may spend this much time of its own between a download and the upload of the same bytes.
inline constexpr double library_us = 500;

/// Below this size, a copy's time says little about the bus.
inline constexpr std::uint64_t telling_bytes = std::uint64_t{512} * 1024;
/// A copy that shares the bus for less than this part of its time has run alone.
inline constexpr double negligible_share = 0.2;

}  // namespace lab::diagnose
