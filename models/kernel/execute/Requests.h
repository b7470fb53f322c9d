// How a warp's addresses fall into sectors, lines and banks.
#pragma once

#include "models/kernel/execute/Frame.h"
#include "models/kernel/execute/Memory.h"
#include "models/kernel/execute/Trace.h"

#include <memory>

namespace gpufeat {

struct Request {
  const Instruction &access;
  std::uint32_t number; ///< Of the access.
  Space space;
  const Lanes &address;
  const Mask &mask;
  double weight;
  bool counts; ///< An atomic that adds one: lanes on one address go together.
  std::uint32_t visit; ///< 0 keeps it out of the log.
};

/// What requests of each shape cost. Most repeat an earlier one, somewhere
/// else.
class PatternCache {
public:
  struct Entry;

  PatternCache();
  ~PatternCache();
  /// Valid until the next call.
  const Entry &find(const Request &request, const Word *addresses,
                    std::uint32_t lanes);

private:
  std::array<std::unique_ptr<Entry>, 256> entries;
};

void recordRequests(const Request &request, PatternCache &cache, Trace &trace);

/// For `Request::counts`.
bool countsByOne(const Dataflow &data, const Instruction &access);

/// Where a fetch's texels lie in an image at `base`. `room` holds the result.
Lanes texelAddresses(const Dataflow &data, const Steps &steps,
                     const Frame &frame, const Instruction &fetch, Word base,
                     const Mask &mask, std::vector<Word> &room);

} // namespace gpufeat
