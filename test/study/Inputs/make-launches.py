"""Prints launches of 3 kernels at 12 sizes.

Given their predictions and a GPU's name, it adds twice each time as measured.
"""

import csv
import sys

COLUMNS = ["kernel", "grid_x", "block_x", "args"]
if len(sys.argv) == 1:
    print(*COLUMNS, sep=",")
    for kernel in ("_Z4copyPKfPfi", "_Z4pairPKfPfi", "_Z6hornerPKfPfi"):
        for step in range(12):
            blocks = int(8192 * 1.5**step)
            print(kernel, blocks, 256, f"@0 @1 {blocks * 256}", sep=",")
else:
    print(*COLUMNS, "gpu", "measured_us", "note", sep=",")
    with open(sys.argv[1], encoding="utf-8") as table:
        for row in csv.DictReader(table):
            time = 2 * float(row["predicted_us"])
            print(*(row[name] for name in COLUMNS), sys.argv[2], time, "", sep=",")
