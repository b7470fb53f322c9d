#include "utils/gpufeat/commands/SiteOrLaunch.h"

#include "models/base/Error.h"

namespace gpufeat {
namespace {

void keepKernel(const Query &query, const LaunchOptions &options,
                Answers &answers) {
  std::erase_if(answers.rows, [&](const AnswerRow &row) {
    const auto [report, kernel] = row.answer.found;
    return !kernel || !isNameOf(options.kernel, *kernel) ||
           !(report->source.ends_with(options.source) ||
             kernel->location.file.ends_with(options.source));
  });
  if (std::ranges::none_of(answers.rows, [](const AnswerRow &row) {
        return row.answer.site || row.answer.launch ||
               !row.answer.error.empty();
      }))
    throw Error(
        "{} has no launch site in these reports: give --grid and --block",
        query.answerer()
            .findKernel(options.kernel, options.source)
            .kernel->name);
}

} // namespace

void addSiteOrLaunchOptions(CLI::App &command, AskingOptions &options) {
  addReportArguments(command, options.reports);
  addLaunchOptions(command, options.launch);
  CLI::Option *kernel = command.get_option("--kernel"),
              *grid = command.get_option("--grid"),
              *block = command.get_option("--block");
  kernel->description("Only this kernel's launch sites; with --grid and "
                      "--block, that launch of it");
  kernel->remove_needs(grid);
  kernel->remove_needs(block);
  block->needs(grid->needs(block));
  for (const char *name : {"--shared", "--args"})
    command.get_option(name)->needs(grid);
  addQuestionOptions(command, options.question);
}

Answers askSitesOrLaunch(Query &query, const LaunchOptions &options) {
  if (!options.table.empty() || !options.grid.empty())
    return query.ask(options);
  Answers answers = query.ask({}, {.checks = false});
  if (!options.kernel.empty())
    keepKernel(query, options, answers);
  for (const Report &report : query.reportSet().reports())
    for (const CopySite &copy : report.copies)
      answers.settable.merge(settableNames(copy.expressions));
  Query::reportBadRows(answers);
  Query::reportUnusedOptions({{&query, &answers}});
  return answers;
}

} // namespace gpufeat
