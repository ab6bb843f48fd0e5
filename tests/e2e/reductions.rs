//! A barrier under a branch on the result of a reduction is divergent only if the lanes can disagree.

use std::process::Command;

use crate::support::*;

const PRELUDE: &str = r#"
    #define KERNEL(name, type, ...) \
        extern "C" __attribute__((global)) void name(type *in, int rows) { \
            int lane = __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); \
            for (int row = 0; row < rows; row++) { \
                type x = in[row * 64 + lane]; \
                __VA_ARGS__; \
                __builtin_amdgcn_s_barrier(); \
                if (x > 7) break; \
            } \
        }
    #define STEPS(width) for (int step = 1; step < width; step *= 2)
    #define DPP(control, rows) __builtin_amdgcn_update_dpp(0, x, control, rows, 15, false)
    template <class T> __attribute__((device)) T from(T x, int lane) {
        int parts[(sizeof x + 3) / 4] = {};
        __builtin_memcpy(parts, &x, sizeof x);
        for (int &part : parts) part = __builtin_amdgcn_ds_bpermute(4 * lane, part);
        __builtin_memcpy(&x, parts, sizeof x);
        return x;
    }
    __attribute__((device, noinline)) static int sum(int x) {
        int lane = __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
        STEPS(WAVE) x += from(x, lane ^ step);
        return x;
    }
"#;

const ANY_WAVE: &str = r#"
    KERNEL(butterfly, int, STEPS(WAVE) x += from(x, lane ^ step))
    KERNEL(floats, float, STEPS(WAVE) x += from(x, lane ^ step))
    KERNEL(doubles, double, STEPS(WAVE) x *= from(x, lane ^ step))
    KERNEL(longs, long, STEPS(WAVE) x |= from(x, lane ^ step))
    KERNEL(halves, _Float16, STEPS(WAVE) x += from(x, lane ^ step))
    KERNEL(greatest, float, STEPS(WAVE) x = __builtin_fmaxf(x, from(x, lane ^ step)))
    KERNEL(least, float, STEPS(WAVE) { float y = from(x, lane ^ step); x = y < x ? y : x; })
    KERNEL(rolled, int, _Pragma("nounroll") STEPS(WAVE) x += from(x, lane ^ step))
    KERNEL(rotated, int, STEPS(WAVE) x += from(x, (lane + step) % WAVE))
    KERNEL(by_id, int, STEPS(WAVE) x += from(x, __builtin_amdgcn_workitem_id_x() ^ step))
    KERNEL(nonzero, int, STEPS(WAVE) x += from(x, lane ^ step); x = x ? 8 : 0)
    KERNEL(odd, int, STEPS(WAVE) x ^= from(x, lane ^ step); x = x ? 8 : 0)
    KERNEL(any, unsigned, STEPS(WAVE) x |= from(x, lane ^ step); x = x ? 8 : 0)
    KERNEL(highest, unsigned, STEPS(WAVE) x = __builtin_elementwise_max(x, from(x, lane ^ step)); x = x ? 8 : 0)
    KERNEL(reached, int, STEPS(WAVE) x += from(x, lane ^ step); x = x == rows ? 8 : 0)
    KERNEL(remaining, int, STEPS(WAVE) x += from(x, lane ^ step); x = rows - x)
    KERNEL(called, int, x = sum(x))
    KERNEL(broadcast, int, x = from(x, (lane & ~(WAVE - 1)) + rows))

    KERNEL(diverges_by_halves, int, STEPS(WAVE / 2) x += from(x, lane ^ step))
    KERNEL(diverges_rolled, int, _Pragma("nounroll") STEPS(WAVE / 2) x += from(x, lane ^ step))
    KERNEL(diverges_in_a_scan, int, STEPS(WAVE) { int y = from(x, lane - step); x += lane >= step ? y : 0; })
    KERNEL(diverges_by_sign, float, STEPS(WAVE) x -= from(x, lane ^ step))
    KERNEL(diverges_in_a_difference, int, STEPS(WAVE) x -= from(x, lane ^ step))
    KERNEL(diverges_if_nonzero, int, STEPS(WAVE / 2) x += from(x, lane ^ step); x = x ? 8 : 0)
    KERNEL(diverges_later, int, STEPS(WAVE) x += from(x, lane ^ step); x += lane)
    KERNEL(diverges_in_two_broadcasts, int, x = from(x, lane & WAVE / 2))
"#;

