#!/usr/bin/env python3
"""Print how a later LLVM's GPUs and features differ from those of the LLVMs before it.

Usage: later.py LIBLLVM > core/ir/data/gpus-MAJOR.txt

Such an LLVM is often packaged without its headers, so this needs only the library. The names
come from the list that `-mattr=+help` prints, and the facts from a few C++ functions.
"""

import ctypes
import subprocess
import sys
from pathlib import Path

DATA = Path(__file__).parents[2] / "core/ir/data"
TRIPLE = b"amdgcn-amd-amdhsa"
WORD = ctypes.sizeof(ctypes.c_void_p)
# The setting of a target ID that each feature brings.
SETTINGS = {"sramecc-support": "sramecc", "xnack-on-off-modes": "xnack"}

CHECK_FEATURES = "_ZNK4llvm15MCSubtargetInfo13checkFeaturesENS_9StringRefE"
SET_FEATURES = "_ZN4llvm15MCSubtargetInfo18setDefaultFeaturesENS_9StringRefES1_S1_"
A_VIRTUAL_METHOD = "_ZNK4llvm15MCSubtargetInfo12getCacheSizeEj"
ISA_VERSION = "_ZN4llvm6AMDGPU13getIsaVersionENS_9StringRefE"

HEADER = """\
# Made from LLVM {major} by tools/gpu-facts/later.py. Do not edit. It adds to gpus.txt:
#   llvm MAJOR                  (what follows came with it)
#   retired FEATURE...
#   gains GPU FEATURE...
llvm {major}"""


class StringRef(ctypes.Structure):
    _fields_ = (("data", ctypes.c_char_p), ("size", ctypes.c_size_t))


class IsaVersion(ctypes.Structure):
    _fields_ = tuple((part, ctypes.c_uint) for part in ("major", "minor", "stepping"))


def string_ref(text: str) -> StringRef:
    return StringRef(text.encode(), len(text))


def words_at(address: int, count: int) -> list[int]:
    """Read this process's memory. An address that is not mapped holds nothing."""
    try:
        with open("/proc/self/mem", "rb", buffering=0) as memory:
            memory.seek(address)
            return list(memoryview(memory.read(count * WORD)).cast("P"))
    except (OSError, OverflowError, TypeError, ValueError):
        return []


class Llvm:
    def __init__(self, library: str, features: bytes = b"") -> None:
        self.library = llvm = ctypes.CDLL(library)
        major, target = ctypes.c_uint(), ctypes.c_void_p()
        llvm.LLVMGetVersion(ctypes.byref(major), None, None)
        self.major = major.value
        for part in ("TargetInfo", "Target", "TargetMC"):
            llvm[f"LLVMInitializeAMDGPU{part}"]()
        llvm.LLVMGetTargetFromTriple(TRIPLE, ctypes.byref(target), None)
        create = llvm.LLVMCreateTargetMachine
        create.restype = ctypes.c_void_p
        machine = create(target, TRIPLE, b"gfx900", features, 0, 0, 0)

        # The machine's MCSubtargetInfo is the member whose table of methods holds this one.
        method = ctypes.cast(llvm[A_VIRTUAL_METHOD], ctypes.c_void_p).value
        self.info = next(
            ctypes.c_void_p(member)
            for member in words_at(machine, 256)
            if any(method in words_at(table, 16) for table in words_at(member, 1))
        )

    def features_of(self, gpu: str, among: set[str]) -> set[str]:
        self.library[SET_FEATURES](self.info, *map(string_ref, (gpu, gpu, "")))
        check = self.library[CHECK_FEATURES]
        check.restype = ctypes.c_bool
        return {name for name in among if check(self.info, string_ref(f"+{name}"))}

    def isa_version(self, gpu: str) -> tuple[int, int, int]:
        function = self.library[ISA_VERSION]
        function.restype = IsaVersion
        version = function(string_ref(gpu))
        return version.major, version.minor, version.stepping


def listed_names(library: str) -> tuple[set[str], set[str]]:
    """The processors and the features."""
    command = [sys.executable, __file__, "--print-help", library]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    gpus, features = (
        {line.split()[0] for line in part.splitlines() if line.startswith("  ")}
        for part in listing.split("Available features")
    )
    return {name for name in gpus if name.startswith("gfx")}, features


def main() -> None:
    if sys.argv[1] == "--print-help":
        Llvm(sys.argv[2], b"+help")
        return
    llvm = Llvm(sys.argv[1])
    gpus, features = listed_names(sys.argv[1])
    assert llvm.isa_version("gfx942") == (9, 4, 2), "IsaVersion has another layout"

    names = ["gpus.txt", *(f"gpus-{major}.txt" for major in range(23, llvm.major))]
    rows = [
        line.split()
        for name in names
        for line in (DATA / name).read_text().splitlines()
    ]
    known = {row[1]: set(row[2:]) for row in rows if row[0] == "feature"}
    retired = {name for row in rows if row[0] == "retired" for name in row[1:]}
    known_gpus = {row[1]: set(row[5:]) for row in rows if row[0] == "gpu"}
    for _, gpu, *gained in (row for row in rows if row[0] == "gains"):
        known_gpus[gpu].update(gained)

    def closure(names: set[str]) -> set[str]:
        return names.union(*(closure(known[name]) for name in names))

    print(HEADER.format(major=llvm.major))
    print("retired", *sorted(known.keys() - features - retired))
    for name in sorted(features - known.keys()):
        print("feature", name)
    for gpu in sorted(gpus, key=lambda gpu: (llvm.isa_version(gpu), gpu)):
        own = llvm.features_of(gpu, features)
        if gpu in known_gpus:
            print("gains", gpu, *sorted(own - closure(known_gpus[gpu])))
            lost = (closure(known_gpus[gpu]) & features) - own
            assert not lost, f"{gpu} has lost {lost}, which the table cannot say"
            continue
        print("gpu", gpu, *llvm.isa_version(gpu), *sorted(own))
        for feature in sorted(own & SETTINGS.keys()):
            print("setting", gpu, SETTINGS[feature])


if __name__ == "__main__":
    main()
