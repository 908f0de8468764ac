// Count each row's candidates, list them in order, sort them by image and score, and suppress. The
// host waits for the number of candidates, and for the number of detections.
#include "ops/detect.h"
#include "paths.cuh"
#include "sorting.cuh"
#include "suppress.cuh"

namespace lagfast::cuda {
namespace {

__global__ void count_candidates(const __grid_constant__ Batch batch,
                                 int64_t* counts /* (images * rows + 1,) */, unsigned* strongest) {
  const Predictions predictions = predictions_of(batch);
  const int total = predictions.images * predictions.rows;
  unsigned evidence = 0;
  for (int64_t index = first_item(); index <= total; index += item_stride()) {
    int count = 0;
    if (index < total) {
      const Row row = batch_row(predictions, index);
      for_each_candidate(predictions.format, predictions.selection, row,
                         [&](Candidate) { ++count; });
      if (may_have_had_sigmoid(predictions))
        evidence = greater(evidence, evidence_of(predictions.format, row));
    }
    counts[index] = count;
  }
  note_evidence(evidence, strongest);
}

__global__ void find_bounds(int images, int rows, const int64_t* offsets, int64_t* bounds) {
  for (int64_t image = first_item(); image <= images; image += item_stride()) {
    bounds[image] = offsets[image * rows];
  }
}

__global__ void list_candidates(const __grid_constant__ Batch batch, const int64_t* offsets,
                                Candidate* candidates, Pairs<uint64_t, int> pairs) {
  const Predictions predictions = predictions_of(batch);
  const int total = predictions.images * predictions.rows;
  for (int64_t index = first_item(); index < total; index += item_stride()) {
    int64_t next = offsets[index];
    if (next == offsets[index + 1]) continue;
    const Row row = batch_row(predictions, index);
    for_each_candidate(predictions.format, predictions.selection, row, [&](Candidate candidate) {
      candidates[next] = candidate;
      pairs.keys[next] = static_cast<uint64_t>(row.image) << 32 | candidate.key;
      pairs.values[next] = static_cast<int>(next);
      ++next;
    });
  }
}

template <class Shape>
__global__ void line_up(const __grid_constant__ Batch batch, const Candidate* candidates,
                        Pairs<uint64_t, int> order, double deviations, Contest<Shape> contest) {
  const Predictions predictions = predictions_of(batch);
  for (int64_t rank = first_item(); rank < contest.count; rank += item_stride()) {
    const Candidate candidate = candidates[order.values[rank]];
    const auto image = static_cast<int>(order.keys[rank] >> 32);
    Shape shape;
    make_shape(pose_of(predictions, row_at(predictions, image, candidate.row)), deviations, shape);
    contest.shapes[rank] = shape;
    contest.labels[rank] = int64_t{image} * predictions.format.classes +
                           (predictions.selection.agnostic ? 0 : candidate.label);
    contest.dropped[rank] = !is_finite(shape);
  }
}

// A contest's outcome.
struct Kept {
  const int *positions, *bounds, *counts;
};

// One block per image.
__global__ void write_detections(const __grid_constant__ Batch batch, const Candidate* candidates,
                                 const int* order, Kept kept, const unsigned* evidence,
                                 Padded out) {
  const Predictions predictions = predictions_of(batch);
  const int image = static_cast<int>(blockIdx.x), count = kept.counts[image];
  for (int64_t i = thread_index(); i < count; i += kBlock) {
    const Candidate candidate = candidates[order[kept.positions[kept.bounds[image] + i]]];
    const Row row = row_at(predictions, image, candidate.row);
    const int64_t line = int64_t{image} * out.rows_each + i;
    write_detection(predictions.format, row, pose_of(predictions, row), candidate,
                    out.rows + line * detection_columns(predictions.format));
    if (out.sources) out.sources[line] = candidate.row;
  }
  finish_image(predictions, image, count, *evidence, {out, true});
}

int bits_for(int64_t count) {
  int bits = 0;
  while (int64_t{1} << bits < count) ++bits;
  return bits;
}

// Where each image's candidates begin, and then how many there are.
std::vector<int> download_bounds(Queue& queue, const Predictions& predictions,
                                 const int64_t* offsets) {
  const int images = predictions.images;
  int64_t* on_device = queue.scratch<int64_t>(images + 1);
  queue.launch_over(find_bounds, images + 1, images, predictions.rows, offsets, on_device);
  const std::vector<int64_t> bounds = queue.download(on_device, images + 1);
  if (bounds.back() >= INT32_MAX)
    refuse("on a GPU, a batch may have 2**31 - 2 candidates: split it");
  return {bounds.begin(), bounds.end()};
}

}  // namespace

Padded detect_by_sorting(Queue& queue, const Predictions& predictions,
                         const ReservePadded& reserve) {
  const Batch batch = batch_of(predictions);
  const int images = predictions.images, rows = images * predictions.rows;
  int64_t* offsets = queue.scratch<int64_t>(rows + 1);
  unsigned* evidence = queue.zeros<unsigned>(1);
  queue.launch_over(count_candidates, rows + 1, batch, offsets, evidence);
  exclusive_sum(queue, offsets, rows + 1);
  const std::vector<int> bounds = download_bounds(queue, predictions, offsets);

  const int count = bounds.back();
  Candidate* candidates = queue.scratch<Candidate>(count);
  const Pairs<uint64_t, int> pairs{queue.scratch<uint64_t>(count), queue.scratch<int>(count)};
  queue.launch_over(list_candidates, rows, batch, offsets, candidates, pairs);
  const Pairs<uint64_t, int> order = sorted(queue, pairs, count, 32 + bits_for(images));

  std::vector<int> counts;
  const Kept kept = with_shape(predictions, [&](auto shape_rule) {
    using Shape = typename decltype(shape_rule)::Type;
    const int limit = predictions.selection.max_detections;
    const auto contest =
        new_contest<Shape>(queue, bounds, limit,
                           bits_for(int64_t{images} * predictions.format.classes), shape_rule.rule);
    queue.launch_over(line_up<Shape>, count, batch, candidates, order, shape_rule.deviations,
                      contest);
    counts = suppress(queue, contest, bounds);
    return Kept{contest.kept, contest.bounds, contest.kept_counts};
  });
  const Padded out = reserve(*std::max_element(counts.begin(), counts.end()));
  queue.launch(write_detections, images, kBlock, batch, candidates, order.values, kept, evidence,
               out);
  return out;
}

}  // namespace lagfast::cuda
