// Tensor maps and TMA loads, as device/tensor_view.hpp describes them.
#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "conv/divisor.hpp"
#include "emulator/hopper_instructions.hpp"
#include "emulator/mbarrier.hpp"
#include "emulator/swizzle.hpp"

namespace convladder::emulator {
namespace {

constexpr int kMostBox = 256;
constexpr int kMostPixels = 1024;
constexpr int kTargetAlignment = 128;

void demand(bool holds, const char* rule) {
  if (!holds)
    throw Error(ExitCode::kWrong, std::string("the driver would refuse a tensor map: ") + rule);
}

void check_rows(const void* data, int element_bytes, int row_elements) {
  const int row_bytes = element_bytes * row_elements;
  demand(reinterpret_cast<uintptr_t>(data) % kChunkBytes == 0,
         "the tensor must be aligned to 16 bytes");
  demand(element_bytes == 1 || element_bytes == 2, "an element has 1 or 2 bytes");
  demand(row_bytes == 64 || row_bytes == 128, "a row of a copy has 64 or 128 bytes");
}

// Gathers the rows of one copy, and hands them to its barrier.
class Transfer {
 public:
  Transfer(Site site, void* shared, const void* tensor, int element_bytes, int row_elements,
           int rows)
      : block_(Block::current()),
        tensor_(static_cast<const std::byte*>(tensor)),
        element_bytes_(element_bytes),
        row_bytes_(element_bytes * row_elements),
        copy_{site, block_.thread().id, static_cast<std::byte*>(shared),
              std::vector<std::byte>(static_cast<std::size_t>(rows) * row_bytes_)} {}

  // The next row is a run from `first` on, of the line of `length` elements at element `line`.
  void add_row(bool inside, int64_t line, int first, int length) {
    if (first * element_bytes_ % kChunkBytes != 0) {
      block_.fail(copy_.thread, {FaultKind::kMisaligned, copy_.site,
                                 fmt::format("starts a TMA copy at element {}: misaligned, the "
                                             "innermost index must be a multiple of 16 bytes",
                                             first)});
    }
    const int begin = std::max(first, 0);
    const int end = std::min(first + row_bytes_ / element_bytes_, length);
    if (inside && begin < end) {
      const std::byte* from = tensor_ + (line + begin) * element_bytes_;
      read(from, (end - begin) * element_bytes_, filled_ + (begin - first) * element_bytes_);
    }
    filled_ += row_bytes_;
  }

  void start(const void* barrier) {
    const auto& [site, thread, to, data] = copy_;
    const auto bytes = static_cast<int64_t>(data.size());
    const Region& region =
        block_.locate(thread, site, to, bytes, kTargetAlignment, Space::kShared, "writes");
    if (Inspector* inspector = block_.inspector()) {
      inspector->use_shared(thread, site, region, to, bytes, Use::kCopyStart);
      block_.record().count_bulk(site, Access::kGlobalCopy, read_bytes_, sectors_);
      block_.record().count_bulk(site, Access::kSharedStore, bytes,
                                 ceil_div(static_cast<int>(bytes), kWavefrontBytes));
    }
    std::fill_n(to, bytes, kPoison);
    attach_copy(block_, barrier, std::move(copy_));
  }

 private:
  void read(const std::byte* from, int bytes, int offset) {
    block_.locate(copy_.thread, copy_.site, from, bytes, 1, Space::kGlobal, "reads");
    const auto target = reinterpret_cast<uintptr_t>(copy_.to);
    for (int done = 0; done < bytes; done += kChunkBytes) {
      const uintptr_t place = swizzle(target + offset + done, row_bytes_) - target;
      if (place >= copy_.data.size()) return;  // The target is misaligned, which start() reports.
      std::copy_n(from + done, std::min(kChunkBytes, bytes - done), &copy_.data[place]);
    }
    read_bytes_ += bytes;
    sectors_ += ceil_div(static_cast<int>(reinterpret_cast<uintptr_t>(from) % kSectorBytes) + bytes,
                         kSectorBytes);
  }

