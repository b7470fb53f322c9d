// Follows the interpreter through a function with directives, and records what
// each directive names, each launch, and the work that the code does.
#pragma once

#include "plugin/host/Interpreter.h"
#include "plugin/openacc/Kernels.h"

namespace gpufeat::openacc {

/// What a record stands for. Its terms that vary with loops are in the record's
/// `values`.
struct Event {
  enum class Kind : std::uint8_t {
    Start,  ///< Of a root function.
    Begin,  ///< Of a directive. Its items follow.
    Item,   ///< Values: bytes, or `kNoTerm` where nothing says; pieces.
    Launch, ///< One for each mapping. Values: launches; gangs that reduce; all.
    End,
    Wait,   ///< The host waits for the GPU.
    Access, ///< Values: the offset, then that of each row pointer on the way.
    Compute,
    Carry
  };

  Kind kind = Kind::Start;
  const Directive *directive = nullptr;
  const clang::FunctionDecl *function = nullptr;
  /// What is born later is data of the region that runs. 0 on the host.
  unsigned regionBirth = 0;

  std::string name;
  DataClause clause = DataClause::Copy;
  bool implicit = false, scalar = false, alwaysIn = false, alwaysOut = false;
  Term buffer = sites::kNoTerm, start = sites::kNoTerm;

  Term value = sites::kNoTerm;
  bool writes = false, recurrent = false;
  offload::Operations operations;

  const RegionKernels *region = nullptr;
  std::size_t mapping = 0;
  std::map<std::string, std::string> spellings;
};

/// The longest way from `from` to `to`, if `to` is computed from it.
std::optional<offload::Operations> chainBetween(const sites::Terms &terms,
                                                Term from, Term to);

class Tracer final : public sites::Observer {
public:
  /// `wholeFile` is for the launch sites: it follows the file's own calls,
  /// and leaves out the work.
  Tracer(const MarkedUnit &unit, const Regions &regions, bool wholeFile);

  sites::Interpreter in;
  std::deque<Event> events;
  /// The largest constant that any call gives each parameter.
  std::map<const clang::FunctionDecl *, std::map<std::string, double>> passedTo;

  const Event &eventOf(const sites::Record &record) const {
    return events[record.event];
  }
  /// In program order, without those that are never reached.
  std::vector<const sites::Record *> liveRecords() const;

private:
  // Work.cpp
  void started() override;
  Term passed(const clang::ParmVarDecl &parameter, Term value) override;
  void accessed(Term address, Term value, bool writes) override;
  void computed(Term result) override;
  void carried(Term previous, Term next,
               llvm::ArrayRef<sites::Condition> guard) override;
  sites::Record &record(Event event, llvm::ArrayRef<Term> values = {});

  // Tracer.cpp
  bool executes(const clang::Stmt &statement) override;
  void called(const sites::Call &call) override;
  Term valueOf(const clang::Expr &operand);
  bool executesDeclaring(const clang::CompoundStmt &block);
  void recordEnd(std::size_t begin);
  void readSizes(const Construct &construct);
  void recordItem(const Construct &construct, const ListItem &item);
  void recordImplicitItem(const Input &input, Term address);
  void runRegion(const Construct &construct, const RegionKernels &region);

  // Launches.cpp
  Term valueOf(const Input &input);
  void recordLaunch(const RegionKernels &region, std::size_t mapping,
                    llvm::ArrayRef<Term> arguments, std::size_t firstRecord);
  // Spellings.cpp
  std::map<std::string, std::string> spellSizes();

  const Directives &directives;
  llvm::DenseMap<const clang::CallExpr *, const RegionKernels *> regions;
  bool wholeFile;
  sites::Terms &terms;
  const clang::CompoundStmt *enteredBlock = nullptr;
  llvm::SmallVector<std::size_t> openDeclares; ///< Their first records.
  unsigned regionBirth = 0;
  std::array<Term, 3> sizes{}; ///< Of the region that runs, where it says.
  llvm::DenseMap<Term, Term> rowAddresses; ///< Where a pointer was read from.
};

} // namespace gpufeat::openacc
