#include "verify/explanation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

namespace convladder {
namespace {

struct Position {
  int n, p, q, k;
};

Position position_of(const Shape& shape, int64_t index) {
  const auto pixel = static_cast<int>(index / shape.k);
  return {pixel / shape.q() / shape.p(), pixel / shape.q() % shape.p(), pixel % shape.q(),
          static_cast<int>(index % shape.k)};
}

using Flags = std::vector<bool>;  // One for each place along an axis.

int count_of(const Flags& flags) { return static_cast<int>(std::ranges::count(flags, true)); }

// The side of the tiles whose inner borders are all flagged, and nothing else; or 0.
int tile_side(const Flags& flags, int reach) {
  constexpr int kSmallestTile = 4;
  const int size = static_cast<int>(flags.size());
  for (int side = kSmallestTile; side < size; ++side) {
    Flags rest = flags;
    bool every_border = 2 * reach < side;
    for (int border = side; border < size; border += side) {
      const auto first = rest.begin() + std::max(border - reach, 0);
      const auto last = rest.begin() + std::min(border + reach, size);
      every_border &= std::find(first, last, true) != last;
      std::fill(first, last, false);
    }
    if (every_border && count_of(rest) == 0 && count_of(flags) > 1) return side;
  }
  return 0;
}

// "the last 4 rows"; "" for all of them, or for no pattern. `reach` is the filter's, if it has any.
std::string in_words(const Flags& flags, const std::string& noun, int reach = 0) {
  const int size = static_cast<int>(flags.size());
  const int count = count_of(flags);
  if (count == 0 || count == size) return "";
  const auto leading = std::ranges::find(flags, false) - flags.begin();
  const auto trailing = std::find(flags.rbegin(), flags.rend(), false) - flags.rbegin();
  const auto some = [&](int64_t many) {
    return many == 1 ? noun : fmt::format("{} {}s", many, noun);
  };
  if (trailing == count) return "the last " + some(count);
  if (leading == count) return "the first " + some(count);
  if (leading + trailing == count) {
    return fmt::format("the first {} and the last {}", some(leading), some(trailing));
  }
  if (const int side = reach > 0 ? tile_side(flags, reach) : 0; side > 0) {
    return fmt::format("the {}s at the border of each tile of {}", noun, side);
  }
  const auto first = std::ranges::find(flags, true) - flags.begin();
  if (count == 1) return fmt::format("{} {}", noun, first);
  if (std::all_of(flags.begin() + first, flags.begin() + first + count, std::identity())) {
    return fmt::format("{}s {} to {}", noun, first, first + count - 1);
  }
  for (int period = 2; 2 * period <= size; ++period) {
    if (!std::equal(flags.begin() + period, flags.end(), flags.begin())) continue;
    return fmt::format("{} of every {} {}s",
                       std::count(flags.begin(), flags.begin() + period, true), period, noun);
  }
  return "";
}

std::string joined(const std::string& first, const char* word, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : word) + second;
}

// Whole rows and whole columns, as at a ragged edge; or else where some rows cross some columns.
std::string pixels_in_words(const Shape& shape, const Flags& pixels) {
  const int rows = shape.p();
  const int columns = shape.q();
  Flags whole_rows(rows, true);
  Flags whole_columns(columns, true);
  Flags any_rows(rows);
  Flags any_columns(columns);
  for (int i = 0; i < rows * columns; ++i) {
    if (pixels[i]) any_rows[i / columns] = any_columns[i % columns] = true;
    if (!pixels[i]) whole_rows[i / columns] = whole_columns[i % columns] = false;
  }
  bool only_whole = true;
  for (int i = 0; i < rows * columns; ++i) {
    only_whole &= !pixels[i] || whole_rows[i / columns] || whole_columns[i % columns];
  }
  const Flags& in_rows = only_whole ? whole_rows : any_rows;
  const Flags& in_columns = only_whole ? whole_columns : any_columns;
  const std::string down = in_words(in_rows, "row", shape.span_h() / 2);
  const std::string across = in_words(in_columns, "column", shape.span_w() / 2);
  const bool untold =
      (down.empty() && count_of(in_rows) > 0) || (across.empty() && count_of(in_columns) > 0);
  if (only_whole && untold) return "";
  return joined(down, only_whole ? " and in " : " of ", across);
}

// A way of getting the convolution wrong.
struct Mistake {
  bool reads_first_image = false;
  int down = 0;  // The window is off by so much.
  int right = 0;
  bool flips = false;
  bool transposes = false;
  bool reads_across_edges = false;
};

struct Sums {
  double products = 0;
  double squares = 0;
};

Sums sums_at(const Operands& operands, Position at, const Mistake& mistake) {
  const Shape& shape = operands.shape;
  const int taps = shape.r * shape.s;
  const int64_t image = mistake.reads_first_image ? 0 : at.n;
  Sums sums;
  for (int tap = 0; tap < taps; ++tap) {
    const int r = tap / shape.s;
    const int s = tap % shape.s;
    const int y = at.p * shape.stride_h - shape.pad_top + r * shape.dilation_h + mistake.down;
    const int x = at.q * shape.stride_w - shape.pad_left + s * shape.dilation_w + mistake.right;
    const int64_t input = ((image * shape.h + y) * shape.w + x) * shape.c;
    const bool inside = y >= 0 && y < shape.h && x >= 0 && x < shape.w;
    if (!(inside || mistake.reads_across_edges) || input < 0 || input >= shape.input_elements())
      continue;
    const int weights = mistake.flips ? taps - 1 - tap : mistake.transposes ? s * shape.r + r : tap;
    const int64_t filter = (int64_t{at.k} * taps + weights) * shape.c;
    for (int c = 0; c < shape.c; ++c) {
      const double product = double{element(operands.input, operands.dtype, input + c)} *
                             element(operands.filter, operands.dtype, filter + c);
      sums.products += product;
      sums.squares += product * product;
    }
  }
  return sums;
}

// Some of the wrong outputs, evenly spread, on which a guess is tried.
class Probes {
 public:
  Probes(const Operands& operands, std::span<const std::byte> output, const Flags& wrong)
      : operands_(operands), output_(output) {
    constexpr int64_t kMost = 40;
    const int64_t stride = (std::ranges::count(wrong, true) / kMost) | 1;
    for (int64_t i = 0, seen = 0; i < std::ssize(wrong); ++i) {
      if (wrong[i] && seen++ % stride == 0) places_.push_back(i);
    }
  }