const WAVE_64: &str = r#"
    #define ROWS x += DPP(0xb1, 15); x += DPP(0x4e, 15); x += DPP(0x124, 15); x += DPP(0x128, 15)
    #define WHOLE ROWS; x += DPP(0x142, 10); x += DPP(0x143, 12)
    KERNEL(dpp, int, WHOLE; x = from(x, 63))
    KERNEL(mixed, int, ROWS; x += __builtin_amdgcn_ds_swizzle(x, 0x401f); x += from(x, lane ^ 32))
    KERNEL(diverges_without_a_broadcast, int, WHOLE)
"#;

const WAVE_32: &str = r#"
    #define ROWS x += DPP(0x161, 15); x += DPP(0x162, 15); x += DPP(0x141, 15); x += DPP(0x140, 15)
    KERNEL(dpp, int, ROWS; x += __builtin_amdgcn_permlanex16(x, x, 0x76543210, 0xfedcba98, 0, 0))
    KERNEL(diverges_by_rows, int, ROWS)
"#;

/// Just the kernels whose names say so must be warned of.
fn check(server: &Server, source: &str, gpu: &str, flags: &str) {
    let common = "-x hip --offload-device-only --no-gpu-bundle-output -O3 -Xclang \
                  -disable-llvm-passes -emit-llvm -c -o - -";
    let mut clang = Command::new("clang++-22");
    clang
        .arg(format!("--offload-arch={gpu}"))
        .args(flags.split(' '))
        .args(common.split_whitespace());
    let module = clang.run_with_input(source).exited(0).stdout;
    let report = server.compile(&request(module, gpu)).accepted().report;
    let warnings = report.diagnostics.iter().filter(|each| each.code == "divergent-barrier");
    let mut warned: Vec<_> = warnings.map(|each| &each.function).collect();
    let names = report.kernels.iter().map(|kernel| &kernel.name);
    let mut expected: Vec<_> = names.filter(|name| name.starts_with("diverges")).collect();
    warned.sort();
    expected.sort();
    assert!(!expected.is_empty());
    assert_eq!(warned, expected, "{gpu}");
}

under_each_engine!(only_a_whole_reduction_is_uniform);
fn only_a_whole_reduction_is_uniform(llvm_major: u32) {
    let server = Server::up_to_llvm(llvm_major, ["--workers", "2"]);
    for (gpu, wave, own) in [("gfx942", 64, WAVE_64), ("gfx1100", 32, WAVE_32)] {
        check(
            &server,
            &[PRELUDE, ANY_WAVE, own].concat(),
            gpu,
            &format!("-nogpuinc -nogpulib -DWAVE={wave}"),
        );
    }
}

#[test]
fn the_suites_barrier_after_a_reduction_is_no_finding() {
    let Some(folder) = shared("cases/hip") else { return };
    let source = std::fs::read_to_string(folder.join("barrier_after_reduction.hip")).unwrap();
    let module = hip(&source, &format!("-I{}", folder.display()));
    assert_eq!(compile(module, "gfx942").accepted().report.diagnostics, []);
}

#[test]
fn needs_conda_the_reductions_of_hip_and_hipcub_are_known() {
    // The SDK is unpacked by a tool of the suite.
    let Some(_) = shared("tools/hip-sdk") else { return };
    let source = r#"
        #include <hip/hip_runtime.h>
        #include <hipcub/warp/warp_reduce.hpp>
        #include <rocprim/warp/warp_reduce.hpp>
        using Cub = hipcub::WarpReduce<float, WAVE>;
        using All = rocprim::warp_reduce<double, WAVE, true>;
        KERNEL(hip, double, STEPS(WAVE) x += __shfl_xor(x, step))
        KERNEL(wide, long, STEPS(WAVE) x += __shfl_xor(x, step))
        KERNEL(wide_nonzero, long, STEPS(WAVE) x += __shfl_xor(x, step); x = x ? 8 : 0)
        KERNEL(diverges_wide, long, STEPS(WAVE / 2) x += __shfl_xor(x, step); x = x ? 8 : 0)
        KERNEL(cub, float, __shared__ Cub::TempStorage room; x = __shfl(Cub(room).Sum(x), 0))
        KERNEL(prim, double, __shared__ All::storage_type room; All().reduce(x, x, room))
        KERNEL(diverges_down, int, STEPS(WAVE) x += __shfl_down(x, step))
        KERNEL(diverges_by_width, int, STEPS(16) x += __shfl_xor(x, step, 16))
    "#;
    for (gpu, wave) in [("gfx90a", 64), ("gfx1100", 32)] {
        let sdk = conda_tool("hip-sdk");
        let sdk = sdk.display();
        let flags = format!("--rocm-path={sdk} -DWAVE={wave} -D__AMDGCN_WAVEFRONT_SIZE={wave}");
        check(&Server::shared(), &[PRELUDE, source].concat(), gpu, &flags);
    }
}
