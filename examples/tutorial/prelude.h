// The little of <hip/hip_runtime.h> that filter.hip uses, so that clang alone can compile it.
#pragma once

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(n) __attribute__((amdgpu_flat_work_group_size(1, n)))

#define thread_index() int(__builtin_amdgcn_workitem_id_x())
#define block_index() int(__builtin_amdgcn_workgroup_id_x())

__device__ inline void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
