"""The job that triton_sweep.py times: compiles a matmul in each configuration of an autotuner.

It prints each configuration's VGPRs and spills as JSON.
"""

import argparse
import itertools
import json
import re

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

TILES = [(128, 128), (64, 64), (128, 64), (64, 128), (256, 128)]
CONFIGURATIONS = list(itertools.product(TILES, (32, 64), (4, 8)))


@triton.jit
def matmul(a, b, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    columns = tl.program_id(1) * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    left = a + (rows % m)[:, None] * k + depth[None, :]
    right = b + depth[:, None] * n + (columns % n)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(k, BK)):
        remaining = k - step * BK
        total += tl.dot(
            tl.load(left, mask=depth[None, :] < remaining, other=0.0),
            tl.load(right, mask=depth[:, None] < remaining, other=0.0),
        )
        left += BK
        right += BK * n
    inside = (rows[:, None] < m) & (columns[None, :] < n)
    tl.store(
        c + rows[:, None] * n + columns[None, :], total.to(tl.float16), mask=inside
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--configurations", type=int, default=len(CONFIGURATIONS))
    parser.add_argument("--server", help="without it, Triton compiles alone")
    parser.add_argument("--keep-optimizer", action="store_true")
    arguments = parser.parse_args()
    if arguments.server:
        import wavesmith.triton

        optimizer = not arguments.keep_optimizer
        wavesmith.triton.enable(arguments.server, strict=True, optimizer=optimizer)

    signature = dict.fromkeys("abc", "*fp16") | dict.fromkeys("mnk", "i32")
    signature |= dict.fromkeys(("BM", "BN", "BK"), "constexpr")
    # What Triton's launcher finds for aligned tensors of less than 2 GiB.
    aligned, small = ["tt.divisibility", 16], ["tt.pointer_range", 32]
    attributes = {
        (index,): [aligned, small] if index < 3 else [aligned] for index in range(6)
    }
    registers = {}
    for (rows, columns), depth, warps in CONFIGURATIONS[: arguments.configurations]:
        kernel = triton.compile(
            ASTSource(
                matmul, signature, {"BM": rows, "BN": columns, "BK": depth}, attributes
            ),
            target=GPUTarget("hip", "gfx942", 64),
            options={"num_warps": warps, "num_stages": 2},
        )
        registers[f"{rows}×{columns}×{depth}, {warps} warps"] = [
            int(re.search(rf"\.{field}:\s+(\d+)", kernel.asm["amdgcn"])[1])
            for field in ("vgpr_count", "vgpr_spill_count")
        ]
    print(json.dumps({"version": triton.__version__, "registers": registers}))


if __name__ == "__main__":
    main()
