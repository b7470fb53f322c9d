// Copies between host and GPU, as the host code reaches them.
#pragma once

namespace clang {
class CallExpr;
}

namespace gpufeat {
namespace sites {

class Interpreter;
struct Call;

/// Does nothing for any other call.
void recordCopy(Interpreter &in, const clang::CallExpr &expression,
                const Call &call);

} // namespace sites

} // namespace gpufeat
