"""The package beside generated stubs, and the example. tests/deploy installs the wheel."""

import dataclasses
import os
import subprocess

from wavesmith.v1 import compiler_pb2, miss_pb2, report_pb2, specialization_pb2

import wavesmith


def test_the_dataclasses_have_every_field():
    known = {
        **compiler_pb2.DESCRIPTOR.message_types_by_name,
        **miss_pb2.DESCRIPTOR.message_types_by_name,
        **report_pb2.DESCRIPTOR.message_types_by_name,
        **specialization_pb2.DESCRIPTOR.message_types_by_name,
    }
    messages = {name: name for name in wavesmith.__all__ if name in known}
    del messages["Module"]
    messages["Status"] = "GetStatusResponse"
    messages["Capabilities"] = "GetCapabilitiesResponse"
    messages["Legality"] = "CheckLegalityResponse"
    for name, message in messages.items():
        ours = {field.name for field in dataclasses.fields(getattr(wavesmith, name))}
        assert ours == set(known[message].fields_by_name), name
    reasons = [reason.value for reason in wavesmith.AdviceReason]
    assert reasons == report_pb2.AdviceReason.keys()


def test_the_example_runs(root, server, tmp_path):
    python = root / ".tools/triton-latest/bin/python"
    example = [
        python,
        root / "examples/python/compile.py",
        root / "examples/saxpy.ll",
        "gfx942",
    ]
    environment = os.environ | {"WAVESMITH_SERVER": server.url}
    assert subprocess.check_output(example, env=environment, cwd=tmp_path).startswith(
        b"gfx942: saxpy uses"
    )
    assert (tmp_path / "saxpy.gfx942.hsaco").read_bytes().startswith(b"\x7fELF")
