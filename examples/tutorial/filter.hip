// Filters a recording whose samples alternate between a voice and a guitar.
#include "prelude.h"

constexpr int GROUP = 256;  // threads in a block
constexpr int TILE = 8192;  // samples that a block filters
constexpr int HALO = 64;    // earlier samples that it needs; the input has as many before its start

template <int TAPS>
__device__ float fir(const float *taps, const float *tile, const float *in, int i) {
  float sum = 0;
#pragma unroll 4
  for (int k = 0; k < TAPS; k++) {
    int j = i - 2 * k;
    sum += taps[k] * *(j >= 0 ? tile + j : in + j);
  }
  return sum;
}

__device__ float gate(float x) { return x * x * x / (x * x + 1e-4f); }
__device__ float overdrive(float x) { return 4 * x / (1 + 3 * __builtin_fabsf(x)); }

__global__ __launch_bounds__(GROUP)
void filter(const float *in, const float *voice, const float *guitar, float *__restrict__ out) {
  __shared__ float tile[TILE];
  in += long(block_index()) * TILE;
  out += long(block_index()) * TILE;
  for (int i = thread_index(); i < TILE; i += GROUP) tile[i] = in[i];
  __syncthreads();

  for (int i = thread_index(); i < TILE; i += GROUP) {
    if (i % 2 == 0)
      out[i] = gate(fir<16>(voice, tile, in, i));
    else
      out[i] = overdrive(fir<32>(guitar, tile, in, i));
  }
}
