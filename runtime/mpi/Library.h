// The program's own MPI, found at run time. Its handles are integers in MPICH
// and pointers in Open MPI, so they are passed on as words and never read.
#pragma once

#include <cstdint>

namespace gpufeat::recorder::mpi {

/// One argument, as a 64-bit Linux passes it: in a register or a stack slot.
using Word = std::uintptr_t;

/// The definition that ours hides. Null where no MPI is loaded.
void *findFunction(const char *name);

/// These take only handles that the MPI has just accepted.
std::uint64_t bytesOf(std::int64_t count, Word type);
int sizeOf(Word communicator);
int rankIn(Word communicator);
bool joinsTwoGroups(Word communicator);

bool isInPlace(Word buffer);
bool isNullProcess(Word rank);

} // namespace gpufeat::recorder::mpi
