// All that is known about one translation unit, and its file format.
#pragma once

#include "models/formats/program/Kernel.h"
#include "models/formats/report/LaunchSite.h"

#include <filesystem>
#include <string_view>

namespace gpufeat {

/// A hint from the build or from the file beside the source, as it was written.
struct StoredHint {
  std::string text;
  std::string origin; ///< For the user: "k.cu.hints:3".
  /// The contents of the file that `text` names, if it names one.
  std::vector<std::uint8_t> file;
};

/// A file that lines of kernels lie in.
struct SourceFile {
  std::string name; ///< As locations have it.
  std::string path, digest;
};

struct OpenAcc;

struct Report {
  std::string source; ///< An absolute path.
  /// Each kernel once for each architecture that it was compiled for.
  std::vector<Kernel> kernels;
  std::vector<LaunchSite> sites;
  std::vector<NamedBuffer> variables; ///< __constant__ and __device__ ones.
  std::vector<StoredHint> hints;
  /// Those that kernels of other files can call, each described like a kernel.
  std::vector<Kernel> deviceFunctions;
  std::shared_ptr<const OpenAcc> openAcc; ///< Null for CUDA.
  std::vector<SourceFile> sourceFiles;
  std::vector<CopySite> copies;
  /// What is missing from it or doubtful, to be said with each of its answers.
  std::vector<std::string> notes;
  std::vector<LibraryCall> libraryCalls;
  /// The __constant__ and __device__ variables that host code names, mangled.
  std::vector<std::string> variablesOfHost;
  /// The host functions that it uses and leaves to other files, mangled.
  std::set<std::string> hostImports;
  /// Whether host code copies or sets GPU memory, also within the GPU.
  bool movesData = false;
};

/// Moves over all that the host code tells.
void takeHostCode(Report &report, Report &from);

constexpr std::string_view kReportSuffix = ".gpufeat.json";

std::string serializeReport(const Report &report);
/// Throws for text that is not a whole report of a known version.
Report parseReport(std::string_view text);

void saveReport(const Report &report, const std::filesystem::path &path);
Report loadReport(const std::filesystem::path &path);

} // namespace gpufeat
