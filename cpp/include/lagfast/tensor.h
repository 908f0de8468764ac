// A network's output arrays. lagfast reads them where they are, and never writes to them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "lagfast/types.h"

namespace lagfast {

// A contiguous array in row-major order. It does not own its data.
struct Tensor {
  static constexpr int kMaxRank = 8;

  Tensor() = default;
  // These throw std::invalid_argument for a negative length, or more than kMaxRank lengths.
  Tensor(const void* values, DataType value_type, const int64_t* lengths, size_t count);
  Tensor(const void* values, DataType value_type, std::initializer_list<int64_t> lengths)
      : Tensor(values, value_type, lengths.begin(), lengths.size()) {}
  Tensor(const float* values, std::initializer_list<int64_t> lengths)
      : Tensor(values, DataType::float32, lengths) {}

  const void* data = nullptr;
  DataType type = DataType::float32;
  int rank = 0;
  int64_t shape[kMaxRank] = {};
};

// The argument of a call: one tensor, a vector of them, or a list in braces.
class Tensors {
 public:
  Tensors(const Tensor* first, size_t count) : first_(first), count_(count) {}
  Tensors(const Tensor& one) : Tensors(&one, 1) {}
  Tensors(const std::vector<Tensor>& all) : Tensors(all.data(), all.size()) {}
  Tensors(const std::initializer_list<Tensor>& all) : Tensors(all.begin(), all.size()) {}

  size_t size() const { return count_; }
  const Tensor& operator[](size_t index) const { return first_[index]; }
  const Tensor* begin() const { return first_; }
  const Tensor* end() const { return first_ + count_; }

 private:
  const Tensor* first_;
  size_t count_;
};

}  // namespace lagfast
