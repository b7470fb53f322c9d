"""Writes recordings and Extra-P files of any size, whose times are made up."""

import json
import random
import struct
from pathlib import Path

FIRST_LINE = b'{"format": "gpufeat-recorded-process", "version": 1}\n'
# The tags of models/formats/recording/ProcessFile.h.
PROCESS, NAME, ARGUMENTS, KERNEL, MPI_CALL = 1, 3, 4, 6, 14
SOURCE = "__global__ void step(float *x, int n) { x[threadIdx.x % n] += 1; }"


def record(tag: int, body: bytes) -> bytes:
    return struct.pack("<II", tag, len(body)) + body


def write_run(folder: Path, n: int, ranks: int, launches: int, different: int) -> Path:
    """Each rank launches SOURCE's kernel, and calls MPI after every 100 launches."""
    folder.mkdir()
    manifest = {
        "format": "gpufeat-recording",
        "version": 1,
        "command": [],
        "parameters": {"n": str(n)},
    }
    (folder / "run.recording.json").write_text(json.dumps(manifest))
    shape = struct.pack("<10I", 8, 1, 1, 32, 1, 1, 0, 0, 0, 16)
    for rank in range(ranks):
        with open(folder / f"run.{rank}.gpurec", "wb") as file:
            file.write(FIRST_LINE)
            file.write(record(PROCESS, struct.pack("<iii", 0, rank, rank) + b"node"))
            file.write(record(NAME, b"\0\0\0\0_Z4stepPfi"))
            file.write(record(NAME, b"\1\0\0\0MPI_Allreduce"))
            for i in range(launches):
                ns = 1 + 5000 * i
                arguments = struct.pack("<IHQHi", i, 8, 4096, 4, n + i % different)
                run = struct.pack("<QQIIQII", ns, ns + 2000, 0, 7, 0, i, 0)
                file.write(record(ARGUMENTS, arguments) + record(KERNEL, run + shape))
                if i % 100 == 99:
                    call = struct.pack("<QQQII", ns + 3000, ns + 4000, 8, 1, 0)
                    file.write(record(MPI_CALL, call))
    return folder


def write_callpaths(path: Path, count: int) -> Path:
    """25 runs of noisy times, which no formula fits exactly."""
    random.seed(1)
    points = [(1000 << i, 2 << j) for i in range(5) for j in range(5)]
    lines = [
        "PARAMETER n p",
        "POINTS " + " ".join(f"({n} {p})" for n, p in points),
        "METRIC time",
    ]
    for i in range(count):
        lines.append(f"REGION main->f{i}")
        lines += (
            f"DATA {(n ** (1 + i % 3 / 2) / p + i * p) * random.gauss(1, 0.02)}"
            for n, p in points
        )
    path.write_text("\n".join(lines))
    return path
