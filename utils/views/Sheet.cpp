// Prints a sheet as aligned text, JSON, CSV or Markdown.
#include "utils/views/Sheet.h"

#include "models/table/Table.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace gpufeat {
namespace {

/// One long template name should not push every row apart.
constexpr size_t MaxAlignedWidth = 48;

struct CellText {
  std::string operator()(std::monostate) const { return ""; }
  std::string operator()(const std::string &text) const { return text; }
  std::string operator()(double value) const {
    if (!std::isfinite(value))
      return "";
    return value == std::floor(value) || std::abs(value) >= 1e6
               ? fmt::format("{:.0f}", value)
               : fmt::format("{:.6g}", value);
  }
  std::string operator()(auto value) const { return fmt::to_string(value); }
};

/// Users' text must not move a terminal's cursor or end a table's row.
std::string withoutControls(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return text;
}

size_t widthOf(const std::string &text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
}

std::string renderText(const Sheet &sheet) {
  std::vector<std::vector<std::string>> lines = {sheet.columns};
  for (const Sheet::Row &row : sheet.rows)
    lines.push_back(textsOf(row));
  std::vector<size_t> widths(sheet.columns.size());
  for (const auto &line : lines)
    for (size_t i = 0; i < line.size(); ++i)
      if (const size_t width = widthOf(line[i]); width <= MaxAlignedWidth)
        widths[i] = std::max(widths[i], width);

  std::string text;
  if (!sheet.title.empty())
    text = withoutControls(sheet.title) + "\n\n";
  for (size_t number = 0; number < lines.size(); ++number) {
    for (size_t i = 0; i < lines[number].size(); ++i) {
      const std::string &cell = lines[number][i];
      text += withoutControls(cell);
      text.append(2 + widths[i] - std::min(widths[i], widthOf(cell)), ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
    if (number > 0)
      for (const std::string &note : sheet.rows[number - 1].notes)
        text += fmt::format("    {}\n", withoutControls(note));
  }
  return text;
}

std::string escapeMarkdown(const std::string &text) {
  std::string escaped;
  for (const char c : withoutControls(text)) {
    if (std::string_view("\\`*_[]<>|&~$#@").find(c) != std::string_view::npos)
      escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string renderMarkdown(const Sheet &sheet) {
  const bool hasNotes = std::ranges::any_of(
      sheet.rows, [](const Sheet::Row &row) { return !row.notes.empty(); });
  const auto line = [&](std::vector<std::string> cells, std::string notes) {
    if (hasNotes)
      cells.push_back(std::move(notes));
    std::ranges::transform(cells, cells.begin(), escapeMarkdown);
    return fmt::format("| {} |\n", fmt::join(cells, " | "));
  };
  std::string text;
  if (!sheet.title.empty())
    text = escapeMarkdown(sheet.title) + "\n\n";
  text += line(sheet.columns, "notes");
  text += line({sheet.columns.size(), "---"}, "---");
  for (const Sheet::Row &row : sheet.rows)
    text += line(textsOf(row), fmt::to_string(fmt::join(row.notes, "; ")));
  return text;
}

std::string renderCsv(const Sheet &sheet) {
  std::string text = csvLine(sheet.columns);
  for (const Sheet::Row &row : sheet.rows)
    text += csvLine(textsOf(row));
  return text;
}

std::string jsonOf(const Cell &cell) {
  std::string text = std::visit(CellText(), cell);
  if (!std::holds_alternative<std::string>(cell))
    return text.empty() ? "null" : text;
  return nlohmann::json(text).dump(-1, ' ', false,
                                   nlohmann::json::error_handler_t::replace);
}

/// One row to a line, so that the output suits grep and diff too.
std::string renderJson(const Sheet &sheet) {
  std::vector<std::string> keys;
  for (const std::string &column : sheet.columns)
    keys.push_back(jsonOf(column));
  std::string text = fmt::format(R"({{"format": {}, "version": 1, "rows": [)",
                                 jsonOf(sheet.kind));
  for (const Sheet::Row &row : sheet.rows) {
    text += &row == sheet.rows.data() ? "\n  {" : ",\n  {";
    for (size_t i = 0; i < row.cells.size(); ++i)
      text +=
          fmt::format("{}{}: {}", i ? ", " : "", keys[i], jsonOf(row.cells[i]));
    text += '}';
  }
  return text + "\n]}\n";
}

} // namespace

std::vector<std::string> textsOf(const Sheet::Row &row) {
  std::vector<std::string> texts;
  for (const Cell &cell : row.cells)
    texts.push_back(std::visit(CellText(), cell));
  return texts;
}

std::string render(const Sheet &sheet, Format format) {
  switch (format) {
  case Format::Json:
    return renderJson(sheet);
  case Format::Csv:
    return renderCsv(sheet);
  case Format::Markdown:
    return renderMarkdown(sheet);
  case Format::Text:
    break;
  }
  return renderText(sheet);
}

} // namespace gpufeat
