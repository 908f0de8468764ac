#include "ops/decode.h"
#include "queue.cuh"
#include "threads.cuh"

namespace lagfast {
namespace {

using namespace cuda;

// A tile of 32 rows and 32 channels passes through shared memory, so that both the reads and the
// writes coalesce when each channel is a plane.
__global__ void decode_slab(Slab slab, RowFormat format, int image_rows, int64_t tiles,
                            float* out) {
  __shared__ float tile[kWarp][kWarp + 1];  // padded against bank conflicts
  constexpr int kWarps = kBlock / kWarp;
  const int width = channels(format);
  const int64_t across = divide_up(width, kWarp), down = divide_up(slab.rows, kWarp);
  const bool planar = slab.row_step == 1;
  for (int64_t index = blockIdx.x; index < tiles; index += gridDim.x) {
    const int64_t image = index / across / down;
    const int top = static_cast<int>(index / across % down) * kWarp;
    const int left = static_cast<int>(index % across) * kWarp;
    for (int line = warp_index(); line < kWarp; line += kWarps) {
      const int r = planar ? lane_index() : line, c = planar ? line : lane_index();
      if (top + r < slab.rows && left + c < width) {
        tile[r][c] = decoded(slab, format, image, top + r, left + c);
      }
    }
    __syncthreads();
    for (int r = warp_index(), c = lane_index(); r < kWarp; r += kWarps) {
      if (top + r < slab.rows && left + c < width) {
        out[(image * image_rows + slab.first_row + top + r) * width + left + c] = tile[r][c];
      }
    }
    __syncthreads();
  }
}

}  // namespace

bool decode(const Predictions& predictions, float* rows) {
  Queue queue;
  const int64_t across = divide_up(channels(predictions.format), kWarp);
  for (const Slab& slab : predictions.slabs) {
    const int64_t tiles = predictions.images * divide_up(slab.rows, kWarp) * across;
    queue.launch_over(decode_slab, tiles * kBlock, slab, predictions.format, predictions.rows(),
                      tiles, rows);
  }
  return false;  // to find out would be to wait for the stream
}

}  // namespace lagfast
