#include "cpu/merging/merge.h"

#include "cpu/merging/groups.h"
#include "cpu/merging/pairs.h"

namespace lagfast::cpu {
namespace {

template <class Shape>
Groups grouped(const Sightings<Shape>& all, const std::vector<Pair>& pairs) {
  Groups groups(all.size());
  for (uint32_t i = 0; i < all.size(); ++i) groups.add(all[i].window, all[i].is_cut);
  size_t done = 0;
  for (const Pair& pair : pairs) {
    if (++done % 4096 == 0) poll_interrupt();
    if (pair.is_piece_and_cover && !groups.has_only_pieces(pair.first)) continue;
    groups.join_if_apart(pair.first, pair.second);
  }
  return groups;
}

// Which sightings may set the box of their group. One that is far weaker than the best may not.
template <class Shape>
std::vector<uint8_t> trusted(const Sightings<Shape>& all, Groups& groups) {
  constexpr double kLeastForAPiece = 0.25, kLeastForAWhole = 0.1;  // of the best score
  std::vector<uint8_t> is_trusted(all.size());
  for (uint32_t i = 0; i < all.size(); ++i) {
    const double best = all.score(groups.leader_of(i));
    const double least = all[i].is_cut ? kLeastForAPiece : kLeastForAWhole;
    is_trusted[i] = best <= 0 || all.score(i) >= least * best;
  }
  return is_trusted;
}

// A small rotated piece can have any angle. So it does not count if a larger one's window saw it
// all.
void distrust_stubs(const Sightings<Quad>& all, const std::vector<Pair>& pairs, Groups& groups,
                    std::vector<uint8_t>& is_trusted) {
  const std::vector<uint8_t> is_strong = is_trusted;
  for (const Pair& pair : pairs) {
    uint32_t large = lesser(pair.first, pair.second), stub = greater(pair.first, pair.second);
    if (!all[large].is_cut || !all[stub].is_cut) continue;
    if (groups.leader_of(large) != groups.leader_of(stub)) continue;
    if (area_of(all.seen(large)) < area_of(all.seen(stub))) std::swap(large, stub);
    const Rect extent = part_in(all.seams(stub), bounds_of(all[stub].shape));
    if (is_strong[large] && contains(all.seams(large), extent)) is_trusted[stub] = false;
  }
}

void write_union(const Sightings<Rect>& all, const std::vector<uint32_t>& pieces, BoxFormat,
                 double* box) {
  Rect whole = all.seen(pieces[0]);
  for (const uint32_t i : pieces) whole = hull(whole, all.seen(i));
  box[0] = whole.x1, box[1] = whole.y1, box[2] = whole.x2, box[3] = whole.y2;
}

// The area of a rectangle that the pieces confirm, less that which their windows saw empty.
double fit(const Sightings<Quad>& all, const std::vector<uint32_t>& pieces, const Quad& whole) {
  double total = 0;
  for (const uint32_t i : pieces) {
    const Polygon expected = part_in(all.seams(i), whole), piece = all.seen(i);
    total += 2 * shared_area(expected, piece) - area_of(expected);
  }
  return total;
}

// The box around a piece of a wide object has empty corners, which would swell a rectangle around
// all pieces. So another is tried: the largest piece, stretched to the middles of the others'
// sides. The first piece gives the order of the corners, and the range of the angle.
void write_union(const Sightings<Quad>& all, const std::vector<uint32_t>& pieces, BoxFormat format,
                 double* box) {
  const uint32_t largest = *std::max_element(
      pieces.begin(), pieces.end(),
      [&](uint32_t a, uint32_t b) { return area_of(all.seen(a)) < area_of(all.seen(b)); });
  std::vector<Point> corners, reach;
  for (const uint32_t i : pieces) {
    const Polygon piece = all.seen(i);
    for (int n = 0; n < piece.count; ++n) {
      const Point point = piece.points[n], next = piece.points[(n + 1) % piece.count];
      const double x = (point.x + next.x) / 2, y = (point.y + next.y) / 2;
      corners.push_back(point);
      if (i == largest) reach.push_back(point);
      if (!contains(all.seams(largest), {x, y, x, y})) reach.push_back({x, y});
    }
  }
  all.write_box(pieces[0], box);
  if (reach.empty()) return;
  const Quad& like = all[pieces[0]].shape;
  const Quad around = rectangle_around(std::move(corners), like);
  const Quad stretched = rectangle_along(all[largest].shape, reach, like);
  const double of_around = fit(all, pieces, around), of_stretched = fit(all, pieces, stretched);
  if (!(greater(of_around, of_stretched) > 0 && is_finite(of_around + of_stretched))) return;
  write_rectangle(of_stretched > of_around ? stretched : around, format, box);
}

// A group's box is that of its best member that no seam cut, or else the union of the pieces.
template <class Shape>
void write_box(const Sightings<Shape>& all, std::vector<uint32_t>& members, BoxFormat format,
               double* box) {
  const auto is_better = [&](uint32_t a, uint32_t b) {
    return std::pair(all[a].is_cut, a) < std::pair(all[b].is_cut, b);
  };
  std::swap(members[0], *std::min_element(members.begin(), members.end(), is_better));
  if (members.size() == 1 || !all[members[0]].is_cut) return all.write_box(members[0], box);
  write_union(all, members, format, box);
}

template <class Shape>
std::vector<double> merged(const Tiles& tiles, double threshold, bool agnostic, int64_t* group_of) {
  const Sightings<Shape> all(tiles);
  if (all.size() == 0) return {};
  const std::vector<Pair> pairs = agreeing_pairs(all, threshold, agnostic);
  Groups groups = grouped(all, pairs);
  std::vector<uint8_t> is_trusted = trusted(all, groups);
  if constexpr (std::is_same_v<Shape, Quad>) distrust_stubs(all, pairs, groups, is_trusted);

  const size_t columns = columns_of(tiles.format) + 2;
  std::vector<double> rows(all.size() * columns);
  std::vector<uint32_t> members;
  double* row = rows.data();
  for (uint32_t leader = 0; leader < all.size(); ++leader) {
    if (groups.leader_of(leader) != leader) continue;
    members.clear();
    groups.for_each_member(leader, [&](uint32_t i) {
      if (is_trusted[i]) members.push_back(i);
    });
    if (members.empty()) members.push_back(leader);  // if areas overflowed, each may be a stub
    if (group_of) {
      for (const uint32_t i : members) group_of[all[i].row] = (row - rows.data()) / columns;
    }
    write_box(all, members, tiles.format, row);
    row[columns - 2] = all.score(leader);
    row[columns - 1] = all.label(leader);
    row += columns;
  }
  rows.resize(row - rows.data());
  return rows;
}

}  // namespace

std::vector<double> merge_tiles(const Tiles& tiles, double threshold, bool agnostic,
                                int64_t* group_of) {
  if (tiles.count == 0) return {};
  if (tiles.format == BoxFormat::xyxy) return merged<Rect>(tiles, threshold, agnostic, group_of);
  return merged<Quad>(tiles, threshold, agnostic, group_of);
}

}  // namespace lagfast::cpu
