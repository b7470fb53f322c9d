// One regression tree of any shape, for trees too deep to store as complete.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace gpufeat {

struct Tree {
  struct Node {
    float value = 0; ///< A leaf's answer, or a threshold: less goes left.
    std::uint32_t input = 0;
    std::uint32_t left = 0; ///< 0 in a leaf. The right child follows it.
  };

  std::vector<Node> nodes; ///< Each before its children.

  float predict(std::span<const float> row) const {
    const Node *node = nodes.data();
    while (node->left != 0)
      node = &nodes[node->left + (row[node->input] < node->value ? 0 : 1)];
    return node->value;
  }
};

} // namespace gpufeat
