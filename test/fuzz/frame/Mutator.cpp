// Mutates JSON by its values, and a kernel program by its instructions, since
// few changes of bytes would get past their parsers.
#include "models/base/Error.h"
#include "models/base/Json.h"
#include "test/unit/GeneratedKernel.h"
#include "test/unit/Mutation.h"

#include <nlohmann/json.hpp>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t *data, std::size_t size,
                                        std::size_t maxSize);

namespace gpufeat {
namespace {

using Json = nlohmann::json;

class JsonMutator {
public:
  explicit JsonMutator(unsigned seed) : random(seed) {}

  void change(Json &root) {
    if (root.contains("functions") && below(8) != 0)
      return changeProgram(root);
    values.clear();
    collect(root);
    Json &value = *values[below(values.size())];
    if (below(16) == 0)
      value = Json(*values[below(values.size())]);
    else if (value.is_string())
      changeText(value);
    else if (value.is_structured() && !value.empty())
      changeMembers(value);
    else
      value = number();
  }

private:
  std::size_t below(std::size_t end) { return random() % end; }

  void collect(Json &value) {
    values.push_back(&value);
    if (value.is_structured())
      for (Json &member : value)
        collect(member);
  }

  Json number() {
    const auto power = std::uint64_t{1} << below(64);
    const std::array<Json, 6> choices{
        below(8),
        below(64),
        power - below(2),
        static_cast<std::int64_t>(-power),
        std::ldexp(1.5, static_cast<int>(below(80)) - 40),
        std::ldexp(1.0, static_cast<int>(below(2090)) - 1070)};
    return choices[below(choices.size())];
  }

  void changeText(Json &value) {
    if (const Json &other = *values[below(values.size())];
        other.is_string() && below(4) != 0) {
      value = Json(other);
      return;
    }
    auto &text = value.get_ref<std::string &>();
    const std::size_t size = text.size();
    text.resize(size + 16);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t *>(text.data()),
                                 size, text.size()));
  }

  void changeMembers(Json &value) {
    const auto any = [&] {
      return std::next(value.begin(), below(value.size()));
    };
    const std::size_t choice = below(3);
    if (choice == 0)
      value.erase(any());
    else if (choice == 1 && value.is_array())
      value.push_back(Json(*any()));
    else
      *any() = Json(*any());
  }

  /// Tries until the verifier accepts the change, and else leaves the last one.
  void changeProgram(Json &json) try {
    const Program original =
        below(100) == 0
            ? *GeneratedKernel(random(), Regularity::Irregular).kernel.program
            : json.get<Program>();
    Program program;
    for (int attempt = 0; attempt < 8; ++attempt) {
      mutate(program = original, random);
      if (isValid(program))
        break;
    }
    json.update(program);
  } catch (const std::exception &) {
    changeMembers(json);
  }

  static bool isValid(const Program &program) try {
    verify(program);
    return true;
  } catch (const Error &) {
    return false;
  }

  std::mt19937 random;
  std::vector<Json *> values;
};

/// Empty where `input` is not JSON.
std::string mutateJson(std::string_view input, unsigned seed) try {
  if (!input.starts_with('{') && !input.starts_with('['))
    return "";
  Json json = parseJson(input);
  JsonMutator mutator(seed);
  for (unsigned changes = 0; changes <= seed / 8 % 3; ++changes)
    mutator.change(json);
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
} catch (const std::exception &) {
  return "";
}

} // namespace
} // namespace gpufeat

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t *data,
                                               std::size_t size,
                                               std::size_t maxSize,
                                               unsigned seed) {
  char *text = reinterpret_cast<char *>(data);
  const std::string changed =
      seed % 8 == 0 ? "" : gpufeat::mutateJson({text, size}, seed);
  return changed.empty() || changed.size() > maxSize
             ? LLVMFuzzerMutate(data, size, maxSize)
             : changed.copy(text, maxSize);
}
