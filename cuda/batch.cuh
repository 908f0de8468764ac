// Predictions as a kernel's argument. Their tables travel with each launch, so nothing is copied
// from the host, and a captured graph needs no memory but the arrays'.
#pragma once

#include <algorithm>

#include "formulas/candidates.h"
#include "support/arguments.h"
#include "threads.cuh"

namespace lagfast::cuda {

// Kernels take it as `const __grid_constant__ Batch`, which lets them point into it.
struct Batch {
  static constexpr int kLevels = 8, kAnchors = 64, kWantedWords = 320;

  Predictions head;  // whose pointers are the host's
  Level levels[kLevels];
  Size anchors[kAnchors];
  uint32_t wanted[kWantedWords];
};

static_assert(sizeof(Batch) <= 3800, "all of a kernel's arguments must fit 4 KB");

inline Batch batch_of(const Predictions& predictions) {
  const Level& last = predictions.levels[predictions.level_count - 1];
  const int anchors = has_anchors(predictions.format) ? last.first_anchor + last.anchors : 0;
  const int words = predictions.selection.wanted ? predictions.selection.wanted_words : 0;
  if (predictions.level_count > Batch::kLevels || anchors > Batch::kAnchors ||
      words > Batch::kWantedWords) {
    refuse("on a GPU, the limits are 8 layers, 64 anchors in all, and `classes` below 10,240");
  }
  if (int64_t{predictions.images} * predictions.rows >= INT32_MAX) {
    refuse("on a GPU, a batch may have 2**31 - 2 rows: split it");
  }
  Batch batch{predictions, {}, {}, {}};
  std::copy_n(predictions.levels, predictions.level_count, batch.levels);
  std::copy_n(predictions.anchors, anchors, batch.anchors);
  std::copy_n(predictions.selection.wanted, words, batch.wanted);
  return batch;
}

__device__ inline Predictions predictions_of(const Batch& batch) {
  Predictions predictions = batch.head;
  predictions.levels = batch.levels;
  predictions.anchors = batch.anchors;
  if (predictions.selection.wanted) predictions.selection.wanted = batch.wanted;
  return predictions;
}

// Rows count through the whole batch.
__device__ inline Row batch_row(const Predictions& predictions, int64_t index) {
  const int narrow = static_cast<int>(index);
  return row_at(predictions, narrow / predictions.rows, narrow % predictions.rows);
}

}  // namespace lagfast::cuda
