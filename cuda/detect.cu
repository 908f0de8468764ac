// Count each row's candidates, list them in order, sort them by image and score, and suppress. The
// host waits twice: for the number of candidates, and for the number of detections.
#include <numeric>
#include <stdexcept>

#include "ops/detect.h"
#include "sorting.cuh"
#include "suppress.cuh"
#include "threads.cuh"

namespace lagfast {
namespace {

using namespace cuda;

struct Batch {
  const Slab* slabs;
  RowFormat format;
  Selection selection;
  int images, rows;  // rows of each image
};

// Calls emit(candidate) for each of one row's, by rising class. Rows count through the batch.
// Returns the row's Evidence.
template <class Emit>
__device__ unsigned scan_row(const Batch& batch, int64_t batch_row, const Emit& emit) {
  const int image = static_cast<int>(batch_row) / batch.rows;
  const int image_row = static_cast<int>(batch_row) % batch.rows;
  const Slab slab = slab_of_row(batch.slabs, image_row);
  const int row = image_row - slab.first_row;
  const float objectness = objectness_of(slab, batch.format, image, row);
  const unsigned evidence = is_raw(slab) ? evidence_of(stored(slab, image, row, kObjectness)) : 0;
  if (!(objectness > batch.selection.confidence)) return evidence;

  const float floor = class_floor(is_raw(slab), batch.selection.confidence, objectness);
  const bool has_classes = !batch.format.ignores_class;
  RowScan scan = has_classes ? start_scan(batch.selection) : scan_without_classes(objectness);
  for (int label = 0; has_classes && label < batch.format.classes; ++label) {
    const float value = stored(slab, image, row, first_class(batch.format) + label);
    if (!(value > floor)) continue;
    const float score = class_score(is_raw(slab), value, objectness);
    if (scan_class(scan, batch.selection, label, score)) {
      emit(Candidate{descending_key(score), image_row, label});
    }
  }
  if (is_wanted(batch.selection, scan.best_label)) {
    emit(Candidate{descending_key(scan.best_score), image_row, scan.best_label});
  }
  return evidence;
}

// What Detected needs besides counts, as words that come to the host with the images' bounds.
enum Survey { kBestScoreBits, kSawProbability, kSawLogit, kSurveyWords };

__device__ void raise_to(int64_t* word, unsigned value) {
  value = warp_max(value);
  if (lane_index() == 0 && value != 0) {
    atomicMax(reinterpret_cast<unsigned long long*>(word), static_cast<unsigned long long>(value));
  }
}

__global__ void count_candidates(Batch batch, int64_t* counts /* (images * rows + 1,) */,
                                 int64_t* survey) {
  const int total = batch.images * batch.rows;
  float best_score = 0;
  unsigned evidence = 0;
  for (int64_t row = first_item(); row <= total; row += item_stride()) {
    int count = 0;
    const auto note = [&](Candidate candidate) {
      count += 1;
      best_score = greater(best_score, score_of_key(candidate.key));
    };
    if (row < total) evidence |= scan_row(batch, row, note);
    counts[row] = count;
  }
  raise_to(&survey[kBestScoreBits], bit_cast<unsigned>(best_score));
  raise_to(&survey[kSawProbability], evidence & kLikeProbability);
  raise_to(&survey[kSawLogit], evidence & kLikeLogit);
}

__global__ void find_bounds(Batch batch, const int64_t* offsets, int64_t* bounds) {
  for (int64_t image = first_item(); image <= batch.images; image += item_stride()) {
    bounds[image] = offsets[image * batch.rows];
  }
}

__global__ void list_candidates(Batch batch, const int64_t* offsets, Candidate* candidates,
                                Pairs<uint64_t, int> pairs) {
  for (int64_t row = first_item(); row < batch.images * batch.rows; row += item_stride()) {
    int64_t next = offsets[row];
    if (next == offsets[row + 1]) continue;
    scan_row(batch, row, [&](Candidate candidate) {
      candidates[next] = candidate;
      pairs.keys[next] = static_cast<uint64_t>(row / batch.rows) << 32 | candidate.key;
      pairs.values[next] = static_cast<int>(next);
      ++next;
    });
  }
}

template <class Shape>
__global__ void line_up(Batch batch, const Candidate* candidates, Pairs<uint64_t, int> order,
                        bool agnostic, double deviations, Contest<Shape> contest) {
  for (int64_t rank = first_item(); rank < contest.count; rank += item_stride()) {
    const Candidate candidate = candidates[order.values[rank]];
    const Slab& slab = slab_of_row(batch.slabs, candidate.row);
    const auto image = static_cast<int64_t>(order.keys[rank] >> 32);
    Shape shape;
    read_shape(slab, batch.format, image, candidate.row - slab.first_row, deviations, shape);
    contest.shapes[rank] = shape;
    contest.labels[rank] = image * batch.format.classes + (agnostic ? 0 : candidate.label);
    contest.dropped[rank] = !is_finite(shape);
  }
}

// A contest's outcome.
struct Kept {
  const int *positions, *bounds, *counts;
};

__global__ void widen(const int* counts, int images, int64_t* wide) {
  for (int64_t i = first_item(); i < images; i += item_stride()) wide[i] = counts[i];
}

// One block per image.
__global__ void write_detections(Batch batch, const Candidate* candidates, const int* order,
                                 Kept kept, const int64_t* first_rows, float* out,
                                 int64_t* source_rows) {
  const int* positions = kept.positions + kept.bounds[blockIdx.x];
  for (int64_t i = thread_index(); i < kept.counts[blockIdx.x]; i += kBlock) {
    const Candidate candidate = candidates[order[positions[i]]];
    const int64_t row = first_rows[blockIdx.x] + i;
    write_detection(batch.slabs, batch.format, blockIdx.x, candidate,
                    out + row * (kDetectionColumns + batch.format.masks));
    if (source_rows) source_rows[row] = candidate.row;
  }
}

int within_limit(int64_t count) {
  if (count >= INT32_MAX) {
    throw std::invalid_argument(
        "on a GPU, a batch may have 2**31 - 2 rows or candidates: split it");
  }
  return static_cast<int>(count);
}

}  // namespace

Detected detect(const Predictions& predictions, const DetectSettings& settings,
                const Reserve<float>& reserve, const Reserve<int64_t>& reserve_rows) {
  Queue queue;
  const int rows = within_limit(predictions.images * predictions.rows());
  const int images = static_cast<int>(predictions.images);
  const uint8_t* wanted = settings.wanted.empty() ? nullptr : queue.upload(settings.wanted);
  const Batch batch{queue.upload(predictions.slabs),
                    predictions.format,
                    {settings.confidence, settings.multi_label, wanted},
                    images,
                    predictions.rows()};

  int64_t* offsets = queue.scratch<int64_t>(rows + 1);
  int64_t* survey = queue.zeros<int64_t>(kSurveyWords + images + 1);
  queue.launch_over(count_candidates, rows + 1, batch, offsets, survey);
  exclusive_sum(queue, offsets, rows + 1);
  queue.launch_over(find_bounds, images + 1, batch, offsets, survey + kSurveyWords);
  const std::vector<int64_t> found = queue.download(survey, kSurveyWords + images + 1);
  Detected detected{{},
                    bit_cast<float>(static_cast<uint32_t>(found[kBestScoreBits])),
                    found[kSawProbability] && !found[kSawLogit]};
  std::vector<int> bounds;
  for (int i = 0; i <= images; ++i) bounds.push_back(within_limit(found[kSurveyWords + i]));

  const int count = bounds.back();
  Candidate* candidates = queue.scratch<Candidate>(count);
  const Pairs<uint64_t, int> pairs{queue.scratch<uint64_t>(count), queue.scratch<int>(count)};
  queue.launch_over(list_candidates, rows, batch, offsets, candidates, pairs);
  int image_bits = 0;
  while (1 << image_bits < images) ++image_bits;
  const Pairs<uint64_t, int> order = sorted(queue, pairs, count, 32 + image_bits);

  const auto hold_contest = [&](auto shape, auto rule, double deviations) {
    using Shape = decltype(shape);
    const auto contest = new_contest<Shape>(queue, bounds, settings.max_detections, rule);
    queue.launch_over(line_up<Shape>, count, batch, candidates, order, settings.agnostic,
                      deviations, contest);
    detected.counts = suppress(queue, contest, bounds);
    return Kept{contest.kept, contest.bounds, contest.kept_counts};
  };
  const Kept kept = with_shape(predictions.format, settings.iou_threshold, hold_contest);

  int64_t* first_rows = queue.scratch<int64_t>(images);
  queue.launch_over(widen, images, kept.counts, images, first_rows);
  if (images > 0) exclusive_sum(queue, first_rows, images);
  const int64_t total = std::accumulate(detected.counts.begin(), detected.counts.end(), int64_t{0});
  queue.launch(write_detections, images, kBlock, batch, candidates, order.values, kept, first_rows,
               reserve(total), reserve_rows ? reserve_rows(total) : nullptr);
  return detected;
}

}  // namespace lagfast
