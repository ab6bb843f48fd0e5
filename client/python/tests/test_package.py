"""The generated code, the wheel and the example."""

import dataclasses
import os
import runpy
import subprocess
import sys

import wavesmith
from wavesmith import _wire


def test_the_descriptors_are_current(root):
    generator = runpy.run_path(str(root / "client/python/generate.py"))
    assert generator["OUTPUT"].read_text() == generator["generate"](), "run generate.py"


def test_the_dataclasses_have_every_field():
    messages = {name: name for name in wavesmith.__all__ if name in _wire.MESSAGES}
    del messages["Module"]
    messages["Status"] = "GetStatusResponse"
    messages["Capabilities"] = "GetCapabilitiesResponse"
    messages["Legality"] = "CheckLegalityResponse"
    for name, message in messages.items():
        ours = {field.name for field in dataclasses.fields(getattr(wavesmith, name))}
        assert ours == set(_wire.MESSAGES[message].DESCRIPTOR.fields_by_name), name


def test_the_installed_wheel_runs_the_example(root, server, tmp_path):
    pip = [sys.executable, "-m", "pip", "-q"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run(
        [*pip, "wheel", *offline, "-w", tmp_path, root / "client/python"], check=True
    )
    (wheel,) = tmp_path.glob("wavesmith-*-py3-none-any.whl")
    site = tmp_path / "site"
    subprocess.run([*pip, "install", *offline, "--target", site, wheel], check=True)
    assert (site / "wavesmith/py.typed").exists()

    environment = os.environ | {"PYTHONPATH": str(site), "WAVESMITH_SERVER": server.url}
    example = [root / "examples/python/compile.py", root / "examples/saxpy.ll"]
    oldest = root / ".tools/oldest-dependencies/bin/python"
    for python, gpu in [(sys.executable, "gfx942"), (oldest, "gfx1100")]:
        output = subprocess.check_output(
            [python, *example, gpu], env=environment, cwd=tmp_path
        )
        assert output.startswith(f"{gpu}: saxpy uses".encode())
        assert (tmp_path / f"saxpy.{gpu}.hsaco").read_bytes().startswith(b"\x7fELF")
