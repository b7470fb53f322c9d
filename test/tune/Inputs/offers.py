# Prints each kernel's offers on one line, as BLOCK:GRID+SHARED, and checks that
# they came fastest first.
import csv
import itertools
import sys


def shape(row, name):
    return [int(row[f"{name}_{axis}"]) for axis in "xyz"]


def words(row):
    block, grid = ("x".join(map(str, shape(row, n))) for n in ("block", "grid"))
    block, grid = (s.removesuffix("x1").removesuffix("x1") for s in (block, grid))
    return f"{block}:{grid}+{row['dynamic_shared_bytes']}".removesuffix("+0")


for name, group in itertools.groupby(csv.DictReader(sys.stdin), lambda r: r["name"]):
    rows = list(group)
    times = [float(row["predicted_us"]) for row in rows]
    assert times == sorted(times)
    assert [row["current"] for row in rows].count("true") == 1
    rows.sort(key=lambda row: shape(row, "block"))
    print(f"{name}:", *map(words, rows))
