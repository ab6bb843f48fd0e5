"""Compiles LLVM IR for several GPUs at once, and writes the code objects to the current folder.

python examples/python/compile.py examples/saxpy.ll gfx942 gfx1100
"""

import argparse
import sys
from pathlib import Path

import wavesmith


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("gpus", nargs="+")
    arguments = parser.parse_args()

    module = wavesmith.Module(arguments.file.read_bytes(), name=arguments.file.name)
    jobs = [wavesmith.Job(module, gpu) for gpu in arguments.gpus]
    status = 0
    with wavesmith.Client() as client:
        for finished in client.compile_batch(jobs, timeout=300):
            gpu = jobs[finished.index].target
            try:
                compiled = finished.result()
            except wavesmith.WavesmithError as error:
                print(f"{gpu}: {error}", file=sys.stderr)
                status = 1
                continue
            Path(f"{arguments.file.stem}.{gpu}.hsaco").write_bytes(compiled.output)
            for kernel in compiled.report.kernels:
                print(f"{gpu}: {kernel.name} uses {kernel.vgprs} VGPRs")
    return status


if __name__ == "__main__":
    sys.exit(main())
