#include "files/jpeg.h"

#include <cstring>
#include <optional>

#include "files/file.h"

namespace lagfast {
namespace {

constexpr int kMostSegments = 1000;

uint32_t number_at(const uint8_t* bytes, int count, bool is_big_endian = true) {
  uint32_t value = 0;
  for (int i = 0; i < count; ++i) value = value << 8 | bytes[is_big_endian ? i : count - 1 - i];
  return value;
}

bool starts_a_frame(int marker) {
  return marker >> 4 == 0xC && marker != 0xC4 && marker != 0xC8 && marker != 0xCC;
}

// From the start of EXIF's TIFF structure. None if the answer does not lie in these bytes.
std::optional<bool> is_sideways(const uint8_t* tiff, size_t size) {
  constexpr uint32_t kOrientation = 0x0112, kShort = 3;
  if (size < 8 || (memcmp(tiff, "MM\0*", 4) != 0 && memcmp(tiff, "II*\0", 4) != 0)) return {};
  const auto number = [&](size_t at, int count) {
    return number_at(tiff + at, count, *tiff == 'M');
  };
  const size_t first = number(4, 4);
  if (first > size - 2) return {};
  for (size_t at = first + 2, left = number(first, 2); left > 0; --left, at += 12) {
    if (at + 12 > size) return {};
    if (number(at, 2) != kOrientation) continue;
    if (number(at + 2, 2) != kShort) return {};
    return number(at + 8, 2) >= 5 && number(at + 8, 2) <= 8;
  }
  return false;
}

}  // namespace

JpegSize jpeg_size(const char* path) {
  char buffer[1024];  // enough for the header of most files that have no EXIF
  const File file(fopen(path, "rb"));
  if (!file) return {};
  setvbuf(file.get(), buffer, _IOFBF, sizeof buffer);
  uint8_t bytes[1024];
  const auto read = [&](size_t count) { return fread(bytes, 1, count, file.get()) == count; };
  if (!read(2) || number_at(bytes, 2) != 0xFFD8) return {};

  std::optional<bool> is_turned;
  for (int segment = 0; segment < kMostSegments && read(4); ++segment) {
    const int marker = bytes[1];
    const size_t length = number_at(bytes + 2, 2);
    const bool is_in_a_header = marker >= 0xC0 && marker < 0xFF && (marker < 0xD0 || marker > 0xDA);
    if (bytes[0] != 0xFF || !is_in_a_header || length < 2) return {};
    const size_t size = length - 2 < sizeof bytes ? length - 2 : sizeof bytes;
    if (!read(size)) return {};
    if (starts_a_frame(marker)) {
      if (size < 5) return {};
      const auto height = static_cast<int32_t>(number_at(bytes + 1, 2));
      const auto width = static_cast<int32_t>(number_at(bytes + 3, 2));
      if (width == 0 || height == 0) return {};
      return is_turned.value_or(false) ? JpegSize{height, width} : JpegSize{width, height};
    }
    if (marker == 0xE1 && !is_turned && size > 6 && memcmp(bytes, "Exif\0\0", 6) == 0) {
      if (!(is_turned = is_sideways(bytes + 6, size - 6))) return {};
    }
    if (size < length - 2) fseek(file.get(), static_cast<long>(length - 2 - size), SEEK_CUR);
  }
  return {};
}

}  // namespace lagfast