  // Fewer could fit a guess by chance.
  [[nodiscard]] bool are_enough() const { return places_.size() >= 4; }

  [[nodiscard]] bool are_filled_with(std::byte poison) const {
    const int bytes = size_of(operands_.dtype);
    return std::ranges::all_of(places_, [&](int64_t i) {
      return std::ranges::count(output_.subspan(i * bytes, bytes), poison) == bytes;
    });
  }

  bool all(const std::function<bool(double got, Sums)>& fits, const Mistake& mistake = {}) const {
    return std::ranges::all_of(places_, [&](int64_t i) {
      return fits(element(output_, operands_.dtype, i),
                  sums_at(operands_, position_of(operands_.shape, i), mistake));
    });
  }

  [[nodiscard]] bool come_from(const Mistake& mistake) const {
    const auto equal = [&](double got, Sums sums) {
      if (operands_.dtype == DType::kInt8)
        return got == static_cast<int8_t>(static_cast<int64_t>(sums.products));
      return std::abs(got - sums.products) <=
             0x1p-9 * (std::abs(sums.products) + std::sqrt(sums.squares));
    };
    return all(equal, mistake);
  }

  // A cast loses at most the whole sum. Whole numbers that are further off, such as an earlier
  // launch's outputs, have another cause, and so have zeros alone.
  [[nodiscard]] bool look_truncated() const {
    constexpr double kSlack = 2;  // Of the squares, since the probes are few.
    double outputs = 0;
    double errors = 0;
    double squares = 0;
    const bool whole = all([&](double got, Sums sums) {
      outputs += std::abs(got);
      errors += (got - sums.products) * (got - sums.products);
      squares += sums.squares;
      return got == std::trunc(got);
    });
    return whole && outputs > 0 && errors <= kSlack * squares;
  }

