// OpenACC's two reference counts: data moves only when the first reference
// comes or the last one goes.
#include "plugin/openacc/Residence.h"

#include <fmt/ranges.h>

#include <set>

namespace gpufeat::openacc {
namespace {

using sites::kNoTerm;
using sites::Record;
using enum DataClause;
using Kind = Directive::Kind;

struct Mapped {
  Term bytes = kNoTerm, pieces = kNoTerm;
  unsigned structured = 0, dynamic = 0;
  bool lasting = false; ///< It was there before the function, and stays.
  const Record *origin = nullptr;
  std::string name;
};

struct Item {
  const Event *event;
  DataClause clause;
  Term bytes, pieces;
};

class Table {
public:
  Table(Tracer &tracer, llvm::ArrayRef<const Record *> records,
        const Directives &directives, const HeldItems &held, Extent extent)
      : tracer(tracer), terms(tracer.in.terms), records(records), held(held),
        extent(extent) {
    for (const Directive &directive : directives)
      if (directive.kind == Kind::Declare)
        for (const ListItem &item : directive.items)
          declared.insert(item.name);
  }

  Residence run() {
    for (const auto [index, record] : llvm::enumerate(records))
      switch (tracer.eventOf(*record).kind) {
      case Event::Kind::Start:
        mapped.clear();
        break;
      case Event::Kind::Begin:
        begin(index);
        break;
      case Event::Kind::Launch:
        result.smallestAt[record] = smallest();
        break;
      case Event::Kind::End:
        end();
        break;
      default:
        break;
      }
    for (const auto &[buffer, data] : mapped)
      if (!data.lasting)
        object(fmt::format("it leaves {} on the GPU", data.name));
    for (const auto &[key, names] : notes)
      result.assumptions.push_back(
          {key.first,
           fmt::format(fmt::runtime(key.second), fmt::join(names, ", "))});
    return std::move(result);
  }

private:
  const Directive &directiveAt(const Record &record) const {
    return *tracer.eventOf(record).directive;
  }
  void note(const SourceLocation &location, std::string_view pattern,
            const std::string &name) {
    notes[{location, pattern}].insert(name);
  }
  void object(std::string obstacle) {
    if (result.obstacle.empty())
      result.obstacle = std::move(obstacle);
  }

  Term sum(Term a, Term b) { return terms.binary(Operation::Add, a, b); }

  /// One directive's data is one allocation.
  Term smallest() {
    llvm::MapVector<const Record *, Term> allocations;
    for (const auto &[buffer, data] : mapped) {
      Term &bytes = allocations[data.origin];
      bytes = bytes ? sum(bytes, data.bytes) : data.bytes;
    }
    Term least = kNoTerm;
    for (const auto &[origin, bytes] : allocations)
      least = least ? terms.binary(Operation::Min, least, bytes) : bytes;
    return least ? least : terms.constant(0);
  }

  std::size_t endOf(std::size_t index) const {
    const Directive *directive = &directiveAt(*records[index]);
    while (directive->kind <= Kind::HostData && ++index < records.size())
      if (const Event &event = tracer.eventOf(*records[index]);
          event.kind == Event::Kind::End && event.directive == directive)
        return index;
    return records.size();
  }

  /// A data region's `default` holds for the directives that stand inside it.
  bool isPresentByDefault(const Record &at) const {
    return directiveAt(at).defaultPresent ||
           llvm::any_of(open, [&](const auto &outer) {
             const Event &begin = tracer.eventOf(*outer.first);
             return begin.directive->defaultPresent &&
                    begin.function == tracer.eventOf(at).function;
           });
  }

  /// The items that follow a directive's beginning, each with a size.
  std::vector<Item> itemsAt(std::size_t index) {
    const Directive &directive = directiveAt(*records[index]);
    std::vector<Item> items;
    Term largest = terms.constant(0);
    for (const Record *record : records.drop_front(index + 1)) {
      const Event &event = tracer.eventOf(*record);
      if (record->incidental)
        continue;
      if (event.kind != Event::Kind::Item)
        break;
      // A scalar that is reduced comes again among the region's results.
      if (!event.buffer || (event.scalar && event.clause >= FirstPrivate) ||
          (event.implicit && llvm::any_of(items, [&](const Item &item) {
             return item.event->buffer == event.buffer;
           })))
        continue;
      Item item{&event, event.clause, record->values[0], record->values[1]};
      if (event.clause >= FirstPrivate)
        item.clause = event.clause == Reduction ? Copy : CopyIn;
      if (event.implicit && !event.scalar &&
          isPresentByDefault(*records[index]))
        item.clause = Present;
      if (const auto *known = mapped.find(event.buffer);
          !item.bytes && known != mapped.end()) {
        item.bytes = known->second.bytes;
        item.pieces = known->second.pieces;
      } else if (!item.bytes) {
        bool written = false;
        std::tie(item.bytes, written) =
            extent(event.buffer, index, endOf(index));
        if (event.implicit && item.clause == Copy && !written)
          item.clause = CopyIn;
      }
      if (item.bytes)
        largest = terms.binary(Operation::Max, item.bytes, largest);
      items.push_back(item);
    }
    for (Item &item : items)
      if (!item.bytes) {
        item.bytes = largest;
        note(directive.source.location,
             "no clause or loop tells the size of {}: taken as that of the "
             "largest other array",
             item.event->name);
      }
    return items;
  }

  void move(Movement::Kind kind, const Record &at, const Item &item) {
    result.movements.push_back({kind, &at, item.bytes, item.pieces});
  }

