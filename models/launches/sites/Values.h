// The bytes that a launch gets from the host's values: in its arguments, and in
// the structs that were copied to the GPU.
#pragma once

#include "models/formats/launch/Hints.h"
#include "models/formats/report/LaunchSite.h"
#include "models/launches/sites/ExpressionEvaluator.h"

namespace gpufeat {

/// Those of its arguments' pieces, then those of its fields.
std::vector<Term> valueTermsOf(const SitePath &path);

/// A pointer becomes the bits of a `Pointer`. Buffers are numbered in their
/// order here, and each starts at the line of its lowest pointer, so that
/// launches which differ only in where their data lies are equal. An unknown
/// pointer is a buffer of its own.
std::vector<MaybeBits> valuesOf(std::span<const Term> terms,
                                ExpressionEvaluator &evaluator);

/// `values` are those of `fields`.
std::vector<BufferHint> describeStructs(std::span<const HostField> fields,
                                        std::span<const MaybeBits> values,
                                        const ExpressionEvaluator &evaluator);

} // namespace gpufeat
