// The functions that CUDA supplies to device code: printf, malloc, free and
// what a failed assertion calls.
#include "models/emulator/instructions/Families.h"

#include <cstdio>
#include <fmt/format.h>

namespace gpufeat::emulator {
namespace {

/// One thread's view of memory, for what it prints.
struct Printer {
  BlockMemory &memory;
  unsigned thread;
  Word arguments = 0; ///< The address of the next.
  unsigned taken = 0;

  Word load(Word address, unsigned bytes) const {
    Word value = 0;
    memory.read(address, {reinterpret_cast<std::uint8_t *>(&value), bytes},
                thread);
    return value;
  }

  std::string text(Word address, Word most = ~Word{0}) const {
    if (address == 0)
      return "(null)";
    std::string result;
    for (Word byte = 0;
         result.size() < most && (byte = load(address++, 1)) != 0;)
      result += static_cast<char>(byte);
    return result;
  }

  /// Each argument is aligned to its own size.
  Word take(unsigned bytes) {
    ++taken;
    arguments = (arguments + bytes - 1) / bytes * bytes + bytes;
    return load(arguments - bytes, bytes);
  }

  template <class Value>
  static std::string show(const std::string &format, Value value) {
    const int length = std::snprintf(nullptr, 0, format.c_str(), value);
    std::string result(std::max(length, 0), 0);
    std::snprintf(result.data(), result.size() + 1, format.c_str(), value);
    return result;
  }

  /// `head` is a specifier up to its size, such as "%-8.3".
  std::string convert(const std::string &head, std::string_view size,
                      char letter) {
    const auto isIn = [&](std::string_view letters) {
      return letters.find(letter) != std::string_view::npos;
    };
    if (letter == 's') {
      const std::size_t dot = head.find('.');
      const Word most = dot == std::string::npos
                            ? ~Word{0}
                            : std::strtoul(&head[dot + 1], nullptr, 10);
      return show(head + 's', text(take(8), most).c_str());
    }
    if (letter == 'p')
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      return show(head + 'p', reinterpret_cast<void *>(take(8)));
    if (isIn("fFeEgGaA"))
      return show(head + letter, std::bit_cast<double>(take(8)));
    if (!isIn("diouxXc"))
      return letter == '%' ? "%" : head + std::string(size) + letter;
    if (letter != 'c' && size.find_first_of("lzjt") != std::string_view::npos)
      return show(head + "ll" + letter,
                  static_cast<unsigned long long>(take(8)));
    return show(head +
                    (size == "hh"  ? "hh"
                     : size == "h" ? "h"
                                   : "") +
                    letter,
                static_cast<unsigned>(take(4)));
  }

  std::string print(std::string_view format) {
    const auto takeAll = [&](std::string_view letters) {
      const std::string_view some =
          format.substr(0, format.find_first_not_of(letters));
      format.remove_prefix(some.size());
      return some;
    };
    std::string result;
    while (!format.empty()) {
      const char next = format[0];
      format.remove_prefix(1);
      if (next != '%') {
        result += next;
        continue;
      }
      std::string head = "%";
      for (const char each : takeAll("-+ #0123456789.*"))
        head += each == '*' ? std::to_string(signExtend(take(4), 32))
                            : std::string(1, each);
      const std::string_view size = takeAll("hlLzjt");
      if (format.empty())
        break;
      result += convert(head, size, format[0]);
      format.remove_prefix(1);
    }
    return result;
  }
};

/// It gives the number of arguments, or -1 without a format.
Word callPrintf(const WarpStep &step, unsigned lane) {
  if (step.in[0][lane] == 0)
    return ~Word{0};
  Printer printer{step.block.memory, step.thread(lane), step.in[1][lane]};
  *step.block.printed += printer.print(printer.text(step.in[0][lane]));
  return printer.taken;
}

Word callMalloc(const WarpStep &step, unsigned lane) {
  return step.block.memory.device->allocateOnHeap(step.in[0][lane]);
}

Word callFree(const WarpStep &step, unsigned lane) {
  const Word address = step.in[0][lane];
  if (address != 0 && !step.block.memory.device->freeOnHeap(address))
    throw Fault{Fault::Kind::IllegalAddress,
                "it frees what malloc did not give, or frees it twice"};
  return 0;
}

/// The operands are the condition, the file, the line and the function.
Word callAssertFail(const WarpStep &step, unsigned lane) {
  const Printer printer{step.block.memory, step.thread(lane)};
  throw Fault{Fault::Kind::Assertion,
              fmt::format("{}:{}: {}: Assertion `{}` failed",
                          printer.text(step.in[1][lane]), step.in[2][lane],
                          printer.text(step.in[3][lane]),
                          printer.text(step.in[0][lane]))};
}

} // namespace

Decoded decodeRuntimeCall(const Program::ExactForm &form,
                          std::span<const Type> operands) {
  const auto is = [&](std::string_view name, std::size_t count) {
    return form.name == name && operands.size() >= count;
  };
  const auto call = is("call.vprintf", 2)        ? callPrintf
                    : is("call.malloc", 1)       ? callMalloc
                    : is("call.free", 1)         ? callFree
                    : is("call.__assertfail", 4) ? callAssertFail
                                                 : nullptr;
  if (!call)
    return {};
  return {[call](const WarpStep &step) {
    step.block.hasSideEffects = true;
    for (const unsigned lane : SetBits{step.lanes})
      if (const Word result = call(step, lane); !step.out.empty())
        step.out[0][lane] = result;
  }};
}

} // namespace gpufeat::emulator
