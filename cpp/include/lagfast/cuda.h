// The decoder and the box ops on the current GPU, with the CPU's bits. Link lagfast::cuda.
//
// Every pointer, and the data of every tensor, is in that GPU's memory. Work goes to the given
// stream. A failed CUDA call throws std::runtime_error.
#pragma once

#include "lagfast/boxes.h"
#include "lagfast/decoder.h"

struct CUstream_st;

namespace lagfast::cuda {

using Stream = CUstream_st*;  // cudaStream_t

// It keeps scratch memory for each stream that it is used on, until it is destroyed.
class Decoder {
 public:
  explicit Decoder(const DecoderOptions& options);
  Decoder(Decoder&&) noexcept;
  Decoder& operator=(Decoder&&) noexcept;
  ~Decoder();

  // Waits for the stream, and gives the detections in host memory.
  Detections operator()(Tensors outputs, Stream stream = nullptr);

  int columns(Tensors outputs);

  // After its first call for a shape on a stream, it neither waits nor allocates, so a CUDA graph
  // can capture it. The decoder must outlive that graph.
  void padded(Tensors outputs, float* rows /* (B, max_det, columns) */, int32_t* counts /* (B,) */,
              Stream stream = nullptr);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Writes the indices of the boxes that survive, and returns how many. It waits for the stream.
int64_t nms(Boxes boxes, const float* scores, double iou_threshold, const int64_t* labels,
            int64_t* kept /* (count,) */, Stream stream = nullptr);

void box_iou(Boxes rows, Boxes columns, float* ious /* (rows.count, columns.count) */,
             Stream stream = nullptr);

}  // namespace lagfast::cuda
