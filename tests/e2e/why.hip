// Each «a|b» is one thing to change. The comment on its line has the reason that must name it.
#define BOUNDS(most) __attribute__((amdgpu_flat_work_group_size(1, most)))
#define LANE __builtin_amdgcn_workitem_id_x()

__constant__ float weights[2] = {1, «2|3»}; // variable weights
__device__ int count = «0|7»; // variable count

__device__ inline float squash(float x) { return x / (x + «1|2»); } // function _Z6squashf
__device__ __attribute__((noinline)) float clip(float x) { return x «<|<=» 9 ? x : 0; } // function _Z4clipf

template <int N> __device__ float sum(float *p) {
    __attribute__((shared)) static float tile[N];
    tile[LANE] = squash(p[LANE]);
    __builtin_amdgcn_s_barrier();
    return tile[0] + tile[N - 1];
}

template <int N> __global__ BOUNDS(N) void total(float *p) { *p = sum<N>(p); }
template __global__ void total<64>(float *);
template __global__ void total<128>(float *);

extern "C" __global__ BOUNDS(«256|512») // bound scale amdgpu-flat-work-group-size
void scale(float *p) {
    p[LANE] = clip(p[LANE] «*|+» weights[LANE & 1]); // function scale
}

extern "C" __global__ BOUNDS(128) «|__attribute__((amdgpu_waves_per_eu(2)))» // bound tally amdgpu-waves-per-eu
void tally(float *p) {
    count += clip(squash(p[«0|LANE»])); // function tally
}