  /// Null where the function has to bring the item to the GPU itself.
  Mapped *find(const Record &at, const Item &item) {
    const Directive &directive = directiveAt(at);
    const Event &event = *item.event;
    auto *found = mapped.find(event.buffer);
    const bool byAnother =
        found != mapped.end() &&
        tracer.eventOf(*found->second.origin).function != event.function;
    auto &observed =
        result.held
            .try_emplace(
                {&directive, event.name},
                byAnother
                    ? std::optional(
                          directiveAt(*found->second.origin).source.location)
                    : std::nullopt)
            .first->second;
    if (!byAnother)
      observed.reset();
    if (found != mapped.end())
      return &found->second;

    const auto holder = held.find({&directive, event.name});
    if (holder != held.end() && holder->second)
      note(*holder->second,
           "a caller keeps {} on the GPU: ask about it for the copies",
           event.name);
    else if (item.clause >= Present || directive.kind == Kind::ExitData ||
             declared.contains(event.name))
      note(directive.source.location,
           "{} must be on the GPU already: bringing it there is not counted",
           event.name);
    else
      return nullptr;
    object(fmt::format("{} is on the GPU before it starts", event.name));
    result.bytesOfBuffer[event.buffer] = item.bytes;
    return &(mapped[event.buffer] = {item.bytes, item.pieces, 0, 0,
                                     /*lasting=*/true, &at, event.name});
  }

  void enter(const Record &at, const std::vector<Item> &items, bool dynamic) {
    const Term before = smallest();
    Term fresh = kNoTerm;
    std::set<Term> allocated, uploaded;
    for (const Item &item : items) {
      const Event &event = *item.event;
      Mapped *data = find(at, item);
      if (!data)
        data = &(mapped[event.buffer] = {terms.constant(0), item.pieces, 0, 0,
                                         false, &at, event.name});
      ++(dynamic ? data->dynamic : data->structured);
      // Rows that a loop enters one by one are new, though their table is not.
      const bool isRow =
          tracer.in.memory.firstTarget(event.start).first != event.buffer;
      const bool isNew = (data->origin == &at && !data->lasting) || isRow;
      if (isNew && allocated.insert(event.start).second) {
        result.bytesOfBuffer[event.buffer] = data->bytes =
            sum(data->bytes, item.bytes);
        fresh = fresh ? sum(fresh, item.bytes) : item.bytes;
      }
      if ((isNew || event.alwaysIn) && item.clause <= CopyIn &&
          uploaded.insert(event.start).second)
        move(Movement::Kind::Upload, at, item);
    }
    if (fresh)
      result.movements.push_back(
          {Movement::Kind::Allocation, &at, fresh, kNoTerm, before});
    Term total = terms.constant(0);
    for (const auto &[buffer, data] : mapped)
      total = sum(total, data.bytes);
    if (total != std::exchange(lastPeak, total))
      result.movements.push_back({Movement::Kind::Peak, &at, total});
  }

  void leave(const Record &at, const std::vector<Item> &items, bool dynamic) {
    for (const Item &item : items)
      if (Mapped *data =
              dynamic ? find(at, item) : &mapped[item.event->buffer]) {
        unsigned &count = dynamic ? data->dynamic : data->structured;
        count = directiveAt(at).finalize || count == 0 ? 0 : count - 1;
      }
    const auto isGone = [&](const Mapped &data) {
      return data.structured + data.dynamic == 0 && (dynamic || !data.lasting);
    };
    std::set<Term> downloaded;
    for (const Item &item : items) {
      const Term buffer = item.event->buffer;
      if ((item.clause == Copy || item.clause == CopyOut) &&
          (isGone(mapped[buffer]) || item.event->alwaysOut ||
           tracer.in.memory.firstTarget(item.event->start).first != buffer) &&
          downloaded.insert(item.event->start).second)
        move(Movement::Kind::Download, at, item);
    }
    for (const Item &item : items)
      if (const auto *data = mapped.find(item.event->buffer);
          data != mapped.end() && isGone(data->second))
        mapped.erase(item.event->buffer);
  }

  void begin(std::size_t index) {
    const Record &at = *records[index];
    const Kind kind = directiveAt(at).kind;
    std::vector<Item> items = itemsAt(index);
    if (kind == Kind::HostData)
      object("it hands addresses on the GPU to other code");
    else if (kind == Kind::ExitData)
      leave(at, items, /*dynamic=*/true);
    else if (kind != Kind::Update)
      enter(at, items, kind == Kind::EnterData);
    else
      for (const Item &item : items) {
        find(at, item);
        move(item.clause == UpdateHost ? Movement::Kind::Download
                                       : Movement::Kind::Upload,
             at, item);
      }
    if (kind >= Kind::HostData)
      items.clear();
    open.emplace_back(&at, std::move(items));
  }

  void end() {
    leave(*open.back().first, open.back().second, /*dynamic=*/false);
    open.pop_back();
  }

  Tracer &tracer;
  sites::Terms &terms;
  llvm::ArrayRef<const Record *> records;
  const HeldItems &held;
  Extent extent;
  std::set<std::string> declared;
  llvm::MapVector<Term, Mapped> mapped;
  std::vector<std::pair<const Record *, std::vector<Item>>> open;
  Term lastPeak = kNoTerm;
  std::map<std::pair<SourceLocation, std::string_view>, std::set<std::string>>
      notes;
  Residence result;
};

} // namespace

Residence findResidence(Tracer &tracer, llvm::ArrayRef<const Record *> records,
                        const Directives &directives, const HeldItems &held,
                        Extent extent) {
  return Table(tracer, records, directives, held, extent).run();
}

} // namespace gpufeat::openacc
