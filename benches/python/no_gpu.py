"""Lets Triton launch and autotune without a GPU: it compiles as ever, and nothing runs."""

from types import SimpleNamespace

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


class Tensor:
    """Aligned, and smaller than 2 GiB."""

    dtype = tl.float16

    def data_ptr(self):
        return 1 << 20

    def ptr_range(self):
        return 1 << 20


def pretend(gpu="gfx942"):
    target = GPUTarget("hip", gpu, 64 if gpu.startswith("gfx9") else 32)

    def benchmark(launch, quantiles):
        launch()
        return [1.0] * len(quantiles)

    driver = SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda _: 0,
        get_current_target=lambda: target,
        get_benchmarker=lambda: benchmark,
        launcher_cls=lambda *_: lambda *_: None,
        utils=SimpleNamespace(
            get_device_properties=lambda _: {"max_shared_mem": 1 << 16},
            load_binary=lambda *_: (1, 1, 0, 0, 1024),
            unload_module=lambda _: None,
        ),
    )
    # Triton's own imports PyTorch, which need not be here.
    backend = triton.backends.backends["amd"].compiler
    backend.is_within_2gb = staticmethod(lambda tensor: tensor.ptr_range() < 1 << 31)
    triton.runtime.driver.set_active(driver)
