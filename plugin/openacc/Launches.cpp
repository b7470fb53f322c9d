// The launch that a compiler makes of a region: its gangs, workers and lanes,
// and its arguments.
#include "plugin/openacc/Tracer.h"

#include "models/formats/report/OpenAccGeometry.h"

namespace gpufeat::openacc {
namespace {

using sites::kNoTerm;
using enum Operation;

constexpr Bits kLanesOfWarp = 32, kMaxBlockThreads = 1024;
constexpr Bits kGccWorkers = 32, kNvhpcWorkers = 4, kNvhpcMaxGangs = 65535;

/// The iterations of a nest, and how often the region reaches it.
struct NestSize {
  Term iterations, repeats;
};

std::optional<NestSize> sizeOf(sites::Terms &terms, const GangNest &nest,
                               llvm::ArrayRef<sites::Record> records) {
  // The last record of a loop has its exact length, and inner ones come first.
  const std::vector<HostLoop> *loops = nullptr;
  std::size_t position = 0;
  for (const sites::Record &record : records)
    for (const auto [index, loop] : llvm::enumerate(record.path.loops))
      if (loop.location.line == nest.line &&
          (!loops || loop.counter == (*loops)[position].counter) &&
          index + nest.depth <= record.path.loops.size()) {
        loops = &record.path.loops;
        position = index;
        break;
      }
  if (!loops)
    return std::nullopt;
  NestSize size{terms.constant(1), terms.constant(1)};
  for (std::size_t i = position + nest.depth; i-- > 0;) {
    const HostLoop &loop = (*loops)[i];
    const Term middle = terms.binary(Divide, loop.trips, terms.constant(2));
    for (Term *part : {&size.iterations, &size.repeats})
      *part = terms.substitute(*part, loop.counter, middle);
    Term &product = i < position ? size.repeats : size.iterations;
    product = terms.binary(Multiply, product, loop.trips);
  }
  return size;
}

} // namespace

Term Tracer::valueOf(const Input &input) {
  Term value = kNoTerm;
  if (llvm::isa_and_nonnull<clang::ImplicitParamDecl>(input.variable))
    value = in.frame->closure ? in.frame->closure : in.frame->self;
  else if (input.variable)
    value = in.addressOf(*input.variable);
  if (!value)
    value = terms.unknown(Scalar::Pointer);
  for (const Input::Load &load : input.loads) {
    // Its members can only be named once its type is known.
    if (terms[value].operation == Buffer && in.memory.info(value).type.isNull())
      in.memory.info(value).type = load.object;
    value = in.memory.load(terms.advanceBy(value, load.offset), load.type);
  }
  return input.isPointer ? value
                         : in.memory.nameAs(input.name, value,
                                            sites::kAnonymous - 1, false);
}

void Tracer::recordLaunch(const RegionKernels &region, std::size_t mapping,
                          llvm::ArrayRef<Term> arguments,
                          std::size_t firstRecord) {
  const bool gcc = offload::Mapping(mapping) == offload::Mapping::Gcc;
  const Schedule &schedule = region.schedules[mapping];
  const offload::Geometry usual = offload::kUsualGeometry[mapping];
  const Term one = terms.constant(1);
  const auto settable = [&](std::string_view name, Bits value) {
    return terms.named(name, terms.constant(value), 0, 0);
  };
  const auto roundedUp = [&](Term value, Term unit) {
    return terms.binary(
        Divide, terms.binary(Add, value, terms.binary(Subtract, unit, one)),
        unit);
  };
  auto [gangs, workers, lanes] = sizes;
  if (!lanes)
    lanes = settable(offload::kVectorLengthName, usual.vectorLength);
  const Term warp = terms.constant(kLanesOfWarp);
  const Term most = terms.constant(kMaxBlockThreads);
  lanes =
      schedule.levels & Vector
          ? terms.binary(Min, most,
                         terms.binary(Multiply, roundedUp(lanes, warp), warp))
          : one;
  if (!workers)
    workers = terms.constant(gcc ? kGccWorkers : kNvhpcWorkers);
  workers = schedule.levels & Worker
                ? terms.binary(Min, workers,
                               terms.binary(Divide, most,
                                            terms.binary(Max, lanes, warp)))
                : one;

  Term launches = terms.constant(0), needed = one, reducers = launches;
  bool known = !schedule.nests.empty();
  for (const GangNest &nest : schedule.nests) {
    const auto size =
        sizeOf(terms, nest, llvm::ArrayRef(in.records).drop_front(firstRecord));
    known = known && size && terms[size->iterations].birth < regionBirth;
    if (!size)
      continue;
    const Term busy =
        roundedUp(size->iterations,
                  terms.binary(Multiply, nest.levels & Vector ? lanes : one,
                               nest.levels & Worker ? workers : one));
    needed = terms.binary(Max, needed, busy);
    launches = terms.binary(Add, launches, size->repeats);
    if (nest.reduces)
      reducers = terms.binary(Max, reducers, busy);
  }
  if (!gangs && !(schedule.levels & Gang))
    gangs = one;
  else if (!gangs && !gcc)
    gangs = terms.binary(Min, needed, terms.constant(kNvhpcMaxGangs));
  else if (!gangs)
    // libgomp starts two gangs for each warp that the GPU can hold, and a
    // multiprocessor holds only half as many blocks as warps.
    gangs = terms.binary(
        Multiply,
        terms.binary(
            Multiply, terms.device(offload::kMultiprocessorsName, Scalar::I64),
            settable(offload::kGangsName, usual.gangsPerMultiprocessor)),
        terms.select(
            terms.binary(Less, warp, terms.binary(Multiply, lanes, workers)),
            terms.constant(2), one));

  // A function's time is that of the gangs with work, beside the others' start.
  const Term busy =
      known && !wholeFile ? terms.binary(Min, gangs, needed) : gangs;
  SitePath path{{}, {busy, one, one}, {lanes, workers, one}, terms.constant(0)};
  for (const auto [index, value] : llvm::enumerate(arguments))
    path.arguments.push_back({static_cast<unsigned>(index), 0, value});
  record({.kind = Event::Kind::Launch, .region = &region, .mapping = mapping},
         {terms.binary(Max, launches, one), terms.binary(Min, reducers, gangs),
          gangs})
      .path = std::move(path);
}

} // namespace gpufeat::openacc
