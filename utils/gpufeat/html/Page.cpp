// A page is its contents as JSON, with the scripts that lay them out in the
// browser.
#include "utils/gpufeat/html/Page.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <array>

// Defines `name` as the text of a file, which the assembler reads.
#define GPUFEAT_EMBED(name, path)                                              \
  asm(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n"                \
      ".byte 0\n.popsection");                                                 \
  extern "C" [[gnu::visibility("hidden")]] const char(name)[]

GPUFEAT_EMBED(kPlotly, GPUFEAT_PLOTLY);
GPUFEAT_EMBED(kFrame, GPUFEAT_HTML_DIR "/page.html");
GPUFEAT_EMBED(kStyle, GPUFEAT_HTML_DIR "/page.css");
GPUFEAT_EMBED(kPageScript, GPUFEAT_HTML_DIR "/page.js");
GPUFEAT_EMBED(kTableScript, GPUFEAT_HTML_DIR "/table.js");
GPUFEAT_EMBED(kPlotScript, GPUFEAT_HTML_DIR "/plot.js");

namespace gpufeat {
namespace {

using Json = nlohmann::json;

constexpr std::array kStyleNames{"line",  "lineAndPoints", "dashed", "points",
                                 "rings", "bars",          "guide",  "path"};

/// Without `<`, nothing in it can end the script element that holds it.
std::string inertText(const Json &json) {
  std::string text;
  for (const char c : json.dump(-1, ' ', false, Json::error_handler_t::replace))
    if (c == '<')
      text += "\\u003c";
    else
      text += c;
  return text;
}

Json jsonOf(const Axis &axis) {
  Json marks = Json::array();
  for (const Mark &mark : axis.marks)
    marks.push_back({{"value", mark.value}, {"label", mark.label}});
  return {{"title", axis.title},
          {"logarithmic", axis.logarithmic},
          {"isTime", axis.isTime},
          {"categories", axis.categories},
          {"marks", std::move(marks)}};
}

Json jsonOf(const Point &point) {
  Json json = {{"x", point.x}, {"y", point.y}};
  if (point.low < point.high) {
    json["low"] = point.low;
    json["high"] = point.high;
  }
  if (!point.note.empty())
    json["note"] = point.note;
  if (!point.link.empty())
    json["link"] = point.link;
  if (!point.label.empty())
    json["label"] = point.label;
  if (point.weight > 0)
    json["weight"] = point.weight;
  return json;
}

Json jsonOf(const Series &series) {
  Json json = {{"name", series.name},
               {"style", kStyleNames[static_cast<size_t>(series.style)]},
               {"points", Json::array()}};
  for (const Point &point : series.points)
    json["points"].push_back(jsonOf(point));
  if (series.colour)
    json["colour"] = *series.colour;
  return json;
}

} // namespace

void Page::add(std::string_view block) {
  blocks += blocks.empty() ? "\n" : ",\n";
  blocks += block;
}

void Page::addHeading(std::string_view text) {
  add(inertText({{"kind", "heading"}, {"text", text}}));
}

void Page::addText(std::string_view paragraph) {
  add(inertText({{"kind", "text"}, {"text", paragraph}}));
}

void Page::addList(const std::vector<std::string> &items) {
  add(inertText({{"kind", "list"}, {"items", items}}));
}

void Page::addFigures(const std::vector<Figure> &figures) {
  Json all = Json::array();
  for (const auto &[label, value, detail] : figures)
    all.push_back({{"label", label}, {"value", value}, {"detail", detail}});
  add(inertText({{"kind", "figures"}, {"figures", std::move(all)}}));
}

void Page::addTable(const Sheet &sheet, const std::vector<std::string> &links) {
  Json rows = Json::array();
  for (const Sheet::Row &row : sheet.rows) {
    Json json = {{"cells", textsOf(row)}, {"notes", row.notes}};
    if (rows.size() < links.size())
      json["link"] = links[rows.size()];
    rows.push_back(std::move(json));
  }
  add(inertText({{"kind", "table"},
                 {"title", sheet.title},
                 {"columns", sheet.columns},
                 {"rows", std::move(rows)}}));
}

void Page::addPlot(const Plot &plot) {
  Json series = Json::array();
  for (const Series &each : plot.series)
    series.push_back(jsonOf(each));
  add(inertText({{"kind", "plot"},
                 {"title", plot.title},
                 {"x", jsonOf(plot.x)},
                 {"y", jsonOf(plot.y)},
                 {"series", std::move(series)}}));
}

void Page::addListing(std::string_view file,
                      const std::vector<ListingLine> &lines) {
  Json all = Json::array();
  for (const auto &[number, text, share, notes, remark] : lines)
    all.push_back({number, text, share, notes, remark});
  add(inertText(
      {{"kind", "listing"}, {"file", file}, {"lines", std::move(all)}}));
}

void Page::addChoices(const std::vector<Page> &choices) {
  std::string pages;
  for (const Page &choice : choices)
    pages += (pages.empty() ? "\n" : ",\n") + choice.json();
  add(fmt::format(R"({{"kind":"choices","pages":[{}]}})", pages));
}

std::string Page::json() const {
  return fmt::format(R"({{"title":{},"anchor":{},"blocks":[{}]}})",
                     inertText(title), inertText(anchor), blocks);
}

std::string Page::html() const {
  return fmt::format(
      fmt::runtime(kFrame), fmt::arg("style", &kStyle[0]),
      fmt::arg("contents", json()), fmt::arg("plotly", &kPlotly[0]),
      fmt::arg("table", &kTableScript[0]), fmt::arg("plot", &kPlotScript[0]),
      fmt::arg("page", &kPageScript[0]));
}

} // namespace gpufeat
