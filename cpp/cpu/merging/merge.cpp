#include "cpu/merging/merge.h"

#include "cpu/merging/groups.h"
#include "cpu/merging/pairs.h"

namespace lagfast::cpu {
namespace {

template <class Shape>
Groups grouped(const Sightings<Shape>& all, const Pairs& pairs) {
  Groups groups(all.size());
  for (uint32_t i = 0; i < all.size(); ++i) groups.add(all[i].window, all[i].is_cut);
  size_t done = 0;
  for (const Pair& pair : pairs.alike) {
    if (++done % 4096 == 0) poll_interrupt();
    groups.join_if_apart(pair.first, pair.second);
  }
  for (const Pair& pair : pairs.piece_and_cover) {
    if (++done % 4096 == 0) poll_interrupt();
    if (groups.has_only_pieces(pair.first)) groups.join_if_apart(pair.first, pair.second);
  }
  return groups;
}

// Which sightings may set the box of their group. One that is far weaker than the best may not.
template <class Shape>
std::vector<uint8_t> trusted(const Sightings<Shape>& all, Groups& groups) {
  constexpr double kLeastShareOfScore = 0.25;
  std::vector<uint8_t> is_trusted(all.size());
  for (uint32_t i = 0; i < all.size(); ++i) {
    const double best = all.score(groups.leader_of(i));
    is_trusted[i] = best <= 0 || all.score(i) >= kLeastShareOfScore * best;
  }
  return is_trusted;
}

// Nor may a rotated piece that a larger one's window saw in full, since a stub can have any angle.
void distrust_stubs(const Sightings<Quad>& all, const Pairs& pairs, Groups& groups,
                    std::vector<uint8_t>& is_trusted) {
  const std::vector<uint8_t> is_strong = is_trusted;
  for (const std::vector<Pair>* list : {&pairs.alike, &pairs.piece_and_cover}) {
    for (const Pair& pair : *list) {
      uint32_t large = lesser(pair.first, pair.second), stub = greater(pair.first, pair.second);
      if (!all[large].is_cut || !all[stub].is_cut) continue;
      if (groups.leader_of(large) != groups.leader_of(stub)) continue;
      if (area_of(all.seen(large)) < area_of(all.seen(stub))) std::swap(large, stub);
      const Rect extent = part_in(all.seams(stub), bounds_of(all[stub].shape));
      if (is_strong[large] && contains(all.seams(large), extent)) is_trusted[stub] = false;
    }
  }
}

void write_union(const Sightings<Rect>& all, const std::vector<uint32_t>& pieces, BoxFormat,
                 double* box) {
  Rect whole = all.seen(pieces[0]);
  for (const uint32_t i : pieces) whole = hull(whole, all.seen(i));
  box[0] = whole.x1, box[1] = whole.y1, box[2] = whole.x2, box[3] = whole.y2;
}

// The first piece gives the order of the corners, and the range of the angle.
void write_union(const Sightings<Quad>& all, const std::vector<uint32_t>& pieces, BoxFormat format,
                 double* box) {
  std::vector<Point> points;
  for (const uint32_t i : pieces) {
    const Polygon piece = all.seen(i);
    points.insert(points.end(), piece.points, piece.points + piece.count);
  }
  all.write_box(pieces[0], box);
  write_rectangle(rectangle_around(std::move(points), all[pieces[0]].shape), format, box);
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
std::vector<double> merged(const Tiles& tiles, double threshold, bool agnostic) {
  const Sightings<Shape> all(tiles);
  if (all.size() == 0) return {};
  const Pairs pairs = agreeing_pairs(all, threshold, agnostic);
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
    write_box(all, members, tiles.format, row);
    row[columns - 2] = all.score(leader);
    row[columns - 1] = all.label(leader);
    row += columns;
  }
  rows.resize(row - rows.data());
  return rows;
}

}  // namespace

std::vector<double> merge_tiles(const Tiles& tiles, double threshold, bool agnostic) {
  if (tiles.count == 0) return {};
  if (tiles.format == BoxFormat::xyxy) return merged<Rect>(tiles, threshold, agnostic);
  return merged<Quad>(tiles, threshold, agnostic);
}

}  // namespace lagfast::cpu
