// The OpenACC part of a report, and its file format.
#pragma once

#include "models/formats/report/OpenAccFunction.h"

namespace gpufeat {

struct OpenAcc {
  /// That of the report's own kernels and sites.
  offload::Mapping mapping = offload::Mapping::Gcc;
  std::vector<Kernel> otherKernels; ///< As the other compiler would map them.
  std::vector<offload::Function> functions;
};

namespace offload {

/// Throws for a name that is not in `kMappingNames`.
Mapping mappingNamed(std::string_view name);

void to_json(nlohmann::json &json, const Function &function);
/// Throws for a function that could not be evaluated safely.
void from_json(const nlohmann::json &json, Function &function);

} // namespace offload
} // namespace gpufeat
