# Writes Extra-P's text for formulas: table.py "n=1,2 p=3,4" NAME=FORMULA...
import itertools
import math
import sys

levels = dict(word.split("=") for word in sys.argv[1].split())
points = list(itertools.product(*(values.split(",") for values in levels.values())))
print("PARAMETER", *levels)
print("POINTS", *(f"( {' '.join(point)} )" for point in points))
print("METRIC calls")
for word in sys.argv[2:]:
    name, formula = word.split("=", 1)
    print("REGION", name)
    for point in points:
        values = dict(zip(levels, map(int, point), strict=True))
        print("DATA", eval(formula, vars(math), values))
