// Sets of detections that are one object.
#pragma once

#include <algorithm>
#include <cstdint>
#include <unordered_set>
#include <vector>

namespace lagfast::cpu {

// Each set has at most one member from any window.
class Groups {
 public:
  explicit Groups(size_t members) { nodes_.reserve(members); }

  void add(uint32_t window, bool is_cut) {
    const auto index = static_cast<uint32_t>(nodes_.size());
    nodes_.push_back({index, index, window, index, 1, is_cut});
  }

  // The member of its set that was added first.
  uint32_t leader_of(uint32_t member) { return nodes_[root_of(member)].leader; }

  bool has_only_pieces(uint32_t member) { return nodes_[root_of(member)].has_only_pieces; }

  void join_if_apart(uint32_t a, uint32_t b) {
    a = root_of(a);
    b = root_of(b);
    if (nodes_[a].size < nodes_[b].size) std::swap(a, b);
    if (a == b || any_member(b, [&](uint32_t i) { return has_window(a, nodes_[i].window); }))
      return;
    Node &large = nodes_[a], &small = nodes_[b];
    if (large.size + small.size > kMostToSearch) {
      if (large.size <= kMostToSearch) index_windows(a, a);
      index_windows(b, a);
    }
    small.parent = a;
    large.leader = std::min(large.leader, small.leader);
    large.size += small.size;
    large.has_only_pieces &= small.has_only_pieces;
    std::swap(large.next, small.next);  // which makes one ring of two
  }

  // In no particular order.
  template <class Visit>
  void for_each_member(uint32_t start, const Visit& visit) const {
    any_member(start, [&](uint32_t member) { return visit(member), false; });
  }

 private:
  // An object may span any number of windows. The windows of a larger set are looked up.
  static constexpr uint32_t kMostToSearch = 16;

  struct Node {
    uint32_t parent, next;  // a set's members form a tree, and also a ring
    uint32_t window;
    uint32_t leader, size;  // only a root has these,
    bool has_only_pieces;   // and this
  };

  static uint64_t key_of(uint32_t root, uint32_t window) { return uint64_t{root} << 32 | window; }

  uint32_t root_of(uint32_t member) {
    while (nodes_[member].parent != member) member = nodes_[member].parent;
    return member;
  }

  template <class Test>
  bool any_member(uint32_t start, const Test& test) const {
    for (uint32_t member = start; !test(member);) {
      if ((member = nodes_[member].next) == start) return false;
    }
    return true;
  }

  bool has_window(uint32_t root, uint32_t window) const {
    if (nodes_[root].size > kMostToSearch) return windows_.count(key_of(root, window)) != 0;
    return any_member(root, [&](uint32_t i) { return nodes_[i].window == window; });
  }

  void index_windows(uint32_t start, uint32_t root) {
    for_each_member(start, [&](uint32_t i) { windows_.insert(key_of(root, nodes_[i].window)); });
  }

  std::vector<Node> nodes_;
  std::unordered_set<uint64_t> windows_;
};

}  // namespace lagfast::cpu
