// A file that is open for reading.
#pragma once

#include <cstdio>
#include <memory>

namespace lagfast {

struct FileCloser {
  void operator()(FILE* file) const { fclose(file); }
};

using File = std::unique_ptr<FILE, FileCloser>;

}  // namespace lagfast
