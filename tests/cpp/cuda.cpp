// The CPU and a GPU in one program, with the same bits. It runs on a GPU, and under emulation.
#include <cuda_runtime.h>
#include <lagfast/cuda.h>

#include <algorithm>

#include "testing.h"

using namespace lagfast;

template <class T>
class OnDevice {
 public:
  explicit OnDevice(const std::vector<T>& values) : count_(values.size()) {
    CHECK(cudaMalloc(&memory_, count_ * sizeof(T)) == cudaSuccess);
    copy(memory_, values.data(), cudaMemcpyHostToDevice);
  }
  OnDevice(const OnDevice&) = delete;
  ~OnDevice() { cudaFree(memory_); }

  T* data() const { return static_cast<T*>(memory_); }

  std::vector<T> values() const {
    std::vector<T> values(count_);
    copy(values.data(), memory_, cudaMemcpyDeviceToHost);
    return values;
  }

 private:
  void copy(void* to, const void* from, cudaMemcpyKind kind) const {
    CHECK(cudaMemcpyAsync(to, from, count_ * sizeof(T), kind, nullptr) == cudaSuccess);
    CHECK(cudaStreamSynchronize(nullptr) == cudaSuccess);
  }

  size_t count_;
  void* memory_ = nullptr;
};

void decodes_as_the_cpu_does(const DecoderOptions& options) {
  const Heads heads(0, -7);
  const OnDevice<float> levels[] = {OnDevice(heads.values[0]), OnDevice(heads.values[1]),
                                    OnDevice(heads.values[2])};
  std::vector<Tensor> tensors = heads.tensors;
  for (size_t j = 0; j < tensors.size(); ++j) tensors[j].data = levels[j].data();
  Decoder on_cpu(options);
  cuda::Decoder on_gpu(options);
  const Detections expected = on_cpu(heads.tensors), found = on_gpu(tensors);
  CHECK(found.count(1) > 0 && found.starts == expected.starts && found.values == expected.values);

  std::vector<float> rows(Heads::kImages * options.max_det * on_gpu.columns(tensors), 7);
  std::vector<int32_t> counts(Heads::kImages);
  const OnDevice gpu_rows(rows);
  const OnDevice gpu_counts(counts);
  on_gpu.padded(tensors, gpu_rows.data(), gpu_counts.data());
  on_cpu.padded(heads.tensors, rows.data(), counts.data());
  CHECK(gpu_rows.values() == rows && gpu_counts.values() == counts);
}

void compares_boxes_as_the_cpu_does() {
  const std::vector<float> values = Heads(0, 0).values[2];
  const Boxes boxes{values.data(), 200, BoxFormat::obb};
  const OnDevice there(values), ious(std::vector<float>(200 * 200));
  const OnDevice kept(std::vector<int64_t>(200));
  const Boxes on_device{there.data(), 200, BoxFormat::obb};
  const std::vector<int64_t> expected = nms(boxes, values.data(), 0.3);
  CHECK(cuda::nms(on_device, there.data(), 0.3, nullptr, kept.data()) ==
        std::ptrdiff_t(expected.size()));
  CHECK(std::equal(expected.begin(), expected.end(), kept.values().begin()));
  cuda::box_iou(on_device, on_device, ious.data());
  CHECK(ious.values() == box_iou(boxes, boxes));
}

int main() {
  constexpr int kSkipped = 77;
  if (int count = 0; cudaGetDeviceCount(&count) != cudaSuccess || count == 0) return kSkipped;
  DecoderOptions options = Heads::options();
  decodes_as_the_cpu_does(options);
  options.rotated = options.multi_label = true;
  decodes_as_the_cpu_does(options);
  options.rotated = false;
  options.max_det = 3000;
  decodes_as_the_cpu_does(options);
  compares_boxes_as_the_cpu_does();
}
