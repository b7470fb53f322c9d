// What the stand-in leaves in the run's folder: the process's file, and a
// report for each kernel that was launched.
#pragma once

#include "models/emulator/gpu/Gpu.h"
#include "runtime/log/Log.h"
#include "runtime/modules/Module.h"

#include <chrono>

namespace gpufeat::standin {

namespace file = process_file;

class Journal {
public:
  Journal(std::filesystem::path folder, const char *prefix,
          const emulator::Gpu &gpu);

  /// `node` is 0 outside a graph.
  void addLaunch(const CudaFunction &function, const Launch &launch,
                 const emulator::Outcome &outcome, file::Interval interval,
                 std::uint64_t node);
  /// For a launch that has no time.
  void addFault(std::string_view cause);
  void addCopy(const file::Copy &copy);
  void addStop(file::Stopped::Reason reason, std::string_view cause);

  /// Writes what has gathered, unless that would take more than a small share
  /// of the time. A program that crashes loses what is not written.
  void flushSoon();
  void finish();

private:
  std::uint32_t idOf(const std::string &text);
  void saveOnce(const CudaFunction &function);
  std::string describeArguments(const Launch &launch) const;
  void addComputing();

  const std::filesystem::path folder;
  const emulator::Gpu &gpu;
  recorder::Log log;
  std::unordered_map<std::string, std::uint32_t> names;
  std::unordered_set<const CudaFunction *> saved;
  std::uint32_t calls = 0;
  std::uint64_t millisecondsSpent = 0;
  bool isFlushed = false, isFinished = false;
  std::chrono::steady_clock::time_point nextFlush;
};

} // namespace gpufeat::standin
