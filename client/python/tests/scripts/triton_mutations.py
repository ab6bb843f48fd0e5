"""Changes one thing at a time about a kernel, and holds the plug-in's code against Triton's own."""

import json
import os
import random
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import wavesmith.triton
from wavesmith._native import loads_alike

SOURCE = """{above}import triton
import triton.language as tl
from triton.language.extra import libdevice

BIAS = tl.constexpr({bias})

@triton.jit(noinline={noinline})
def note(out, value):
    tl.store(out + {slot}, value)

@triton.jit
def {name}(out, x, n, B: tl.constexpr):
    at = tl.program_id(0) * B + tl.arange(0, B)
    tl.device_assert(n > 0, "{message}")
{between}    row = tl.load(x + at + n, at {comparison} n).to(tl.float32)
    tl.store(out + at, libdevice.{function}(row) * {factor} + BIAS, at < n)
    text: tl.constexpr = "v_mov_b32 $0, {moved} ; {quote}"
    note(out, tl.inline_asm_elementwise(text, "=v,v", [n], tl.float32, True, 1))
"""
# The first of each is the usual one.
CHOICES = {
    "above": ["", "# one more\n"],
    "between": ["", "    # one more\n"],
    "folder": ["a", "b"],
    "bias": [1.0, 1.0000001],
    "noinline": [False, True],
    "slot": [0, 1],
    "name": ["kernel", "other"],
    "message": ["empty", "none"],
    "comparison": ["<", "<="],
    "function": ["erf", "tanh"],
    "factor": [3.0, -3.0],
    "moved": [1, 2],
    "quote": ["", '(\\"a.py\\":1:2'],
    "B": [256, 512],
    "type": ["*fp32", "*fp16"],
    "aligned": [True, False],
    "gpu": ["gfx942", "gfx90a", "gfx1100"],
    "num_warps": [4, 2],
    "waves_per_eu": [0, 2],
    "enable_fp_fusion": [True, False],
    "allow_flush_denorm": [False, True],
    "debug": [False, True],
    "AMDGCN_USE_BUFFER_OPS": ["1", "0"],
    "AMDGCN_ANALYZE_SMALL_TENSOR_RANGE": ["0", "1"],
    "AMDGCN_SCALARIZE_PACKED_FOPS": ["0", "1"],
    "TRITON_DISABLE_LINE_INFO": ["0", "1"],
}
OPTIONS = (
    "num_warps",
    "waves_per_eu",
    "enable_fp_fusion",
    "allow_flush_denorm",
    "debug",
)


def compile_kernel(scratch, chosen):
    path = Path(scratch, chosen["folder"], "kernel.py")
    shutil.rmtree(path.parent, ignore_errors=True)
    path.parent.mkdir()
    path.write_text(SOURCE.format(**chosen))
    os.environ.update(
        {name: chosen[name] for name in chosen if name.isupper() and name != "B"}
    )
    os.environ["TRITON_CACHE_DIR"] = tempfile.mkdtemp(dir=scratch)
    function = runpy.run_path(str(path))[chosen["name"]]
    signature = {"out": "*fp32", "x": chosen["type"], "n": "i32", "B": "constexpr"}
    known = [["tt.pointer_range", 32], *[["tt.divisibility", 16]] * chosen["aligned"]]
    source = ASTSource(
        function, signature, {"B": chosen["B"]}, {(0,): known, (1,): known}
    )
    target = GPUTarget(
        "hip", chosen["gpu"], 64 if chosen["gpu"].startswith("gfx9") else 32
    )
    return triton.compile(source, target, {name: chosen[name] for name in OPTIONS})


def check(scratch, change):
    chosen = {name: values[0] for name, values in CHOICES.items()} | change
    wavesmith.triton.disable()
    own = compile_kernel(scratch, chosen)
    wavesmith.triton.enable()
    ours = compile_kernel(scratch, chosen)
    is_right = loads_alike(ours.asm["hsaco"], own.asm["hsaco"]) and all(
        value == getattr(ours.metadata, name)
        for name, value in own.metadata._asdict().items()
        if name != "hash"
    )
    print(
        json.dumps(
            {"change": change, "outcome": ours.metadata.wavesmith, "right": is_right}
        )
    )


with tempfile.TemporaryDirectory() as scratch:
    check(scratch, {})
    for name, values in CHOICES.items():
        for value in values[1:]:
            check(scratch, {name: value})
    for name in ("above", "between", "folder", "message", "name"):
        check(scratch, {"debug": True, name: CHOICES[name][1]})
    draw = random.Random(int(sys.argv[1]))
    for _ in range(6):
        check(
            scratch,
            {
                name: draw.choice(CHOICES[name])
                for name in draw.sample(sorted(CHOICES), 4)
            },
        )
