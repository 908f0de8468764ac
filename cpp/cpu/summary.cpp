#include "ops/summary.h"

#include "cpu/simd.h"
#include "support/threads.h"

namespace lagfast {
namespace {

constexpr int64_t kSlice = 64 * kTile;

// Open addressing, kept at most a quarter full so that the first probe nearly always hits.
class CellTable {
 public:
  void add(const Cell& cell) {
    uint64_t slot = home_slot(cell.key, bits_);
    while (slots_[slot].key != cell.key) {
      if (slots_[slot].key == 0) return insert(cell, slot);
      slot = (slot + 1) & (slots_.size() - 1);
    }
    slots_[slot].count += cell.count;
    slots_[slot].w_sum += cell.w_sum;
    slots_[slot].h_sum += cell.h_sum;
  }

  std::vector<Cell> cells() const {
    std::vector<Cell> occupied;
    occupied.reserve(used_.size());
    for (const uint32_t slot : used_) occupied.push_back(slots_[slot]);
    return occupied;
  }

 private:
  void insert(const Cell& cell, uint64_t slot) {
    slots_[slot] = cell;
    used_.push_back(static_cast<uint32_t>(slot));
    if (used_.size() * 4 <= slots_.size()) return;
    const std::vector<Cell> old = cells();
    bits_ += 1;
    slots_.assign(size_t{1} << bits_, Cell{});
    used_.clear();
    for (const Cell& moved : old) add(moved);
  }

  int bits_ = 10;
  std::vector<Cell> slots_ = std::vector<Cell>(size_t{1} << bits_);
  std::vector<uint32_t> used_;
};

}  // namespace

Census take_census(SizeList boxes) {
  const auto merge = [](Census& total, const Census& part) {
    total.first_invalid = std::min(total.first_invalid, part.first_invalid);
    total.with_area += part.with_area;
    total.normalised += part.normalised;
  };
  const int workers = thread_count();
  std::vector<Census> parts(workers, Census{kNoRow, 0, 0});
  parallel_slices(boxes.count, 4 * kSlice, workers, [&](int64_t begin, int64_t end, int worker) {
    Census part = anchor_leaves().census(boxes.sizes + begin, static_cast<int>(end - begin));
    if (part.first_invalid != kNoRow) part.first_invalid += begin;
    merge(parts[worker], part);
  });
  for (int worker = 1; worker < workers; ++worker) merge(parts[0], parts[worker]);
  return parts[0];
}

std::vector<Cell> summarise(SizeList boxes, const Layering& layering, SizeGrid grid) {
  // Each worker has a table to fill and to merge, which pays only on a good share of boxes.
  const int workers =
      static_cast<int>(std::clamp<int64_t>(boxes.count >> 19, 1, std::min(thread_count(), 8)));
  std::vector<CellTable> tables(workers);
  parallel_slices(boxes.count, kSlice, workers, [&](int64_t begin, int64_t end, int worker) {
    SizePoint points[kTile];
    uint64_t keys[kTile];
    CellTable& table = tables[worker];
    for (; begin < end; begin += kTile) {
      const int count = static_cast<int>(std::min<int64_t>(kTile, end - begin));
      anchor_leaves().locate(boxes.sizes + begin, count, layering, grid, points, keys);
      for (int i = 0; i < count; ++i) {
        if (keys[i] != 0) table.add({keys[i], 1, points[i].w, points[i].h});
      }
    }
  });
  for (int worker = 1; worker < workers; ++worker) {
    for (const Cell& cell : tables[worker].cells()) tables[0].add(cell);
  }
  return tables[0].cells();
}

}  // namespace lagfast
