// A process's place in an MPI or Slurm job, for the command and the recorder.
#pragma once

#include <charconv>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

namespace gpufeat {

/// -1 outside a job. MPI's own variables win: mpirun may run inside Slurm.
inline int rankOfThisProcess() {
  int rank = -1;
  for (const char *variable :
       {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"})
    if (const char *text = std::getenv(variable); text && rank < 0)
      std::from_chars(text, text + std::strlen(text), rank);
  return rank;
}

} // namespace gpufeat
