// Looks MPI's functions up by name, and knows the two constants that the ABIs
// of MPICH, Open MPI and MPI 5 spell differently.
#include "runtime/mpi/Library.h"

#include "runtime/log/Log.h"

#include <dlfcn.h>
#include <link.h>
#include <string>
#include <vector>

namespace gpufeat::recorder::mpi {
namespace {

const void *libraryOf(const void *address) {
  Dl_info place{};
  dladdr(address, &place);
  return place.dli_fbase;
}

/// Python loads an MPI privately, where RTLD_NEXT does not look.
void *findInPrivateLibraries(const char *name) {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info *library, size_t, void *out) {
        if (*library->dlpi_name)
          static_cast<decltype(paths) *>(out)->emplace_back(library->dlpi_name);
        return 0;
      },
      &paths);
  const void *ours = libraryOf(reinterpret_cast<void *>(findFunction));
  for (const std::string &path : paths)
    if (void *library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
      if (void *found = dlsym(library, name); found && libraryOf(found) != ours)
        return found; // The library stays open, since the address is kept.
      dlclose(library);
    }
  return nullptr;
}

int ask(void *function, Word handle) {
  int answer = 0;
  if (function)
    reinterpret_cast<int (*)(Word, int *)>(function)(handle, &answer);
  return answer;
}

} // namespace

void *findFunction(const char *name) {
  void *next = dlsym(RTLD_NEXT, name);
  if (!next)
    withoutExceptions([&] { next = findInPrivateLibraries(name); });
  return next;
}

std::uint64_t bytesOf(std::int64_t count, Word type) {
  static void *const function = findFunction("PMPI_Type_size_x");
  long long bytes = 0;
  // With no elements, the type may be null.
  if (count > 0 && function)
    reinterpret_cast<int (*)(Word, long long *)>(function)(type, &bytes);
  return bytes > 0 ? count * bytes : 0;
}

int sizeOf(Word communicator) {
  static void *const function = findFunction("PMPI_Comm_size");
  return ask(function, communicator);
}

int rankIn(Word communicator) {
  static void *const function = findFunction("PMPI_Comm_rank");
  return ask(function, communicator);
}

bool joinsTwoGroups(Word communicator) {
  static void *const function = findFunction("PMPI_Comm_test_inter");
  return ask(function, communicator);
}

bool isInPlace(Word buffer) { return buffer == 1 || buffer == ~Word{0}; }

bool isNullProcess(Word rank) {
  static const int null = findFunction("ompi_mpi_comm_world") ? -2
                          : findFunction("MPIR_Dup_fn")       ? -1
                                                              : -3;
  return static_cast<int>(rank) == null;
}

} // namespace gpufeat::recorder::mpi
