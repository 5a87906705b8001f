/// @file
/// CUDA's small vectors, and dim3.
#pragma once

// clang-format off
#define LAB_SIM_VECTORS(name, T)                                                                        \
  struct name##1 { T x; };                                                                              \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                                    \
  struct name##3 { T x, y, z; };                                                                        \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };                         \
  inline name##1 make_##name##1(T x) { return {x}; }                                                    \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                            \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                                    \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
// clang-format on
LAB_SIM_VECTORS(char, signed char)
LAB_SIM_VECTORS(uchar, unsigned char)
LAB_SIM_VECTORS(short, short)
LAB_SIM_VECTORS(ushort, unsigned short)
LAB_SIM_VECTORS(int, int)
LAB_SIM_VECTORS(uint, unsigned)
LAB_SIM_VECTORS(long, long)
LAB_SIM_VECTORS(ulong, unsigned long)
LAB_SIM_VECTORS(longlong, long long)
LAB_SIM_VECTORS(ulonglong, unsigned long long)
LAB_SIM_VECTORS(float, float)
LAB_SIM_VECTORS(double, double)
#undef LAB_SIM_VECTORS

/// The size of a grid or a block.
struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1) : x(width), y(height), z(depth) {}
  constexpr dim3(uint3 size) : x(size.x), y(size.y), z(size.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};
