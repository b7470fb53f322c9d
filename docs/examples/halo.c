// A ring of ranks that relax their share of SIZE rows: halo SIZE.
#include <mpi.h>
#include <stdlib.h>

int main(int count, char **arguments) {
  int rank, ranks;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int n = atoi(arguments[1]);
  const long own = (long)n / ranks * n;
  double *cells = calloc(n + own, sizeof(double));
  for (int step = 0; step < n / 100; ++step) {
    MPI_Sendrecv(cells + own, n, MPI_DOUBLE, (rank + 1) % ranks, 0, cells, n,
                 MPI_DOUBLE, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    for (long i = n; i < n + own; ++i)
      cells[i] = (cells[i] + cells[i - n]) / 2 + 1;
  }
  MPI_Allreduce(MPI_IN_PLACE, cells, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  free(cells);
  return MPI_Finalize();
}
