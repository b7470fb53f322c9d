// What a plot shows: its axes and its named series. It says nothing of how a
// plot is drawn.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gpufeat {

/// A line across the plot at one value of an axis.
struct Mark {
  double value = 0;
  std::string label;
};

struct Axis {
  std::string title;
  bool logarithmic = false;
  bool isTime = false; ///< Values are microseconds, shown as "4.5 ms".
  /// Unless this is empty, values on the axis are indices into it.
  std::vector<std::string> categories;
  std::vector<Mark> marks;
};

struct Point {
  double x = 0, y = 0; ///< One that is not finite leaves a gap in a line.
  /// The range of y, or of x where y has categories: a band around a line,
  /// whiskers elsewhere. None unless `low < high`.
  double low = 0, high = 0;
  std::string note;  ///< Shown under the pointer. May have several lines.
  std::string link;  ///< The anchor of the choice that a click shows.
  double weight = 0; ///< Up to 1, for the largest marker.
  std::string label; ///< At the end of a bar.
};

struct Series {
  enum class Style : std::uint8_t {
    Line,
    LineAndPoints,
    Dashed,
    Points, ///< Filled. By convention, what is predicted.
    Rings,  ///< Open. By convention, what is measured.
    Bars,   ///< Along the axis that has no categories.
    Guide,  ///< A grey line with its name on it, and not in the legend.
    Path,   ///< A thin line through small points that grow along it.
  };

  /// Series of one name share a colour and an entry in the legend.
  std::string name;
  Style style = Style::Line;
  std::vector<Point> points;
  /// An index into the palette. Default: the next one for each new name.
  std::optional<unsigned> colour;
};

struct Plot {
  std::string title;
  Axis x, y;
  std::vector<Series> series;
};

} // namespace gpufeat
