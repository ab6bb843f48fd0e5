"""`WAVESMITH_VERBOSE=1` in the plug-ins: why each kernel had to be compiled."""

import re
import sys
from dataclasses import replace

from _wavesmith_startup import is_set

from ._replies import Report, printable
from ._requests import Options

_KERNEL = re.compile(r"amdgpu_kernel void @([^(]+)\(")


def with_history(options: Options, module: str) -> Options:
    """A module without a name is compared with the last one for the same kernel."""
    kernel = _KERNEL.search(module)
    variant = kernel[1] if kernel else ""
    return replace(options, why=is_set("WAVESMITH_VERBOSE"), variant=variant)


def tell_misses(report: Report) -> None:
    for miss in report.misses:
        print(f"wavesmith: cache miss: {printable(str(miss))}", file=sys.stderr)
