"""Compiles tinygrad's kernels on a Wavesmith server.

DEV=AMD:LLVM python examples/tinygrad/attention.py               # on a GPU
DEV=NULL:AMDLLVM:gfx1100 python examples/tinygrad/attention.py   # compiles, but runs nothing
"""

import wavesmith.tinygrad
from tinygrad import GlobalCounters, Tensor

wavesmith.tinygrad.enable()

query, key, value = (Tensor.empty(4, 64, 32) for _ in range(3))
query.scaled_dot_product_attention(key, value).realize()
print(f"attention took {GlobalCounters.kernel_count} kernels")
