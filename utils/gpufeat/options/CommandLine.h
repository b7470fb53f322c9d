// Parses a command line, or else completes it for a shell.
#pragma once

namespace CLI {
class App;
} // namespace CLI

namespace gpufeat {

/// Runs the chosen subcommand, or prints help. Throws for a bad command line.
///
/// With GPUFEAT_COMPLETE set it runs nothing, and prints the words that could
/// come next and begin with that variable's text, each with a tab and its
/// description. Where it prints none, the shell offers files.
void runCommandLine(CLI::App &app, int count, char **arguments);

} // namespace gpufeat
