// Reads the records of one process's file, as far as they are whole.
#pragma once

#include "models/base/Error.h"
#include "models/formats/recording/ProcessFile.h"

#include <filesystem>
#include <fstream>

namespace gpufeat {

class ProcessReader {
public:
  /// Throws for a file of another kind or version.
  explicit ProcessReader(const std::filesystem::path &path);

  /// Moves to the next record; false at the end. Throws for a damaged one.
  bool next();
  process_file::Tag tag() const { return header.tag; }
  /// Whether the file ended in the middle of a record.
  bool wasCutShort() const { return cutShort; }

  /// The current record's struct, and its tail until the next record.
  template <class Record> std::pair<Record, std::string_view> as() const {
    if (body.size() < sizeof(Record))
      throw Error("a record is too short");
    Record record;
    std::memcpy(&record, body.data(), sizeof record);
    return {record, std::string_view(body).substr(sizeof record)};
  }

private:
  std::ifstream in;
  process_file::Header header{process_file::Tag::Process, 0};
  std::string body;
  bool cutShort = false;
};

} // namespace gpufeat
