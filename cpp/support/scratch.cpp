#include "support/scratch.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace lagfast {

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr uintptr_t kPage = 1 << 16;  // a multiple of every system's own
  const size_t skipped = -reinterpret_cast<uintptr_t>(memory) % kPage;
  madvise(static_cast<char*>(memory) + skipped, (bytes - skipped) / kPage * kPage, MADV_HUGEPAGE);
#endif
}

}  // namespace lagfast
