"""What `opt` and `llc` would make of a module, with any libLLVM: conda-forge has no tools for 23.

plain.py LIBRARY GPU LEVEL [--no-opt | --global-isel] < module.ll > assembly
"""

import ctypes
import sys

TRIPLE = b"amdgcn-amd-amdhsa"
POSITION_INDEPENDENT = 2

library, gpu, level = ctypes.CDLL(sys.argv[1]), sys.argv[2], int(sys.argv[3])


def call(name, *arguments, result=ctypes.c_void_p):
    function = getattr(library, "LLVM" + name)
    function.restype = result
    value = function(*arguments)
    return ctypes.c_void_p(value) if result is ctypes.c_void_p else value


for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"]:
    call("InitializeAMDGPU" + part)
target, module, output = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
message = ctypes.c_char_p()
call("GetTargetFromTriple", TRIPLE, ctypes.byref(target), ctypes.byref(message))
machine = call(
    "CreateTargetMachine",
    target,
    TRIPLE,
    gpu.encode(),
    b"",
    level,
    POSITION_INDEPENDENT,
    0,
)
call("SetTargetMachineGlobalISel", machine, "--global-isel" in sys.argv)
layout = call(
    "CopyStringRepOfTargetData",
    call("CreateTargetDataLayout", machine),
    result=ctypes.c_char_p,
)

text = b'target datalayout = "%s"\ntarget triple = "%s"\n' % (layout, TRIPLE)
text += sys.stdin.buffer.read()
buffer = call(
    "CreateMemoryBufferWithMemoryRangeCopy", text, ctypes.c_size_t(len(text)), b"input"
)
results = ctypes.byref(module), ctypes.byref(message)
if call(
    "ParseIRInContext", call("ContextCreate"), buffer, *results, result=ctypes.c_int
):
    sys.exit(message.value.decode())

if "--no-opt" not in sys.argv:
    call(
        "RunPasses",
        module,
        b"default<O%d>" % level,
        machine,
        call("CreatePassBuilderOptions"),
    )
call(
    "TargetMachineEmitToMemoryBuffer",
    machine,
    module,
    0,
    results[1],
    ctypes.byref(output),
)
size = call("GetBufferSize", output, result=ctypes.c_size_t)
sys.stdout.buffer.write(ctypes.string_at(call("GetBufferStart", output), size))
