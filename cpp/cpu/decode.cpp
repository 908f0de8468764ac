#include "cpu/decode.h"

#include "cpu/row_runs.h"
#include "cpu/simd.h"
#include "decoder/diagnosis.h"
#include "support/threads.h"

namespace lagfast::cpu {

void decode(const Description& description, const Predictions& predictions, float* rows) {
  if (have_had_their_sigmoid(predictions)) {
    refuse_for(Fault::had_sigmoid, description, predictions.format);
  }
  std::vector<RowRun> runs;
  list_runs(predictions, runs);
  const auto per_image = static_cast<int64_t>(runs.size());
  parallel_for(predictions.images * per_image, thread_count(), [&](int64_t task, int) {
    const int image = static_cast<int>(task / per_image);
    runs[task % per_image].for_each_tile(
        predictions, image, kDecodeTile, [&](Row first, int count) {
          const int64_t row = int64_t{image} * predictions.rows + index_of(first);
          decoding_leaves().decode(predictions, first, count,
                                   rows + row * channels(predictions.format));
        });
  });
}

}  // namespace lagfast::cpu
