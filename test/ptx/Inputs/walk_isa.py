"""Usage: walk_isa.py LIST FOLDER

Makes a kernel of each line of LIST, has ptxas and gpufeat read them, and checks
that each is modelled or named as the line says.
"""

import csv
import subprocess
import sys
from pathlib import Path

HEAD = ".version 8.8\n.target {}\n.address_size 64\n.func nothing() {{ ret; }}\n"
KERNEL = """.entry k{}(.param .u64 buffer) {{
  .reg .pred p<2>; .reg .b16 h<3>; .reg .b32 r<4>, s; .reg .b64 d<4>, g;
  .shared .align 128 .b8 tile[256];
  ld.param.u64 g, [buffer]; mov.u32 s, tile;
  ld.global.v4.b32 {{r0, r1, r2, r3}}, [g]; ld.global.v2.b16 {{h1, h2}}, [g+16];
  ld.global.v2.b64 {{d0, d1}}, [g+32]; ld.global.v2.b64 {{d2, d3}}, [g+48];
  mov.u32 r2, %tid.x; setp.gt.u32 p1, r2, 15; mov.pred p0, p1; mov.b16 h0, h1;
  {{ {} }}
  @p0 st.global.v2.b32 [g], {{r0, r1}}; st.global.b64 [g+8], d0;
  st.global.b16 [g+16], h0;
}}
"""

folder = Path(sys.argv[2])
folder.mkdir(parents=True)
modules = {target: HEAD.format(target) for target in ("sm_90a", "sm_100a")}
expected = {}
for number, line in enumerate(Path(sys.argv[1]).read_text().splitlines(), 1):
    if line and not line.startswith("#"):
        code, _, name = line.partition(" => ")
        target = "sm_90a" if "wgmma" in code else "sm_100a"
        modules[target] += KERNEL.format(number, code + (code[-1] != ":") * ";")
        expected[f"k{number}"] = (code, name)
for target, text in modules.items():
    (folder / f"{target}.ptx").write_text(text)
    subprocess.run(
        ["ptxas", f"-arch={target}", f"{target}.ptx"], cwd=folder, check=True
    )
subprocess.run(
    ["gpufeat", "analyze", *(f"{target}.ptx" for target in modules), "-o", "."],
    cwd=folder,
    check=True,
)
table = "kernel,grid_x,block_x,args\n" + "".join(f"{k},1,128,@0\n" for k in expected)
answers = subprocess.run(
    ["gpufeat", "predict", folder, "--launches", "-", "--format", "csv"],
    input=table,
    text=True,
    check=True,
    stdout=subprocess.PIPE,
).stdout
wrong = 0
for row in csv.DictReader(answers.splitlines()):
    code, name = expected.pop(row["kernel"])
    if row["unmodelled"] != name or bool(name) == bool(row["high_us"]):
        print(f"{code}: named {row['unmodelled']!r}, up to {row['high_us']!r}")
        wrong += 1
sys.exit(wrong + len(expected))
