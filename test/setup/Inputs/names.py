# Prints each type that the given folders define twice under one full name.
import re
import sys
from collections import defaultdict
from pathlib import Path

places = defaultdict(list)
for folder in sys.argv[1:]:
    for file in [*Path(folder).rglob("*.h"), *Path(folder).rglob("*.cpp")]:
        scopes = []
        for line in file.read_text().splitlines():
            if opened := re.fullmatch(r"namespace ?([\w:]*) \{", line):
                scopes.append(opened[1] or str(file))
            elif line.startswith("} // namespace"):
                scopes.pop()
            elif found := re.match(
                r"(?:struct|class|enum class) ([\w:]+)[^;]*\{", line
            ):
                places["::".join([*scopes, found[1]])].append(str(file))
assert len(places) > 100
for name, files in places.items():
    if len(files) > 1:
        print(name, *files)
