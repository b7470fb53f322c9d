// A kernel program as JSON: one short string an instruction.
#include "models/formats/program/Program.h"

#include "models/base/Checksum.h"
#include "models/base/Error.h"
#include "models/base/Json.h"
#include "models/base/Text.h"

#include <nlohmann/json.hpp>

#include <array>
#include <charconv>
#include <unordered_map>

namespace gpufeat {
namespace {

using Json = nlohmann::json;

constexpr std::array kSpellings{
#define X(name, spelling, operands) std::string_view(spelling),
    GPUFEAT_OPERATIONS(X)
#undef X
};
constexpr std::string_view kKindLetters = "ifp";
/// A machine instruction is these many bytes, and a branch's target follows.
constexpr std::size_t kOutlineBytes = 3, kTargetBytes = 3;
/// Each location holds its own copy of a file's name.
constexpr std::size_t kMaxLocationBytes = 256 << 20;

template <class Number> Number parse(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end())
    throw Error("kernel program: '{}' is not a number in range", text);
  return value;
}

Instruction parseInstruction(std::string_view text) {
  static const auto kOps = [] {
    std::unordered_map<std::string_view, Op> ops;
    for (std::size_t i = 0; i < kSpellings.size(); ++i)
      ops[kSpellings[i]] = static_cast<Op>(i);
    return ops;
  }();
  const auto nextWord = [&] {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(text.size(), word.size() + 1));
    return word;
  };
  const std::string_view spelling = nextWord();
  const auto op = kOps.find(spelling);
  if (op == kOps.end())
    throw Error("kernel program: unknown operation '{}'", spelling);
  Instruction instruction{.op = op->second};
  while (!text.empty()) {
    const std::string_view word = nextWord();
    const char mark = word.empty() ? ' ' : word[0];
    if (mark == '%')
      instruction.operands.push_back(parse<ValueId>(word.substr(1)));
    else if (mark == '#')
      instruction.immediate = parse<std::int64_t>(word.substr(1));
    else if (mark == '*')
      instruction.size = parse<std::uint32_t>(word.substr(1));
    else if (mark == '!')
      instruction.flags = parse<std::uint16_t>(word.substr(1));
    else if (mark == '=')
      instruction.exactResult = parse<std::uint16_t>(word.substr(1));
    else if (mark == '@')
      instruction.location = parse<std::uint32_t>(word.substr(1));
    else if (const auto kind = kKindLetters.find(mark);
             kind != std::string_view::npos)
      instruction.type = {static_cast<Type::Kind>(kind),
                          parse<std::uint8_t>(word.substr(1))};
    else
      throw Error("kernel program: unknown field '{}'", word);
  }
  return instruction;
}

std::vector<std::uint8_t> bytesOf(const Json &json) {
  auto bytes = fromHex(json.get_ref<const std::string &>());
  if (!bytes)
    throw Error("kernel program: damaged hexadecimal text");
  return std::move(*bytes);
}

bool hasTarget(MachineKind kind) {
  return kind == MachineKind::Branch || kind == MachineKind::Call;
}

std::vector<std::uint8_t> pack(const MachineCode &code) {
  std::vector<std::uint8_t> bytes;
  for (const MachineInstruction &each : code) {
    bytes.push_back(static_cast<unsigned>(each.kind) | each.words << 5);
    bytes.push_back(each.stallCycles | each.scoreboard << 4);
    bytes.push_back(each.waitMask | static_cast<unsigned>(each.divergent) << 6 |
                    static_cast<unsigned>(each.predicated) << 7);
    for (std::size_t i = 0; hasTarget(each.kind) && i < kTargetBytes; ++i)
      bytes.push_back(each.target >> (8 * i));
  }
  return bytes;
}

MachineCode unpack(const std::vector<std::uint8_t> &bytes) {
  MachineCode code;
  for (std::size_t at = 0; at < bytes.size();) {
    MachineInstruction &each = code.emplace_back();
    each.kind = static_cast<MachineKind>(bytes[at] & 31);
    const std::size_t targetBytes = hasTarget(each.kind) ? kTargetBytes : 0;
    if (at + kOutlineBytes + targetBytes > bytes.size())
      throw Error("kernel program: the machine code is malformed");
    each.words = bytes[at++] >> 5;
    each.stallCycles = bytes[at] & 15;
    each.scoreboard = bytes[at++] >> 4 & 7;
    each.waitMask = bytes[at] & 63;
    each.divergent = (bytes[at] >> 6 & 1) != 0;
    each.predicated = (bytes[at++] >> 7) != 0;
    for (std::size_t i = 0; i < targetBytes; ++i)
      each.target |= bytes[at++] << (8 * i);
  }
  return code;
}

/// An origin is written as one number: 0 for none, and else one more than its
/// index among the instructions of all functions.
std::vector<std::uint32_t> functionStarts(const Program &program) {
  std::vector<std::uint32_t> starts{1};
  for (const Function &function : program.functions)
    starts.push_back(starts.back() + function.size());
  return starts;
}

} // namespace

std::uint64_t functionAddress(std::string_view symbol) {
  // Positive, never null, and no address of data.
  constexpr std::uint64_t kMark = 1ULL << 60;
  return kMark | checksum<std::uint64_t>(symbol) >> 8;
}

