// Streams a process's file, so that only what is kept of it takes memory.
#include "models/formats/recording/ProcessReader.h"

#include <cerrno>

namespace gpufeat {
namespace {

/// Well above the largest sample; a larger size is a sign of damage.
constexpr std::uint32_t kMaxRecordBytes = 64 << 20;

} // namespace

ProcessReader::ProcessReader(const std::filesystem::path &path)
    : in(path, std::ios::binary) {
  if (!in)
    throw Error("{}", std::strerror(errno));
  std::string line(process_file::kFirstLine.size(), '\0');
  in.read(line.data(), std::ssize(line));
  line.resize(in.gcount());
  if (!process_file::kFirstLine.starts_with(line))
    throw Error("not a recorded process of version 1");
}

bool ProcessReader::next() {
  if (!in.read(reinterpret_cast<char *>(&header), sizeof header)) {
    cutShort = in.gcount() > 0;
    return false;
  }
  using process_file::Tag;
  if (header.bytes > kMaxRecordBytes || header.tag < Tag::Process ||
      header.tag > process_file::kLastTag)
    throw Error("damaged from byte {} on",
                std::streamoff(in.tellg()) - std::streamoff(sizeof header));
  body.resize(header.bytes);
  cutShort = !in.read(body.data(), header.bytes);
  return !cutShort;
}

} // namespace gpufeat
