// What the calls of the CUDA runtime do to host values. They all succeed.
#include "models/formats/launch/TensorMap.h"
#include "models/formats/program/Operation.h"
#include "plugin/host/Interpreter.h"

#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>

namespace gpufeat::sites {
namespace {

using namespace clang;
using enum Operation;

/// `textureAlignment`, to which CUDA pads a row.
constexpr Bits kPitchAlignment = 512;

void allocate(Interpreter &in, Term where, Term bytes, bool onDevice,
              bool managed = false) {
  const Term buffer = in.memory.allocateHeap(bytes);
  in.memory.info(buffer).onDevice = onDevice;
  in.memory.info(buffer).pinned = !onDevice;
  in.memory.info(buffer).managed = managed;
  in.memory.store(where, buffer);
}

void describeDevice(Interpreter &in, const Call &call) {
  const QualType type = call.sources[0]->getType()->getPointeeType();
  for (const Field &field : in.layouts.layoutOf(type).fields)
    if (StringRef name = StringRef(field.path).drop_front();
        byteSize(field.type) > 1 && !name.contains("Texture") &&
        !name.contains("Surface") && !name.starts_with("reserved"))
      in.memory.store(in.terms.advanceBy(call.arguments[0], field.offset),
                      in.terms.device(name, field.type));
}

/// The field of `cudaDeviceProp` that holds the same as an attribute.
std::string propertyOf(Interpreter &in, const Call &call) {
  const MaybeBits value = in.terms.constantOf(call.arguments[1]);
  const EnumDecl *attributes = call.sources[1]->getType()->getAsEnumDecl();
  if (!value || !attributes)
    return "";
  for (const EnumConstantDecl *attribute : attributes->enumerators())
    if (StringRef name = attribute->getName();
        attribute->getInitVal() == *value && name.consume_front("cudaDevAttr"))
      return llvm::StringSwitch<std::string>(name)
          .Case("MaxSharedMemoryPerBlock", "sharedMemPerBlock")
          .Case("MaxSharedMemoryPerBlockOptin", "sharedMemPerBlockOptin")
          .Case("MaxSharedMemoryPerMultiprocessor",
                "sharedMemPerMultiprocessor")
          .Case("MaxRegistersPerBlock", "regsPerBlock")
          .Case("MaxRegistersPerMultiprocessor", "regsPerMultiprocessor")
          .Case("MaxBlocksPerMultiprocessor", "maxBlocksPerMultiProcessor")
          .Case("ComputeCapabilityMajor", "major")
          .Case("ComputeCapabilityMinor", "minor")
          .Case("MaxGridDimX", "maxGridSize[0]")
          .Case("MaxGridDimY", "maxGridSize[1]")
          .Case("MaxGridDimZ", "maxGridSize[2]")
          .Case("MaxBlockDimX", "maxThreadsDim[0]")
          .Case("MaxBlockDimY", "maxThreadsDim[1]")
          .Case("MaxBlockDimZ", "maxThreadsDim[2]")
          .Default(llvm::toLower(name.front()) + name.drop_front().str());
  return "";
}

void setAttribute(Interpreter &in, const Call &call) {
  constexpr Bits kMaxDynamicSharedMemorySize = 8;
  const MaybeBits attribute = in.terms.constantOf(call.arguments[1]);
  if (attribute && attribute != kMaxDynamicSharedMemorySize)
    return;
  in.forEachChoice(call.arguments[0], [&](Term target) {
    const FunctionDecl *kernel = in.memory.info(target).function;
    if (kernel && attribute)
      in.memory.store(in.sharedLimitOf(*kernel),
                      in.terms.convert(call.arguments[2], Scalar::I32));
    else
      in.memory.forget(in.sharedLimits);
  });
}

void advise(Interpreter &in, const Call &call) {
  constexpr Bits kPreferredLocation = 3, kAccessedBy = 5, kOnDevice = 1;
  // A location is a struct that starts with its kind, or a GPU's number.
  const bool isStruct = call.sources[3]->getType()->isRecordType();
  const MaybeBits advice = in.terms.constantOf(call.arguments[2]),
                  place = in.terms.constantOf(
                      isStruct ? in.memory.load(call.arguments[3], Scalar::I32)
                               : call.arguments[3]);
  const bool isGpu = place && (isStruct ? *place == kOnDevice : *place >= 0);
  if (advice == kAccessedBy || (advice == kPreferredLocation && !isGpu))
    in.memory.forEachTarget(call.arguments[0], [&](Term buffer, Term) {
      in.memory.info(buffer).mayStayOnHost = true;
    });
}

/// A launch that the runtime or the driver captures runs as often as its graph.
void followCapture(Interpreter &in, StringRef name) {
  if (name.contains("StreamBeginCapture") && !in.captureStart) {
    in.captureStart = in.records.size();
  } else if (name.contains("StreamEndCapture") && in.captureStart) {
    in.repeatUnknown(*in.captureStart, in.memory.here);
    in.captureStart.reset();
  }
}

/// False for a call that needs no model of its own.
bool runtimeCall(Interpreter &in, const Call &call, StringRef name) {
  Memory &memory = in.memory;
  Terms &terms = in.terms;
  const auto &arguments = call.arguments;
  const auto is = [&](std::size_t count,
                      std::initializer_list<StringRef> names) {
    return arguments.size() >= count && llvm::is_contained(names, name);
  };
  name.consume_back("Async");
  name.consume_back("_v2");
  if (is(2, {"Malloc"})) {
    allocate(in, arguments[0], arguments[1], /*onDevice=*/true);
  } else if (is(2, {"MallocManaged", "MallocHost", "HostAlloc"})) {
    allocate(in, arguments[0], arguments[1], /*onDevice=*/false,
             name == "MallocManaged");
  } else if (is(1, {"HostRegister"})) {
    memory.forEachTarget(arguments[0], [&](Term buffer, Term) {
      memory.info(buffer).pinned = true;
    });
  } else if (is(4, {"MallocPitch"})) {
    allocate(in, arguments[0], kNoTerm, /*onDevice=*/true);
    const Term padded =
        terms.binary(Add, arguments[2], terms.constant(kPitchAlignment - 1));
    memory.store(arguments[1],
                 terms.binary(And, padded, terms.constant(-kPitchAlignment)));
  } else if (is(3, {"Memcpy"})) {
    memory.copyBytes(arguments[0], arguments[1], arguments[2]);
  } else if (is(4, {"MemcpyToSymbol"})) {
    memory.copyBytes(terms.advance(arguments[0], arguments[3]), arguments[1],
                     arguments[2]);
  } else if (is(3, {"Memset"})) {
    memory.fill(arguments[0], arguments[2],
                terms.convert(arguments[1], Scalar::U8));
  } else if (is(2, {"HostGetDevicePointer", "GetSymbolAddress"})) {
    memory.store(arguments[0], arguments[1]);
  } else if (is(2, {"GetDeviceProperties"})) {
    describeDevice(in, call);
  } else if (is(3, {"DeviceGetAttribute"})) {
    memory.store(arguments[0], terms.device(propertyOf(in, call), Scalar::I32));
  } else if (is(4, {"MemAdvise"}) && call.sources.size() == arguments.size()) {
    advise(in, call);
  } else if (is(0, {"DeviceReset"})) {
    for (const Term variable : in.deviceVariables)
      memory.forget(variable);
  } else if (is(3, {"FuncSetAttribute"})) {
    setAttribute(in, call);
  } else {
    return is(0, {"Free", "FreeHost", "MemPrefetch", "MemAdvise",
                  "HostUnregister", "EventRecord", "EventSynchronize",
                  "StreamSynchronize", "FuncSetCacheConfig"});
  }
  return true;
}

} // namespace

/// It goes by the arguments, since programs often call it through a pointer
/// that they got from the driver.
bool Interpreter::encodeTensorMap(const Call &call) {
  constexpr std::size_t kArguments = 12, kType = 1, kRank = 2, kBox = 6;
  const CXXRecordDecl *map =
      call.sources.size() == kArguments && call.arguments.size() == kArguments
          ? call.sources[0]->getType()->getPointeeCXXRecordDecl()
          : nullptr;
  if (!map || map->getName() != "CUtensorMap_st")
    return false;
  const auto type = static_cast<std::size_t>(
      terms.constantOf(call.arguments[kType]).value_or(-1));
  const Bits rank = terms.constantOf(call.arguments[kRank]).value_or(0);
  memory.forget(call.arguments[0],
                terms.constant(layouts.sizeOf(
                    call.sources[0]->getType()->getPointeeType())));
  if (type >= TensorMap::kElementBytes.size() || rank < 1 ||
      rank > kMaxTensorRank)
    return true;
  Term bytes =
      terms.constant(Bits{TensorMap::kElementBytes[type]} << 32, Scalar::U64);
  for (Bits axis = 0; axis < rank; ++axis)
    bytes = terms.binary(
        Multiply, bytes,
        terms.convert(
            memory.load(terms.advanceBy(call.arguments[kBox], 4 * axis),
                        Scalar::U32),
            Scalar::U64));
  memory.store(
      call.arguments[0],
      terms.binary(Add, bytes, terms.constant(TensorMap::kMagic, Scalar::U64)));
  return true;
}

Term Interpreter::modelCuda(const Call &call, StringRef name) {
  const auto status = layouts.scalarOf(call.type);
  if (!name.starts_with("cu") || !status || !call.type->isEnumeralType() ||
      call.sources.size() != call.arguments.size() ||
      !context.getSourceManager().isInSystemHeader(
          call.callee->getFirstDecl()->getLocation()))
    return kNoTerm;
  followCapture(*this, name);
  if (name.contains("KernelSetAttribute") || name == "cuFuncSetAttribute")
    memory.forget(sharedLimits);
  const bool polls = name.ends_with("Query");
  if (!name.consume_front("cuda") || !runtimeCall(*this, call, name))
    opaque(call);
  return polls ? terms.unknown(*status) : terms.constant(0, *status);
}

} // namespace gpufeat::sites
