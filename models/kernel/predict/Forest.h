// Boosted trees as flat arrays: nothing to load, and no library to link.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace gpufeat {

/// Every tree is complete, with node n's children at 2n + 1 and 2n + 2.
struct Forest {
  unsigned depth = 0;
  float base = 0;
  std::vector<std::uint8_t> inputs; ///< By tree and node.
  std::vector<float> thresholds;    ///< Likewise. Less goes left.
  std::vector<float> leaves;        ///< By tree and leaf.

  std::size_t trees() const { return leaves.size() >> depth; }

  float predict(std::span<const float> row) const {
    const std::size_t nodes = (std::size_t{1} << depth) - 1;
    float sum = base;
    for (std::size_t tree = 0; tree < trees(); ++tree) {
      std::size_t node = 0;
      while (node < nodes) {
        const std::size_t at = tree * nodes + node;
        node = 2 * node + (row[inputs[at]] < thresholds[at] ? 1 : 2);
      }
      sum += leaves[(tree << depth) + node - nodes];
    }
    return sum;
  }
};

} // namespace gpufeat
