// Decoding and detection on a GPU. Code that is not compiled by nvcc may include this.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <tuple>
#include <vector>

#include "decoder/description.h"
#include "ops/context.h"

namespace lagfast::cuda {

// Device memory for each image's detections, with zeros past its count.
struct Padded {
  float* rows;       // (images, rows_each, columns)
  int32_t* counts;   // (images,), or -1 for an image whose values are refused
  int64_t* sources;  // (images, rows_each), the row that each came from; or null
  int rows_each;
};

using ReservePadded = std::function<Padded(int rows_each)>;

// Several threads may share one.
class Detector {
 public:
  // One that is `reused` keeps its scratch memory, for each stream that it has met.
  explicit Detector(bool reused) : reused_(reused) {}

  // One memset and two launches. `out.rows_each` is at least the most that an image can keep.
  void padded(const Context& context, const Predictions& predictions, Padded out) {
    launch(context, predictions, out, false);
  }

  // Waits for the counts, and throws if an image's values cannot be what was declared.
  std::vector<int32_t> detect(const Context& context, const Description& description,
                              const Predictions& predictions, const ReservePadded& reserve);

 private:
  struct Memory {
    size_t bytes = 0;
    // The last is in use. A captured graph may still use an earlier one.
    std::vector<std::shared_ptr<void>> blocks;
  };

  void launch(const Context& context, const Predictions& predictions, Padded out, bool tell_faults);

  bool reused_;
  std::mutex mutex_;
  std::map<std::tuple<int, uintptr_t, std::thread::id>, Memory> memories_;  // by device and stream
};

// It cannot refuse heads that have had their sigmoid, since it would have to wait to find out.
void decode(const Context& context, const Predictions& predictions,
            float* rows /* (images, rows, channels) */);

}  // namespace lagfast::cuda
