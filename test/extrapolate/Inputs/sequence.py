# The names of one process's slices in a trace, in order: sequence.py TRACE PID
import json
import sys

with open(sys.argv[1]) as file:
    events = json.load(file)["traceEvents"]
own = [e for e in events if e["ph"] == "X" and e["pid"] == int(sys.argv[2])]
print(*(e["name"].removeprefix("MPI_") for e in sorted(own, key=lambda e: e["ts"])))
