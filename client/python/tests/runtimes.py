"""Runs scripts in the environments that hold Triton and tinygrad, and reads what they compile."""

import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[3]
SCRIPTS = Path(__file__).resolve().parent / "scripts"


@dataclass
class Outcome:
    status: int
    output: str
    errors: str

    @property
    def kernels(self) -> list[Any]:
        assert self.status == 0, self.errors
        return [json.loads(line) for line in self.output.splitlines()]


@dataclass
class Runtime:
    """One script in one environment. Each run is strict, and has empty caches, unless told."""

    venv: str
    script: Path
    url: str
    scratch: Path
    variables: dict[str, str]

    def start(self, *arguments: str, **variables: str) -> "subprocess.Popen[str]":
        python = ROOT / ".tools" / self.venv / "bin/python"
        assert python.exists(), f"{python} is missing: run scripts/test --install-only"
        caches = Path(tempfile.mkdtemp(dir=self.scratch))
        environment = {
            **os.environ,
            "TRITON_CACHE_DIR": str(caches / "triton"),
            "CACHEDB": str(caches / "tinygrad.db"),
            "WAVESMITH_SERVER": self.url,
            "WAVESMITH_STRICT": "1",
            **self.variables,
            **variables,
        }
        pipe = subprocess.PIPE
        command = [str(python), str(self.script), *arguments]
        return subprocess.Popen(
            command, env=environment, text=True, stdin=pipe, stdout=pipe, stderr=pipe
        )

    def run(self, *arguments: str, **variables: str) -> Outcome:
        return finish(self.start(*arguments, **variables))


def finish(process: "subprocess.Popen[str]") -> Outcome:
    with process:
        try:
            output, errors = process.communicate("\n", timeout=300)
        finally:
            process.kill()
    return Outcome(process.returncode, output, errors)


def next_kernel(process: "subprocess.Popen[str]") -> Any:
    assert process.stdout is not None
    line = process.stdout.readline()
    assert line, finish(process).errors
    return json.loads(line)


def enable(**settings: Any) -> str:
    return f"enable@{json.dumps(settings)}"


def system_llvm() -> str:
    command = [os.environ.get("LLVM_CONFIG", "llvm-config-22"), "--libdir"]
    return f"{subprocess.check_output(command, text=True).strip()}/libLLVM.so"


def inspect(kernel: Any, program: str, *flags: str) -> str:
    with tempfile.NamedTemporaryFile() as file:
        file.write(bytes.fromhex(kernel["code"]))
        file.flush()
        return subprocess.check_output([f"{program}-22", *flags, file.name], text=True)


def interface(kernel: Any) -> list[tuple[str, str]]:
    """What a launcher relies on in the metadata of a code object."""
    fields = (
        "symbol|offset|size|value_kind|address_space|kernarg_segment_size|kernarg_segment_align|"
        "group_segment_fixed_size|max_flat_workgroup_size|wavefront_size|workgroup_processor_mode"
    )
    found = re.findall(
        rf"\.({fields}):\s+(\S+)", inspect(kernel, "llvm-readelf", "--notes")
    )
    assert [name for name, _ in found].count("symbol") == 1
    return found
