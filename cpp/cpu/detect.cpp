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

// Greedy suppression of the best few gives the first results of all. So begin with a few times
// max_detections, and take more only if too many of those were suppressed.
Candidates detect_image(const Predictions& predictions, int64_t image,
                        const DetectSettings& settings) {
  Ranking ranking(find_candidates(predictions, image, settings));
  const size_t limit = settings.max_detections;
  Candidates ranked;
  std::vector<Box<float>> boxes;
  std::vector<int32_t> labels;
  std::vector<uint32_t> kept;
  while (kept.size() < limit && !ranking.exhausted()) {
    for (const Candidate& candidate : ranking.next(std::max(8 * limit, 2 * ranked.size()))) {
      const Slab& slab = slab_of_row(predictions.slabs.data(), candidate.row);
      const Box<float> box =
          box_of(slab, predictions.format, image, candidate.row - slab.first_row);
      if (!is_finite(box)) continue;
      boxes.push_back(box);
      labels.push_back(settings.agnostic ? 0 : candidate.label);
      ranked.push_back(candidate);
    }
    kept = suppress<float>({boxes.data(), labels.data(), static_cast<uint32_t>(boxes.size())},
                           settings.iou_threshold, settings.max_detections);
  }
  Candidates detections;
  for (const uint32_t rank : kept) detections.push_back(ranked[rank]);
  return detections;
}

}  // namespace

std::vector<int> detect(const Predictions& predictions, const DetectSettings& settings,
                        const Reserve<float>& reserve) {
  std::vector<Candidates> detections(predictions.images);
  parallel_for(predictions.images, thread_count(), [&](int64_t image, int) {
    detections[image] = detect_image(predictions, image, settings);
  });

  std::vector<int> counts;
  for (const Candidates& own : detections) counts.push_back(static_cast<int>(own.size()));
  float* out = reserve(std::accumulate(counts.begin(), counts.end(), int64_t{0}));
  for (int64_t image = 0; image < predictions.images; ++image) {
    for (const Candidate& candidate : detections[image]) {
      write_detection(predictions.slabs.data(), predictions.format, image, candidate, out);
      out += kDetectionColumns + predictions.format.masks;
    }
  }
  return counts;
}

}  // namespace lagfast
