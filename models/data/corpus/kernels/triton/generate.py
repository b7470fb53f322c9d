"""Compiles the Triton kernels of triton.cu to the PTX files beside this script.

Needs `pip install triton`, but no GPU. The first line of each file gives the block
size and the dynamic shared memory of a launch. A kernel whose PTX changes loses its
measurements, and another version of Triton will change it.
"""

# mypy: disable-error-code="import-not-found, untyped-decorator"
import re
from dataclasses import dataclass
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

# Triton appends these pointers to every kernel's parameters; triton.cu passes null.
SCRATCH_POINTERS = 2
PTX_VERSION = 87


@triton.jit
def add(
    x: tl.tensor, y: tl.tensor, out: tl.tensor, n: tl.tensor, block: tl.constexpr
) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    inside = at < n
    tl.store(out + at, tl.load(x + at, inside) + tl.load(y + at, inside), inside)


@triton.jit
def softmax(
    x: tl.tensor, out: tl.tensor, width: tl.tensor, block: tl.constexpr
) -> None:
    column = tl.arange(0, block)
    at = tl.program_id(0) * width + column
    row = tl.load(x + at, column < width, -float("inf"))
    weights = tl.exp(row - tl.max(row, 0))
    tl.store(out + at, weights / tl.sum(weights, 0), column < width)


@triton.jit
def layer_norm(
    x: tl.tensor,
    gain: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    width: tl.tensor,
    block: tl.constexpr,
) -> None:
    first = tl.program_id(0) * width
    sums = tl.zeros((block,), tl.float32)
    squares = tl.zeros((block,), tl.float32)
    for start in range(0, width, block):
        column = start + tl.arange(0, block)
        value = tl.load(x + first + column, column < width, 0.0).to(tl.float32)
        sums += value
        squares += value * value
    mean = tl.sum(sums, 0) / width
    scale = tl.rsqrt(tl.sum(squares, 0) / width - mean * mean + 1e-5)
    for start in range(0, width, block):
        column = start + tl.arange(0, block)
        inside = column < width
        value = (tl.load(x + first + column, inside).to(tl.float32) - mean) * scale
        value = value * tl.load(gain + column, inside) + tl.load(bias + column, inside)
        tl.store(out + first + column, value, inside)


@triton.jit
def matmul(
    a: tl.tensor,
    b: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    tile_m: tl.constexpr,
    tile_n: tl.constexpr,
    tile_k: tl.constexpr,
) -> None:
    """A times the transpose of B. The tiles must divide the sizes."""
    rows = tl.program_id(0) * tile_m + tl.arange(0, tile_m)
    columns = tl.program_id(1) * tile_n + tl.arange(0, tile_n)
    depth = tl.arange(0, tile_k)
    left = a + rows[:, None] * k + depth[None, :]
    right = b + columns[None, :] * k + depth[:, None]
    total = tl.zeros((tile_m, tile_n), tl.float32)
    for _ in range(0, k, tile_k):
        total = tl.dot(tl.load(left), tl.load(right), total)
        left += tile_k
        right += tile_k
    tl.store(out + rows[:, None] * n + columns[None, :], total)


@triton.jit
def attention(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    length: tl.tensor,
    tile_q: tl.constexpr,
    tile_k: tl.constexpr,
    width: tl.constexpr,
    causal: tl.constexpr,
) -> None:
    """One tile of one head's queries. The tiles must divide the length."""
    head = tl.program_id(1) * length * width
    queries = tl.program_id(0) * tile_q + tl.arange(0, tile_q)
    channels = tl.arange(0, width)
    own = head + queries[:, None] * width + channels[None, :]
    query = tl.load(q + own)
    most = tl.full((tile_q,), -1e30, tl.float32)
    mass = tl.zeros((tile_q,), tl.float32)
    total = tl.zeros((tile_q, width), tl.float32)
    end = (tl.program_id(0) + 1) * tile_q if causal else length
    for start in range(0, end, tile_k):
        keys = start + tl.arange(0, tile_k)
        at = head + keys[:, None] * width + channels[None, :]
        scores = tl.dot(query, tl.trans(tl.load(k + at))) * (1.442695 / width**0.5)
        if causal:
            scores = tl.where(keys[None, :] <= queries[:, None], scores, -1e30)
        raised = tl.maximum(most, tl.max(scores, 1))
        weights = tl.exp2(scores - raised[:, None])
        decay = tl.exp2(most - raised)
        mass = mass * decay + tl.sum(weights, 1)
        total = tl.dot(weights.to(tl.float16), tl.load(v + at), total * decay[:, None])
        most = raised
    tl.store(out + own, total / mass[:, None])


