// A check that ends the test, and random heads.
#pragma once

#include <lagfast/decoder.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <stdexcept>
#include <string>

#define CHECK(condition) check((condition), #condition, __LINE__)

inline void check(bool holds, const char* condition, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d: %s is false\n", line, condition);
  std::exit(1);
}

template <class Call>
bool is_refused_for(const std::string& cause, const Call& call) {
  try {
    call();
  } catch (const std::invalid_argument& error) {
    return std::string(error.what()).find(cause) != std::string::npos;
  }
  return false;
}

// YOLO26's heads for 256 x 256 images, whose class logits lie from `lowest` to `lowest + 8`.
struct Heads {
  static constexpr int kImages = 2, kChannels = 4 + 9;

  Heads(unsigned seed, float lowest) {
    std::mt19937 random(seed);
    for (const int side : {32, 16, 8}) {
      std::vector<float>& level = values.emplace_back(kImages * kChannels * side * side);
      for (size_t i = 0; i < level.size(); ++i) {
        const bool is_box = i / (side * side) % kChannels < 4;
        level[i] = static_cast<float>(random() % 1024) / 128 + (is_box ? 0 : lowest);
      }
      tensors.push_back({level.data(), {kImages, kChannels, side, side}});
    }
  }

  static lagfast::DecoderOptions options() {
    lagfast::DecoderOptions options;
    options.style = lagfast::Style::yolo26;
    options.strides = {8, 16, 32};
    return options;
  }

  std::vector<std::vector<float>> values;
  std::vector<lagfast::Tensor> tensors;
};
