#!/usr/bin/env python3
"""Compile kernels with Wavesmith, run them on an emulator, and check their numbers.

    AMDGPU_EMULATOR_DIR=... tests/emulator/check.py target/debug/wavesmith --server URL

It needs llvm-link-22, ../shared/tools/emulator, and what run_hsaco.py there asks for.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
EMULATOR = HERE.parents[2] / "shared/tools/emulator"
if not EMULATOR.is_dir():
    sys.exit("error: the emulator checks need ../shared beside this checkout")
sys.path.append(str(EMULATOR))

import expected  # noqa: E402
import self_test  # noqa: E402
from run_hsaco import CodeObject, RunError  # noqa: E402

GPUS = ["gfx942", "gfx1100", "gfx1201"]
LEVELS = [0, 3]

Check = Callable[[CodeObject], None]
Report = dict[str, Any]


class KnownFault(Exception):
    """The emulator failed in a way that its own documentation lists."""


class CompileError(Exception):
    """The `wavesmith` command gave no code."""


@dataclass(frozen=True)
class Compiler:
    command: Path
    server: str
    gpu: str
    level: int

    def compile(self, module: bytes, *flags: str) -> tuple[CodeObject, Report]:
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder, "report.json")
            command = [
                str(self.command),
                "compile",
                "-",
                "-o",
                "-",
                "--report",
                str(report),
            ]
            command += [
                "--server",
                self.server,
                "--gpu",
                self.gpu,
                f"-O{self.level}",
                *flags,
            ]
            done = subprocess.run(
                command, input=module, capture_output=True, check=False
            )
            if done.returncode != 0:
                raise CompileError(done.stderr.decode(errors="replace"))
            return CodeObject(done.stdout), json.loads(report.read_text())


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("wavesmith", type=Path, help="the path of the command")
    parser.add_argument(
        "--server", required=True, metavar="URL", help="a running wavesmithd"
    )
    parser.add_argument(
        "--gpu", action="append", choices=GPUS, help="repeatable; default: all"
    )
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="the cases with this in them"
    )
    arguments = parser.parse_args()
    if not os.environ.get("AMDGPU_EMULATOR_DIR"):
        parser.error(
            "set AMDGPU_EMULATOR_DIR, as ../shared/tools/emulator/run_hsaco.py says"
        )
    chosen = [(name, case) for name, case in cases() if arguments.only in name]
    if not chosen:
        parser.error("no case matches --only")

    counts: Counter[str] = Counter()
    for gpu, level, (name, case) in itertools.product(
        arguments.gpu or GPUS, LEVELS, chosen
    ):
        try:
            case(Compiler(arguments.wavesmith, arguments.server, gpu, level))
            verdict, detail = "ok", ""
        except KnownFault as fault:
            verdict, detail = "known", f"fault of the emulator: {fault}"
        except (AssertionError, CompileError, RunError) as error:
            verdict, detail = "FAILED", " ".join(str(error).split())[:400]
        counts[verdict] += 1
        print(f"{gpu:8} -O{level} {name:24} {verdict} {detail}".rstrip(), flush=True)
    print(
        f"{counts['ok']} passed, {counts['FAILED']} failed, {counts['known']} known faults"
    )
    return 1 if counts["FAILED"] else 0


def cases() -> Iterator[tuple[str, Callable[[Compiler], None]]]:
    for name in self_test.CHECKS:
        yield name, partial(emulators_kernel, name)
    yield "sink_uniform", partial(sinking, "sink_uniform", expected.sink_uniform, True)
    yield "sink_partway", partial(sinking, "sink_partway", expected.sink_partway, True)
    yield (
        "sink_divergent",
        partial(sinking, "sink_divergent", expected.sink_divergent, False),
    )
    for name in ["space_global", "space_lds", "space_private", "space_mixed"]:
        yield name, partial(address_space, name)
    yield "split_joined", joined
    yield (
        "split_shared_global",
        partial(split, "shared_global", expected.shared_global, []),
    )
    yield "split_shared_lds", partial(split, "shared_lds", expected.shared_lds, [])
    # A copy of a function would have another address, so these two share a unit.
    together = [["choose", "apply"]]
    check = expected.function_pointer
    yield "split_function_pointer", partial(split, "function_pointer", check, together)


def source(name: str) -> bytes:
    return (HERE / "kernels" / f"{name}.ll").read_bytes()


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise AssertionError(complaint)


def emulators_kernel(name: str, compiler: Compiler) -> None:
    code, _ = compiler.compile((self_test.KERNELS / f"{name}.ll").read_bytes())
    emulators_check(name, code, compiler)


def emulators_check(name: str, code: CodeObject, compiler: Compiler) -> None:
    try:
        self_test.CHECKS[name](code)
    except AssertionError as error:
        if (name, compiler.gpu, compiler.level) == ("divide_f64", "gfx942", 0):
            raise KnownFault("divide_f64 gives wrong numbers") from error
        raise AssertionError(f"{name}: {error}") from error
    except RunError as error:
        if "v_div_fixup_f16" in str(error).lower():
            raise KnownFault("it cannot run v_div_fixup_f16") from error
        raise


def sinking(name: str, check: Check, may_move: bool, compiler: Compiler) -> None:
    for flags, must_move in [([], may_move), (["--assume-divergent"], False)]:
        code, report = compiler.compile(source(name), *flags)
        check(code)
        moved = any(each["code"] == "sunk" for each in report["diagnostics"])
        require(
            moved == must_move,
            f"{'a' if moved else 'no'} call sank, with the flags {flags}",
        )


def address_space(name: str, compiler: Compiler) -> None:
    expected.address_space(compiler.compile(source(name))[0])


def split(name: str, check: Check, groups: list[list[str]], compiler: Compiler) -> None:
    check(compile_split(source(name), groups, compiler))


def joined(compiler: Compiler) -> None:
    files = [str(self_test.KERNELS / f"{name}.ll") for name in self_test.CHECKS]
    module = subprocess.check_output(["llvm-link-22", *files, "-o", "-"])
    code = compile_split(module, [], compiler)
    known = None
    for name in self_test.CHECKS:
        try:
            emulators_check(name, code, compiler)
        except KnownFault as fault:
            known = fault
    if known:
        raise known


def compile_split(
    module: bytes, groups: list[list[str]], compiler: Compiler
) -> CodeObject:
    """Fails unless each of `groups`, and each other kernel, had a unit to itself."""
    code, report = compiler.compile(module)
    together = [group["kernels"] for group in report["kept_together"]]
    require(together == groups, f"these kernels were kept together: {together}")
    units = report["stats"]["units_total"]
    least = len(code.kernels) - sum(len(group) - 1 for group in groups)
    require(units >= least > 1, f"{len(code.kernels)} kernels in {units} units")
    return code


if __name__ == "__main__":
    sys.exit(main())
