"""Reads `gpufeat report` as JSON. Sites come in pairs that do the same work."""

import json
import sys

rows = json.load(sys.stdin)["rows"]
assert rows and len(rows) % 2 == 0, len(rows)
for one, twin in zip(rows[::2], rows[1::2], strict=True):
    ratio = one["predicted_us"] / twin["predicted_us"]
    assert 1 / 1.5 < ratio < 1.5, (one["name"], twin["name"], ratio)
