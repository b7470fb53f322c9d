// The MPI programs that extrapolation is scored on, never tuned to: PROGRAM
// SIZE WORK, where WORK scales the arithmetic between the calls.
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

static int rank, ranks, work;
static double out[1 << 18], in[1 << 18];

static void compute(long steps) {
  double x = out[0];
  for (long i = 0; i < steps * work; ++i)
    x = x * 0.999 + 1;
  out[0] = x;
}

// A ring whose halos travel in packets.
static void ring(int n) {
  const int up = (rank + 1) % ranks, down = (rank + ranks - 1) % ranks;
  compute(100L * n);
  for (int step = 0; step < n / 40; ++step) {
    compute(40L * n / ranks);
    for (int sent = 0; sent < n / ranks; sent += 50)
      MPI_Sendrecv(out, 50, MPI_DOUBLE, up, 0, in, 50, MPI_DOUBLE, down, 0,
                   WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Reduce(out, in, 1, MPI_DOUBLE, MPI_SUM, 0, WORLD);
}

// Two sums an iteration, one of them by recursive doubling.
static void solver(int n) {
  MPI_Barrier(WORLD);
  for (int step = 0; step < n / 20 + ranks; ++step) {
    compute(30L * n / ranks);
    MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    compute(10L * n / ranks);
    for (int bit = 1; bit < ranks; bit *= 2)
      MPI_Sendrecv(out, 1, MPI_DOUBLE, (rank + bit) % ranks, 0, in, 1,
                   MPI_DOUBLE, (rank + ranks - bit) % ranks, 0, WORLD,
                   MPI_STATUS_IGNORE);
  }
  MPI_Barrier(WORLD);
}

// Rounds in which each rank sends to all, and rank 0 collects the results.
static void shuffle(int n) {
  MPI_Request requests[256];
  for (int done = 0; done < n; done += 10 * ranks) {
    compute(30000);
    MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, WORLD);
    for (int peer = 0; peer < ranks; ++peer)
      MPI_Irecv(in + 10 * peer, 10, MPI_DOUBLE, peer, 0, WORLD,
                &requests[peer]);
    for (int peer = 0; peer < ranks; ++peer)
      MPI_Isend(out, 10, MPI_DOUBLE, peer, 0, WORLD, &requests[ranks + peer]);
    MPI_Waitall(2 * ranks, requests, MPI_STATUSES_IGNORE);
  }
  compute(500L * n);
  for (int peer = 1; peer < ranks && rank == 0; ++peer)
    MPI_Recv(in, n, MPI_DOUBLE, peer, 1, WORLD, MPI_STATUS_IGNORE);
  if (rank > 0)
    MPI_Send(out, n, MPI_DOUBLE, 0, 1, WORLD);
}

// Elimination: the work of a step shrinks to nothing.
static void pivots(int n) {
  const int columns = n / 8;
  for (int k = 0; k < columns; ++k) {
    MPI_Bcast(in, columns - k, MPI_DOUBLE, k % ranks, WORLD);
    compute(400L * (columns - k) / ranks);
  }
  MPI_Gather(out, columns, MPI_DOUBLE, in, columns, MPI_DOUBLE, 0, WORLD);
}

int main(int count, char **arguments) {
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &ranks);
  work = atoi(arguments[3]);
  const char *name = arguments[1];
  (!strcmp(name, "ring")      ? ring
   : !strcmp(name, "solver")  ? solver
   : !strcmp(name, "shuffle") ? shuffle
                              : pivots)(atoi(arguments[2]));
  return MPI_Finalize();
}
