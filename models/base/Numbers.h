// Numbers as spreadsheets write them: with a decimal comma or a decimal point,
// and with their thousands grouped.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpufeat {

/// `text` without grouping and with a decimal point; nothing where it is no
/// number with that decimal `mark`.
std::optional<std::string> plainNumber(std::string_view text, char mark);

} // namespace gpufeat
