"""Usage: compare_opcodes.py SCRATCH_FILE

Has nvdisasm name every encoding that it accepts, and compares the table's names.
"""

import re
import struct
import subprocess
import sys
from pathlib import Path

# What only graphics shaders use.
GRAPHICS = (
    "AL2P ALD AST CSMTEST FOOTPRINT IPA ISBERD ISBEWR KILL LDTRAM OUT PIXLD SETCTAID"
)
# Other names of one opcode, chosen by bits that the table does not look at.
VARIANTS = {
    "CGAERRBAR": "ERRBAR",
    "MOV64IUR": "RPCMOV",
    "UCGABAR_ARV": "UCGABAR",
    "UCGABAR_WAIT": "UCGABAR",
    "UTCQMMA": "UTCHMMA",
}
ALWAYS, NO_SCOREBOARD, UNIFORM_OPERAND = 0x7000, 0x000FC00000000000, 1 << 27


def disassemble(architecture, high, raw):
    """By the lowest twelve bits. nvdisasm prints nothing while one is illegal."""
    encodings = list(range(4096))
    while True:
        raw.write_bytes(
            b"".join(struct.pack("<QQ", e | ALWAYS, high) for e in encodings)
        )
        result = subprocess.run(
            ["nvdisasm", "-b", f"SM{architecture}", "-ndf", raw],
            capture_output=True,
            text=True,
            check=False,
        )
        illegal = {
            int(at, 16) // 16 for at in re.findall(r"address 0x(\w+)", result.stderr)
        }
        if not illegal:
            found = re.findall(r"/\*(\w{4,})\*/\s+(?:@\S+ )?(\w+)", result.stdout)
            return {encodings[int(at, 16) // 16]: name for at, name in found}
        encodings = [e for at, e in enumerate(encodings) if at not in illegal]


wrong = 0
for architecture in (75, 80, 86, 89, 90, 100, 103, 120):
    table = subprocess.check_output(["print-opcodes", str(architecture)], text=True)
    names = {}
    for high in (NO_SCOREBOARD, NO_SCOREBOARD | UNIFORM_OPERAND):
        names |= disassemble(architecture, high, Path(sys.argv[1]))
    assert len(names) > 300, f"nvdisasm named too few for sm_{architecture}"
    for bits, name in names.items():
        ours = table.split("\n")[bits & 0x1FF]
        unused = name in GRAPHICS.split() or name.startswith("__")
        if ours != ("" if unused else VARIANTS.get(name, name)):
            print(f"sm_{architecture} {bits:#x}: {name}, not {ours!r}")
            wrong += 1
sys.exit(min(wrong, 1))
