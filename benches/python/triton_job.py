"""The job that triton_starts.py times: `triton_job.py FOLDER NAME` runs FOLDER/kernels.py's NAME.

It says when its imports are done, waits for a line, and prints its figures as JSON.
"""

import importlib
import json
import sys
import time

import no_gpu
import triton

sys.path.insert(0, sys.argv[1])
kernels = importlib.import_module("kernels")
if triton.knobs.cache.remote_manager_class:
    importlib.import_module("redis")
    # Triton's Redis backend looks for its knobs where they are not.
    triton.knobs.cache.redis = triton.knobs.redis
no_gpu.pretend()
print("ready", flush=True)
sys.stdin.readline()

wall, cpu = time.perf_counter(), time.process_time()
compiled = list(getattr(kernels, sys.argv[2])())
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
outcomes = [getattr(kernel.metadata, "wavesmith", None) for kernel in compiled]
print(
    json.dumps(
        {"version": triton.__version__, "wall": wall, "cpu": cpu, "outcomes": outcomes}
    )
)
