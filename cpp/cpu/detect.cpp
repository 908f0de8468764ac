#include "cpu/detect.h"

#include "cpu/ranking.h"
#include "cpu/simd.h"
#include "cpu/suppression/suppress.h"
#include "decoder/plan.h"
#include "ops/detect.h"
#include "support/threads.h"

namespace lagfast::cpu {
namespace {

using suppression::suppress;

// Past these, memory is not set aside, and grows with the data.
constexpr size_t kMostReservedCandidates = 1 << 24;
constexpr size_t kMostReservedDetections = 1 << 16;

// A bound on what one entrant takes in the line-up, the grid and the tree.
constexpr size_t kBytesOfAnEntrant = 512;

// Suppression of the best few gives the first results of all. So a few times max_detections meet
// those that are kept so far, and more follow only if too many of them were suppressed.
size_t batch_for(size_t limit) { return std::max<size_t>(4 * limit, 256); }

// Waking a thread pays only for a long read. A row's classes are read only if it has no objectness.
int scanners_for(const Predictions& predictions) {
  const View& classes = predictions.levels[0].classes;
  const size_t cache_line = 64;
  size_t each_row = predictions.format.classes * bytes_of(classes.type);
  if (predictions.format.has_objectness) each_row = classes.cell_step == 1 ? 4 : cache_line;
  if (predictions.selection.confidence < 0.05f) each_row += cache_line;
  const auto worthwhile = static_cast<int>(std::min<size_t>(predictions.rows * each_row >> 19, 8));
  return std::clamp(worthwhile, 1, thread_count());
}

void append(const Predictions& predictions, int image, Candidate candidate, Pose pose,
            Found& found) {
  const size_t start = found.values.size();
  found.values.resize(start + detection_columns(predictions.format));
  write_detection(predictions.format, row_at(predictions, image, candidate.row), pose, candidate,
                  found.values.data() + start);
  found.sources.push_back(candidate.row);
}

// The candidates that are being compared, best first.
template <class Shape>
struct LineUp {
  Scratch<Candidate> candidates;
  Scratch<Pose> poses;
  Scratch<Shape> shapes;
  Scratch<int32_t> labels;
  uint32_t count = 0;

  explicit LineUp(size_t room) : candidates(room), poses(room), shapes(room), labels(room) {}

  void add(Candidate candidate, Pose pose, int32_t label, double deviations) {
    make_shape(pose, deviations, shapes[count]);
    if (!is_finite(shapes[count])) return;
    candidates[count] = candidate;
    poses[count] = pose;
    labels[count++] = label;
  }

