#include "ops/decode.h"

#include "cpu/row_runs.h"
#include "cpu/simd.h"
#include "support/threads.h"

namespace lagfast {

bool decode(const Predictions& predictions, float* rows) {
  const std::vector<RowRun> runs = row_runs(predictions);
  const auto per_image = static_cast<int64_t>(runs.size());
  parallel_for(predictions.images * per_image, thread_count(), [&](int64_t task, int) {
    const int64_t image = task / per_image;
    const RowRun& run = runs[task % per_image];
    run.for_each_tile([&](int first, int count) {
      const int64_t row = image * predictions.rows() + run.slab->first_row + first;
      decoding_leaves().decode(*run.slab, predictions.format, image, first, count,
                               rows + row * channels(predictions.format));
    });
  });
  return have_had_their_sigmoid(predictions);
}

}  // namespace lagfast
