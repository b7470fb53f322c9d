// MPI programs whose calls depend on both size and ranks: PROGRAM SIZE.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

static int rank, ranks;

static double relax(double *cells, int count) {
  for (int i = 1; i < count; ++i)
    cells[i] = (cells[i] + cells[i - 1]) / 2 + 1;
  return cells[count - 1];
}

// A chain of ranks, with a residual after every fifth step.
static void halo(int n, double *cells, double *other) {
  for (int step = 1; step <= n / 100; ++step) {
    MPI_Request requests[4];
    int count = 0;
    for (int peer = rank - 1; peer <= rank + 1; peer += 2)
      if (peer >= 0 && peer < ranks) {
        MPI_Irecv(other + count * n / 2, n, MPI_DOUBLE, peer, 0, WORLD,
                  &requests[count]);
        MPI_Isend(cells, n, MPI_DOUBLE, peer, 0, WORLD, &requests[count + 1]);
        count += 2;
      }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    double residual = relax(cells, 200 * n / ranks);
    if (step % 5 == 0)
      MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_MAX, WORLD);
  }
}

// One sum for each chunk of a rank's share.
static void sums(int n, double *cells, double *other) {
  for (int done = 0; done < n / ranks; done += 32) {
    relax(cells, 100000);
    MPI_Allreduce(cells, other, 32, MPI_DOUBLE, MPI_SUM, WORLD);
  }
}

// By MPI's own collective, and by hand.
static void transpose(int n, double *cells, double *other) {
  for (int width = 64; width < n; width *= 2) {
    relax(cells, 200 * n / ranks);
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, cells, n / ranks,
                 MPI_DOUBLE, WORLD);
    for (int shift = 1; shift < ranks; ++shift)
      MPI_Sendrecv(cells, 8, MPI_DOUBLE, (rank + shift) % ranks, 0, other, 8,
                   MPI_DOUBLE, (rank + ranks - shift) % ranks, 0, WORLD,
                   MPI_STATUS_IGNORE);
  }
}

// Arguments that MPI ignores, and a recorder must not touch. For two ranks.
static void ignored(int n, double *cells, double *other) {
  const int counts[] = {n, 2 * n}, starts[] = {0, n};
  if (rank == 0) {
    MPI_Gatherv(MPI_IN_PLACE, 9, MPI_DATATYPE_NULL, cells, counts, starts,
                MPI_INT, 0, WORLD);
    MPI_Scatter(cells, n, MPI_INT, MPI_IN_PLACE, 9, MPI_DATATYPE_NULL, 0,
                WORLD);
  } else {
    MPI_Gatherv(cells, 2 * n, MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, 0,
                WORLD);
    MPI_Scatter(NULL, 9, MPI_DATATYPE_NULL, other, n, MPI_INT, 0, WORLD);
  }
  MPI_Recv(other, n, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
  int found;
  MPI_Iprobe(MPI_ANY_SOURCE, 7, WORLD, &found, MPI_STATUS_IGNORE);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (MPI_Send(cells, 1, MPI_DATATYPE_NULL, 0, 0, WORLD) != MPI_SUCCESS)
    puts("the error came back");
}

int main(int count, char **arguments) {
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &ranks);
  int n = rank == 0 ? atoi(arguments[2]) : 0;
  MPI_Bcast(&n, 1, MPI_INT, 0, WORLD);
  double *cells = calloc(200L * n + 100000, sizeof(double));
  double *other = calloc(2L * n + 32, sizeof(double));
  const char *name = arguments[1];
  (!strcmp(name, "halo")        ? halo
   : !strcmp(name, "sums")      ? sums
   : !strcmp(name, "transpose") ? transpose
                                : ignored)(n, cells, other);
  return MPI_Finalize();
}
