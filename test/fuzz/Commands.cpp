// A compile_commands.json, or else a response file; the flags are read as
// nvcc's and as Clang's.
#include "test/fuzz/Fuzz.h"
#include "utils/gpufeat/compile/Flags.h"

void gpufeat::fuzz(std::string_view input) {
  const std::filesystem::path file = scratchFile("input", input);
  std::vector<std::string> errors;
  std::vector<CompileCommand> commands{{"k.cu", file.parent_path()}};
  if (input.starts_with('['))
    commands = readCompileCommands(file, errors, errors);
  else if (input.find('/') != std::string_view::npos)
    // A response file could name one outside the scratch folder.
    commands[0].flags = splitCommandLine(input);
  else
    commands[0].flags = expandResponseFiles(
        {.directory = file.parent_path(), .flags = {"@input"}});
  for (const CompileCommand &command : commands) {
    hasNvccOnlyFlag(command.flags);
    translateClangFlags(command.flags, command);
    translateNvccFlags(command.flags, command);
  }
}
