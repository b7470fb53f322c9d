// Completions come from the definitions that parse, so they cannot go stale.
#include "utils/gpufeat/options/CommandLine.h"

#include "models/base/Error.h"
#include "models/base/Text.h"
#include "models/formats/hardware/Device.h"

#include <CLI/CLI.hpp>

namespace gpufeat {
namespace {

struct Completer {
  std::string_view begun;

  void offer(std::string_view word, std::string_view description = "") const {
    if (word.starts_with(begun))
      fmt::print("{}\t{}\n", word,
                 description.substr(0, description.find('\n')));
  }

  void offerValues(const CLI::Option &option) const {
    // The library shows a choice as TEXT:{one,other}.
    const std::string type = option.get_type_name();
    if (const size_t open = type.find(":{"); open != std::string::npos)
      for (const std::string_view choice :
           splitWords(std::string_view(type).substr(open + 2), ",}"))
        offer(choice);
    else if (type == "GPU")
      for (const Device &device : bundledDevices())
        offer(device.id, device.name);
  }

  void offerAfter(const CLI::App &app, std::span<char *> words) const {
    const CLI::App *command = &app;
    const auto subcommands = app.get_subcommands({});
    for (const CLI::App *subcommand : subcommands)
      if (!words.empty() && subcommand->get_name() == words.front())
        command = subcommand;
    const CLI::Option *last = !words.empty() && words.back()[0] == '-'
                                  ? command->get_option_no_throw(words.back())
                                  : nullptr;
    if (last && last->get_items_expected_max() > 0)
      offerValues(*last);
    else if (begun.starts_with('-'))
      for (const CLI::Option *option : command->get_options())
        for (const std::string &name : option->get_lnames())
          offer("--" + name, option->get_description());
    else if (words.empty())
      for (const CLI::App *subcommand : subcommands)
        offer(subcommand->get_name(), subcommand->get_description());
  }
};

} // namespace

void runCommandLine(CLI::App &app, int count, char **arguments) {
  if (const char *begun = std::getenv("GPUFEAT_COMPLETE"))
    return Completer{begun}.offerAfter(app, {arguments + 1, arguments + count});
  try {
    app.parse(count, arguments);
  } catch (const CLI::Success &request) {
    app.exit(request);
    return;
  } catch (const CLI::ParseError &error) {
    throw Error("{} (see --help)", error.what());
  }
  if (app.get_subcommands().empty())
    throw Error("no command was given\n{}", app.help());
}

} // namespace gpufeat
