// A stand-in for a board's runtime: the int8 outputs of a YOLOv8 that has seen one bus.
#pragma once

#include <lagfast/decoder.h>

struct Board {
  static constexpr int kClasses = 80, kBins = 16, kBus = 5;

  Board() {
    for (const int side : {80, 40, 20}) {
      add_output(4 * kBins, side);
      add_output(kClasses, side);
    }
    // The middle cell of the coarsest level: a bus that ends three cells away on every side.
    const int cells = 20 * 20, middle = 10 * 20 + 10;
    for (int side = 0; side < 4; ++side) buffers[4][(side * kBins + 3) * cells + middle] = 127;
    buffers[5][kBus * cells + middle] = 20;
  }

  static lagfast::DecoderOptions description() {
    lagfast::DecoderOptions options;
    options.style = lagfast::Style::yolov8;
    options.strides = {8, 16, 32};
    options.quantization = {{0.1, 0}};  // the scale and zero point; or one pair for each output
    return options;
  }

  void add_output(int channels, int side) {
    const auto& buffer = buffers.emplace_back(channels * side * side, int8_t{-100});
    outputs.push_back({buffer.data(), lagfast::DataType::int8, {1, channels, side, side}});
  }

  std::vector<std::vector<int8_t>> buffers;
  std::vector<lagfast::Tensor> outputs;  // for each level, its boxes and then its classes
};
