#include "cpu/simd.h"

#include <atomic>
#include <stdexcept>

#if defined(LAGFAST_X86) && defined(_MSC_VER)
#include <immintrin.h>
#include <intrin.h>
#endif

namespace lagfast {

using suppression::ShapeLeaves;

#define LAGFAST_DECLARE_LEVEL(name)            \
  namespace name {                             \
  extern const AnchorLeaves kAnchorLeaves;     \
  extern const DecodingLeaves kDecodingLeaves; \
  extern const AllIouLeaves kIouLeaves;        \
  extern const PhotoLeaves kPhotoLeaves;       \
  extern const ScoringLeaves kScoringLeaves;   \
  extern const ShapeLeaves kShapeLeaves;       \
  }
LAGFAST_DECLARE_LEVEL(baseline)
LAGFAST_DECLARE_LEVEL(avx2)
LAGFAST_DECLARE_LEVEL(avx512)

namespace {

struct SimdLevel {
  const char* name;
  const AnchorLeaves* anchors;
  const DecodingLeaves* decoding;
  const AllIouLeaves* iou;
  const PhotoLeaves* photo;
  const ScoringLeaves* scoring;
  const ShapeLeaves* shapes;
};

#define LAGFAST_LEVEL(name)                                                                      \
  SimdLevel {                                                                                    \
    #name, &name::kAnchorLeaves, &name::kDecodingLeaves, &name::kIouLeaves, &name::kPhotoLeaves, \
        &name::kScoringLeaves, &name::kShapeLeaves                                               \
  }

constexpr SimdLevel kLevels[] = {
    LAGFAST_LEVEL(baseline),
#ifdef LAGFAST_X86
    LAGFAST_LEVEL(avx2),
    LAGFAST_LEVEL(avx512),
#endif
};

int usable_levels() {
#if !defined(LAGFAST_X86)
  return 1;
#elif defined(_MSC_VER)
  int basic[4], extended[4];
  __cpuid(basic, 1);
  __cpuidex(extended, 7, 0);
  const auto has = [](uint64_t bits, uint64_t wanted) { return (bits & wanted) == wanted; };
  const uint64_t saved_registers = has(basic[2], 1 << 27) ? _xgetbv(0) : 0;
  if (!has(saved_registers, 0x06) || !has(extended[1], 1 << 5)) return 1;
  return has(saved_registers, 0xE6) && has(extended[1], 0xD0030000) ? 3 : 2;  // F, DQ, CD, BW, VL
#else
  __builtin_cpu_init();  // a constructor may call us before the runtime's own has run
  if (!__builtin_cpu_supports("avx2")) return 1;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  return avx512 ? 3 : 2;
#endif
}

std::atomic<const SimdLevel*>& current() {
  static std::atomic<const SimdLevel*> level{kLevels + usable_levels() - 1};
  return level;
}

}  // namespace

std::vector<std::string> simd_levels() {
  std::vector<std::string> names;
  for (int i = 0; i < usable_levels(); ++i) names.emplace_back(kLevels[i].name);
  return names;
}

void set_simd_level(const std::string& name) {
  for (int i = 0; i < usable_levels(); ++i) {
    if (name == kLevels[i].name) {
      current() = &kLevels[i];
      return;
    }
  }
  throw std::invalid_argument("this processor does not run the SIMD level " + name);
}

const AnchorLeaves& anchor_leaves() { return *current().load()->anchors; }

const DecodingLeaves& decoding_leaves() { return *current().load()->decoding; }

const AllIouLeaves& iou_leaves() { return *current().load()->iou; }

const PhotoLeaves& photo_leaves() { return *current().load()->photo; }

const ScoringLeaves& scoring_leaves() { return *current().load()->scoring; }

const ShapeLeaves& shape_leaves() { return *current().load()->shapes; }

}  // namespace lagfast
