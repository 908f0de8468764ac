#include "host.h"
#include "ops/summary.h"
#include "queue.cuh"
#include "threads.cuh"

namespace lagfast {
namespace {

using namespace cuda;

struct CensusTotals {
  uint64_t first_invalid, with_area, normalised;
};

__global__ void count_boxes(SizeList boxes, CensusTotals* totals) {
  int64_t first_invalid = kNoRow;
  uint64_t with_area = 0, normalised = 0;
  for (int64_t i = first_item(); i < boxes.count; i += item_stride()) {
    const Size box = boxes.sizes[i];
    if (!is_valid(box)) first_invalid = lesser(first_invalid, i);
    with_area += has_area(box);
    normalised += looks_normalised(box);
  }
  if (first_invalid != kNoRow) {
    atomicMin(atomic(&totals->first_invalid), static_cast<unsigned long long>(first_invalid));
  }
  add_warp_to(&totals->with_area, with_area);
  add_warp_to(&totals->normalised, normalised);
}

struct Table {
  Cell* slots;  // (2^bits,), open addressing
  int bits;
};

struct TableStatus {
  unsigned occupied, overflowed;
};

__device__ bool try_add(Table table, const Cell& cell) {
  constexpr int kProbes = 128;
  const uint64_t home = home_slot(cell.key, table.bits), mask = (uint64_t{1} << table.bits) - 1;
  for (int probe = 0; probe < kProbes; ++probe) {
    Cell& slot = table.slots[(home + probe) & mask];
    const uint64_t key = atomicCAS(atomic(&slot.key), 0, cell.key);
    if (key != 0 && key != cell.key) continue;
    atomicAdd(atomic(&slot.count), cell.count);
    atomicAdd(atomic(&slot.w_sum), cell.w_sum);
    atomicAdd(atomic(&slot.h_sum), cell.h_sum);
    return true;
  }
  return false;
}

constexpr int kCacheThreads = 1024;

// A block's own table, as large as shared memory allows. The fullest cells tend to claim it first,
// and they are the ones whose atomics would queue up in global memory. To fit more slots, its sums
// hold only the offsets within a cell, in 32 bits.
struct Cache {
  static constexpr int kSlotBytes = 20, kProbes = 4;

  uint64_t* keys;
  unsigned *counts, *w_offsets, *h_offsets;
  int slots;
};

__device__ Cache cleared_cache(int slots) {
  auto* keys = static_cast<uint64_t*>(dynamic_shared());
  auto* words = reinterpret_cast<unsigned*>(keys + slots);
  for (int slot = thread_index(); slot < slots; slot += kCacheThreads) keys[slot] = 0;
  for (int word = thread_index(); word < 3 * slots; word += kCacheThreads) words[word] = 0;
  return {keys, words, words + slots, words + 2 * slots, slots};
}

// The key's slot, which it claims if need be; or -1 if those near its home are taken.
__device__ int claim(const Cache& cache, uint64_t key) {
  const int home = static_cast<int>(home_slot(key, 32) * (cache.slots - Cache::kProbes) >> 32);
  for (int slot = home; slot < home + Cache::kProbes; ++slot) {
    const uint64_t held = atomicCAS(atomic(&cache.keys[slot]), 0, key);
    if (held == 0 || held == key) return slot;
  }
  return -1;
}

// Returns what the sum has lost by wrapping round.
__device__ uint64_t add_offset(unsigned* sum, unsigned offset) {
  const unsigned before = atomicAdd(sum, offset);
  return before + offset < before ? uint64_t{1} << 32 : 0;
}

__global__ void __launch_bounds__(kCacheThreads)
    fill_table(SizeList boxes, Layering layering, SizeGrid grid, Table table, int slots,
               TableStatus* status) {
  const Cache cache = cleared_cache(slots);
  __syncthreads();

  bool fits = true;
  for (int64_t i = first_item(); i < boxes.count && fits; i += item_stride()) {
    const Size box = boxes.sizes[i];
    if (!has_area(box)) continue;
    const SizePoint point = size_point(box, grid);
    Cell rest{cell_key(point, band_of(box, layering), grid), 1, point.w, point.h};
    if (const int slot = claim(cache, rest.key); slot >= 0) {
      const SizePoint corner = corner_of_key(rest.key, grid);
      atomicAdd(&cache.counts[slot], 1u);
      rest = {rest.key, 0, add_offset(&cache.w_offsets[slot], point.w - corner.w),
              add_offset(&cache.h_offsets[slot], point.h - corner.h)};
    }
    if (rest.count | rest.w_sum | rest.h_sum) fits = try_add(table, rest);
  }
  __syncthreads();

  for (int slot = thread_index(); slot < slots && fits; slot += kCacheThreads) {
    const uint64_t key = cache.keys[slot], count = cache.counts[slot];
    if (key == 0) continue;
    const SizePoint corner = corner_of_key(key, grid);
    fits = try_add(table, {key, count, count * corner.w + cache.w_offsets[slot],
                           count * corner.h + cache.h_offsets[slot]});
  }
  if (!fits) atomicAdd(&status->overflowed, 1u);
}

__global__ void gather_cells(Table table, Cell* cells, TableStatus* status) {
  for (int64_t slot = first_item(); slot < int64_t{1} << table.bits; slot += item_stride()) {
    if (table.slots[slot].key != 0) cells[atomicAdd(&status->occupied, 1u)] = table.slots[slot];
  }
}

}  // namespace

Census take_census(SizeList boxes) {
  Queue queue(current_context());
  CensusTotals* totals = queue.upload<CensusTotals>({{kNoRow, 0, 0}});
  queue.launch_over(count_boxes, boxes.count, boxes, totals);
  const CensusTotals found = queue.download(totals, 1)[0];
  return {static_cast<int64_t>(found.first_invalid), static_cast<int64_t>(found.with_area),
          static_cast<int64_t>(found.normalised)};
}

std::vector<Cell> summarise(SizeList boxes, const Layering& layering, SizeGrid grid) {
  // Real data fills far fewer cells than the first table has. If not, try a larger one.
  int bits = 8;
  while (bits < 19 && int64_t{1} << bits < 2 * boxes.count) ++bits;
  for (;; bits += 2) {
    Queue queue(current_context());
    const int64_t slots = int64_t{1} << bits;
    const Table table{queue.zeros<Cell>(slots), bits};
    TableStatus* status = queue.zeros<TableStatus>(1);
    Cell* cells = queue.scratch<Cell>(std::min(slots, boxes.count));
    // One block to a multiprocessor, since a cache pays only once it has seen its cells many times.
    // That it takes 16 boxes for each thread is a guess.
    const int64_t blocks =
        std::min<int64_t>(divide_up(boxes.count, 16 * kCacheThreads), queue.multiprocessors());
    const int cached = queue.attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) / Cache::kSlotBytes;
    queue.launch_with_shared(fill_table, blocks, kCacheThreads, cached * Cache::kSlotBytes, boxes,
                             layering, grid, table, cached, status);
    queue.launch_over(gather_cells, slots, table, cells, status);
    const TableStatus found = queue.download(status, 1)[0];
    if (!found.overflowed) return queue.download(cells, found.occupied);
  }
}

}  // namespace lagfast