 private:
  const Operands& operands_;
  std::span<const std::byte> output_;
  std::vector<int64_t> places_;
};

std::string fault_of_arithmetic(const Probes& probes, const Operands& operands, Data data) {
  if (operands.dtype == DType::kInt8) {
    const bool clamped = probes.all(
        [](double got, Sums sums) { return got == std::clamp(sums.products, -128.0, 127.0); });
    return !clamped ? ""
                    : "The sums are saturated at -128 and 127, where they should wrap: cast the "
                      "int sum straight to int8_t, and not by way of half or float.";
  }
  if (probes.all([](double got, Sums) { return std::isnan(got); })) {
    return "A NaN comes from a sum that was never set, from adding to the output as it was found, "
           "or from memory that nobody wrote.";
  }
  if (data != Data::kWide) return "";
  if (probes.look_truncated()) {
    return "They are all whole numbers, so an operand or the sum is cast to an integer.";
  }
  const Shape& shape = operands.shape;
  const double rounding = std::sqrt(1.0 * shape.r * shape.s * shape.c) * 0x1p-10;
  const bool rounded = probes.all([&](double got, Sums sums) {
    return std::abs(got - sums.products) <= rounding * std::sqrt(sums.squares);
  });
  return !rounded ? ""
                  : "The errors have the size of fp16's rounding, as when the sum is kept in fp16: "
                    "widen the operands, sum in float, and round once.";
}

std::string fault_of_indexing(const Probes& probes, const Shape& shape) {
  if (probes.come_from({.reads_first_image = true})) {
    return "They are image 0's outputs, so the input's index lacks the batch offset.";
  }
  if (probes.come_from({.flips = true})) {
    return "The filter is flipped: tap (r, s) goes with the pixel r rows down and s to the right.";
  }
  if (probes.come_from({.transposes = true})) return "The filter's rows and columns are swapped.";
  if (probes.come_from({.reads_across_edges = true})) {
    return "Pixels outside the image are read from the next row or image, and must count as zero.";
  }
  const int reach = std::min(std::max({shape.span_h(), shape.span_w(), 2}), 8);
  for (int down = -reach; down <= reach; ++down) {
    for (int right = -reach; right <= reach; ++right) {
      if ((down == 0 && right == 0) || !probes.come_from({.down = down, .right = right})) continue;
      return fmt::format(
          "Each window is off by {} in rows and {} in columns, so look at the padding, which is {} "
          "above and {} on the left.",
          down, right, shape.pad_top, shape.pad_left);
    }
  }
  return "";
}

}  // namespace

std::string position_in(const Shape& shape, int64_t index) {
  const auto [n, p, q, k] = position_of(shape, index);
  return fmt::format("(n, p, q, k) = ({}, {}, {}, {})", n, p, q, k);
}

std::string where_wrong(const Shape& shape, const std::vector<bool>& wrong) {
  const int area = shape.p() * shape.q();
  Flags images(shape.n);
  Flags pixels(area);
  Flags filters(shape.k);
  auto is_wrong = wrong.begin();
  for (int pixel = 0; pixel < shape.n * area; ++pixel) {
    bool any = false;
    for (int k = 0; k < shape.k; ++k) {
      if (*is_wrong++) filters[k] = any = true;
    }
    if (any) images[pixel / area] = pixels[pixel % area] = true;
  }
  const auto in = [](const std::string& place) { return place.empty() ? "" : "in " + place; };
  const auto first = std::ranges::find(images, true) - images.begin();
  const std::string batch = first > 0 && first + count_of(images) == shape.n
                                ? fmt::format("from image {} on", first)
                                : in(in_words(images, "image"));
  return joined(joined(in(pixels_in_words(shape, pixels)), ", ", in(in_words(filters, "filter"))),
                ", ", batch);
}

std::string likely_cause(const Operands& operands, Data data, std::span<const std::byte> output,
                         const std::vector<bool>& wrong, std::span<const std::byte> poisons) {
  const Probes probes(operands, output, wrong);
  if (std::ranges::any_of(poisons, [&](std::byte each) { return probes.are_filled_with(each); })) {
    return std::ranges::count(wrong, false) == 0
               ? "Nothing was written at all."
               : "They were never written: is the grid rounded up, and does each bounds test let "
                 "the last one through?";
  }
  if (!probes.are_enough()) return "";
  const std::string arithmetic = fault_of_arithmetic(probes, operands, data);
  return arithmetic.empty() ? fault_of_indexing(probes, operands.shape) : arithmetic;
}

}  // namespace convladder
