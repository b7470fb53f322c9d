// Copies between host and GPU, as the host code reaches them.
#pragma once

namespace gpufeat {
namespace sites {

class Interpreter;
struct Call;

/// Does nothing for any other call.
void recordCopy(Interpreter &in, const Call &call);

} // namespace sites

} // namespace gpufeat
