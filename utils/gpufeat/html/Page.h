// An offline HTML page, built from the top down. Every string given to it is
// shown as text, never as markup.
#pragma once

#include "models/base/Sheet.h"
#include "utils/gpufeat/html/Plot.h"

namespace gpufeat {

/// A headline number: {"Total time", "4.5 ms", "4.1 to 5.2 ms"}.
struct Figure {
  std::string label, value, detail;
};

struct ListingLine {
  unsigned number = 0;
  std::string text;
  double share = 0;               ///< Up to 1, drawn as a bar beside the line.
  std::vector<std::string> notes; ///< Below the line.
  std::string remark;             ///< Between its share and its text.
};

class Page {
public:
  /// `anchor` is what links to this page say, once it is one of some choices.
  explicit Page(std::string title, std::string anchor = "")
      : title(std::move(title)), anchor(std::move(anchor)) {}

  void addHeading(std::string_view text);
  void addText(std::string_view paragraph);
  void addList(const std::vector<std::string> &items);
  void addFigures(const std::vector<Figure> &figures);
  /// Sorts by any column; "3 ms", "12%" and "4 KiB" sort as amounts. A long one
  /// gets pages and a filter. `links` has an anchor for each row, or none.
  void addTable(const Sheet &sheet, const std::vector<std::string> &links = {});
  /// Plots that follow each other stand side by side where there is room.
  void addPlot(const Plot &plot);
  void addListing(std::string_view file, const std::vector<ListingLine> &lines);
  /// Shows one of these at a time, chosen by its title or through a link. The
  /// browser lays out only that one, so there may be thousands.
  void addChoices(const std::vector<Page> &choices);

  std::string html() const;

private:
  void add(std::string_view block);
  std::string json() const;

  std::string title, anchor;
  std::string blocks; ///< JSON objects, separated by commas.
};

} // namespace gpufeat
