// lagfast/cuda.h: each call checks its arguments, and runs an op with the CUDA runtime's memory.
#include <map>
#include <mutex>

#include "decoder/plan.h"
#include "detector.h"
#include "formulas/candidates.h"
#include "lagfast/cuda.h"
#include "ops/iou.h"
#include "ops/nms.h"
#include "queue.cuh"

namespace lagfast::cuda {
namespace {

// The default pool gives its memory back to the system at each wait, so each device gets our own.
cudaMemPool_t pool_of_this_device() {
  static std::mutex mutex;
  static std::map<int, cudaMemPool_t> pools;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  check(cudaGetDevice(&properties.location.id), "querying the device");
  const std::lock_guard lock(mutex);
  cudaMemPool_t& pool = pools[properties.location.id];
  if (!pool) {
    uint64_t kept_bytes = uint64_t{256} << 20;
    check(cudaMemPoolCreate(&pool, &properties), "making a pool of memory");
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes),
          "making a pool of memory");
  }
  return pool;
}

// For one call. A pool gives it without waiting for the device.
std::shared_ptr<void> allocate_briefly(size_t bytes, uintptr_t handle) {
  const auto stream = reinterpret_cast<cudaStream_t>(handle);
  void* memory = nullptr;
  check(cudaMallocFromPoolAsync(&memory, bytes, pool_of_this_device(), stream),
        "allocating memory");
  return {memory, [stream](void* own) { cudaFreeAsync(own, stream); }};
}

// For a decoder, which may outlive the stream.
std::shared_ptr<void> allocate_lastingly(size_t bytes, uintptr_t) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), "allocating memory");
  return {memory, [](void* own) { cudaFree(own); }};
}

Context context_on(Stream stream, decltype(Context::allocate) allocate) {
  Context context{0, reinterpret_cast<uintptr_t>(stream), allocate};
  check(cudaGetDevice(&context.device), "querying the device");
  return context;
}

}  // namespace

struct Decoder::State {
  Description description;
  Plan plan{};
  Detector detector{true};
};

Decoder::Decoder(const DecoderOptions& options) : state_(new State{Description(options)}) {}
Decoder::Decoder(Decoder&&) noexcept = default;
Decoder& Decoder::operator=(Decoder&&) noexcept = default;
Decoder::~Decoder() = default;

Detections Decoder::operator()(Tensors outputs, Stream stream) {
  const Predictions& predictions = state_->plan.fit(state_->description, outputs);
  const int64_t images = predictions.images, columns = detection_columns(predictions.format);
  Queue queue(context_on(stream, allocate_briefly));
  Padded out{};
  const std::vector<int32_t> counts = state_->detector.detect(
      context_on(stream, allocate_lastingly), state_->description, predictions, [&](int rows_each) {
        return out = {queue.scratch<float>(images * rows_each * columns),
                      queue.scratch<int32_t>(images), nullptr, rows_each};
      });
  const std::vector<float> rows = queue.download(out.rows, images * out.rows_each * columns);
  Detections found;
  found.columns = static_cast<int>(columns);
  for (int64_t image = 0; image < images; ++image) {
    const auto first = rows.begin() + image * out.rows_each * columns;
    found.values.insert(found.values.end(), first, first + counts[image] * columns);
    found.starts.push_back(found.starts.back() + counts[image]);
  }
  return found;
}

int Decoder::columns(Tensors outputs) {
  return detection_columns(state_->plan.fit(state_->description, outputs).format);
}

void Decoder::padded(Tensors outputs, float* rows, int32_t* counts, Stream stream) {
  const Padded out{rows, counts, nullptr, padded_rows(state_->description)};
  state_->detector.padded(context_on(stream, allocate_lastingly),
                          state_->plan.fit(state_->description, outputs), out);
}

int64_t nms(Boxes boxes, const float* scores, double iou_threshold, const int64_t* labels,
            int64_t* kept, Stream stream) {
  const ScoredBoxes input{checked_boxes(boxes, boxes.format), scores, labels, false};
  checked_real("iou_threshold", iou_threshold, 0, 1);
  return nms(context_on(stream, allocate_briefly), input, iou_threshold,
             [&](int64_t) { return kept; });
}

void box_iou(Boxes rows, Boxes columns, float* ious, Stream stream) {
  const BoxArray first = checked_boxes(rows, rows.format),
                 second = checked_boxes(columns, rows.format);
  box_iou(context_on(stream, allocate_briefly), first, second, 1, ious);
}

}  // namespace lagfast::cuda
