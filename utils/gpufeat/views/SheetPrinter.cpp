// Prints a sheet as aligned text, JSON, CSV or Markdown.
#include "utils/gpufeat/views/SheetPrinter.h"

#include "models/base/Json.h"
#include "models/base/Text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace gpufeat {
namespace {

/// One long template name should not push every row apart.
constexpr size_t kMaxAlignedWidth = 48;

/// Users' text must not move a terminal's cursor or end a table's row.
std::string withoutControls(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return text;
}

size_t widthOf(const std::string &text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
}

struct Rendered {
  std::string head, rows;
};

Rendered renderText(const Sheet &sheet) {
  std::vector<std::vector<std::string>> lines = {sheet.columns};
  for (const Sheet::Row &row : sheet.rows)
    lines.push_back(textsOf(row));
  std::vector<size_t> widths(sheet.columns.size());
  for (const auto &line : lines)
    for (size_t i = 0; i < line.size(); ++i)
      if (const size_t width = widthOf(line[i]); width <= kMaxAlignedWidth)
        widths[i] = std::max(widths[i], width);

  Rendered rendered;
  if (!sheet.title.empty())
    rendered.head = withoutControls(sheet.title) + "\n\n";
  for (size_t number = 0; number < lines.size(); ++number) {
    std::string &text = number > 0 ? rendered.rows : rendered.head;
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
  return rendered;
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

Rendered renderMarkdown(const Sheet &sheet) {
  const bool hasNotes = std::ranges::any_of(
      sheet.rows, [](const Sheet::Row &row) { return !row.notes.empty(); });
  const auto line = [&](std::vector<std::string> cells, std::string notes) {
    if (hasNotes)
      cells.push_back(std::move(notes));
    std::ranges::transform(cells, cells.begin(), escapeMarkdown);
    return fmt::format("| {} |\n", fmt::join(cells, " | "));
  };
  std::string head, rows;
  if (!sheet.title.empty())
    head = escapeMarkdown(sheet.title) + "\n\n";
  head += line(sheet.columns, "notes");
  head += line({sheet.columns.size(), "---"}, "---");
  for (const Sheet::Row &row : sheet.rows)
    rows += line(textsOf(row), fmt::to_string(fmt::join(row.notes, "; ")));
  return {std::move(head), std::move(rows)};
}

/// A spreadsheet would work out a cell that starts like a formula. A list of
/// numbers and buffers, as `args` is, names nothing that it could run.
std::string inertLine(std::vector<std::string> cells) {
  const auto isArgument = [](std::string_view word) {
    return word.find_first_of("=(!|") == word.npos &&
           (word.find_first_of("+-@") != 0 || parseNumber(word) ||
            (word[0] == '@' && word.find_first_of("0123456789") == 1));
  };
  for (std::string &cell : cells)
    if (cell.find_first_of("=+-@\t\r") == 0 && cell != "-" &&
        !std::ranges::all_of(splitWords(cell, " "), isArgument))
      cell.insert(0, "'");
  return csvLine(cells);
}

Rendered renderCsv(const Sheet &sheet) {
  std::string rows;
  for (const Sheet::Row &row : sheet.rows)
    rows += inertLine(textsOf(row));
  return {inertLine(sheet.columns), std::move(rows)};
}

std::string jsonOf(const Cell &cell) {
  std::string text = textOf(cell);
  if (!std::holds_alternative<std::string>(cell))
    return text.empty() ? "null" : text;
  return asJson(text);
}

/// One row to a line, so that the output suits grep and diff too.
Rendered renderJson(const Sheet &sheet) {
  std::vector<std::string> keys;
  for (const std::string &column : sheet.columns)
    keys.push_back(jsonOf(column));
  std::string text;
  for (const Sheet::Row &row : sheet.rows) {
    text += &row == sheet.rows.data() ? "\n  {" : ",\n  {";
    for (size_t i = 0; i < row.cells.size(); ++i)
      text +=
          fmt::format("{}{}: {}", i ? ", " : "", keys[i], jsonOf(row.cells[i]));
    text += '}';
  }
  return {fmt::format(R"({{"format": {}, "version": 1, "rows": [)",
                      jsonOf(sheet.kind)),
          std::move(text)};
}

Rendered renderPart(const Sheet &sheet, Format format) {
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

} // namespace

std::string SheetPrinter::print(const Sheet &part, bool continues) {
  Rendered rendered = renderPart(part, format);
  std::string text;
  if (!continues || rendered.head != head)
    text = (hasPrinted() ? "\n" : "") + rendered.head;
  if (format == Format::Json && hasRows && !part.rows.empty())
    text += ',';
  head = std::move(rendered.head);
  hasRows |= !part.rows.empty();
  return std::move(rendered.rows.insert(0, text));
}

std::string SheetPrinter::finish() const {
  return format == Format::Json ? "\n]}\n" : "";
}

std::string render(const Sheet &sheet, Format format) {
  SheetPrinter printer(format);
  return printer.print(sheet) + printer.finish();
}

} // namespace gpufeat
