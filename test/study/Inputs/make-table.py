"""Prints a made-up table of 6 kernels at 12 sizes on 3 GPUs.

`exact` is a power law of `flops`, `bytes` and the GPU's `clock`; `rough` is a
roofline with noise. f0 to f5 follow the work, f4 and f5 almost alike, and each
has its square beside it. `noise` follows nothing.
"""

import math
import random

CLOCKS = {"slow": 700, "middle": 1000, "fast": 1900}
draw = random.Random(1).random
names = [f"f{index}{power}" for index in range(6) for power in ("", "_squared")]
print("kernel,gpu,n,exact,rough,flops,bytes,clock,noise,remark", *names, sep=",")
for kernel in range(6):
    for size in range(12):
        for gpu, clock in CLOCKS.items():
            n = 64 << size
            flops = n * (2 + 5 * kernel + draw())
            moved = n * (20 - 3 * kernel + draw())
            exact = 1e-3 * flops**0.75 * moved**0.25 / clock
            rough = (2e-3 + max(flops / clock, moved / 900) / 1e3) * (1 + draw() / 5)
            shifts = [2 * draw() for _ in range(5)]
            shifts.append(shifts[4] + draw() / 5)
            follow = [(n * math.exp(s)) ** p for s in shifts for p in (1, 2)]
            numbers = [exact, rough, flops, moved, clock, draw()]
            cells = [f"{x:.7g}" for x in numbers] + ["ok"]
            cells += [f"{x:.7g}" for x in follow]
            print(f"k{kernel}", gpu, n, *cells, sep=",")
