#include <hip/hip_runtime_api.h>

#include <cstdio>
#include <cstdlib>

#include "kernels.h"

static void check(hipError_t status) {
  if (status == hipSuccess) return;
  std::fprintf(stderr, "%s\n", hipGetErrorString(status));
  std::exit(1);
}

int main() {
  constexpr int count = 1000;
  // The values, and then their total.
  float *memory, total;
  check(hipMalloc(&memory, (count + 1) * sizeof(float)));
  check(hipMemset(memory, 0, (count + 1) * sizeof(float)));
  squash(memory, count);
  sum(memory, count, memory + count);
  check(hipMemcpy(&total, memory + count, sizeof(float), hipMemcpyDeviceToHost));
  check(hipFree(memory));
  std::printf("%g\n", total);
  return total == count / 2 ? 0 : 1;
}
