# Prints what a page holds, one block, row or series to a line.
import json
import pathlib
import sys


def outline(page):
    print("page", page["title"])
    for block in page["blocks"]:
        print(block["kind"], *filter(None, map(block.get, ["title", "text", "file"])))
        for row in block.get("rows", []):
            print(" ", " | ".join(row["cells"] + row["notes"]))
        for series in block.get("series", []):
            print(" ", series["style"], len(series["points"]), series["name"])
        for number, text, share, notes, _ in block.get("lines", []):
            print(f"  {share:.0%} {number}:", text, *notes)
        for choice in block.get("pages", []):
            outline(choice)


html = pathlib.Path(sys.argv[1]).read_text()
contents = html.split('id="contents">')[1].split("</script>")[0]
assert "<" not in contents
outline(json.loads(contents))
