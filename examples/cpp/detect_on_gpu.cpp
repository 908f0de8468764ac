// The same on a GPU, captured as a CUDA graph, and checked against the CPU.
#include <cuda_runtime.h>
#include <lagfast/cuda.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include "board.h"

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T>
T* shared_with_the_gpu(size_t count) {
  T* memory = nullptr;
  check(cudaMallocManaged(&memory, count * sizeof(T)));
  return memory;
}

int main() {
  if (int gpus = 0; cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
    return std::puts("there is no GPU") < 0;
  }
  const Board board;
  std::vector<lagfast::Tensor> outputs = board.outputs;
  for (size_t i = 0; i < outputs.size(); ++i) {
    int8_t* memory = shared_with_the_gpu<int8_t>(board.buffers[i].size());
    std::copy(board.buffers[i].begin(), board.buffers[i].end(), memory);
    outputs[i].data = memory;
  }

  const lagfast::DecoderOptions options = Board::description();
  lagfast::cuda::Decoder decoder(options);
  float* rows = shared_with_the_gpu<float>(options.max_det * decoder.columns(outputs));
  int32_t* count = shared_with_the_gpu<int32_t>(1);
  cudaStream_t stream;
  check(cudaStreamCreate(&stream));
  decoder.padded(outputs, rows, count, stream);  // the first call allocates

  cudaGraph_t graph;
  cudaGraphExec_t frame;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  decoder.padded(outputs, rows, count, stream);  // the network's kernels would come before it
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&frame, graph, 0));
  check(cudaGraphLaunch(frame, stream));
  check(cudaStreamSynchronize(stream));

  const lagfast::Detections expected = lagfast::Decoder(options)(board.outputs);
  const bool agree = *count == expected.count(0) &&
                     std::equal(expected.values.begin(), expected.values.end(), rows);
  std::printf("%d detections, %s the CPU's\n", *count, agree ? "the same as" : "unlike");
  return agree ? 0 : 1;
}
