"""Runs the steps on its command line in real Triton, and prints a JSON line for each kernel.

A step is KERNEL@GPU with optional JSON options after another @, `enable` with optional JSON
arguments after an @, `disable`, `hook@STAGE`, or `wait`, which reads a line.
"""

import json
import sys
import warnings

import triton
import triton.language as tl
from triton import knobs
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.language.extra import libdevice

import wavesmith.triton


@triton.jit
def axpy(out, x, y, n):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(out + at, tl.load(x + at, at < n) * 3.0 + tl.load(y + at, at < n), at < n)


@triton.jit
def special(out, x, y, n):
    at = tl.program_id(1) * 256 + tl.arange(0, 256)
    values = libdevice.erf(tl.load(x + at, at < n)) + libdevice.atan(
        tl.load(y + at, at < n)
    )
    tl.store(out + at, values - tl.max(values, axis=0), at < n)


@triton.jit
def bessel(out, x, y, n):
    at = tl.arange(0, 2048)
    tl.store(
        out + at, libdevice.y1(tl.load(x + at)) + libdevice.lgamma(tl.load(y + at))
    )


@triton.jit
def matmul(out, x, y, n):
    side = tl.arange(0, 32)
    tile = side[:, None] * n + side[None, :]
    total = tl.zeros((32, 32), tl.float32)
    for step in range(0, n, 32):
        left, right = tl.load(x + tile + step), tl.load(y + tile + step * n)
        total += tl.dot(left.to(tl.float16), right.to(tl.float16))
    tl.store(out + tile, total)


@triton.jit
def chatty(out, x, y, n):
    tl.device_print("x", tl.load(x + tl.arange(0, 64)))


@tl.core.extern
def nowhere(value, _semantic=None):
    symbols = {(tl.float32,): ("nowhere", tl.float32)}
    return tl.core.extern_elementwise(
        "", "", [value], symbols, True, _semantic=_semantic
    )


@triton.jit
def unlinked(out, x, y, n):
    tl.store(out, nowhere(tl.load(x)))


seen = []


def add_hook(stage):
    def hook(backend=None, stages=None, options=None, language=None, capability=None):
        if stages is None:
            return stage, stage
        inner = stages[stage]

        def watch(source, metadata):
            seen.append(stage)
            return inner(source, metadata)

        stages[stage] = watch

    knobs.runtime.add_stages_inspection_hook = hook


def compile_kernel(name, gpu, options="{}"):
    signature = {"out": "*fp32", "x": "*fp32", "y": "*fp32", "n": "i32"}
    target = GPUTarget("hip", gpu, 64 if gpu.startswith("gfx9") else 32)
    seen.clear()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        kernel = triton.compile(
            ASTSource(globals()[name], signature), target, json.loads(options)
        )
    launch = kernel.metadata._asdict()
    del launch["hash"]
    return {
        "served": launch.pop("wavesmith", None) is not None,
        "launch": launch,
        "code": kernel.asm["hsaco"].hex(),
        "amdgcn": kernel.asm["amdgcn"],
        "seen": seen,
        "warnings": [
            str(warning.message)
            for warning in caught
            if warning.category is wavesmith.triton.FallbackWarning
        ],
    }


for step in sys.argv[1:]:
    match step.split("@"):
        case ["enable", *settings]:
            wavesmith.triton.enable(**json.loads(settings[0] if settings else "{}"))
        case ["disable"]:
            wavesmith.triton.disable()
        case ["hook", stage]:
            add_hook(stage)
        case ["wait"]:
            sys.stdin.readline()
        case kernel:
            print(json.dumps(compile_kernel(*kernel), default=vars), flush=True)
