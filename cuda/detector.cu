#include "decoder/diagnosis.h"
#include "decoder/plan.h"
#include "detector.h"
#include "paths.cuh"

namespace lagfast::cuda {
namespace {

// A guess at where one block for each image gets slower than sorting all and building a tree.
constexpr int kMostKeptByABlock = 2048;

}  // namespace

void Detector::launch(const Context& context, const Predictions& predictions, Padded out,
                      bool tell_faults) {
  if (predictions.images == 0) return;
  Queue queue(context);
  const size_t bytes = bytes_for_blocks(predictions);
  if (!reused_) {
    queue.set_aside(bytes);
    return detect_in_blocks(queue, predictions, {out, tell_faults});
  }
  // Held through the launches, so that two threads on one stream do not interleave theirs.
  const std::lock_guard lock(mutex_);
  // One handle stands for another stream in each thread.
  const bool is_per_thread = queue.stream() == cudaStreamPerThread;
  const auto thread = is_per_thread ? std::this_thread::get_id() : std::thread::id();
  Memory& memory = memories_[{context.device, context.stream, thread}];
  if (bytes > memory.bytes) {
    const size_t larger = std::max(bytes, 2 * memory.bytes);
    memory.blocks.push_back(context.allocate(larger, context.stream));
    memory.bytes = larger;
  }
  queue.borrow(memory.blocks.back().get(), memory.bytes);
  detect_in_blocks(queue, predictions, {out, tell_faults});
}

std::vector<int32_t> Detector::detect(const Context& context, const Description& description,
                                      const Predictions& predictions,
                                      const ReservePadded& reserve) {
  const RowFormat format = predictions.format;
  const int limit = most_detections(predictions);
  const bool needs_a_tree =
      limit > kMostKeptByABlock || (format.rotated && format.overlap == Overlap::prob_iou);
  Queue queue(context);
  Padded out;
  if (needs_a_tree && format.coding != Coding::detections && predictions.images > 0) {
    out = detect_by_sorting(queue, predictions, reserve);
  } else {
    out = reserve(limit);
    launch(context, predictions, out, true);
  }
  const std::vector<int32_t> counts = queue.download(out.counts, predictions.images);
  for (int image = 0; image < predictions.images; ++image) {
    if (counts[image] < 0) refuse_for(fault_of_count(counts[image]), description, format);
  }
  return counts;
}

}  // namespace lagfast::cuda
