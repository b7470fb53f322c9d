// What `record` and `run` share: the program after --, the folder that it
// writes to, and the libraries that are loaded into it.
#pragma once

#include "models/formats/recording/Recording.h"
#include "utils/gpufeat/options/SharedOptions.h"

namespace gpufeat {

struct ProgramOptions {
  std::string folder;
  std::vector<std::string> command, parameters;
  bool withoutMpi = false;

  /// Throws for a malformed --param.
  Manifest manifest() const;
};

/// Adds -o, --param and --no-mpi. Where `command` is the one that was asked
/// for, it takes the program off the end of the command line.
void addProgramOptions(CLI::App &command, ProgramOptions &options, int &count,
                       char **arguments, std::function<void()> callback);

/// One line on standard error, which is the program's too.
void say(const std::string &text);

/// Puts `item` before what a list in the environment holds.
void prependTo(const char *variable, const std::string &item);
/// Whether the dynamic linker's lists can name this file or folder.
bool canBePreloaded(const std::string &path);
/// Throws unless the stand-in for CUDA can be.
void requireStandIn();
/// Into every program that this process starts.
void preload(const std::string &library);
/// Makes those programs write their files to `prefix`, MPI calls included.
void recordTo(const std::string &prefix, const ProgramOptions &options);

/// Where the processes wrote nothing worth keeping, it removes their files,
/// which would keep the next attempt out of the folder, and returns true.
bool discardIfEmpty(const Recording &recording, const std::string &prefix);

} // namespace gpufeat
