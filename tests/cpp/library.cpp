// The public headers on the CPU. The Python tests check the engine behind them in depth.
#include <lagfast/boxes.h>
#include <lagfast/runtime.h>
#include <lagfast/tiles.h>

#include <algorithm>

#include "testing.h"

using namespace lagfast;

static_assert(LAGFAST_VERSION >= 300);

void decodes_quantised_rows() {
  DecoderOptions options;
  options.layout = Layout::yolov8;
  options.channels_last = true;
  options.quantization = {{1.0 / 128, -128}};
  const int8_t rows[3][6] = {{-64, -64, -96, -96, -128, -32},
                             {-63, -64, -96, -96, -128, -64},
                             {-64, -64, -96, -96, -64, -128}};
  const Detections found = Decoder(options)(Tensor(rows, DataType::int8, {1, 3, 6}));
  CHECK(found.images() == 1 && found.count(0) == 2 && found.row(0, 1)[4] == 0.5f);
  CHECK((found.values == std::vector<float>{0.375, 0.375, 0.625, 0.625, 0.75, 1,  //
                                            0.375, 0.375, 0.625, 0.625, 0.5, 0}));
}

void pads_what_it_finds() {
  const Heads heads(0, -9);
  Decoder decoder(Heads::options());
  const Detections found = decoder(heads.tensors);
  std::vector<float> rows(Heads::kImages * 300 * decoder.columns(heads.tensors), 7);
  int32_t counts[Heads::kImages];
  decoder.padded(heads.tensors, rows.data(), counts);
  CHECK(counts[1] == found.count(1) && counts[1] > 0 && counts[1] < 300);
  CHECK(std::equal(found.row(1, 0), found.row(1, counts[1]), rows.begin() + 300 * 6));
  CHECK(rows.back() == 0);
}

void gives_the_same_bits_however_it_runs() {
  const Heads heads(1, -6);
  const Detections expected = Decoder(Heads::options())(heads.tensors);
  set_thread_count(3);
  for (const std::string& level : simd_levels()) {
    set_simd_level(level);
    CHECK(Decoder(Heads::options())(heads.tensors).values == expected.values);
  }
}

void suppresses_and_compares_boxes() {
  const float boxes[] = {0, 0, 10, 10, 0, 0, 10, 8, 20, 20, 30, 30}, scores[] = {0.5, 0.9, 0.1};
  const int64_t labels[] = {0, 1, 0};
  CHECK((nms({boxes, 3}, scores, 0.5) == std::vector<int64_t>{1, 2}));
  CHECK((nms({boxes, 3}, scores, 0.5, labels) == std::vector<int64_t>{1, 0, 2}));
  CHECK((box_iou({boxes, 1}, {boxes, 3}) == std::vector<float>{1, 0.8f, 0}));
  const float crossed[] = {5, 5, 6, 2, 0, 5, 5, 6, 2, 90};
  CHECK(box_iou({crossed, 2, BoxFormat::cxcywhr}, {crossed, 2, BoxFormat::cxcywhr})[1] == 0.2f);
}

void merges_a_box_that_a_seam_cut() {
  const Tile left{{0, 0, 100, 100}, {50, 10, 100, 30, 0.5, 4}};
  const Tile right{{80, 0, 180, 100}, {0, 10, 60, 30, 0.75, 4}};
  CHECK((merge_tiles({left, right}) == std::vector<double>{50, 10, 140, 30, 0.75, 4}));
  const std::vector<Tile> rotated{{left.window, {75, 20, 20, 50, 90, 0.5, 4}},
                                  {right.window, {30, 20, 20, 60, 90, 0.75, 4}}};
  CHECK((merge_tiles(rotated, BoxFormat::cxcywhr) ==
         std::vector<double>{95, 20, 20, 90, 90, 0.75, 4}));
}

void goes_from_a_photo_to_a_mask() {
  const Frame frame({8, 8}, {16, 8});
  const std::vector<uint8_t> photo(16 * 8 * 3, 255);
  float input[3][8][8];
  letterbox({photo.data(), 16 * 3}, frame, &input[0][0][0]);
  CHECK(input[2][1][7] == 114 / 255.0f && input[2][2][7] == 1 && input[0][6][0] < 1);

  DecoderOptions options;
  options.num_classes = 2;
  options.masks = 1;
  const float rows[] = {4, 4, 4, 2, 0, 0.5, 1}, prototypes[] = {1, -1, 1, -1};
  const PhotoDetections found =
      Decoder(options).in_photo({{rows, {1, 7, 1}}, {prototypes, {1, 1, 2, 2}}}, {frame})[0];
  CHECK((found.boxes == std::vector<float>{4, 2, 12, 6}) && found.classes[0] == 1);
  const Mask mask = found.masks[0];
  const uint8_t* const line = &found.mask_pixels[mask.start];
  CHECK(mask.x == 4 && mask.width == 8 && mask.height == 4 && line[3] == 1 && line[4] == 0);
}

void refuses_with_the_cause() {
  const Heads heads(0, -9);
  CHECK(is_refused_for("either style", [] { Decoder{DecoderOptions{}}; }));
  CHECK(is_refused_for("3 strides", [&] { Decoder(Heads::options())(heads.tensors[0]); }));
  CHECK(is_refused_for("iou_threshold", [] { nms({nullptr, 0}, nullptr, 45); }));
  CHECK(is_refused_for("one format", [] { box_iou({nullptr, 0}, {nullptr, 0, BoxFormat::obb}); }));
  CHECK(is_refused_for("window of tile 0", [] { merge_tiles({{{0, 0, 0, 9}, {}}}); }));
  CHECK(is_refused_for("6 numbers each", [] { merge_tiles({{{0, 0, 9, 9}, {1, 2, 3}}}); }));
}

int main() {
  decodes_quantised_rows();
  pads_what_it_finds();
  gives_the_same_bits_however_it_runs();
  suppresses_and_compares_boxes();
  merges_a_box_that_a_seam_cut();
  goes_from_a_photo_to_a_mask();
  refuses_with_the_cause();
}
