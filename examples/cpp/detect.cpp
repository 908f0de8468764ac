// From a quantised YOLOv8's raw outputs to detections.
#include <lagfast/decoder.h>

#include <cstdio>

#include "board.h"

int main() {
  const Board board;
  lagfast::Decoder decoder(Board::description());  // once

  const lagfast::Detections found = decoder(board.outputs);  // for each frame
  for (int64_t i = 0; i < found.count(0); ++i) {
    const float* row = found.row(0, i);
    std::printf("class %.0f, score %.2f: %.0f %.0f %.0f %.0f\n", row[5], row[4], row[0], row[1],
                row[2], row[3]);
  }
}