  Block& block_;
  const std::byte* tensor_;
  int element_bytes_;
  int row_bytes_;
  TmaCopy copy_;
  int filled_ = 0;
  int64_t read_bytes_ = 0;
  int64_t sectors_ = 0;
};

bool within(int index, int size) { return index >= 0 && index < size; }

bool in_frame(int position, Im2colView::Frame frame, int size) {
  return position >= frame.first && position < size + frame.last;
}

}  // namespace

void check_view(const TiledView& view) {
  check_rows(view.data, view.element_bytes, view.axes[0].box);
  for (const TiledView::Axis& axis : view.axes) {
    demand(axis.size > 0, "every size must be positive");
    demand(axis.box > 0 && axis.box <= kMostBox, "a side of the box has 1 to 256 elements");
    demand(&axis == view.axes.data() ||
               (axis.stride >= 0 && axis.stride * view.element_bytes % kChunkBytes == 0),
           "strides must be multiples of 16 bytes");
  }
}

void check_view(const Im2colView& view) {
  check_rows(view.data, view.element_bytes, view.channels);
  demand(view.shape.c * view.element_bytes % kChunkBytes == 0,
         "a pixel must be a multiple of 16 bytes");
  demand(view.pixels > 0 && view.pixels <= kMostPixels, "a copy has 1 to 1024 pixels");
  demand(view.down.expressible() && view.across.expressible() && view.down.stride > 0 &&
             view.across.stride > 0,
         "a frame's corners lie in -128..127, and its stride in 1..8");
  demand(in_frame(view.down.first, view.down, view.shape.h) &&
             in_frame(view.across.first, view.across, view.shape.w),
         "the frame must not be empty");
}

void tma_load(void* shared, const TiledView& view, const void* barrier, const int* corner) {
  const auto& axes = view.axes;
  const int rows = axes[1].box * axes[2].box * axes[3].box * axes[4].box;
  Transfer transfer(CALL_SITE, shared, view.data, view.element_bytes, axes[0].box, rows);
  for (int row = 0; row < rows; ++row) {
    int64_t line = 0;
    bool inside = true;
    int rest = row;
    for (std::size_t axis = 1; axis < axes.size(); ++axis) {
      const int index = corner[axis] + rest % axes[axis].box;
      rest /= axes[axis].box;
      inside &= within(index, axes[axis].size);
      line += index * axes[axis].stride;
    }
    transfer.add_row(inside, line, corner[0], axes[0].size);
  }
  transfer.start(barrier);
}

void tma_load(void* shared, const Im2colView& view, const void* barrier, const Im2colStart& start) {
  const Shape& shape = view.shape;
  auto [image, row, column, channel, down, right] = start;
  if (!in_frame(row, view.down, shape.h) || !in_frame(column, view.across, shape.w) ||
      !within(down, Im2colView::kMaxReach + 1) || !within(right, Im2colView::kMaxReach + 1)) {
    Block& block = Block::current();
    block.fail(block.thread().id,
               {FaultKind::kOutOfBounds, CALL_SITE,
                fmt::format("starts an im2col copy at ({}, {}) with a tap of ({}, {}): out of "
                            "bounds of the frame, or of a tap's reach",
                            row, column, down, right)});
  }
  Transfer transfer(CALL_SITE, shared, view.data, view.element_bytes, view.channels, view.pixels);
  for (int pixel = 0; pixel < view.pixels; ++pixel) {
    const bool inside =
        within(image, shape.n) && within(row + down, shape.h) && within(column + right, shape.w);
    const int64_t line =
        ((int64_t{image} * shape.h + row + down) * shape.w + column + right) * shape.c;
    transfer.add_row(inside, line, channel, shape.c);

    column += view.across.stride;
    if (in_frame(column, view.across, shape.w)) continue;
    column = view.across.first;
    row += view.down.stride;
    if (in_frame(row, view.down, shape.h)) continue;
    row = view.down.first;
    ++image;
  }
  transfer.start(barrier);
}

}  // namespace convladder::emulator
