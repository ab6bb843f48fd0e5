"""Compiles a kernel that Inductor would write, in Inductor's own pool of workers. It needs PyTorch.

    WAVESMITH_TRITON=1 python inductor_pool.py

Each configuration is a miss, and then a hit. The argument `enable` replaces the variable.
"""

import os
import sys
import tempfile

if sys.argv[1:] == ["enable"]:
    import wavesmith.triton

    wavesmith.triton.enable()

SOURCE = """
import triton
import triton.language as tl
from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.hints import DeviceProperties
from torch._inductor.runtime.triton_helpers import libdevice

# There need be no GPU.
triton_helpers.set_driver_to_gpu = lambda: None

@triton_heuristics.pointwise(
    size_hints={"x": 65536},
    filename=__file__,
    triton_meta={
        "signature": {"source": "*fp32", "out": "*fp32", "xnumel": "i32", "XBLOCK": "constexpr"},
        "device": DeviceProperties("hip", 0, 304, "gfx942", 9, 65536, 2048, warp_size=64),
        "constants": {},
        "configs": [{(0,): [["tt.divisibility", 16]], (1,): [["tt.divisibility", 16]]}],
    },
    inductor_meta={"kernel_name": "fused_tanh", "mutated_arg_names": [], "is_hip": True},
)
@triton.jit
def fused_tanh(source, out, xnumel, XBLOCK: tl.constexpr):
    at = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)
    tl.store(out + at, libdevice.tanh(tl.load(source + at, at < xnumel)), at < xnumel)
"""


def main():
    import functools

    from torch._inductor import async_compile
    from torch._inductor.runtime.compile_tasks import _worker_compile_triton

    pool = async_compile.AsyncCompile.process_pool()
    for above in ("", "# Another file.\n"):
        load = functools.partial(
            async_compile._load_triton_kernel_from_source, "fused_tanh", above + SOURCE
        )
        variables = {
            "TRITON_CACHE_DIR": tempfile.mkdtemp(
                dir=os.environ["TORCHINDUCTOR_CACHE_DIR"]
            )
        }
        tuner, _ = pool.submit(_worker_compile_triton, load, variables, {}).result()
        for result in tuner.compile_results:
            kernel = result.kernel
            assert "s_endpgm" in kernel.asm["amdgcn"]
            print(kernel.metadata.wavesmith, len(kernel.asm["hsaco"]), "bytes")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {
            "TORCHINDUCTOR_CACHE_DIR": folder,
            "TORCHINDUCTOR_COMPILE_THREADS": "2",
        }
        main()
