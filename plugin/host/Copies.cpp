// Recognises the forms of cudaMemcpy that cross the link.
#include "plugin/host/Copies.h"

#include "plugin/host/Interpreter.h"

#include <clang/Basic/SourceManager.h>

namespace gpufeat {
namespace {

constexpr llvm::StringRef kPrefix = "cudaMemcpy";

/// The values of `cudaMemcpyKind` that may cross the bus.
enum Kind : std::uint8_t { HostToDevice = 1, DeviceToHost = 2, Inferred = 4 };

} // namespace

void sites::recordCopy(Interpreter &in, const Call &call) {
  llvm::StringRef name = call.callee ? plainName(call.callee) : "";
  if (!name.consume_front(kPrefix) || !in.context.getLangOpts().CUDA ||
      in.code.functions.contains(call.callee->getDefinition()) ||
      !in.memory.state.alive)
    return;
  name.consume_back("Async");
  const bool rows = name == "2D",
             ofSymbol = name == "ToSymbol" || name == "FromSymbol";
  const unsigned kindAt = rows ? 6 : ofSymbol ? 4 : 3;
  if ((!name.empty() && !rows && !ofSymbol) || call.arguments.size() <= kindAt)
    return;
  Terms &terms = in.terms;
  const auto bufferAt = [&](unsigned index) {
    const Term buffer = terms.split(call.arguments[index]).first;
    return buffer ? in.memory.info(buffer) : BufferInfo{};
  };
  const BufferInfo to = bufferAt(0), from = bufferAt(rows ? 2 : 1);
  const MaybeBits kind = terms.constantOf(call.arguments[kindAt]);
  if (kind != HostToDevice && kind != DeviceToHost &&
      (kind != Inferred || to.onDevice == from.onDevice))
    return;
  const Term bytes = rows ? terms.binary(Operation::Multiply, call.arguments[4],
                                         call.arguments[5])
                          : call.arguments[2];
  in.records.push_back({.call = call.expression,
                        .guard = in.memory.state.guard,
                        .values = {bytes},
                        .incidental = true,
                        .copy = CopyRoute{kind == HostToDevice ||
                                              (kind == Inferred && to.onDevice),
                                          to.pinned || from.pinned}});
}

} // namespace gpufeat
