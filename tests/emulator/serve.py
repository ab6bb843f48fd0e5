#!/usr/bin/env python3
"""Run kernels on the emulator for `wavesmith-fuzz`: a line of JSON in, a line of JSON out.

The emulator translates each new form of an instruction with clang, which costs far more than
running a kernel. So translations are kept in the folder that is the only argument.
"""

import json
import pickle
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[2] / "shared/tools/emulator"))

import mending  # noqa: E402
import run_hsaco  # noqa: E402

MAX_INSTRUCTIONS = 300_000


class Translations:
    """Stands in for the emulator's own cache, which is a list and dies with the process."""

    def __init__(self, emu: Any, folder: Path) -> None:
        self._emu, self._folder, self._translate = emu, folder, emu._get_runner
        self._device = emu.Device["CPU"]
        # By instruction set, format and operation: the mask of the bits that a
        # translation depends on, and by their values, the translation.
        self._forms: dict[str, dict[int, dict[int, Any]]] = {}
        folder.mkdir(parents=True, exist_ok=True)

    def find(self, code: bytes, isa: str) -> Any:
        instruction = self._emu.decode_inst(code, isa)
        bits = int.from_bytes(code[: instruction.size()], "little")
        key = f"{isa}-{type(instruction).__name__}-{mending.name(instruction)}"
        if key not in self._forms:
            self._forms[key] = {}
            for path in self._folder.glob(f"{key}/*"):
                self._add(key, *pickle.loads(path.read_bytes()))
        for mask, translations in self._forms[key].items():
            if found := translations.get(bits & mask):
                return found
        self._emu._canonical_runner_cache.clear()
        program, _ = self._translate.__wrapped__(code, isa)
        _, base, mask, _, _ = self._emu._canonical_runner_cache[0]
        form = (mask, base, program.to_elf(), program.arg.globals)
        path = self._folder / key / f"{mask:x}-{base:x}"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(pickle.dumps(form))
        return self._add(key, *form)

    def _add(self, key: str, mask: int, base: int, elf: Any, spaces: Any) -> Any:
        program = SimpleNamespace(arg=SimpleNamespace(globals=spaces))
        translation = (program, self._device.runtime(elf))
        self._forms[key].setdefault(mask, {})[base] = translation
        return translation


class Steps:
    """Decodes each instruction once, and notes which a kernel executes."""

    def __init__(self, emu: Any) -> None:
        self._emu, self._decode = emu, run_hsaco._decode_step
        self._known: dict[tuple[str, bytes], tuple[str, Any]] = {}
        self.executed: set[str] = set()

    def decode(self, code: Any, isa: str) -> Any:
        start = code[:16].tobytes()
        # No instruction is the beginning of another.
        for size in (4, 8, 12):
            if known := self._known.get((isa, start[:size])):
                self.executed.add(known[0])
                return known[1]
        instruction = self._emu.decode_inst(start.ljust(16, b"\0"), isa)
        name = mending.name(instruction)
        self.executed.add(name)
        step = mending.step(instruction, start.ljust(16, b"\0"), isa) or self._decode(
            code, isa
        )
        # Decoding a flat access rewrites it in place, so each needs its own turn.
        if not name.startswith("flat_"):
            self._known[isa, start[: instruction.size()]] = (name, step)
        return step


def run(request: dict[str, Any], steps: Steps) -> dict[str, Any]:
    folder, error = Path(request["folder"]), None
    tables = [np.fromfile(folder / name, np.uint8) for name in ("input", "output")]
    module = run_hsaco.CodeObject((folder / "code").read_bytes())
    steps.executed.clear()
    try:
        shape = (request["groups"],), (request["size"],)
        module.launch(
            request["kernel"], tables, *shape, max_instructions=MAX_INSTRUCTIONS
        )
        tables[1].tofile(folder / "output")
    except run_hsaco.RunError as failure:
        error = str(failure)
    return {"error": error, "instructions": sorted(steps.executed)}


def main() -> None:
    emu = run_hsaco._emulator()
    mending.mend_pseudo_code()
    emu._get_runner = Translations(emu, Path(sys.argv[1])).find
    steps = Steps(emu)
    run_hsaco._decode_step = steps.decode
    print("ready", flush=True)
    for line in sys.stdin:
        print(json.dumps(run(json.loads(line), steps)), flush=True)


if __name__ == "__main__":
    main()
