// The frame of the programs that `run` profiles: PROGRAM SIZE RANKS does the
// work of one rank, or of all in turn, without MPI.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <queue>
#include <string>
#include <unordered_map>
#include <vector>

/// Keeps a function in the profile under its own name.
#define STEP [[gnu::noipa]] inline

using Reals = std::vector<double>;
using Integers = std::vector<int>;
using Programs = std::map<std::string, double (*)(int, int)>;

STEP unsigned draw() {
  static unsigned long state = 88172645463325252;
  state = state * 6364136223846793005 + 1442695040888963407;
  return state >> 33;
}

inline int runOneOf(const Programs &programs, char **arguments) {
  std::printf("%g\n", programs.at(arguments[1])(std::stoi(arguments[2]),
                                                std::stoi(arguments[3])));
  return 0;
}
