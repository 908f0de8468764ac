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

__device__ bool try_add(Table table, const Cell& cell, int probes) {
  const uint64_t home = home_slot(cell.key, table.bits), mask = (uint64_t{1} << table.bits) - 1;
  for (int probe = 0; probe < probes; ++probe) {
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

// Each block has a small table of its own. The fullest cells tend to claim it first, and they are
// the ones whose atomics would queue up in global memory.
__global__ void fill_table(SizeList boxes, Layering layering, SizeGrid grid, Table table,
                           TableStatus* status) {
  constexpr int kCacheBits = 9, kCacheSlots = 1 << kCacheBits, kProbes = 128;
  __shared__ Cell cache[kCacheSlots];
  for (int slot = thread_index(); slot < kCacheSlots; slot += kBlock) cache[slot] = Cell{};
  __syncthreads();

  bool fits = true;
  for (int64_t i = first_item(); i < boxes.count && fits; i += item_stride()) {
    const Size box = boxes.sizes[i];
    if (!has_area(box)) continue;
    const SizePoint point = size_point(box, grid);
    const Cell cell{cell_key(point, band_of(box, layering), grid), 1, point.w, point.h};
    fits = try_add({cache, kCacheBits}, cell, 1) || try_add(table, cell, kProbes);
  }
  __syncthreads();

  for (int slot = thread_index(); slot < kCacheSlots && fits; slot += kBlock) {
    if (cache[slot].key != 0) fits = try_add(table, cache[slot], kProbes);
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
  Queue queue;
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
    Queue queue;
    const int64_t slots = int64_t{1} << bits;
    const Table table{queue.zeros<Cell>(slots), bits};
    TableStatus* status = queue.zeros<TableStatus>(1);
    Cell* cells = queue.scratch<Cell>(std::min(slots, boxes.count));
    queue.launch_over(fill_table, boxes.count, boxes, layering, grid, table, status);
    queue.launch_over(gather_cells, slots, table, cells, status);
    const TableStatus found = queue.download(status, 1)[0];
    if (!found.overflowed) return queue.download(cells, found.occupied);
  }
}

}  // namespace lagfast
