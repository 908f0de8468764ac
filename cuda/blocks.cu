// Exact detection with no wait and in fixed memory. One kernel lists each row's best candidate, and
// those cannot outnumber the rows. Then one block for each image takes the best few hundred,
// suppresses them, and goes back for the next best until it has enough. Usually one round does.
#include "decoder/plan.h"
#include "ops/detect.h"
#include "paths.cuh"
#include "tiles.cuh"

namespace lagfast::cuda {
namespace {

// A candidate's place in the ranking. No two of an image share one.
using Order = uint64_t;
constexpr Order kSpent = ~Order{0};

__device__ Order order_of(const Predictions& predictions, Candidate candidate) {
  if (candidate.row < 0) return kSpent;
  const int tie = predictions.selection.multi_label
                      ? candidate.row * predictions.format.classes + candidate.label
                      : candidate.row;
  return Order{candidate.key} << 32 | static_cast<uint32_t>(tie);
}

// The row's best candidate from this order on. Its row is negative if there is none.
__device__ Candidate best_from(const Predictions& predictions, Row row, Order from) {
  Candidate best{0, -1, 0};
  for_each_candidate(predictions.format, predictions.selection, row, [&](Candidate candidate) {
    const Order order = order_of(predictions, candidate);
    if (order >= from && order < order_of(predictions, best)) best = candidate;
  });
  return best;
}

struct Lists {
  Candidate* bests;    // (images, rows), in no order: of each row, the best that is not yet spent
  unsigned* lengths;   // (images,)
  unsigned* evidence;  // the strongest in the batch
};

__global__ void list_rows(const __grid_constant__ Batch batch, Lists lists) {
  const Predictions predictions = predictions_of(batch);
  const int64_t total = int64_t{predictions.images} * predictions.rows;
  unsigned evidence = 0;
  for (int64_t index = first_item(); index < total; index += item_stride()) {
    const Row row = batch_row(predictions, index);
    const Candidate best = best_from(predictions, row, 0);
    if (best.row >= 0) {
      const unsigned place = atomicAdd(&lists.lengths[row.image], 1u);
      lists.bests[int64_t{row.image} * predictions.rows + place] = best;
    }
    if (may_have_had_sigmoid(predictions) && evidence != kLikeLogit) {
      evidence = greater(evidence, evidence_of(predictions.format, row));
    }
  }
  note_evidence(evidence, lists.evidence);
}

// The functions below hold barriers, so every thread of the block calls them.

constexpr int kDigits = 256;

struct Round {
  Candidate chosen[kTile];
  Order orders[kTile];
  int places[kTile];
  int digit_counts[kDigits];
  int count, digit, below_digit;
};

// An order that from half a tile to a tile of the items do not exceed, or that none exceeds if
// there are no more than that. for_each(visit) calls visit(order) for this thread's share of the
// items.
template <class ForEach>
__device__ Order last_of_the_best(const ForEach& for_each, Round& round) {
  Order prefix = 0;
  int below = 0;
  for (int shift = 56;; shift -= 8) {
    if (thread_index() < kDigits) round.digit_counts[thread_index()] = 0;
    if (thread_index() == 0) round.digit = kDigits;
    __syncthreads();
    for_each([&](Order order) {
      if ((order ^ prefix) >> shift < kDigits)
        atomicAdd(&round.digit_counts[order >> shift & 255], 1);
    });
    __syncthreads();
    if (const int digit = thread_index(); digit < kDigits) {
      int before = below;
      for (int lower = 0; lower < digit; ++lower) before += round.digit_counts[lower];
      if (before <= kTile && before + round.digit_counts[digit] > kTile) {
        round.digit = digit;
        round.below_digit = before;
      }
    }
    __syncthreads();
    const int digit = round.digit;
    if (digit < kDigits) below = round.below_digit;
    __syncthreads();
    if (digit == kDigits) return kSpent - 1;
    prefix |= static_cast<Order>(digit) << shift;
    if (below >= kTile / 2) return prefix - 1;
  }
}

// Calls add(), which takes places from `round.count`, and returns how many the block took.
template <class Add>
__device__ int collect(Round& round, const Add& add) {
  if (thread_index() == 0) round.count = 0;
  __syncthreads();
  add();
  __syncthreads();
  const int count = round.count;
  __syncthreads();
  return count;
}

// Puts the image's best unspent candidates in `round.chosen`, in no order, and returns how many.
__device__ int choose(const Predictions& predictions, int image, Candidate* bests, int length,
                      Round& round) {
  const auto for_each_row = [&](const auto& visit) {
    for (int i = thread_index(); i < length; i += kTile) {
      if (bests[i].row >= 0) visit(order_of(predictions, bests[i]), i);
    }
  };
  const auto row_orders = [&](const auto& visit) {
    for_each_row([&](Order order, int) { visit(order); });
  };
  const Order bound = length <= kTile ? kSpent - 1 : last_of_the_best(row_orders, round);
  const int rows = collect(round, [&] {
    for_each_row([&](Order order, int i) {
      if (order <= bound) round.places[atomicAdd(&round.count, 1)] = i;
    });
  });
  Candidate* const own = thread_index() < rows ? bests + round.places[thread_index()] : nullptr;
  if (!predictions.selection.multi_label || rows == 0) {
    if (own) {
      round.chosen[thread_index()] = *own;
      own->row = -1;
    }
    return rows;
  }

  // No other row has a candidate within the bound, but these may have more than a tile of them.
  const Order from = own ? order_of(predictions, *own) : 0;
  const Row row = own ? row_at(predictions, image, own->row) : Row{};
  const auto for_each_class = [&](const auto& visit) {
    if (!own) return;
    for_each_candidate(predictions.format, predictions.selection, row, [&](Candidate candidate) {
      if (const Order order = order_of(predictions, candidate); order >= from)
        visit(order, candidate);
    });
  };
  const auto class_orders = [&](const auto& visit) {
    for_each_class([&](Order order, Candidate) {
      if (order <= bound) visit(order);
    });
  };
  const Order last = lesser(bound, last_of_the_best(class_orders, round));
  return collect(round, [&] {
    Candidate next{0, -1, 0};
    for_each_class([&](Order order, Candidate candidate) {
      if (order <= last) round.chosen[atomicAdd(&round.count, 1)] = candidate;
      if (order > last && order < order_of(predictions, next)) next = candidate;
    });
    if (own) *own = next;
  });
}

// Gives thread i the i-th best of the chosen. Each counts those ahead of its own.
__device__ Candidate ranked(const Predictions& predictions, int count, Round& round) {
  const bool has_one = thread_index() < count;
  const Candidate own = has_one ? round.chosen[thread_index()] : Candidate{};
  const Order order = order_of(predictions, own);
  round.orders[thread_index()] = order;
  __syncthreads();
  if (has_one) {
    int ahead = 0;
    for (int i = 0; i < count; ++i) ahead += round.orders[i] < order;
    round.chosen[ahead] = own;
  }
  __syncthreads();
  return has_one ? round.chosen[thread_index()] : own;
}

// Gives thread i the pose of the i-th of the chosen. A side's softmax is most of that work, and
// most rounds leave threads idle, so each side gets a thread of its own.
__device__ Pose pose_of_chosen(const Predictions& predictions, int image, int count, Row own,
                               const Round& round) {
  __shared__ float sides[kTile][4];
  const RowFormat format = predictions.format;
  const bool has_one = thread_index() < count;
  if (format.coding != Coding::distances)
    return has_one ? pose_from_channels(predictions, own) : Pose{};
  for (int i = thread_index(); i < 4 * count; i += kTile) {
    sides[i / 4][i % 4] =
        distance_of(row_at(predictions, image, round.chosen[i / 4].row), i % 4, format.bins);
  }
  __syncthreads();
  return has_one ? pose_from_distances(format, own, sides[thread_index()]) : Pose{};
}

// Each image has room for the boxes that it keeps, and after them for one round's.
template <class Shape>
struct Kept {
  Shape* shapes;    // (images, limit + kTile)
  int64_t* labels;  // the same
  int limit;
};

// Where this thread's box goes among those that the round keeps, or -1; and how many it keeps.
template <class Shape, class T = RealOf<Shape>>
__device__ Rank place_among_winners(bool alive, int position, const Contest<Shape>& contest,
                                    int kept, Round& round) {
  __shared__ Entrant<T> tile[kTile];
  __shared__ unsigned words[2][kWords];
  const Entrant<T> own = alive ? entrant_at(contest, position) : Entrant<T>{};
  alive = survives(alive, own, contest, [](int k) { return k; }, kept, tile);
  const Rank entry = rank_among(alive, words[0]);
  if (alive) tile[entry.before] = own;
  __syncthreads();
  const bool wins = settle(contest, tile, entry.total, words[0], words[1]);
  const Rank winner = rank_among(wins, words[0]);
  round.places[thread_index()] = wins ? winner.before : -1;
  __syncthreads();
  return {alive ? round.places[entry.before] : -1, winner.total};
}

// One block to a multiprocessor is enough, and leaves each thread the registers that it needs.
template <class Shape>
__global__ void __launch_bounds__(kTile, 1)
    settle_image(const __grid_constant__ Batch batch, Lists lists, Kept<Shape> room,
                 Rule<RealOf<Shape>> rule, Outcome outcome) {
  __shared__ Round round;
  const Predictions predictions = predictions_of(batch);
  const RowFormat format = predictions.format;
  const int image = static_cast<int>(blockIdx.x), length = static_cast<int>(lists.lengths[image]);
  Candidate* const bests = lists.bests + int64_t{image} * predictions.rows;
  Contest<Shape> contest{};
  contest.shapes = room.shapes + image * (int64_t{room.limit} + kTile);
  contest.labels = room.labels + image * (int64_t{room.limit} + kTile);
  contest.rule = rule;

  int kept = 0, spent = 0;
  while (kept < room.limit && (predictions.selection.multi_label || spent < length)) {
    const int count = choose(predictions, image, bests, length, round);
    if (count == 0) break;
    spent = lesser(spent + count, length);
    const Candidate candidate = ranked(predictions, count, round);
    const bool has_one = thread_index() < count;
    const Row row = has_one ? row_at(predictions, image, candidate.row) : Row{};
    const Pose pose = pose_of_chosen(predictions, image, count, row, round);
    const int label = predictions.selection.agnostic ? 0 : candidate.label;
    Shape shape;
    make_shape(pose, 0, shape);

    Rank place{has_one ? thread_index() : -1, count};
    if (format.coding != Coding::detections) {
      const int position = room.limit + thread_index();
      contest.shapes[position] = shape;
      contest.labels[position] = label;
      place = place_among_winners(has_one && is_finite(shape), position, contest, kept, round);
    }
    if (const int rank = kept + place.before; place.before >= 0 && rank < room.limit) {
      contest.shapes[rank] = shape;
      contest.labels[rank] = label;
      const int64_t line = int64_t{image} * outcome.out.rows_each + rank;
      write_detection(format, row, pose, candidate,
                      outcome.out.rows + line * detection_columns(format));
      if (outcome.out.sources) outcome.out.sources[line] = candidate.row;
    }
    kept = lesser(kept + place.total, room.limit);
    __syncthreads();
  }
  finish_image(predictions, image, kept, *lists.evidence, outcome);
}

int64_t places_for(const Predictions& predictions) {
  return predictions.images * (int64_t{most_detections(predictions)} + kTile);
}

}  // namespace

size_t bytes_for_blocks(const Predictions& predictions) {
  const size_t shape = predictions.format.rotated ? sizeof(Quad) : sizeof(Box<float>);
  return Queue::rounded(sizeof(unsigned) * (predictions.images + 1)) +
         Queue::rounded(sizeof(Candidate) * predictions.images * predictions.rows) +
         Queue::rounded(shape * places_for(predictions)) +
         Queue::rounded(sizeof(int64_t) * places_for(predictions));
}

void detect_in_blocks(Queue& queue, const Predictions& predictions, Outcome outcome) {
  const Batch batch = batch_of(predictions);
  const int64_t rows = int64_t{predictions.images} * predictions.rows;
  unsigned* const counters = queue.zeros<unsigned>(predictions.images + 1);
  const Lists lists{queue.scratch<Candidate>(rows), counters + 1, counters};
  queue.launch_over(list_rows, rows, batch, lists);
  with_shape(predictions, [&](auto shape_rule) {
    using Shape = typename decltype(shape_rule)::Type;
    if constexpr (Kind<Shape>::kGreedy) {
      const Kept<Shape> room{queue.scratch<Shape>(places_for(predictions)),
                             queue.scratch<int64_t>(places_for(predictions)),
                             most_detections(predictions)};
      queue.launch(settle_image<Shape>, predictions.images, kTile, batch, lists, room,
                   shape_rule.rule, outcome);
    }
  });
}

}  // namespace lagfast::cuda
