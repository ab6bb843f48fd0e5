"""Compiles a Triton kernel through Wavesmith, and prints its report. It needs no GPU.

python examples/triton/softmax.py [GPU]
"""

import sys

import triton
import triton.language as tl
import wavesmith.triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

# Or run any program with WAVESMITH_TRITON=1.
wavesmith.triton.enable()


@triton.jit
def softmax(out, rows, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    offsets = tl.program_id(0) * width + columns
    row = tl.load(rows + offsets, mask=columns < width, other=-float("inf"))
    weights = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + offsets, weights / tl.sum(weights, axis=0), mask=columns < width)


# With a GPU, `softmax[grid](...)` compiles in the same way.
gpu = sys.argv[1] if len(sys.argv) > 1 else "gfx942"
signature = {"out": "*fp32", "rows": "*fp32", "width": "i32", "BLOCK": "constexpr"}
kernel = triton.compile(
    ASTSource(softmax, signature, {"BLOCK": 1024}),
    target=GPUTarget("hip", gpu, 64 if gpu.startswith("gfx9") else 32),
)
outcome = getattr(kernel.metadata, "wavesmith", "no server")
print(f"{kernel.name}, {len(kernel.asm['hsaco'])} bytes for {gpu}: {outcome}")
if outcome != "no server":
    print(wavesmith.triton.report(kernel))
