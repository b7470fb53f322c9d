// A method of the study after training: its answers, and its file.
#pragma once

#include "models/kernel/methods/Formulas.h"
#include "models/kernel/methods/Regressor.h"
#include "models/kernel/predict/Model.h"

#include <array>
#include <filesystem>

namespace gpufeat {

/// The learners come first.
enum class Method : std::uint8_t {
  Linear,
  Ridge,
  Svr,
  Tree,
  Forest,
  Xgboost,
  Roofline,
  Bsp,      ///< May measure one launch of each held-out kernel and GPU.
  BspBlind, ///< May not.
  Shipped
};
constexpr std::array<std::string_view, 10> kMethodNames{
    "linear",  "ridge",    "svr", "tree",      "forest",
    "xgboost", "roofline", "bsp", "bsp-blind", "shipped"};

inline bool isLearner(Method method) { return method <= Method::Xgboost; }
inline std::string_view nameOf(Method method) {
  return kMethodNames[static_cast<std::size_t>(method)];
}

struct TrainedMethod {
  Method method = Method::Linear;
  std::string target; ///< The column that it predicts.
  std::string gpu;    ///< Whose launches taught it; empty where a table did.
  /// Logarithms of the 90% range's ends over the time; both 0 where unknown.
  double below = 0, above = 0;
  Regressor regressor;
  Lambdas lambdas;
};

/// One that launches taught, as a model uses it. The bounds still name the
/// cause, and say what a cold cache adds. It throws where a learner is asked
/// about another GPU.
std::shared_ptr<const OtherMethod> asOtherMethod(TrainedMethod trained);

constexpr std::string_view kMethodFileName = "method.json";

std::string serializeMethod(const TrainedMethod &trained);
/// Throws for a damaged model.
TrainedMethod parseMethod(std::string_view text);

enum class TaughtBy : std::uint8_t { Launches, Table };

/// Throws for a missing or damaged file, and for one that does not fit.
TrainedMethod loadMethod(const std::filesystem::path &folder, TaughtBy needed);

} // namespace gpufeat
