#include "models/launches/sites/Values.h"

#include <algorithm>

namespace gpufeat {

std::vector<Term> valueTermsOf(const SitePath &path) {
  std::vector<Term> terms;
  for (const ArgumentPiece &piece : path.arguments)
    terms.push_back(piece.value);
  for (const HostField &field : path.fields)
    terms.push_back(field.value);
  return terms;
}

std::vector<MaybeBits> valuesOf(std::span<const Term> terms,
                                ExpressionEvaluator &evaluator) {
  constexpr std::uint64_t kLineBytes = 128;
  struct Buffer {
    std::uint64_t number, lowest;
  };
  std::vector<MaybeBits> values;
  std::map<std::pair<bool, std::uint64_t>, Buffer> buffers;
  std::vector<std::tuple<std::size_t, Pointer, const Buffer *>> pointers;
  for (const Term term : terms) {
    const MaybeBits value = values.emplace_back(evaluator.evaluate(term));
    if (evaluator.typeOf(term) != Scalar::Pointer || value == 0)
      continue;
    const Pointer pointer = value ? evaluator.pointerOf(*value) : Pointer{term};
    Buffer &buffer = buffers
                         .try_emplace({!value, pointer.buffer},
                                      Buffer{buffers.size() % Pointer::kBuffers,
                                             pointer.offset})
                         .first->second;
    buffer.lowest = std::min(buffer.lowest, pointer.offset);
    pointers.emplace_back(values.size() - 1, pointer, &buffer);
  }
  for (const auto &[index, pointer, buffer] : pointers)
    values[index] =
        Pointer{buffer->number,
                pointer.offset - buffer->lowest / kLineBytes * kLineBytes,
                pointer.placement}
            .bits();
  return values;
}

std::vector<BufferHint> describeStructs(std::span<const HostField> fields,
                                        std::span<const MaybeBits> values,
                                        const ExpressionEvaluator &evaluator) {
  std::vector<BufferHint> hints;
  std::shared_ptr<std::vector<std::uint8_t>> bytes;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const auto &[parameter, offset, variable, place, term] = fields[index];
    const MaybeBits value = values[index];
    if (!value)
      continue;
    if (hints.empty() ||
        std::tie(parameter, offset, variable) !=
            std::tie(hints.back().parameter, hints.back().offset,
                     hints.back().variable)) {
      bytes = std::make_shared<std::vector<std::uint8_t>>();
      hints.push_back({parameter,
                       offset,
                       variable,
                       {.pattern = Contents::Pattern::Bytes, .bytes = bytes},
                       "the host's copy",
                       /*ofAllocation=*/true});
    }
    const Scalar type = evaluator.typeOf(term);
    std::vector<bool> &known = hints.back().contents.known;
    known.resize(std::max<std::size_t>(known.size(), place + byteSize(type)));
    bytes->resize(known.size());
    for (unsigned byte = 0; byte < byteSize(type); ++byte) {
      (*bytes)[place + byte] = toStorage(*value, type) >> 8 * byte;
      known[place + byte] = true;
    }
  }
  return hints;
}

} // namespace gpufeat
