#include "ops/detect.h"

#include <array>
#include <memory>
#include <tuple>

#include "cpu/row_runs.h"
#include "cpu/simd.h"
#include "cpu/suppress.h"
#include "support/radix_sort.h"
#include "support/threads.h"

namespace lagfast {
namespace {

using Candidates = std::vector<Candidate>;

// Hands out an image's candidates best first, and sorts no more of them than are asked for.
class Ranking {
 public:
  explicit Ranking(std::vector<Candidates> parts) : parts_(std::move(parts)) {
    for (const Candidates& part : parts_) left_ += part.size();
  }

  bool exhausted() const { return left_ == 0; }

  // At least `wanted` more, if there are that many.
  Candidates next(size_t wanted) {
    const uint32_t end_bin = wanted < left_ ? bin_after(wanted) : kBins;
    Candidates taken;
    taken.reserve(std::min(left_, 2 * wanted));
    for (const Candidates& part : parts_) {
      for (const Candidate& candidate : part) {
        const uint32_t bin = bin_of(candidate);
        if (bin >= next_bin_ && bin < end_bin) taken.push_back(candidate);
      }
    }
    next_bin_ = end_bin;
    left_ -= taken.size();
    radix_sort(taken, [](const Candidate& candidate) { return candidate.key; });
    order_ties(taken);
    return taken;
  }

 private:
  static constexpr uint32_t kBins = 2048;

  // Scores are positive, so a key's top bit is 0.
  static uint32_t bin_of(const Candidate& candidate) { return candidate.key >> 20; }

  uint32_t bin_after(size_t wanted) const {
    std::array<size_t, kBins> counts{};
    for (const Candidates& part : parts_) {
      for (const Candidate& candidate : part) ++counts[bin_of(candidate)];
    }
    uint32_t bin = next_bin_;
    for (size_t total = 0; total < wanted; ++bin) total += counts[bin];
    return bin;
  }

  static void order_ties(Candidates& sorted) {
    for (auto begin = sorted.begin(), end = begin; begin != sorted.end(); begin = end) {
      while (end != sorted.end() && end->key == begin->key) ++end;
      if (end - begin == 1) continue;
      std::sort(begin, end, [](const Candidate& a, const Candidate& b) {
        return std::tie(a.row, a.label) < std::tie(b.row, b.label);
      });
    }
  }

  std::vector<Candidates> parts_;
  size_t left_ = 0;
  uint32_t next_bin_ = 0;
};

// This runs on the pool only if the batch has not taken it, that is, for a single image.
std::vector<Candidates> find_candidates(const Predictions& predictions, int64_t image,
                                        const DetectSettings& settings) {
  const Selection selection{settings.confidence, settings.multi_label,
                            settings.wanted.empty() ? nullptr : settings.wanted.data()};
  const size_t most_per_row = settings.multi_label ? predictions.format.classes : 1;
  const std::vector<RowRun> runs = row_runs(predictions);
  const int workers = std::min(thread_count(), 8);
  std::vector<Candidates> parts(runs.size());
  std::vector<std::unique_ptr<Candidate[]>> scratch(workers);
  parallel_for(static_cast<int64_t>(runs.size()), workers, [&](int64_t index, int worker) {
    auto& found = scratch[worker];
    if (!found) found.reset(new Candidate[kRowTile * most_per_row]);
    runs[index].for_each_tile([&](int first, int count) {
      const int64_t total = decoding_leaves().find_candidates(
          *runs[index].slab, predictions.format, selection, image, first, count, found.get());
      parts[index].insert(parts[index].end(), found.get(), found.get() + total);
    });
  });
  return parts;
}

struct Found {
  Candidates detections;
  float best_score;
};

// Suppression of the best few gives the first results of all. So begin with a few times
// max_detections, and take more only if too many of those were suppressed.
template <class Shape>
Found detect_image(const Predictions& predictions, int64_t image, const DetectSettings& settings,
                   Rule<RealOf<Shape>> rule, double deviations) {
  Ranking ranking(find_candidates(predictions, image, settings));
  const size_t limit = settings.max_detections;
  Found found{};
  Candidates ranked;
  std::vector<Shape> shapes;
  std::vector<int32_t> labels;
  std::vector<uint32_t> kept;
  while (kept.size() < limit && !ranking.exhausted()) {
    const Candidates next = ranking.next(std::max(8 * limit, 2 * ranked.size()));
    found.best_score = std::max(found.best_score, score_of_key(next[0].key));
    shapes.reserve(shapes.size() + next.size());
    labels.reserve(shapes.capacity());
    ranked.reserve(shapes.capacity());
    for (const Candidate& candidate : next) {
      const Slab& slab = slab_of_row(predictions.slabs.data(), candidate.row);
      Shape shape;
      read_shape(slab, predictions.format, image, candidate.row - slab.first_row, deviations,
                 shape);
      if (!is_finite(shape)) continue;
      shapes.push_back(shape);
      labels.push_back(settings.agnostic ? 0 : candidate.label);
      ranked.push_back(candidate);
    }
    kept = suppress(shapes.data(), labels.data(), static_cast<uint32_t>(shapes.size()), rule,
                    settings.max_detections);
  }
  for (const uint32_t rank : kept) found.detections.push_back(ranked[rank]);
  return found;
}

}  // namespace

Detected detect(const Predictions& predictions, const DetectSettings& settings,
                const Reserve<float>& reserve, const Reserve<int64_t>& reserve_rows) {
  std::vector<Found> found(predictions.images);
  with_shape(predictions.format, settings.iou_threshold,
             [&](auto shape, auto rule, double deviations) {
               parallel_for(predictions.images, thread_count(), [&](int64_t image, int) {
                 found[image] =
                     detect_image<decltype(shape)>(predictions, image, settings, rule, deviations);
               });
             });

  Detected detected{{}, 0, have_had_their_sigmoid(predictions)};
  for (const Found& own : found) {
    detected.counts.push_back(static_cast<int>(own.detections.size()));
    detected.best_score = std::max(detected.best_score, own.best_score);
  }
  const int64_t total = std::accumulate(detected.counts.begin(), detected.counts.end(), int64_t{0});
  float* out = reserve(total);
  int64_t* rows = reserve_rows ? reserve_rows(total) : nullptr;
  for (int64_t image = 0; image < predictions.images; ++image) {
    for (const Candidate& candidate : found[image].detections) {
      write_detection(predictions.slabs.data(), predictions.format, image, candidate, out);
      out += kDetectionColumns + predictions.format.masks;
      if (rows) *rows++ = candidate.row;
    }
  }
  return detected;
}

}  // namespace lagfast