@dataclass(frozen=True)
class Variant:
    """A kernel's parameters are pointers, then integers, then the constants."""

    name: str
    kernel: triton.JITFunction
    types: list[str]
    constants: list[int]
    warps: int = 4
    stages: int = 3


def parameters(element: str, pointers: int, integers: int) -> list[str]:
    return [f"*{element}"] * pointers + ["i32"] * integers


VARIANTS = [
    Variant("add_256", add, parameters("fp32", 3, 1), [256], warps=8),
    Variant("add_2048", add, parameters("fp32", 3, 1), [2048]),
    Variant("softmax_1024", softmax, parameters("fp32", 2, 1), [1024]),
    Variant("softmax_8192", softmax, parameters("fp32", 2, 1), [8192], warps=16),
    Variant("layer_norm", layer_norm, parameters("fp16", 4, 1), [1024]),
    Variant("matmul_64x64", matmul, parameters("fp16", 3, 2), [64, 64, 32]),
    Variant("matmul_128x128", matmul, parameters("fp16", 3, 2), [128, 128, 64], 8, 4),
    Variant("matmul_128x64_tf32", matmul, parameters("fp32", 3, 2), [128, 64, 32]),
    Variant("attention_full", attention, parameters("fp16", 4, 1), [128, 64, 64, 0], 8),
    Variant("attention_causal", attention, parameters("fp16", 4, 1), [64, 64, 64, 1]),
]


def strip(ptx: str) -> str:
    """Drops debug information, comments and spare white space."""
    ptx = re.split(r"^\s*\.section\s+\.debug", ptx, maxsplit=1, flags=re.MULTILINE)[0]
    ptx = re.sub(r"(\.target \w+), debug", r"\1", ptx)
    lines = (" ".join(line.split("//")[0].split()) for line in ptx.splitlines())
    debug = re.compile(r"\.(loc|file) |\$L__(tmp|func_begin|func_end)\d+:")
    return "".join(f"{line}\n" for line in lines if line and not debug.match(line))


def compile_to_ptx(variant: Variant) -> str:
    names = variant.kernel.arg_names
    count = len(variant.types)
    types = variant.types + ["constexpr"] * len(variant.constants)
    source = ASTSource(
        variant.kernel,
        signature=dict(zip(names, types, strict=True)),
        constexprs=dict(zip(names[count:], variant.constants, strict=True)),
        # Every address and size that triton.cu passes is a multiple of 16.
        attrs={(index,): [["tt.divisibility", 16]] for index in range(count)},
    )
    compiled = triton.compile(
        source,
        target=GPUTarget("cuda", 90, 32),
        options={
            "num_warps": variant.warps,
            "num_stages": variant.stages,
            "ptx_version": PTX_VERSION,
        },
    )
    metadata = compiled.metadata
    ptx = re.sub(
        rf"(?<![\w.]){metadata.name}(?=\(|_param_)",
        f"triton_{variant.name}",
        strip(compiled.asm["ptx"]),
    )
    declared = len(re.findall(r"^\.param ", ptx, flags=re.MULTILINE))
    if declared != count + SCRATCH_POINTERS or metadata.global_scratch_size:
        raise SystemExit(f"{variant.name}: triton.cu cannot pass these parameters")
    return f"// threads {32 * metadata.num_warps} shared {metadata.shared}\n{ptx}"


def main() -> None:
    for variant in VARIANTS:
        path = Path(__file__).with_name(f"{variant.name}.ptx")
        path.write_text(compile_to_ptx(variant))


if __name__ == "__main__":
    main()
