# usage: agrees.py REPORT ID SLOW FAST
import json
import subprocess
import sys

report, wanted, slow, fast = sys.argv[1:]
command = ["gpufeat", "explain", report, "--format", "json"]
rows = {
    row["name"]: row for row in json.loads(subprocess.check_output(command))["rows"]
}
(promised,) = [a["speed_up"] for a in rows[slow]["advice"] if a["id"] == wanted]
found = rows[slow]["predicted_us"] / rows[fast]["predicted_us"]
print(f"{wanted}: promised {promised:.2f}, the twin gives {found:.2f}")
sys.exit(0 if 1 / 1.35 < promised / found < 1.35 else 1)
