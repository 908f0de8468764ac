// Suppression of rotated boxes in a grid. Only suppression.cpp includes this.
//
// The upright bounds of slanted neighbours overlap, so they rule out few pairs. Instead, a quad is
// measured along and across each kept one. That bounds their shared area tightly, in sixteen floats
// at once, and leaves the exact test for little more than the quad's own twin.
#pragma once

#include "cpu/leaves/lanes.h"
#include "cpu/suppression/grid_cells.h"

namespace lagfast::LAGFAST_SIMD_LEVEL {

constexpr float kFarthestInFloats = 1e15f;  // whose square is still finite

// A quad in floats, counted from the grid's origin.
struct Outline {
  float x[4], y[4];
  float area;
  float farthest;  // of |x| + |y|, which sets how much rounding can hide
};

LAGFAST_FORMULA Outline outline_of(const Quad& quad, const RotatedGrid& grid) {
  Outline outline;
  for (int i = 0; i < 4; ++i) {
    outline.x[i] = static_cast<float>(quad.x[i] - grid.x.origin);
    outline.y[i] = static_cast<float>(quad.y[i] - grid.y.origin);
  }
  const auto distance = [&](int i) { return fabsf(outline.x[i]) + fabsf(outline.y[i]); };
  outline.farthest = greater(greater(distance(0), distance(1)), greater(distance(2), distance(3)));
  outline.area = static_cast<float>(fabs(winding_area(quad)) / 2);
  return outline;
}

// The box around an outline, with the unit vector (cos, sin) as the x axis.
LAGFAST_FORMULA Box<float> bounds_along(const Outline& own, float cos, float sin) {
  const auto along = [&](int i) { return own.x[i] * cos + own.y[i] * sin; };
  const auto across = [&](int i) { return own.y[i] * cos - own.x[i] * sin; };
  return {lesser(lesser(along(0), along(1)), lesser(along(2), along(3))),
          lesser(lesser(across(0), across(1)), lesser(across(2), across(3))),
          greater(greater(along(0), along(1)), greater(along(2), along(3))),
          greater(greater(across(0), across(1)), greater(across(2), across(3)))};
}

LAGFAST_FORMULA float rounding_of(const Outline& outline) {
  return outline.farthest * 1e-6f + 1e-15f;
}

// The lanes that may clash with a quad. Two quads do if they share over `share` of their two areas.
LAGFAST_FORMULA uint32_t suspects(const TurnedBucket& kept, const Outline& own, int32_t label,
                                  float share) {
  const float slack = 2 * rounding_of(own);
  return lanes_where([&](int i) {
    const Box<float> box = bounds_along(own, kept.cos[i], kept.sin[i]);
    const float along = lesser(box.x2, kept.x2[i]) - greater(box.x1, kept.x1[i]) + slack;
    const float across = lesser(box.y2, kept.y2[i]) - greater(box.y1, kept.y1[i]) + slack;
    return (greater(along, 0.0f) * across > share * (own.area + kept.area[i])) &
           (kept.label[i] == ~label);
  });
}

LAGFAST_FORMULA bool falls_to(const Quad* kept, const TurnedBucket& bucket, uint32_t lanes,
                              const Quad& quad, double cutoff) {
  while (lanes && !clash(kept[bucket.member[lowest_lane(lanes)]], quad, cutoff)) lanes &= lanes - 1;
  return lanes != 0;
}

static void keep_quad(QuadContest& contest, const Quad& quad, const Outline& own, int32_t label) {
  const double dx = quad.x[1] - quad.x[0], dy = quad.y[1] - quad.y[0];
  const double length = sqrt(dx * dx + dy * dy);
  const bool has_direction = length > 1e-100;
  const float cos = has_direction ? static_cast<float>(dx / length) : 1;
  const float sin = has_direction ? static_cast<float>(dy / length) : 0;
  const Box<float> box = bounds_along(own, cos, sin);
  const float slack = rounding_of(own);
  const uint32_t member = contest.kept_count++;
  contest.kept[member] = quad;

  // Most of a rectangle's area is near its centre, so the bound for upright boxes holds for it too.
  const Box<double> bounds = bounds_of(quad);
  const double share = share_for(bounds, contest.rule);
  enter(contest.grid, bounds, share, 2 * share, [&](TurnedBucket& bucket, int lane) {
    put(bucket, lane, Box<float>{box.x1 - slack, box.y1 - slack, box.x2 + slack, box.y2 + slack},
        ~label);
    bucket.cos[lane] = cos;
    bucket.sin[lane] = sin;
    bucket.area[lane] = own.area;
    bucket.member[lane] = member;
  });
}

template <class T>
LAGFAST_FORMULA void prefetch_whole(const T* item) {
  for (size_t at = 0; at < sizeof(T); at += 64) prefetch(item, at);
  if constexpr (alignof(T) < 64) prefetch(item, sizeof(T) - 1);
}

struct QuadBlock {
  const Quad* quads;
  const int32_t* labels;
  float share;  // as in `suspects`
  Outline outlines[kQuadsInABlock];
  uint32_t cells[kQuadsInABlock];
};

// Of the open quads, those that nothing in the grid suppresses. All go down their chains together,
// and each step fetches what the next one reads. So cache misses overlap.
static uint32_t survivors_of_grid(QuadContest& contest, const QuadBlock& block, uint32_t open) {
  RotatedGrid& grid = contest.grid;
  uint32_t buckets[kQuadsInABlock], lanes[kQuadsInABlock], survivors = 0;
  memcpy(buckets, block.cells, sizeof(buckets));
  while (open) {
    for (uint32_t left = open; left; left &= left - 1) {
      const int i = lowest_lane(left);
      const TurnedBucket& bucket = grid.buckets[buckets[i]];
      lanes[i] = suspects(bucket, block.outlines[i], block.labels[i], block.share);
      // The first two, with no branch: few quads have more.
      for (uint32_t n = 0, rest = lanes[i]; n < 2; ++n, rest &= rest - 1) {
        prefetch_whole(contest.kept + bucket.member[lowest_lane(rest | 1 << (kFanOut - 1))]);
      }
    }
    for (uint32_t left = open; left; left &= left - 1, --grid.budget) {
      const int i = lowest_lane(left);
      const bool falls = falls_to(contest.kept, grid.buckets[buckets[i]], lanes[i], block.quads[i],
                                  contest.rule.cutoff);
      if (!falls && (buckets[i] = grid.links[buckets[i]].next)) {
        prefetch_whole(grid.buckets + buckets[i]);
        continue;
      }
      open &= ~(1u << i);
      survivors |= uint32_t{!falls} << i;
    }
  }
  return survivors;
}

static int64_t keep_quads(QuadContest& contest, const Quad* quads, const int32_t* labels,
                          int count) {
  RotatedGrid& grid = contest.grid;
  while (grid.used < static_cast<uint32_t>(grid.x.cells * grid.y.cells)) open_bucket(grid);
  const double cutoff = contest.rule.cutoff;
  QuadBlock block{quads, labels, static_cast<float>(0.999 * cutoff / (1 + cutoff)), {}, {}};
  for (int i = 0; i < count; ++i) {
    block.cells[i] = cell_of(bounds_of(quads[i]), grid.x, grid.y);
    prefetch_whole(grid.buckets + block.cells[i]);
    prefetch(grid.links + block.cells[i], 0);
    block.outlines[i] = outline_of(quads[i], grid);
    if (!(block.outlines[i].farthest < kFarthestInFloats)) return -1;
  }

  // Only the block's own kept quads are then left to test.
  uint32_t open = survivors_of_grid(contest, block, ~0u >> (kQuadsInABlock - count));
  const uint32_t first_own = contest.kept_count;
  int64_t survivors = 0;
  for (; open && contest.kept_count < contest.limit; open &= open - 1) {
    const int i = lowest_lane(open);
    const bool falls = any_bucket(grid, block.cells[i], [&](const TurnedBucket& bucket) {
      const uint32_t own = lanes_where([&](int lane) { return bucket.member[lane] >= first_own; });
      const uint32_t lanes = own & suspects(bucket, block.outlines[i], labels[i], block.share);
      return falls_to(contest.kept, bucket, lanes, quads[i], cutoff);
    });
    if (falls) continue;
    survivors |= int64_t{1} << i;
    keep_quad(contest, quads[i], block.outlines[i], labels[i]);
  }
  return grid.budget < 0 ? -1 : survivors;
}

}  // namespace lagfast::LAGFAST_SIMD_LEVEL
