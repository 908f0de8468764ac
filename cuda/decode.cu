#include "batch.cuh"
#include "detector.h"
#include "queue.cuh"

namespace lagfast::cuda {
namespace {

// A tile of 32 rows and 32 channels passes through shared memory, so that both the reads and the
// writes coalesce when each channel is a plane.
__global__ void decode_tiles(const __grid_constant__ Batch batch, int64_t tiles, float* out) {
  __shared__ float tile[kWarp][kWarp + 1];  // padded against bank conflicts
  constexpr int kWarps = kBlock / kWarp;
  const Predictions predictions = predictions_of(batch);
  const int width = channels(predictions.format);
  const int64_t across = divide_up(width, kWarp), rows = predictions.images * predictions.rows;
  const bool planar = predictions.levels[0].classes.cell_step == 1;
  for (int64_t index = blockIdx.x; index < tiles; index += gridDim.x) {
    const int64_t top = index / across * kWarp;
    const int left = static_cast<int>(index % across) * kWarp;
    for (int line = warp_index(); line < kWarp; line += kWarps) {
      const int r = planar ? lane_index() : line, c = planar ? line : lane_index();
      if (top + r < rows && left + c < width) {
        tile[r][c] = decoded(predictions, batch_row(predictions, top + r), left + c);
      }
    }
    __syncthreads();
    for (int r = warp_index(), c = lane_index(); r < kWarp; r += kWarps) {
      if (top + r < rows && left + c < width) out[(top + r) * width + left + c] = tile[r][c];
    }
    __syncthreads();
  }
}

}  // namespace

void decode(const Context& context, const Predictions& predictions, float* rows) {
  const Batch batch = batch_of(predictions);
  const int64_t tiles = divide_up(predictions.images * predictions.rows, kWarp) *
                        divide_up(channels(predictions.format), kWarp);
  Queue(context).launch_over(decode_tiles, tiles * kBlock, batch, tiles, rows);
}

}  // namespace lagfast::cuda
