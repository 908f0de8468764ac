// The two ways from predictions to detections, and the ending that they share.
#pragma once

#include "batch.cuh"
#include "detector.h"
#include "formulas/plausibility.h"
#include "queue.cuh"

namespace lagfast::cuda {

struct Outcome {
  Padded out;
  bool tell_faults;  // a negative count then says which fault an image has
};

inline Fault fault_of_count(int32_t count) { return static_cast<Fault>(-count); }

// One block for each image. It never waits, and takes `bytes_for_blocks` of scratch memory.
void detect_in_blocks(Queue& queue, const Predictions& predictions, Outcome outcome);
size_t bytes_for_blocks(const Predictions& predictions);

// For very many detections, and for ProbIoU. It waits for the stream, and tells faults.
Padded detect_by_sorting(Queue& queue, const Predictions& predictions,
                         const ReservePadded& reserve);

// Every lane must call it. Evidence of a logit outranks that of a probability.
__device__ inline void note_evidence(unsigned evidence, unsigned* strongest) {
  evidence = warp_max(evidence);
  // Most warps have nothing to add, and a read should be cheaper than a contested atomic.
  if (lane_index() == 0 && evidence > relaxed_load(strongest)) {
    atomicMax(strongest, evidence);
  }
}

// Every thread of an image's block calls it, once the `count` rows are written. It judges the
// image's values, writes its count, and fills the rest with zeros.
__device__ inline void finish_image(const Predictions& predictions, int image, int count,
                                    unsigned evidence, Outcome outcome) {
  __shared__ Fault fault;
  const RowFormat format = predictions.format;
  const int64_t columns = detection_columns(format), size = outcome.out.rows_each * columns;
  float* const rows = outcome.out.rows + image * size;
  __syncthreads();
  if (warp_index() == 0) {
    static_assert(kProbes == kWarp);
    Signs signs = signs_in(predictions, image, lane_index());
    for (int64_t i = lane_index(); i < count; i += kWarp) {
      signs |= signs_in_detection(format, rows + i * columns);
    }
    signs = warp_or(signs | sign_of(Fault::had_sigmoid, evidence == kLikeProbability));
    if (lane_index() == 0) fault = fault_of(predictions, signs);
  }
  __syncthreads();
  if (fault != Fault::none) count = outcome.tell_faults ? -static_cast<int>(fault) : -1;
  if (thread_index() == 0) outcome.out.counts[image] = count;
  for (int64_t i = greater(count, 0) * columns + thread_index(); i < size; i += blockDim.x)
    rows[i] = 0;
}

}  // namespace lagfast::cuda
