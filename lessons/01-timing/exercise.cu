// Exercise 01: time a kernel while the CPU gets on with its own work.
//
// Decode the message, write the log, and return how long the kernel took. There are two things to mend: the stopwatch
// says that the kernel takes next to no time, and the card stands idle while the log is written.
//
// Goal: 85% of the floor on the simulated h200. Job is described in job.cuh. Check with: ./lab check 1

#include "job.cuh"

using namespace lab;

double solve(const Job& job) {
  job.write_log();

  const double start_ms = now_ms();
  decode<<<blocks_for(job.count), block_size>>>(job.d_message, job.d_message, job.count);
  CUDA_CHECK(cudaGetLastError());
  return now_ms() - start_ms;
}
