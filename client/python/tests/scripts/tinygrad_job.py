"""Runs the steps on its command line in real tinygrad, and prints a JSON line for each kernel.

A step is the name of a computation, `enable` with optional JSON arguments after an @, `disable`,
or `wait`, which reads a line.
"""

import json
import struct
import sys

from tinygrad import Device, Tensor
from tinygrad.codegen import to_program_cache
from tinygrad.runtime.support.elf import elf_loader

import wavesmith.tinygrad

COMPUTATIONS = {
    "axpy": lambda: Tensor.empty(1000) * 3 + Tensor.empty(1000),
    "matmul": lambda: Tensor.empty(64, 64).half() @ Tensor.empty(64, 64).half(),
    # Several kernels at once, which tinygrad hands to its worker processes.
    "softmax": lambda: Tensor.empty(32, 512).softmax(),
}


def describe(source, code):
    """Loads a code object as tinygrad's AMD device does."""
    image, sections, relocations = elf_loader(code)
    by_name = {section.name: section.header for section in sections}
    descriptor = by_name[".rodata"].sh_addr
    for place, symbol, _, addend in relocations:
        struct.pack_into("<q", image, place, symbol - place + addend)
    (entry,) = struct.unpack_from("<q", image, descriptor + 16)
    return {
        "source": source,
        "code": code.hex(),
        # tinygrad's own compiler gives a relocatable object, and the server a shared one.
        "served": struct.unpack_from("<H", code, 16)[0] == 3,
        "descriptors": by_name[".rodata"].sh_size / 64,
        "relocations": [kind for _, _, kind, _ in relocations],
        "entry": descriptor + entry - by_name[".text"].sh_addr,
    }


Device[Device.DEFAULT].renderer  # noqa: B018 (opens the device before `enable`)
for step in sys.argv[1:]:
    match step.split("@"):
        case ["enable", *settings]:
            wavesmith.tinygrad.enable(**json.loads(settings[0] if settings else "{}"))
        case ["disable"]:
            wavesmith.tinygrad.disable()
        case ["wait"]:
            sys.stdin.readline()
        case ["twins"]:
            kernel = "define amdgpu_kernel void @{}() {{\n  ret void\n}}\n"
            Device[Device.DEFAULT].compiler.compile(
                kernel.format("a") + kernel.format("b")
            )
        case [name]:
            to_program_cache.clear()
            COMPUTATIONS[name]().realize()
            programs = [
                (each.src[2].arg, each.src[3].arg) for each in to_program_cache.values()
            ]
            for source, code in sorted(programs):
                print(json.dumps(describe(source, code)), flush=True)
