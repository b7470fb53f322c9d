"""Fails unless all the given CSV tables add up to one predicted time."""

import csv
import math
import sys


def total(path):
    with open(path, newline="") as table:
        rows = csv.DictReader(table)
        return sum(float(r["predicted_us"]) * int(r.get("count", 1)) for r in rows)


totals = {path: total(path) for path in sys.argv[1:]}
least, most = min(totals.values()), max(totals.values())
assert least > 0 and math.isclose(least, most, rel_tol=1e-4), totals
