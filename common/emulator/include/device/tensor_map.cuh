// The emulator's twin of device/tensor_map.cuh. A map simply holds its view.
#pragma once

#include "device/tensor_view.hpp"
#include "emulator/hopper_instructions.hpp"

namespace convladder {

struct TensorMap {
  TiledView tiled;  // One of the two has no data.
  Im2colView im2col;
};

inline TensorMap tensor_map(const TiledView& view) {
  emulator::check_view(view);
  return {view, {}};
}

inline TensorMap tensor_map(const Im2colView& view) {
  emulator::check_view(view);
  return {{}, view};
}

}  // namespace convladder
