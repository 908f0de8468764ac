// Count each row's candidates, list them in order, sort them by image and score, and suppress. The
// host waits twice: for the number of candidates, and for the number of detections.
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
template <class Emit>
__device__ void scan_row(const Batch& batch, int64_t batch_row, const Emit& emit) {
  const int image = static_cast<int>(batch_row) / batch.rows;
  const int image_row = static_cast<int>(batch_row) % batch.rows;
  const Slab slab = slab_of_row(batch.slabs, image_row);
  const int row = image_row - slab.first_row;
  const float objectness = objectness_of(slab, batch.format, image, row);
  if (!(objectness > batch.selection.confidence)) return;

  const float floor = class_floor(is_raw(slab), batch.selection.confidence, objectness);
  RowScan scan = start_scan(batch.selection);
  for (int label = 0; label < batch.format.classes; ++label) {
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
}

__global__ void count_candidates(Batch batch, int64_t* counts /* (images * rows + 1,) */) {
  const int total = batch.images * batch.rows;
  for (int64_t row = first_item(); row <= total; row += item_stride()) {
    int count = 0;
    if (row < total) scan_row(batch, row, [&](Candidate) { ++count; });
    counts[row] = count;
  }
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

__global__ void line_up(Batch batch, const Candidate* candidates, Pairs<uint64_t, int> order,
                        int count, bool agnostic, Contest<float> contest) {
  for (int64_t rank = first_item(); rank < count; rank += item_stride()) {
    const Candidate candidate = candidates[order.values[rank]];
    const Slab& slab = slab_of_row(batch.slabs, candidate.row);
    const auto image = static_cast<int64_t>(order.keys[rank] >> 32);
    const Box<float> box = box_of(slab, batch.format, image, candidate.row - slab.first_row);
    contest.boxes[rank] = box;
    contest.labels[rank] = agnostic ? 0 : candidate.label;
    contest.dropped[rank] = !is_finite(box);
  }
}

// One block per image.
__global__ void write_detections(Batch batch, const Candidate* candidates, const int* order,
                                 Contest<float> contest, const int64_t* first_rows, float* out) {
  const int* kept = contest.kept + contest.bounds[blockIdx.x];
  for (int64_t i = thread_index(); i < contest.kept_counts[blockIdx.x]; i += kBlock) {
    write_detection(batch.slabs, batch.format, blockIdx.x, candidates[order[kept[i]]],
                    out + (first_rows[blockIdx.x] + i) * (kDetectionColumns + batch.format.masks));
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

std::vector<int> detect(const Predictions& predictions, const DetectSettings& settings,
                        const Reserve<float>& reserve) {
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
  int64_t* image_offsets = queue.scratch<int64_t>(images + 1);
  queue.launch_over(count_candidates, rows + 1, batch, offsets);
  exclusive_sum(queue, offsets, rows + 1);
  queue.launch_over(find_bounds, images + 1, batch, offsets, image_offsets);
  std::vector<int> bounds;
  for (const int64_t bound : queue.download(image_offsets, images + 1)) {
    bounds.push_back(within_limit(bound));
  }

  const int count = bounds.back();
  Candidate* candidates = queue.scratch<Candidate>(count);
  const Pairs<uint64_t, int> pairs{queue.scratch<uint64_t>(count), queue.scratch<int>(count)};
  queue.launch_over(list_candidates, rows, batch, offsets, candidates, pairs);
  int image_bits = 0;
  while (1 << image_bits < images) ++image_bits;
  const Pairs<uint64_t, int> order = sorted(queue, pairs, count, 32 + image_bits);

  const Contest<float> contest = new_contest<float>(queue, bounds);
  queue.launch_over(line_up, count, batch, candidates, order, count, settings.agnostic, contest);
  const std::vector<int> counts =
      suppress(queue, contest, bounds, settings.iou_threshold, settings.max_detections);

  std::vector<int64_t> first_rows{0};
  for (const int own : counts) first_rows.push_back(first_rows.back() + own);
  queue.launch(write_detections, images, kBlock, batch, candidates, order.values, contest,
               queue.upload(first_rows), reserve(first_rows.back()));
  return counts;
}

}  // namespace lagfast
