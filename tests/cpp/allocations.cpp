// After its first call for a shape, a decoder allocates nothing but its result, whatever the
// values.
#include <lagfast/runtime.h>

#include <atomic>
#include <cstdint>
#include <new>

#include "testing.h"

std::atomic<int> allocations{0};

// The real address is kept just before the aligned one.
void* operator new(size_t bytes, std::align_val_t alignment) {
  ++allocations;
  const auto step = static_cast<uintptr_t>(alignment);
  void* memory = std::malloc(bytes + 2 * step);
  void** aligned =
      reinterpret_cast<void**>((reinterpret_cast<uintptr_t>(memory) / step + 1) * step);
  aligned[-1] = memory;
  return aligned;
}

void operator delete(void* memory, std::align_val_t) noexcept {
  if (memory)
    std::free(reinterpret_cast<void**>(reinterpret_cast<uintptr_t>(memory) - sizeof(void*))[0]);
}

constexpr std::align_val_t kUsual{16};
void* operator new(size_t bytes) { return operator new(bytes, kUsual); }
void operator delete(void* memory) noexcept { operator delete(memory, kUsual); }
void operator delete(void* memory, size_t) noexcept { operator delete(memory, kUsual); }
void operator delete(void* memory, size_t, std::align_val_t) noexcept {
  operator delete(memory, kUsual);
}

void check_with(const lagfast::DecoderOptions& options) {
  const Heads empty(0, -30), crowded(1, -3);
  lagfast::Decoder decoder(options);
  std::vector<float> rows(Heads::kImages * options.max_det * decoder.columns(empty.tensors));
  int32_t counts[Heads::kImages];
  const int at_first = allocations;
  decoder.padded(empty.tensors, rows.data(), counts);
  CHECK(counts[0] == 0 && allocations > at_first);

  const int before = allocations;
  decoder.padded(crowded.tensors, rows.data(), counts);
  CHECK(counts[0] > 0 && allocations == before);
  const lagfast::Detections found = decoder(crowded.tensors);
  CHECK(found.count(0) == counts[0] && allocations == before + 2);  // its values and its starts
}

int main() {
  lagfast::DecoderOptions options = Heads::options();
  for (const int threads : {1, 2}) {
    lagfast::set_thread_count(threads);
    for (int choice = 0; choice < 16; ++choice) {
      options.multi_label = choice & 1;
      options.rotated = choice & 2;
      options.iou_thres = choice & 4 ? 0.99 : 0.1;  // the first crowds the grid, and needs the tree
      options.max_det = choice & 8 ? 20000 : 300;
      check_with(options);
    }
  }
}
