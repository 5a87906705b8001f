#include "scenarios.hpp"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  lab::scenarios::run(argv[1]);
}
