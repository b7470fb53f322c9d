# Writes the same runs as callgrind files, labelled in several ways.
# `work` is called n times, and misses once its share n/p outgrows the cache.
from pathlib import Path


def write(path, n, p, command):
    share = n // p
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"""# callgrind format
version: 1
creator: callgrind-3.19.0
pid: 4711
cmd:  {command}
part: 1
positions: instr line
events: Ir Dr Dw D1mr D1mw
fl=(1) a.c
fn=(1) main
0x10 3 {5 * n}
cfn=(2) work
calls={n - 1} 0x40 9
+2 * 999999 999 999
fn=(2)
0x40 9 {n * share * 6} {n * share} 0 {n * share // 8 if share > 300 else 0}
cfn=(3) work'2
calls=1 0x40 9
* * 77
jump=3 +4 *
* *
fn=(3)
-2 +1 {n * share * 2} 0 {n * share}
totals: 0
""")


for n in (1200, 2400, 3600, 4800):
    for p in (1, 2, 4, 8):
        write(f"named/cg.n{n}_p{p}.4711", n, p, "./a.out")
        write(f"folders/n={n}/p={p}/callgrind.out.4711", n, p, "./a.out")
        write(f"options/{n}-{p}", n, p, f"./a.out -n {n} --p={p}")
        write(f"bare/{n}-{p}", n, p, f"./a.out 7 {p} {n}")
        write(f"half/p{p}/{n}", n, p, f"./a.out 7 {p} {n}")
        for rank in range(p):
            write(f"ranks/{n}-{p}/callgrind.out.{rank}", n, p, f"./a.out {n}")
