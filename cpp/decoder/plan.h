// Fits a description to the arrays of one call: where each row's box, scores and extras lie.
#pragma once

#include "decoder/description.h"

namespace lagfast {

class Plan {
 public:
  // Checks the arrays' shapes and types, and reads none of their values. The result points into
  // this plan, the description and the arrays. For decoded rows, `further_rows` may hold more of
  // them, as (B, n, channels) float32.
  const Predictions& fit(const Description& description, Tensors outputs,
                         const Tensor* further_rows = nullptr);

  // A refusal then does not name the options that would fit.
  const Predictions& fit_without_advice(const Description& description, Tensors outputs,
                                        const Tensor* further_rows = nullptr);

 private:
  std::vector<Level> levels_;
  Predictions predictions_{};
};

// What a segmentation model's masks are sums of.
struct Prototypes {
  View view;
  int count;
  ImageSize size;
};

// Their order of axes is the one in which they have the shape of the network's input.
Prototypes prototypes_in(const Description& description, Tensors outputs, int images,
                         ImageSize input);

size_t bytes_of(const Tensor& tensor);
std::string shape_text(const Tensor& tensor);
std::string shapes_text(Tensors outputs);

// The most candidates that an image can have, and the most detections.
int64_t most_candidates(const Predictions& predictions);
int most_detections(const Predictions& predictions);

// The rows of each image in a padded result. Refuses a max_det that is too large for that.
int padded_rows(const Description& description);

}  // namespace lagfast
