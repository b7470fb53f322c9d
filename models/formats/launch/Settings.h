// Values and names as the user's source spells them.
#pragma once

#include <map>
#include <set>
#include <string>

namespace gpufeat {

/// Values by the source's own names, as `--set` gives them.
using Settings = std::map<std::string, double, std::less<>>;
using Names = std::set<std::string>;

} // namespace gpufeat
