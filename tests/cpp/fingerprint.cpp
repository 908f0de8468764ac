// Prints a hash of the library's results on fixed inputs, to compare the bits of two systems.
#include <lagfast/boxes.h>
#include <lagfast/runtime.h>
#include <lagfast/tiles.h>

#include <cinttypes>

#include "testing.h"

using namespace lagfast;

template <class T>
void print_hash(const std::string& name, const std::vector<T>& values) {
  CHECK(!values.empty());
  uint64_t hash = 14695981039346656037u;  // FNV-1a
  const auto* bytes = reinterpret_cast<const unsigned char*>(values.data());
  for (size_t i = 0; i < values.size() * sizeof(T); ++i) hash = (hash ^ bytes[i]) * 1099511628211u;
  std::printf("%s: %016" PRIx64 "\n", name.c_str(), hash);
}

// Rows of numbers, each up to its column's limit. The standard's distributions differ by library.
std::vector<float> random_rows(size_t count, const std::vector<float>& limits, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<float> rows;
  while (rows.size() < count * limits.size()) {
    rows.push_back(static_cast<float>(random() % 65536) / 65536 *
                   limits[rows.size() % limits.size()]);
  }
  return rows;
}

void print_decoded(const std::string& level) {
  const Heads heads(1, -6);
  DecoderOptions options = Heads::options();
  options.multi_label = true;
  print_hash(level + " decoder", Decoder(options)(heads.tensors).values);
  options.rotated = true;
  print_hash(level + " oriented decoder", Decoder(options)(heads.tensors).values);

  const std::vector<float> shares = random_rows(84 * 500, {100}, 2);
  const std::vector<uint8_t> bytes(shares.begin(), shares.end());
  options = {};
  options.layout = Layout::yolov8;
  options.quantization = {{0.01, 0}};
  const Tensor rows(bytes.data(), DataType::uint8, {1, 84, 500});
  print_hash(level + " uint8 rows", Decoder(options)(rows).values);
}

void print_box_ops(const std::string& level) {
  const std::vector<float> scores = random_rows(5000, {1}, 3);
  const std::vector<float> upright = random_rows(5000, {90, 90, 300, 300}, 4);
  const std::vector<float> turned = random_rows(5000, {400, 400, 60, 30, 360}, 5);
  const Boxes rotated{turned.data(), 5000, BoxFormat::cxcywhr};
  print_hash(level + " nms", nms({upright.data(), 5000}, scores.data(), 0.8));
  print_hash(level + " rotated nms", nms(rotated, scores.data(), 0.3));
  print_hash(level + " rotated box_iou", box_iou({turned.data(), 200, rotated.format}, rotated));

  const std::vector<float> limits{300, 300, 200, 60, 360, 1, 0};
  const std::vector<Tile> tiles{{{0, 0, 300, 300}, random_rows(200, limits, 6)},
                                {{200, 0, 500, 300}, random_rows(200, limits, 7)}};
  print_hash(level + " merge_tiles", merge_tiles(tiles, BoxFormat::cxcywhr));
}

int main() {
  set_thread_count(2);
  for (const std::string& level : simd_levels()) {
    set_simd_level(level);
    print_decoded(level);
    print_box_ops(level);
  }
}
