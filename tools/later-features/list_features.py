#!/usr/bin/env python3
"""Write core/ir/data/later-features.txt: how later LLVMs' features differ from gpus.txt.

Usage: list_features.py LIBLLVM... > core/ir/data/later-features.txt

It needs no headers, since it only reads the list that LLVM prints for `-mattr=+help`.
"""

import ctypes
import subprocess
import sys
from pathlib import Path

TABLE = Path(__file__).parents[2] / "core/ir/data/gpus.txt"


def print_help(library: str) -> None:
    """Print the major version, and have LLVM list its features on standard error."""
    llvm = ctypes.CDLL(library)
    major, triple, target = ctypes.c_uint(), b"amdgcn-amd-amdhsa", ctypes.c_void_p()
    llvm.LLVMGetVersion(ctypes.byref(major), None, None)
    print(major.value, flush=True)
    for part in ("TargetInfo", "Target", "TargetMC"):
        llvm[f"LLVMInitializeAMDGPU{part}"]()
    llvm.LLVMGetTargetFromTriple(triple, ctypes.byref(target), None)
    llvm.LLVMCreateTargetMachine(target, triple, b"gfx900", b"+help", 0, 0, 0)


def main() -> None:
    if sys.argv[1:2] == ["--print-help"]:
        print_help(sys.argv[2])
        return
    rows = [line.split() for line in TABLE.read_text().splitlines()]
    known = {row[1] for row in rows if row[:1] == ["feature"]}
    print("# Made by tools/later-features/list_features.py. Do not edit.")
    print("#   MAJOR +FEATURE   that LLVM has it, and gpus.txt does not")
    print("#   MAJOR -FEATURE   the reverse")
    for library in sys.argv[1:]:
        command = [sys.executable, __file__, "--print-help", library]
        run = subprocess.run(command, capture_output=True, text=True, check=True)
        listing = run.stderr.split("Available features")[1].splitlines()
        features = {line.split()[0] for line in listing if line.startswith("  ")}
        for sign, names in (("+", features - known), ("-", known - features)):
            for name in sorted(names):
                print(run.stdout.strip(), sign + name)


if __name__ == "__main__":
    main()
