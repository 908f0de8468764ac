#include "search/ratio_kmeans.h"

#include <algorithm>
#include <limits>

#include "support/interrupt.h"
#include "support/radix_sort.h"

namespace lagfast {
namespace {

struct Moments {
  double count, sum, squares;
};

// Moments of x over any run of bins. They accumulate outwards from x = 0: summed from the left, one
// extreme sliver would swamp the digits of every later run.
class Bins {
 public:
  Bins(const LayerCells& cells, int bits) {
    struct Entry {
      uint32_t bin, count;
      float x;
    };
    const int shift = kMantissaBits - bits;
    std::vector<Entry> entries;
    entries.reserve(cells.points().size());
    for (const auto& point : cells.points()) {
      const Size size = size_of(point.centroid);
      // Rounding to the nearest bin keeps a ratio such as 1.5 in one, whatever its last bit.
      const uint32_t bin = (bit_cast<uint32_t>(size.w / size.h) + (1u << (shift - 1))) >> shift;
      entries.push_back({bin, point.count, rotated_ratio(size)});
    }
    radix_sort(entries, [](const Entry& entry) { return entry.bin; });

    std::vector<Moments> bins;
    for (size_t i = 0; i < entries.size(); ++i) {
      if (i == 0 || entries[i].bin != entries[i - 1].bin) bins.push_back({});
      const double count = entries[i].count, x = entries[i].x;
      bins.back() = combined(bins.back(), {count, count * x, count * x * x}, 1);
    }
    const size_t zero =
        std::count_if(bins.begin(), bins.end(), [](const Moments& bin) { return bin.sum < 0; });
    totals_.resize(bins.size() + 1);
    for (size_t i = zero; i < bins.size(); ++i) totals_[i + 1] = combined(totals_[i], bins[i], 1);
    for (size_t i = zero; i-- > 0;) totals_[i] = combined(totals_[i + 1], bins[i], -1);
  }

  int count() const { return static_cast<int>(totals_.size()) - 1; }

  double mean(int begin, int end) const {
    const Moments run = combined(totals_[end], totals_[begin], -1);
    return run.sum / run.count;
  }

  double squared_error(int begin, int end) const {
    const Moments run = combined(totals_[end], totals_[begin], -1);
    return run.squares - run.sum * run.sum / run.count;
  }

 private:
  static Moments combined(const Moments& a, const Moments& b, double sign) {
    return {a.count + sign * b.count, a.sum + sign * b.sum, a.squares + sign * b.squares};
  }

  std::vector<Moments> totals_;
};

// One more cluster: cost[end] is the least error of the bins before `end`, and cut[end] is where
// their last cluster begins. Cuts rise with `end`, so solving the middle halves both ranges.
struct NextCluster {
  const Bins& bins;
  const std::vector<double>& previous;
  std::vector<double>& cost;
  std::vector<int>& cut;

  void solve(int low_end, int high_end, int low_cut, int high_cut) {
    if (low_end > high_end) return;
    const int end = (low_end + high_end) / 2;
    cost[end] = std::numeric_limits<double>::infinity();
    for (int begin = low_cut; begin <= std::min(high_cut, end - 1); ++begin) {
      const double total = previous[begin] + bins.squared_error(begin, end);
      if (total < cost[end]) {
        cost[end] = total;
        cut[end] = begin;
      }
    }
    solve(low_end, end - 1, low_cut, cut[end]);
    solve(end + 1, high_end, cut[end], high_cut);
  }
};

}  // namespace

std::vector<float> ratio_centres(const LayerCells& cells, int k, int bits) {
  const Bins bins(cells, bits);
  const int count = bins.count();
  k = std::min(k, count);
  std::vector<double> cost(count + 1), previous(count + 1);
  std::vector<std::vector<int>> cuts(k, std::vector<int>(count + 1));
  for (int end = 1; end <= count; ++end) cost[end] = bins.squared_error(0, end);
  for (int cluster = 1; cluster < k; ++cluster) {
    poll_interrupt();
    previous.swap(cost);
    NextCluster{bins, previous, cost, cuts[cluster]}.solve(cluster + 1, count, cluster, count - 1);
  }
  std::vector<float> centres(k);
  for (int cluster = k - 1, end = count; cluster >= 0; --cluster) {
    const int begin = cuts[cluster][end];
    centres[cluster] = static_cast<float>(bins.mean(begin, end));
    end = begin;
  }
  return centres;
}

std::vector<float> ratio_kmeans(SizeList boxes, int k) {
  const auto cells = LayerCells::split(summarise(boxes, Layering{}, kRatioGrid), 0);
  const std::vector<float> centres = ratio_centres(cells[0], k, kRatioGrid.bits);
  std::vector<float> ratios;
  for (int i = 0; i < k && !centres.empty(); ++i) {
    ratios.push_back(aspect_ratio(centres[i * centres.size() / k]));
  }
  return ratios;
}

}  // namespace lagfast
