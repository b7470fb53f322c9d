// Parses JSON and CBOR within limits that the library does not set, so that no
// file can overflow the stack or fill the memory.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string_view>

namespace gpufeat {

/// Both throw `Error` past a limit, and the library's exception for damage.
nlohmann::json parseJson(std::string_view text);
nlohmann::json parseCbor(std::string_view bytes);

} // namespace gpufeat
