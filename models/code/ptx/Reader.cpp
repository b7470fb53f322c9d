// Gathers the functions, variables and places that one kernel reaches.
#include "models/code/ptx/Reader.h"

#include "models/base/Demangle.h"
#include "models/base/Files.h"
#include "models/code/ptx/LibraryFiles.h"
#include "models/code/ptx/Lowering.h"
#include "models/code/ptx/Simplify.h"
#include "models/code/ptx/Typing.h"
#include "models/code/semantics/UnseenCalls.h"
#include "models/formats/program/Signature.h"

#include <algorithm>

namespace gpufeat {
namespace {

using ptx::Routine;

/// By place: the line of the user's own code that it stands for. For code that
/// was inlined from the toolkit or the standard library, that is the call.
std::vector<SourceLocation> locatePlaces(const ptx::Module &module) {
  std::map<std::uint32_t, std::pair<std::string, bool>> files;
  for (const auto &[number, path] : module.files)
    files[number] = {absolutePath(path), isLibraryFile(path)};
  std::vector<SourceLocation> locations;
  for (const ptx::Place &place : module.places) {
    const auto &[path, isLibrary] = files[place.file];
    locations.push_back(
        isLibrary && place.caller != 0
            ? locations[place.caller]
            : SourceLocation{path, path.empty() ? 0 : place.line});
  }
  return locations;
}

std::vector<ptx::RegisterId>
registersOf(const std::vector<ptx::Formal> &formals) {
  std::vector<ptx::RegisterId> registers;
  for (const ptx::Formal &formal : formals)
    for (std::uint32_t slot = 0; slot < formal.term.count; ++slot)
      registers.push_back(formal.term.index + slot);
  return registers;
}

bool isGlobal(const PtxVariable &variable) {
  return variable.space == Space::Global || variable.space == Space::Constant;
}

class KernelReader : public ptx::Surroundings {
public:
  KernelReader(const ptx::Module &module,
               const std::vector<SourceLocation> &places, const Routine &root)
      : module(module), places(places), root(root), routines{&root} {
    if (root.isKernel)
      return;
    routines.insert(routines.begin(), nullptr);
    program.functions.push_back({{.op = Op::Return}});
    lines.push_back({0});
  }

  PtxKernel run() {
    PtxKernel result{describe(), !root.isKernel};
    try {
      // Lowering a function adds its callees to the list.
      while (program.functions.size() < routines.size())
        lowerFunction(*routines[program.functions.size()]);
      finish(result.kernel);
      result.lines = indexLines();
      result.kernel.program = std::move(program);
    } catch (const Error &error) {
      result.kernel.failure = error.what();
    }
    return result;
  }

  std::uint32_t variable(std::uint32_t index) override {
    const auto [entry, isNew] =
        variables.try_emplace(index, program.variables.size());
    if (isNew)
      program.variables.push_back(module.variables[index].inProgram());
    return entry->second;
  }

  std::uint32_t location(std::uint32_t place) override {
    if (place == lastPlace)
      return lastLocation;
    const auto [entry, isNew] =
        locations.try_emplace(places[place], locations.size());
    if (isNew)
      program.locations.push_back(entry->first);
    lastPlace = place;
    return lastLocation = entry->second;
  }

  Values call(Builder &b, std::string_view name, const Values &arguments,
              const Types &results) override {
    const auto found = module.routinesByName.find(name);
    const Routine *callee =
        found == module.routinesByName.end() ? nullptr : found->second;
    if (!callee || !callee->body || callee->isKernel) {
      noteUnseenCallee(program, name);
      if (!callee || callee->isKernel || isRuntimeFunction(name))
        return lowerUnseenCall(b, name, arguments, results);
    }
    const ValueId whole = b.emit(Op::Call, {}, arguments, numberOf(*callee));
    Values parts;
    for (const Type type : results)
      parts.push_back(b.emit(Op::Part, type, {whole}, std::ssize(parts)));
    return parts;
  }

