// What the instructions for textures and for surfaces share.
#pragma once

#include "models/emulator/instructions/Copies.h"
#include "models/emulator/memory/Texture.h"

namespace gpufeat::emulator::tiles {

/// What an instruction's word such as "a2d" says of its coordinates. They
/// follow the handle, and begin with the layer if there is one.
struct Geometry {
  unsigned axes = 0;
  bool isLayered = false, isCube = false;

  /// Empty for multisampled textures, and where the first operand is not a
  /// handle with its coordinates, such as one that also names a sampler.
  static std::optional<Geometry> of(const Mnemonic &name,
                                    const Program::ExactForm &form);
};

/// The texture or surface that a lane's first operand names.
const Texture &textureOf(const WarpStep &step, unsigned lane);

/// suld, sust and sured.
Decoded decodeSurface(const Mnemonic &name, const Program::ExactForm &form);

} // namespace gpufeat::emulator::tiles
