// Runs every kernel under ThreadSanitizer, on small inputs. scripts/check_races.sh builds it.
#include "races.h"

#include <cuda_runtime.h>
#include <lagfast/cuda.h>

#include <map>

#include "decoder/plan.h"
#include "host.h"
#include "ops/evolve.h"
#include "ops/iou.h"
#include "ops/score.h"
#include "paths.cuh"
#include "testing.h"

using namespace lagfast;

cuda::Context cuda::current_context() {
  return {0, 0, [](size_t bytes, uintptr_t) {
            return std::shared_ptr<void>(std::aligned_alloc(256, cuda::Queue::rounded(bytes)),
                                         std::free);
          }};
}

std::vector<float> random_values(size_t count, float low, float high) {
  std::mt19937 random(0);
  std::vector<float> values(count);
  for (float& value : values) value = std::uniform_real_distribution(low, high)(random);
  return values;
}

void decode_heads() {
  // Two images of 32 x 20 cells, with 16 bins and 4 classes: over one round of candidates each.
  const std::vector<float> values = random_values(2 * 68 * 640, -3, 3);
  const std::vector<Tensor> heads{{values.data(), {2, 68, 20, 32}}};
  DecoderOptions options;
  options.style = Style::yolov8;
  options.strides = {8};
  options.max_det = 700;
  for (const bool multi_label : {false, true}) {
    options.multi_label = multi_label;
    CHECK(cuda::Decoder(options)(heads).count(1) > 0);
  }
  options.max_det = 3000;
  CHECK(cuda::Decoder(options)(heads).count(1) > 0);

  const Description description(options);
  std::vector<float> rows(2 * 640 * 8);
  cuda::decode(cuda::current_context(), Plan().fit(description, heads), rows.data());
}

// Each box of a chain overlaps only the next, so the rounds leave it to the spans.
void suppress_boxes() {
  for (const int count : {700, 2200, 4200}) {
    std::vector<float> boxes, scores = random_values(count, 0, 1);
    for (int i = 0; i < count; ++i) {
      const auto x = static_cast<float>(i);
      boxes.insert(boxes.end(), {x, 0, x + 4, 4});
      if (count == 4200) scores[i] = -x;
    }
    std::vector<int64_t> kept(count);
    CHECK(cuda::nms({boxes.data(), count}, scores.data(), 0.5, nullptr, kept.data()) > 0);
  }
  const std::vector<float> values = random_values(5 * 30, 1, 9);
  std::vector<float> ious(30 * 30);
  const Boxes turned{values.data(), 30, BoxFormat::obb};
  cuda::box_iou(turned, turned, ious.data());
}

void fit_anchors() {
  emulation_log.multiprocessors = 2;
  std::vector<float> sides = random_values(2 * 17'000, 2, 40);
  const SizeList boxes{reinterpret_cast<const Size*>(sides.data()), 17'000};
  const SizeList few{boxes.sizes, 2500};
  const Objective objective{Metric::ratio, 0.25f};
  const LayeredAnchors anchors{{1, {900}}, {0, 2}, {{8, 8}, {20, 30}}};
  CHECK(!summarise(boxes, anchors.layering, kUsualGrid).empty());
  CHECK(tally(few, anchors, objective).by_size[0].boxes > 0);
  std::vector<double> means(300);
  fitness(few, few.count, {boxes.sizes, 300, 1}, objective, means.data());

  const std::vector<float> column = random_values(600, 2, 40);
  const WeightedSizes cells{column, column, std::vector<float>(600, 1)};
  std::vector<Start> starts(2, {&cells, 1, {{{8, 8}, 0.1f}, {{20, 30}, 0.1f}}, 0});
  evolve(starts, {objective, {1, 1}, 2});

  sides[100] = sides[900] = -1;
  CHECK(take_census(few).first_invalid == 50);
}

int main(int count, char** words) {
  using emulation::races::Check;
  CHECK(count == 2);
  const std::map<std::string, Check> checks{{"within", Check::within_blocks},
                                            {"between", Check::between_blocks}};
  emulation::races::check = checks.at(words[1]);
  decode_heads();
  suppress_boxes();
  fit_anchors();
}