std::string formatInstruction(const Instruction &instruction) {
  std::string text(kSpellings[static_cast<unsigned>(instruction.op)]);
  const auto field = [&](char mark, std::int64_t value) {
    text += ' ';
    text += mark;
    text += fmt::format_int(value).c_str();
  };
  if (instruction.type.bits != 0)
    field(kKindLetters[instruction.type.kind], instruction.type.bits);
  for (const ValueId operand : instruction.operands)
    field('%', operand);
  for (const auto &[mark, value] :
       {std::pair<char, std::int64_t>{'#', instruction.immediate},
        {'*', instruction.size},
        {'!', instruction.flags},
        {'=', instruction.exactResult},
        {'@', instruction.location}})
    if (value != 0)
      field(mark, value);
  return text;
}

void to_json(Json &json, const Program &program) {
  Json &functions = json["functions"] = Json::array();
  for (const Function &function : program.functions) {
    Json &code = functions.emplace_back(Json::array());
    for (const Instruction &instruction : function)
      code.push_back(formatInstruction(instruction));
  }
  Json &variables = json["variables"] = Json::array();
  for (const Variable &variable : program.variables)
    variables.push_back(
        {{"name", variable.name},
         {"space", kSpaceNames[static_cast<int>(variable.space)]},
         {"bytes", variable.bytes},
         {"contents", toHex(variable.contents)},
         {"alignment", variable.alignment},
         {"lacks_contents", variable.lacksContents}});
  std::vector<std::string> files;
  std::vector<unsigned> locations;
  for (const SourceLocation &location : program.locations) {
    const auto file = std::ranges::find(files, location.file) - files.begin();
    if (file == std::ssize(files))
      files.push_back(location.file);
    locations.insert(locations.end(), {static_cast<unsigned>(file),
                                       location.line, location.column});
  }
  json["files"] = files;
  json["locations"] = locations;
  json["unseen_callees"] = program.unseenCallees;
  for (const auto &[function, symbol] : program.imports)
    json["imports"].push_back({{"function", function}, {"symbol", symbol}});
  for (const auto &[function, symbol] : program.addressed)
    json["addressed"].push_back({{"function", function}, {"symbol", symbol}});
  if (program.canCompute)
    json["exact"] = Json::array();
  for (const auto &[name, widths, results] : program.exact)
    json["exact"].push_back(
        {{"name", name}, {"widths", widths}, {"results", results}});
  json["machine_code"] = toHex(pack(program.machineCode));
  const std::vector<std::uint32_t> starts = functionStarts(program);
  for (const auto &[function, instruction] : program.machineOrigins)
    json["machine_origins"].push_back(function == ProgramPlace::kNowhere
                                          ? 0
                                          : starts[function] + instruction);
  if (!program.unmodelled.empty())
    json["unmodelled"] = program.unmodelled;
  if (!program.unknownOpcodes.empty())
    json["unknown_opcodes"] = program.unknownOpcodes;
  if (program.tensorColumns != 0)
    json["tensor_columns"] = program.tensorColumns;
}

void from_json(const Json &json, Program &program) {
  program = {};
  for (const Json &code : json.at("functions")) {
    Function &function = program.functions.emplace_back();
    function.reserve(code.size());
    for (const Json &text : code)
      function.push_back(parseInstruction(text.get_ref<const std::string &>()));
  }
  for (const Json &variable : json.at("variables")) {
    const std::string space = variable.at("space");
    const auto *found = std::ranges::find(kSpaceNames, space);
    if (found == kSpaceNames.end())
      throw Error("kernel program: unknown memory space '{}'", space);
    program.variables.push_back(
        {variable.at("name"), static_cast<Space>(found - kSpaceNames.begin()),
         asLargeCount(variable.at("bytes"), "bytes"),
         bytesOf(variable.at("contents")),
         asCount(variable.value("alignment", Json(16U)), "alignment"),
         variable.value("lacks_contents", false)});
  }
  const std::vector<std::string> files = json.at("files");
  std::vector<unsigned> locations;
  for (const Json &number : json.at("locations"))
    locations.push_back(asCount(number, "locations"));
  program.locations.clear();
  std::size_t nameBytes = 0;
  for (std::size_t i = 0; i + 2 < locations.size(); i += 3) {
    if (locations[i] >= files.size())
      throw Error("kernel program: a location names no file");
    nameBytes += files[locations[i]].size();
    if (nameBytes > kMaxLocationBytes)
      throw Error("kernel program: its locations take more than {} bytes",
                  kMaxLocationBytes);
    program.locations.push_back(
        {files[locations[i]], locations[i + 1], locations[i + 2]});
  }
  json.at("unseen_callees").get_to(program.unseenCallees);
  for (const auto &[key, list] : {std::pair{"imports", &program.imports},
                                  {"addressed", &program.addressed}})
    for (const Json &each : json.value(key, Json::array()))
      list->push_back(
          {asCount(each.at("function"), "function"), each.at("symbol")});
  program.canCompute = json.contains("exact");
  for (const Json &each : json.value("exact", Json::array()))
    program.exact.push_back({each.at("name"), each.at("widths"),
                             asCount(each.at("results"), "results")});
  program.machineCode = unpack(bytesOf(json.at("machine_code")));
  const std::vector<std::uint32_t> starts = functionStarts(program);
  if (const auto origins = json.find("machine_origins"); origins != json.end())
    for (const Json &each : *origins) {
      const unsigned number = asCount(each, "machine_origins");
      const std::uint32_t function =
          std::ranges::upper_bound(starts, number) - starts.begin() - 1;
      program.machineOrigins.push_back(
          {function, number == 0 ? 0 : number - starts[function]});
    }
  program.unmodelled = json.value("unmodelled", program.unmodelled);
  program.unknownOpcodes =
      json.value("unknown_opcodes", program.unknownOpcodes);
  program.tensorColumns =
      asCount(json.value("tensor_columns", Json(0U)), "tensor_columns");
  verify(program);
}

} // namespace gpufeat
