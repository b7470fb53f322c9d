# Prints the named columns of the CSV on standard input, a row to a line.
import csv
import sys

for row in csv.DictReader(sys.stdin):
    print(" | ".join(row[name] for name in sys.argv[1:]))
