// The process's file: records gather in a bounded buffer and go to disk.
#pragma once

#include "models/formats/recording/ProcessFile.h"

#include <exception>
#include <mutex>
#include <string>
#include <type_traits>

namespace gpufeat::recorder {

namespace file = process_file;

/// One line on the program's standard error.
void warn(std::string_view message);

/// For the edge of the recorder: no exception may reach the program.
template <class Work> void withoutExceptions(Work work) noexcept {
  try {
    work();
  } catch (const std::exception &error) {
    warn(error.what());
  }
}

template <class T> void appendBytes(std::string &out, const T &value) {
  static_assert(std::has_unique_object_representations_v<T>, "no padding");
  out.append(reinterpret_cast<const char *>(&value), sizeof value);
}

template <class Record>
void encode(std::string &out, const Record &record,
            std::string_view tail = {}) {
  appendBytes(out,
              file::Header{Record::kTag, static_cast<std::uint32_t>(
                                             sizeof record + tail.size())});
  appendBytes(out, record);
  out += tail;
}

/// Safe to use from several threads. After a failed write it says so, once,
/// and discards everything.
class Log {
public:
  /// Creates a file whose path begins with `prefix`.
  explicit Log(std::string_view prefix);

  template <class Record>
  void add(const Record &record, std::string_view tail = {}) {
    std::unique_lock lock(pendingMutex);
    encode(pending, record, tail);
    flushIfFull(lock);
  }
  void addEncoded(std::string_view records);
  void flush();
  /// Flushes, and marks the file as whole.
  void finish();

private:
  void flushIfFull(std::unique_lock<std::mutex> &lock);
  void setState(std::int32_t state);

  std::string path;
  std::mutex pendingMutex, fileMutex;
  std::string pending, writing;
  std::uint64_t fileBytes = 0;
  bool failed = false;
};

} // namespace gpufeat::recorder
