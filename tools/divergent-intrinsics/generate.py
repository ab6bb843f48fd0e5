#!/usr/bin/env python3
"""Prints core/passes/src/divergence/intrinsics.tsv: what LLVM says of each AMDGPU intrinsic.

Each intrinsic that has a result is called once with uniform and once with divergent operands, and
LLVM's uniformity analysis is asked about the results.
"""

import json
import re
import subprocess
from typing import Any

OVERLOADED = {"iAny": "i32", "fAny": "float", "pAny": "ptr addrspace(1)", "Any": "i32"}
PLAIN = {
    "f16": "half",
    "bf16": "bfloat",
    "f32": "float",
    "f64": "double",
    "iPTR": "ptr",
}


def run(*command: str, text: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, input=text, capture_output=True, text=True, check=True
    )


def spell(value_type: str) -> str:
    if vector := re.fullmatch(r"v(\d+)(.+)", value_type):
        return f"<{vector[1]} x {spell(vector[2])}>"
    if re.fullmatch(r"i\d+", value_type):
        return value_type
    # The analysis looks only at an intrinsic's name, and the verifier is off.
    return (PLAIN | OVERLOADED).get(value_type, "i32")


def probe(records: dict[str, Any], key: str, name: str) -> str:
    def types(field: str) -> list[str]:
        return [
            spell(records[each["def"]]["VT"]["def"]) for each in records[key][field]
        ]

    results = types("RetTypes")
    result = results[0] if len(results) == 1 else "{" + ", ".join(results) + "}"
    parameters = [*types("ParamTypes")] or ["i32"]
    arguments = ", ".join(f"{ty} %a{index}" for index, ty in enumerate(parameters))
    body = f"({arguments}) {{\n  %r = call {result} @llvm.{name}({arguments})\n  ret void\n}}\n"
    return (
        f"declare {result} @llvm.{name}({', '.join(parameters)})\n"
        f"define amdgpu_kernel void @uniform.{name}{body}"
        f"define void @divergent.{name}{body}"
    )


def main() -> None:
    include = run("llvm-config-22", "--includedir").stdout.strip()
    table = f"{include}/llvm/IR/Intrinsics.td"
    records = json.loads(
        run("llvm-tblgen-22", f"-I{include}", table, "--dump-json").stdout
    )
    names = {
        key: key.removeprefix("int_").replace("_", ".")
        for key in records["!instanceof"]["Intrinsic"]
        if key.startswith("int_amdgcn_") and records[key]["RetTypes"]
    }
    printed = run(
        "opt-22",
        "-mtriple=amdgcn-amd-amdhsa",
        "-passes=print<uniformity>",
        "-disable-verify",
        "-disable-output",
        text="".join(probe(records, key, name) for key, name in names.items()),
    ).stderr
    diverges = {
        part.split("'")[0]: re.search(r"DIVERGENT: +%r = ", part) is not None
        for part in printed.split("UniformityInfo for function '")[1:]
    }
    for name in sorted(names.values()):
        if not diverges[f"uniform.{name}"]:
            kind = "operands" if diverges[f"divergent.{name}"] else "uniform"
            print(f"{name.removeprefix('amdgcn.')}\t{kind}")


if __name__ == "__main__":
    main()
