// An array of boxes in any format and precision, and how an op gets at their shapes.
#pragma once

#include "formulas/shapes.h"
#include "lagfast/boxes.h"
#include "support/arguments.h"

namespace lagfast {

struct BoxArray {
  const void* data;  // (count, columns_of(format))
  int64_t count;
  BoxFormat format;
  bool is_double;  // or else float
};

inline BoxArray checked_boxes(Boxes boxes, BoxFormat format) {
  if (boxes.format != format) refuse("both lists of boxes must have one format");
  return {boxes.data, checked_whole("the number of boxes", boxes.count, 0, INT32_MAX), format,
          false};
}

template <class T>
struct UprightRows {
  using Shape = Box<T>;
  using Stored = T;
  const Box<T>* boxes;
};

template <class T>
struct RotatedRows {
  using Shape = Quad;
  using Stored = T;
  const T* values;
  BoxFormat format;
};

template <class T>
LAGFAST_FORMULA Box<T> shape_at(UprightRows<T> rows, int64_t i) {
  return rows.boxes[i];
}

template <class T>
LAGFAST_FORMULA Quad shape_at(RotatedRows<T> rows, int64_t i) {
  return quad_of(rows.values + i * columns_of(rows.format), rows.format);
}

template <class T>
Rule<T> rule_for(UprightRows<T>, double threshold) {
  return upright_rule<T>(threshold);
}

template <class T>
Rule<double> rule_for(RotatedRows<T> rows, double threshold) {
  return quad_rule(threshold, rows.format);
}

// Calls visit(rows...) for arrays that share the first one's format and precision.
template <class Visit, class... Others>
void with_rows(const Visit& visit, const BoxArray& first, const Others&... others) {
  const auto as = [&](auto zero) {
    using T = decltype(zero);
    if (first.format == BoxFormat::xyxy) {
      visit(UprightRows<T>{static_cast<const Box<T>*>(first.data)},
            UprightRows<T>{static_cast<const Box<T>*>(others.data)}...);
    } else {
      visit(RotatedRows<T>{static_cast<const T*>(first.data), first.format},
            RotatedRows<T>{static_cast<const T*>(others.data), first.format}...);
    }
  };
  first.is_double ? as(0.0) : as(0.0f);
}

}  // namespace lagfast