  void keep_only(const Scratch<uint32_t>& places) {
    count = 0;
    for (const uint32_t place : places) {
      candidates[count] = candidates[place];
      poses[count] = poses[place];
      shapes[count] = shapes[place];
      labels[count++] = labels[place];
    }
  }
};

template <class Shape>
void suppress_ranked(const Predictions& predictions, int image, Ranking& ranking,
                     ShapeRule<Shape> shape_rule, Found& found) {
  // Where dropped boxes suppress too, all that were ever taken must stay in the line-up.
  constexpr bool kGreedy = Kind<Shape>::kGreedy;
  const size_t total = ranking.left(), limit = most_detections(predictions);
  const size_t batch = kGreedy ? batch_for(limit) : total;
  LineUp<Shape> line_up(std::min(total, limit + batch));
  size_t kept = 0;
  while (kept < limit && ranking.left() > 0) {
    const Arena::Scope round;
    const auto next = ranking.next(std::max(2 * batch_for(limit), 2 * (total - ranking.left())));
    for (size_t begin = 0; begin < next.size() && kept < limit; begin += batch) {
      if (begin > 0) poll_interrupt();
      const size_t end = std::min(next.size(), begin + batch);
      for (size_t i = begin; i < end; ++i) {
        const Pose pose = pose_of(predictions, row_at(predictions, image, next[i].row));
        const int32_t label = predictions.selection.agnostic ? 0 : next[i].label;
        line_up.add(next[i], pose, label, shape_rule.deviations);
      }
      const Arena::Scope contest;
      const auto survivors = suppress(line_up.shapes, line_up.labels.data(), line_up.count,
                                      shape_rule.rule, static_cast<int64_t>(limit));
      kept = survivors.size();
      const bool is_over = kept == limit || (end == next.size() && ranking.left() == 0);
      if (kGreedy || is_over) line_up.keep_only(survivors);
    }
  }
  for (size_t i = 0; i < kept; ++i) {
    append(predictions, image, line_up.candidates[i], line_up.poses[i], found);
  }
}

void filter(const Predictions& predictions, int image,
            const std::vector<std::vector<Candidate>>& parts, Found& found) {
  for (const auto& part : parts) {
    for (const Candidate& candidate : part) {
      if (static_cast<int>(found.sources.size()) == predictions.selection.max_detections) return;
      const Pose pose = pose_of(predictions, row_at(predictions, image, candidate.row));
      append(predictions, image, candidate, pose, found);
    }
  }
}

template <class Item>
void grow_to(std::vector<Item>& items, size_t count) {
  if (items.size() < count) items.resize(count);
}

}  // namespace

void Detector::prepare(const Predictions& predictions, int workers, int scanners) {
  list_runs(predictions, runs_);
  grow_to(found_, predictions.images);
  grow_to(benches_, workers);
  for (Bench& bench : benches_) grow_to(bench.parts, runs_.size());
  grow_to(tiles_, std::max(workers, scanners));
  const size_t each_row = predictions.selection.multi_label ? predictions.format.classes : 1;
  const size_t each_tile = std::min(kScanTile, predictions.rows) * each_row;
  for (auto& tile : tiles_) {
    if (tile.size() < each_tile) tile = Scratch<Candidate>(each_tile);
  }
  if (reused_) reserve_the_worst(predictions);
}

void Detector::reserve_the_worst(const Predictions& predictions) {
  const size_t candidates = most_candidates(predictions);
  const size_t detections = std::min<size_t>(most_detections(predictions), kMostReservedDetections);
  for (Found& found : found_) {
    found.values.reserve(detections * detection_columns(predictions.format));
    found.sources.reserve(detections);
  }
  if (candidates == 0 || candidates > kMostReservedCandidates) return;
  const size_t each_row = candidates / predictions.rows;
  const size_t entrants = std::min(candidates, detections + batch_for(detections));
  for (Bench& bench : benches_) {
    for (size_t i = 0; i < runs_.size(); ++i) {
      bench.parts[i].reserve((runs_[i].end - runs_[i].begin) * each_row);
    }
    bench.arena.reserve(2 * sizeof(Candidate) * candidates + kBytesOfAnEntrant * (entrants + 64));
  }
}

void Detector::scan(const Predictions& predictions, int image, int worker, int scanners) {
  auto& parts = benches_[worker].parts;
  for (auto& part : parts) part.clear();
  const auto find = decoding_leaves().find_candidates;
  // One of `worker` and `scanner` is 0, since the threads share either a batch or one image.
  const auto scan_runs = [&](int64_t begin, int64_t end, int scanner) {
    Candidate* const tile = tiles_[worker + scanner].data();
    for (int64_t index = begin; index < end; ++index) {
      runs_[index].for_each_tile(predictions, image, kScanTile, [&](Row first, int count) {
        parts[index].insert(parts[index].end(), tile, tile + find(predictions, first, count, tile));
      });
    }
  };
  // Alone, a thread stops only now and then, to look for Ctrl-C.
  parallel_slices(static_cast<int64_t>(runs_.size()), scanners > 1 ? 1 : 64, scanners, scan_runs);
}

void Detector::detect(const Predictions& predictions) {
  const int workers = std::clamp(predictions.images, 1, thread_count());
  const int scanners = workers == 1 ? scanners_for(predictions) : 1;
  {
    const Arena::Scope on_the_heap(nullptr);  // these arrays outlive the call
    prepare(predictions, workers, scanners);
  }
  const bool had_sigmoid = have_had_their_sigmoid(predictions);
  parallel_for(predictions.images, workers, [&](int64_t index, int worker) {
    const int image = static_cast<int>(index);
    Found& found = found_[image];
    found.values.clear();
    found.sources.clear();
    found.fault = Fault::had_sigmoid;
    if (had_sigmoid) return;
    scan(predictions, image, worker, scanners);
    Bench& bench = benches_[worker];
    if (predictions.format.coding == Coding::detections) {
      filter(predictions, image, bench.parts, found);
    } else {
      const Arena::Scope scope(&bench.arena);
      Ranking ranking(bench.parts);
      with_shape(predictions,
                 [&](auto rule) { suppress_ranked(predictions, image, ranking, rule, found); });
    }
    const auto count = static_cast<int64_t>(found.sources.size());
    found.fault = fault_in(predictions, image, found.values.data(), count);
  });
}

void Detector::require_plausible(const Description& description,
                                 const Predictions& predictions) const {
  for (int image = 0; image < predictions.images; ++image) {
    const Fault fault = found_[image].fault;
    if (fault != Fault::none) refuse_for(fault, description, predictions.format);
  }
}

void Detector::write_padded(const Predictions& predictions, int rows_each, float* rows,
                            int32_t* counts) const {
  const int64_t each_image = int64_t{rows_each} * detection_columns(predictions.format);
  for (int image = 0; image < predictions.images; ++image, rows += each_image) {
    const Found& found = found_[image];
    const bool is_refused = found.fault != Fault::none;
    counts[image] = is_refused ? -1 : static_cast<int32_t>(found.sources.size());
    float* const end =
        is_refused ? rows : std::copy(found.values.begin(), found.values.end(), rows);
    std::fill(end, rows + each_image, 0.0f);
  }
}

}  // namespace lagfast::cpu
