// Predictions to detections, as ops/detect.h orders them. Rows are decoded only if they score.
#pragma once

#include <vector>

#include "cpu/row_runs.h"
#include "decoder/diagnosis.h"
#include "support/scratch.h"

namespace lagfast::cpu {

struct Found {
  std::vector<float> values;  // (count, detection_columns)
  std::vector<int> sources;   // (count,), the row that each came from
  Fault fault;
};

// Holds the memory that finding detections needs, and the last call's results.
class Detector {
 public:
  // One that is `reused` sets aside what any values could need, the first time it sees a shape.
  explicit Detector(bool reused) : reused_(reused) {}

  void detect(const Predictions& predictions);

  const Found& found(int image) const { return found_[image]; }

  // Throws if any image's values cannot be what was declared.
  void require_plausible(const Description& description, const Predictions& predictions) const;

  void write_padded(const Predictions& predictions, int rows_each, float* rows,
                    int32_t* counts) const;

 private:
  // What one image needs while it is being worked on.
  struct Bench {
    std::vector<std::vector<Candidate>> parts;  // for each run
    Arena arena;
  };

  void prepare(const Predictions& predictions, int workers, int scanners);
  void reserve_the_worst(const Predictions& predictions);
  void scan(const Predictions& predictions, int image, int worker, int scanners);

  bool reused_;
  std::vector<RowRun> runs_;
  std::vector<Bench> benches_;             // for each worker
  std::vector<Scratch<Candidate>> tiles_;  // for each thread that scans
  std::vector<Found> found_;
};

}  // namespace lagfast::cpu
