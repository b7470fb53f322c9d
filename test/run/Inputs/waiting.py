"""Reads the launches of waiting.cu as CSV."""

import csv
import sys

times = {}
for row in csv.DictReader(sys.stdin):
    times.setdefault(row["name"], []).append(float(row["predicted_us"]))
distinct, with_repeats = times["claim"]
assert distinct > 200 and 0.8 < with_repeats / distinct < 1.25, times
cold, warm, evicted = times["scale"]
assert warm < 0.85 * evicted and abs(cold / evicted - 1) < 0.05, times
assert 0.8 < times["queued"][0] / times["dealt"][0] < 1.25, times
