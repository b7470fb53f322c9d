// How `gpufeat run` drives the stand-in for CUDA inside a program. The stand-in
// writes a file for each process, as the recorder does (ProcessFile.h), whose
// path begins with the value of `process_file::kPrefixVariable`.
#pragma once

#include <string_view>

namespace gpufeat::emulation {

// Environment variables. Every path in them is absolute.

/// RUN. Without it, the program was not started by `gpufeat run`.
constexpr const char *kFolderVariable = "GPUFEAT_RUN_FOLDER";
/// A device's name or file, as `--device` takes it. Always set.
constexpr const char *kDeviceVariable = "GPUFEAT_RUN_DEVICE";
/// A model's folder; unset for the bundled model.
constexpr const char *kModelVariable = "GPUFEAT_RUN_MODEL";
/// Seconds that each process may compute, with a decimal point. Always set.
constexpr const char *kBudgetVariable = "GPUFEAT_RUN_BUDGET";
/// Set, to anything, for `--timing-only`.
constexpr const char *kTimingOnlyVariable = "GPUFEAT_RUN_TIMING_ONLY";
/// Reports or folders of them, one a line, whose kernels come before the
/// program's own PTX. Unset for none.
constexpr const char *kReportsVariable = "GPUFEAT_RUN_REPORTS";
/// The CUDA toolkit's folder, which has bin/ptxas. Unset where none was found.
constexpr const char *kToolkitVariable = "GPUFEAT_RUN_TOOLKIT";

/// The folder in RUN, made by the command, that gets the reports of all kernels
/// that were launched. A report must appear whole, by renaming, before its
/// kernel's first record; processes that write the same one use the same name.
constexpr std::string_view kReportsFolder = "reports";

/// A program that cannot go on writes a `process_file::Stopped`, flushes its
/// own output, finishes its file and exits with this. The command says why.
constexpr int kStoppedStatus = 2;

} // namespace gpufeat::emulation