  void callsThroughPointer() override {
    if (!program.addressed.empty())
      return;
    for (const std::string &name : module.addressed)
      if (const Routine &routine = *module.routinesByName.at(name);
          !routine.isKernel && (routine.body || !isRuntimeFunction(name)))
        program.addressed.push_back({numberOf(routine), name});
  }

private:
  std::uint32_t numberOf(const Routine &routine) {
    const std::uint32_t index =
        std::ranges::find(routines, &routine) - routines.begin();
    if (index == routines.size()) {
      routines.push_back(&routine);
      if (!routine.body)
        program.imports.push_back({index, std::string(routine.name)});
    }
    return index;
  }

  Kernel describe() {
    std::vector<unsigned> sizes;
    for (const ptx::Formal &formal : root.parameters)
      sizes.push_back(formal.bytes);
    const std::string symbol(root.name);
    Signature signature = readSignature(symbol, sizes);
    Kernel kernel{.mangledName = symbol,
                  .name = std::move(signature.name),
                  .parameters = std::move(signature.parameters),
                  .maxThreadsPerBlock = root.maxThreads,
                  .cluster = root.cluster,
                  .debugBuild = module.isDebug};
    for (std::size_t index = 0; index < sizes.size(); ++index) {
      using enum Parameter::Kind;
      Parameter::Kind &kind = kernel.parameters[index].kind;
      const ptx::Formal &formal = root.parameters[index];
      isPointer.push_back(root.isKernel &&
                          (kind == Pointer || formal.isPointer));
      isNumber.push_back(kind == Integer || kind == Float);
      if (kind == Aggregate && !formal.isArray)
        kind = formal.isPointer                  ? Pointer
               : formal.type.kind == Type::Float ? Float
                                                 : Integer;
    }
    for (const ptx::Statement &statement : root.body->statements)
      if (statement.place != 0) {
        kernel.location = places[statement.place];
        break;
      }
    return kernel;
  }

  void lowerFunction(const Routine &routine) {
    if (!routine.body) {
      Types results;
      for (const ptx::Formal &formal : routine.results)
        std::ranges::copy(slotsOf(formal), std::back_inserter(results));
      program.functions.push_back(
          standInFunction(program, routine.name, results));
      lines.emplace_back(program.functions.back().size());
      return;
    }
    Builder b(program);
    ptx::Lowering lowering(b, *routine.body, *this);
    std::int64_t position = 0;
    for (const ptx::RegisterId id : registersOf(routine.parameters))
      lowering.start(id, b.emit(Op::Parameter, routine.body->registers[id], {},
                                position++));
    std::vector<std::uint32_t> &own = lines.emplace_back(b.code.size());
    lowering.run(registersOf(routine.results), false);
    own.insert(own.end(), lowering.lines.begin(), lowering.lines.end());
    program.functions.push_back(std::move(b.code));
    if (countInstructions(program) > kMaxProgramInstructions)
      verify(program);
  }

  /// The program shows what the declarations do not: where the pointers are.
  void finish(Kernel &kernel) {
    verify(program);
    ptx::inferTypes(program, isPointer, isNumber);
    for (std::size_t index = 0; index < lines.size(); ++index)
      ptx::simplify(program.functions[index], program.variables, lines[index],
                    module.isDebug);
    sizeTensorCopies(program);
    verify(program);
    for (const Instruction &each : program.functions[0]) {
      if (each.op != Op::Argument)
        continue;
      Parameter &parameter = kernel.parameters[each.immediate];
      if (parameter.kind == Parameter::Kind::Integer && each.size == 0 &&
          !isNumber[each.immediate] && each.type.kind != Type::Integer)
        parameter.kind = each.type.kind == Type::Float
                             ? Parameter::Kind::Float
                             : Parameter::Kind::Pointer;
      else if (parameter.kind == Parameter::Kind::Aggregate &&
               each.type == Type::pointer() &&
               std::uint64_t{each.size} + bytesOf(each.type) <= parameter.bytes)
        parameter.pointerOffsets.push_back(each.size);
    }
    for (Parameter &parameter : kernel.parameters)
      std::ranges::sort(parameter.pointerOffsets);
  }

