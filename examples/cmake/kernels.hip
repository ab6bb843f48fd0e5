#include <hip/hip_runtime.h>

#include "kernels.h"

__constant__ float one = 1.0f;

extern "C" __global__ void scale(float *values, int count) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) values[index] *= 2.0f;
}

extern "C" __global__ void logistic(float *values, int count) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) values[index] = one / (one + expf(-values[index]));
}

extern "C" __global__ void accumulate(const float *values, int count, float *total) {
  __shared__ float partial[block_size];
  int lane = threadIdx.x, index = blockIdx.x * block_size + lane;
  partial[lane] = index < count ? values[index] : 0.0f;
  for (int step = block_size / 2; step > 0; step /= 2) {
    __syncthreads();
    if (lane < step) partial[lane] += partial[lane + step];
  }
  if (lane == 0) atomicAdd(total, partial[0]);
}

static int blocks(int count) { return (count + block_size - 1) / block_size; }

void squash(float *values, int count) {
  scale<<<blocks(count), block_size>>>(values, count);
  logistic<<<blocks(count), block_size>>>(values, count);
}

void sum(const float *values, int count, float *total) {
  accumulate<<<blocks(count), block_size>>>(values, count, total);
}
