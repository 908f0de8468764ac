#include "ops/summary.h"

#include <optional>
#include <utility>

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

// The window of leaves/anchors.h in front of a table. It is far quicker, but costs too much to
// clear and to read for only a few boxes.
class WindowedTable {
 public:
  WindowedTable(const Layering& layering, CellTable& table) : layering_(layering), table_(table) {}

  void add(const Size* boxes, int count) {
    uint32_t slots[kTile];
    uint64_t entries[kTile];
    anchor_leaves().pack(boxes, count, layering_, slots, entries);
    uint64_t* const words = words_.data();
    for (int i = 0; i < count; ++i) {
      if (i % 8 == 0) prefetch(boxes + i, sizeof(Size) * kTile);
      if (slots[i] == window::kOutside) {
        add_outsider(boxes[i]);
        continue;
      }
      words[slots[i]] += entries[i];
      if (words[slots[i]] & window::kFull) flush(slots[i]);
    }
  }

  void flush() {
    for (uint32_t slot = 0; slot < words_.size(); ++slot) {
      if (words_[slot] != 0) flush(slot);
    }
  }

 private:
  void add_outsider(Size box) {
    if (!has_area(box)) return;
    const SizePoint point = size_point(box, kUsualGrid);
    table_.add({cell_key(point, band_of(box, layering_), kUsualGrid), 1, point.w, point.h});
  }

  void flush(uint32_t slot) {
    using namespace window;
    const uint64_t word = std::exchange(words_[slot], 0), count = word >> 2 * kSumBits;
    const uint64_t sum_mask = (uint64_t{1} << kSumBits) - 1;
    const SizePoint corner{(kFirstCell + slot % kSide) << kShift, (kFirstCell + slot / kSide)
                                                                      << kShift};
    const int band = band_of({bit_cast<float>(corner.w), bit_cast<float>(corner.h)}, layering_);
    table_.add({cell_key(corner, band, kUsualGrid), count,
                count * corner.w + (word >> kSumBits & sum_mask),
                count * corner.h + (word & sum_mask)});
  }

  const Layering& layering_;
  CellTable& table_;
  std::vector<uint64_t> words_ = std::vector<uint64_t>(window::kOutside);
};

void add_directly(const Size* boxes, int count, const Layering& layering, SizeGrid grid,
                  CellTable& table) {
  SizePoint points[kTile];
  uint64_t keys[kTile];
  anchor_leaves().locate(boxes, count, layering, grid, points, keys);
  for (int i = 0; i < count; ++i) {
    if (keys[i] != 0) table.add({keys[i], 1, points[i].w, points[i].h});
  }
}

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
  std::vector<std::optional<WindowedTable>> windows(workers);
  const bool is_usual = grid.bits == kUsualGrid.bits && !grid.by_ratio;
  const bool window_pays = is_usual && boxes.count > window::kOutside;
  parallel_slices(boxes.count, kSlice, workers, [&](int64_t begin, int64_t end, int worker) {
    if (window_pays && !windows[worker]) windows[worker].emplace(layering, tables[worker]);
    for (; begin < end; begin += kTile) {
      const int count = static_cast<int>(std::min<int64_t>(kTile, end - begin));
      if (window_pays) {
        windows[worker]->add(boxes.sizes + begin, count);
      } else {
        add_directly(boxes.sizes + begin, count, layering, grid, tables[worker]);
      }
    }
  });
  parallel_for(workers, workers, [&](int64_t index, int) {
    if (windows[index]) windows[index]->flush();
  });
  for (int worker = 1; worker < workers; ++worker) {
    for (const Cell& cell : tables[worker].cells()) tables[0].add(cell);
  }
  return tables[0].cells();
}

}  // namespace lagfast
