// The places in the host code that launch a kernel, copy data or call a
// library, with all that the compiler could tell about them.
#pragma once

#include "models/formats/program/SourceLocation.h"
#include "models/formats/report/CopyRoute.h"
#include "models/formats/report/Expression.h"

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <set>

namespace gpufeat {

struct HostLoop {
  Term counter = 0; ///< A variable that runs from 0 to `trips` - 1.
  Term trips = 0;
  SourceLocation location;
};

struct HostBranch {
  Term condition = 0;
  SourceLocation location;
};

/// A scalar argument, or one scalar inside a by-value struct.
struct ArgumentPiece {
  unsigned parameter = 0, offset = 0;
  Term value = 0;
};

/// What the host put into a buffer that the kernel receives.
struct HostFill {
  unsigned parameter = 0, offset = 0;
  std::string variable; ///< Mangled; set for a __constant__ or __device__ one.
  Term index = 0;       ///< The variable that `element` is a function of.
  Term element = 0, elements = 0;
  Term valid = 0; ///< Whether the fill covers the buffer.
  SourceLocation location;
};

/// One scalar that the host put into a struct or a variable on the GPU.
struct HostField {
  unsigned parameter = 0, offset = 0; ///< Of the pointer to the struct...
  std::string variable;               ///< ...unless it is this variable.
  unsigned place = 0;                 ///< In the struct, in bytes.
  Term value = 0;
};

/// A larger struct is a table.
constexpr unsigned kMaxFieldPlace = 4096;

/// One chain of calls that leads to a place in the host code.
struct HostPath {
  std::vector<HostLoop> loops; ///< Outermost first.
  std::vector<HostBranch> branches;
  /// The function that the chain starts in, where that is not `main`.
  std::string entry;
};

/// A path to a launch, with what it launches.
struct SitePath : HostPath {
  std::array<Term, 3> grid{}, block{};
  Term sharedBytes = 0;
  std::vector<ArgumentPiece> arguments;
  std::vector<HostFill> fills;
  std::vector<HostField> fields;
  std::vector<Term> cluster; ///< Three, where the launch's attributes give one.
  bool cooperative = false;
  /// The dynamic shared memory that `cudaFuncSetAttribute` has allowed by then,
  /// or 0 before any such call. Empty where the file has none for the kernel.
  std::optional<Term> sharedLimit;
  /// Of the device memory that the arguments point into, where sizes are known.
  std::optional<Term> allocatedBytes;
};

/// How a place may be reached other than by its paths.
struct OtherCallers {
  /// The functions that lead to it and that other files can call, mangled.
  std::set<std::string> symbols;
  /// Each says in words what its count leaves out.
  std::set<std::string> doubts;
};

struct LaunchSite {
  /// Mangled as on the device, but without the `__intern__…` suffix that
  /// -fgpu-rdc gives a static kernel. Empty where the kernel is chosen at run
  /// time from outside the file.
  std::string kernel;
  std::string kernelName; ///< Readable, for a kernel defined in another file.
  SourceLocation location;
  Expressions expressions;
  std::vector<SitePath> paths; ///< In program order; none for dead code.
  /// Nothing in its file lets the kernel have more shared memory than usual.
  bool lacksOptIn = false;
  OtherCallers others;
};

struct CopyPath : HostPath {
  Term bytes = 0;
};

/// A place that copies between the host and the GPU.
struct CopySite {
  SourceLocation location;
  CopyRoute route;
  Expressions expressions;
  std::vector<CopyPath> paths;
};

struct CallPath : HostPath {
  Term flops = 0; ///< 0 where they are not known.
};

/// A call of a library that launches kernels of its own.
struct LibraryCall {
  SourceLocation location;
  std::string callee;
  /// For a matrix product: "fp32", "fp64" or "tensor".
  std::string arithmetic;
  Expressions expressions;
  std::vector<CallPath> paths;
  OtherCallers others;
};

void to_json(nlohmann::json &json, const LibraryCall &call);
/// Throws as for a launch site.
void from_json(const nlohmann::json &json, LibraryCall &call);

void to_json(nlohmann::json &json, const CopySite &site);
/// Throws as for a launch site.
void from_json(const nlohmann::json &json, CopySite &site);

void to_json(nlohmann::json &json, const LaunchSite &site);
/// Throws for a site that could not be bound safely.
void from_json(const nlohmann::json &json, LaunchSite &site);

} // namespace gpufeat
