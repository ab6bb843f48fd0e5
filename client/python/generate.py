"""Writes src/wavesmith/_descriptors.py from the .proto files.

Run it with .tools/pytest/bin/python, which scripts/test installs.
"""

import base64
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from google.protobuf import descriptor_pb2

PACKAGE = Path(__file__).resolve().parent
OUTPUT = PACKAGE / "src/wavesmith/_descriptors.py"
PROTO = PACKAGE.parents[1] / "proto"

# The part of google.rpc's error details that the client reads.
DETAILS = """
syntax = "proto3";
package wavesmith.details;
message Status { repeated Any details = 3; }
message Any { string type_url = 1; bytes value = 2; }
message RetryInfo { Duration retry_delay = 1; }
message Duration { int64 seconds = 1; int32 nanos = 2; }
"""


def generate() -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "wavesmith_details.proto").write_text(DETAILS)
        output = Path(folder, "descriptors")
        command = [
            sys.executable,
            "-m",
            "grpc_tools.protoc",
            f"-I{PROTO}",
            f"-I{folder}",
        ]
        command += ["--include_imports", f"--descriptor_set_out={output}"]
        command += ["wavesmith/v1/compiler.proto", "wavesmith_details.proto"]
        subprocess.run(command, check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(output.read_bytes())
    encoded = base64.b64encode(files.SerializeToString(deterministic=True)).decode()
    lines = "".join(f'    "{line}"\n' for line in textwrap.wrap(encoded, 80))
    return (
        '"""Generated from the .proto files by client/python/generate.py. Do not edit."""\n\n'
        "import binascii\n\n"
        f"FILE_DESCRIPTOR_SET = binascii.a2b_base64(\n{lines})\n"
    )


if __name__ == "__main__":
    OUTPUT.write_text(generate())
