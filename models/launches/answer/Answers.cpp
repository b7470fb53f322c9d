#include "models/launches/answer/Answers.h"

#include "models/formats/launch/Arguments.h"
#include "models/launches/answer/Describe.h"

#include <cassert>

namespace gpufeat {

std::vector<const AnswerRow *> Answers::rowsAt(size_t combination,
                                               size_t device) const {
  assert(combination < combinations.size() && device < deviceCount);
  std::vector<const AnswerRow *> found;
  for (size_t i = combination * deviceCount + device; i < rows.size();
       i += combinations.size() * deviceCount)
    found.push_back(&rows[i]);
  return found;
}

std::vector<std::string> launchColumns() {
  return {"kernel",  "grid_x",  "grid_y",  "grid_z",
          "block_x", "block_y", "block_z", "dynamic_shared_bytes",
          "args"};
}

std::vector<Cell> launchCells(const std::string &kernel, const Answer &answer) {
  const Kernel *found = answer.found.kernel;
  std::vector<Cell> cells = {textCell(found ? found->mangledName : kernel)};
  if (const auto &launch = answer.launch)
    cells.insert(cells.end(), {launch->grid.x, launch->grid.y, launch->grid.z,
                               launch->block.x, launch->block.y,
                               launch->block.z, launch->dynamicSharedBytes,
                               formatArguments(launch->arguments, *found)});
  cells.resize(launchColumns().size());
  return cells;
}

std::vector<std::string> siteColumns() {
  std::vector<std::string> columns = launchColumns();
  columns.insert(columns.begin(), {"source", "line"});
  columns.emplace_back("count");
  return columns;
}

void layOutAsSite(AnswerRow &row, SourceLocation place,
                  const std::string &kernel) {
  place.file = shortPath(place.file);
  // A spreadsheet would take such a path for a formula.
  if (place.file.find_first_of("=+-@") == 0)
    place.file.insert(0, "./");
  row.leading = launchCells(kernel, row.answer);
  row.leading.insert(row.leading.begin(),
                     {place.file, std::uint64_t(place.line)});
  row.leading.push_back(row.answer.count ? Cell(*row.answer.count) : Cell());
  row.location = std::move(place);
}

} // namespace gpufeat
