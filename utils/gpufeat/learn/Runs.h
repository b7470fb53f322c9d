// The user's recordings and tables of measured launches, as samples.
#pragma once

#include "models/training/fit/Samples.h"
#include "utils/gpufeat/query/LaunchInput.h"

#include <map>

namespace gpufeat {

class Runs {
public:
  /// Each path is a recording, a launch table with `measured_us`, a model,
  /// which gives the launches that it learned from, or reports. `device`, where
  /// given, is the GPU of them all. Throws for a bad one.
  Runs(const std::vector<std::string> &paths, const std::string &device);

  bool empty() const { return runs.empty(); }

  /// Kernels are looked for in the reports among the paths. Without any, they
  /// are looked for beside the run, beside its program, in the current folder
  /// and in `corpus`. The samples borrow from this object. Throws for a run of
  /// which nothing can be used.
  std::vector<Sample> samples(const ReportSet &corpus);

  /// The launches that `samples` used, for the model to keep.
  std::vector<Model::Lesson> lessons;

private:
  struct Run {
    std::string path;
    LaunchInput input;
    /// A model's launches bring their own.
    std::shared_ptr<const ReportSet> reports;
    std::shared_ptr<const Device> device;
  };
  struct Row;

  void addLessonsOf(const std::string &model);
  void keep(const std::vector<Row> &rows);
  /// Null where none of the usual places has any of its kernels.
  const ReportSet *reportsFor(const Run &run);
  const Device &deviceOf(std::string_view gpu, const Kernel &kernel);
  std::vector<Row> usableRows(const Run &run, const ReportSet &reports);

  std::vector<Run> runs;
  std::vector<std::filesystem::path> reportPaths;
  std::map<std::vector<std::filesystem::path>, ReportSet> loaded;
  std::optional<Device> givenDevice;
};

} // namespace gpufeat