  /// A line's instruction is the last that costs anything, or else the last.
  std::vector<std::pair<std::uint32_t, ProgramPlace>> indexLines() const {
    std::map<std::uint32_t, std::pair<bool, ProgramPlace>> byLine;
    for (std::uint32_t function = 0; function < lines.size(); ++function)
      for (ValueId id = 0; id < lines[function].size(); ++id) {
        const Instruction &each = program.functions[function][id];
        const bool costs = !each.has(Free) && each.op != Op::Jump &&
                           each.op != Op::Phi && each.op != Op::Part &&
                           each.op != Op::Copy && each.op != Op::Constant &&
                           (each.op != Op::Work || each.size > 0);
        auto &[known, place] = byLine[lines[function][id]];
        // A guarded instruction comes after the branch around it.
        if (costs || !known)
          place = {function, id};
        known |= costs;
      }
    byLine.erase(0);
    std::vector<std::pair<std::uint32_t, ProgramPlace>> index;
    for (const auto &[line, entry] : byLine)
      index.emplace_back(line, entry.second);
    return index;
  }

  const ptx::Module &module;
  const std::vector<SourceLocation> &places;
  const Routine &root;
  Program program;
  std::vector<const Routine *> routines;
  std::vector<std::vector<std::uint32_t>>
      lines; ///< By function and instruction.
  std::map<std::uint32_t, std::uint32_t> variables;
  std::map<SourceLocation, std::uint32_t> locations{{{}, 0}};
  std::uint32_t lastPlace = 0, lastLocation = 0;
  std::vector<bool> isPointer, isNumber; ///< By parameter.
};

} // namespace

PtxReader::PtxReader(std::string_view text)
    : normalised(ptx::withOneStatementALine(text)),
      module(std::make_unique<ptx::Module>()) {
  try {
    ptx::parseModule(normalised, *module);
  } catch (const Error &) {
    // Only this error has the user's own line numbers.
    ptx::Module again;
    ptx::parseModule(text, again);
    throw;
  }
  places = locatePlaces(*module);
}

PtxReader::~PtxReader() = default;

std::string_view PtxReader::target() const { return module->target; }

bool PtxReader::hasKernels() const {
  return std::ranges::any_of(module->routines, [](const Routine &routine) {
    return routine.isKernel && routine.body;
  });
}

std::vector<PtxEntry> PtxReader::entries() const {
  std::vector<PtxEntry> all;
  for (const Routine &routine : module->routines)
    if (routine.isKernel && routine.body) {
      all.push_back({std::string(routine.name)});
      for (const ptx::Formal &formal : routine.parameters)
        all.back().parameterAlignments.push_back(
            std::max(formal.alignment, formal.isArray ? 1 : formal.bytes));
    }
  return all;
}

bool PtxReader::isDebug() const { return module->isDebug; }

std::vector<PtxKernel> PtxReader::lower() const {
  std::vector<PtxKernel> kernels;
  for (const Routine &routine : module->routines)
    if (routine.body &&
        (routine.isKernel ||
         (routine.isVisible && !isRuntimeFunction(routine.name))))
      kernels.push_back(KernelReader(*module, places, routine).run());
  return kernels;
}

std::optional<PtxKernel> PtxReader::lower(std::string_view name) const {
  const auto found = module->routinesByName.find(name);
  if (found == module->routinesByName.end() || !found->second->body)
    return std::nullopt;
  return KernelReader(*module, places, *found->second).run();
}

std::vector<PtxVariable> PtxReader::globals() const {
  std::vector<PtxVariable> all;
  std::ranges::copy_if(module->variables, std::back_inserter(all), isGlobal);
  return all;
}

std::vector<NamedBuffer> PtxReader::variables() const {
  std::vector<NamedBuffer> named;
  for (const PtxVariable &variable : module->variables)
    if (isGlobal(variable) && !variable.name.starts_with("__") &&
        !variable.name.starts_with('$'))
      named.push_back(
          {.name = demangle(variable.name), .variable = variable.name});
  return named;
}

} // namespace gpufeat
