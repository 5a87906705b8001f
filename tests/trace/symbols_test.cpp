#include "trace/symbols.hpp"

#include <execinfo.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace lab::trace {
namespace {

/// Remembers where it was called from.
struct Witness {
  [[gnu::noinline]] void operator()(int /*item*/) {
    caller = reinterpret_cast<std::uintptr_t>(__builtin_return_address(0));
  }
  std::uintptr_t caller = 0;
};

std::string line_of_this_file(int line) { return "symbols_test.cpp:" + std::to_string(line); }

TEST(Symbols, FindsTheLineOfEachCall) {
  Witness first;
  Witness second;
  const int line = __LINE__;
  first(0);
  second(0);
  const std::vector<Site> sites = sites_of(std::array{second.caller, first.caller, second.caller});
  EXPECT_EQ(describe(sites.at(0)), line_of_this_file(line + 2));
  EXPECT_EQ(describe(sites.at(1)), line_of_this_file(line + 1));
  EXPECT_EQ(sites.at(2), sites.at(0));
}

TEST(Symbols, PassesOverLibrariesAndSystemHeaders) {
  Witness outer;
  const std::array items{1};
  const int line = __LINE__;
  const Witness inner = std::for_each(items.begin(), items.end(), Witness{});
  outer(0);
  const std::array stacks{Stack{reinterpret_cast<std::uintptr_t>(&backtrace) + 1, inner.caller, outer.caller}};
  // With optimisation for_each is inlined at its line. Without, it is a frame of its own and the next one is asked.
  const std::string found = describe(sites_of(stacks).at(0));
  EXPECT_TRUE(found == line_of_this_file(line + 1) || found == line_of_this_file(line + 2)) << found;
}

TEST(Symbols, KnowsNoLineForAnAddressOutsideAllCode) {
  EXPECT_EQ(sites_of(std::array<std::uintptr_t, 2>{0, 16}), std::vector<Site>(2));
}

TEST(Symbols, KnowsNoLineWithoutAddr2line) {
  Witness witness;
  witness(0);
  const std::string path = std::getenv("PATH");
  setenv("PATH", "/nonexistent", 1);
  EXPECT_EQ(sites_of(std::array{witness.caller}).at(0), Site{});
  setenv("PATH", path.c_str(), 1);
}

}  // namespace
}  // namespace lab::trace
