//! Compilers other than Debian's clang.

use std::{os::unix::fs::PermissionsExt, path::PathBuf};

use super::*;

fn strictly(server: &Server, compiler: &Path, flags: &str) -> Command {
    let mut command = server.wavesmith(["cc"]);
    command.arg(compiler).args(flags.split_whitespace());
    command.env("WAVESMITH_STRICT", "1").env("WAVESMITH_VERBOSE", "1");
    command
}

#[test]
fn needs_conda_clang_23_gets_its_own_llvm_and_its_pipelines() {
    // LDS in a callee is what the pipeline for link time would lay out for a whole batch.
    let server = with_engine_and_source(
        23,
        r#"static __attribute__((device, noinline)) int &slot(int at) {
            __attribute__((shared)) int tile[64];
            return tile[at];
        }
        KERNEL puts_in(int *out) { slot(*out) = 1; *out = slot(out[1]); }
        KERNEL own(int *out) { __attribute__((shared)) int mine[16]; mine[*out] = 1; *out = mine[out[1]]; }"#,
    );
    let clang = conda_tool("clang23/bin/clang++-23");
    for flags in ["-O3", "-O2 -g -gz -ffast-math -mcumode -mllvm -enable-post-misched=0", ""] {
        let mut command = strictly(&server, &clang, &format!("{COMPILE} {flags}"));
        let said = command.env("WAVESMITH_REPORTS", "1").run().exited(0).stderr;
        assert_eq!(engines(&said), [23, 23], "{flags}: {said}");
        assert!(
            exported_symbols(&entries(&take(&server, "k.o"))[0].1).contains(&"own.kd".to_owned())
        );
        let report: serde_json::Value =
            serde_json::from_slice(&take(&server, "k.o.wavesmith.json")).unwrap();
        let lds = report["kernels"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["lds_bytes"].as_u64().unwrap());
        assert_eq!(Vec::from_iter(lds.take(4)), [0, 0, 256, 64], "{flags}");
    }
}

#[test]
fn needs_conda_hipcc_is_taken_with_a_cuda_file_and_rocprim() {
    let Some(source) = shared("cases/hip/layers.hip") else { return };
    let (server, sdk) = (with_source(""), conda_tool("hip-sdk"));
    fs::copy(source, server.folder().join("k.cu")).unwrap();
    let flags = "-D__AMDGCN_WAVEFRONT_SIZE=64 --offload-arch=gfx942 -mprintf-kind=buffered -c k.cu";
    let mut command = strictly(&server, &sdk.join("bin/hipcc"), flags);
    command.env("ROCM_PATH", &sdk);
    let objects = [false, false, true].map(|expected| {
        let said = command.run().exited(0).stderr;
        assert_eq!(engines(&said), [22], "{said}");
        assert_eq!(is_precompiled(&said), expected, "{said}");
        take(&server, "k.o")
    });
    assert!(objects[0] == objects[2]);
}

#[test]
fn needs_conda_a_makefile_builds_through_hipcc() {
    let Some(_) = shared("tools/hip-sdk") else { return };
    let (server, sdk) = (with_source(""), conda_tool("hip-sdk"));
    let source =
        "#include <hip/hip_runtime.h>\n__global__ void fill(int *x) { x[threadIdx.x] = 1; }";
    fs::write(server.folder().join("fill.cu"), source).unwrap();
    let rule = "fill.o: fill.cu\n\t$(HIPCC) --offload-arch=gfx942 $(FLAGS) -MMD -c $< -o $@\n";
    fs::write(server.folder().join("Makefile"), rule).unwrap();
    let mut make = own_program("make");
    make.arg(format!("HIPCC={} hipcc", env!("CARGO_BIN_EXE_wavesmith-cc")));
    make.arg("FLAGS=-D__AMDGCN_WAVEFRONT_SIZE=64");
    let path = format!("{}/bin:{}", sdk.display(), std::env::var("PATH").unwrap());
    make.current_dir(server.folder()).env("PATH", path).env("ROCM_PATH", &sdk);
    make.env("WAVESMITH_CACHE_DIR", server.folder().join("cache"));
    make.env("WAVESMITH_SERVER", server.address()).env("WAVESMITH_STRICT", "1").run().exited(0);
    assert_eq!(server.status().requests, 1);
    assert!(entries(&take(&server, "fill.o")).iter().any(|(_, code)| contains(code, "fillPi.kd")));
    assert!(take(&server, "fill.d").starts_with(b"fill.o: fill.cu"));
}

/// ROCm's compiler differs from Debian's, for the launcher, in its name and its version line.
fn amdclang(server: &Server) -> PathBuf {
    let path = server.folder().join("amdclang++");
    let script = format!(
        "#!/bin/bash\nset -o pipefail\n{CLANG} \"$@\" 2>&1 | sed 's/^Debian clang version 22/AMD clang version 20/' >&2\n"
    );
    fs::write(&path, script).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

#[test]
fn only_amdclang_gets_rocms_llvm() {
    let mark_of_the_fork = "void _ZN4llvm13DIExprBuilderC1ERNS_11LLVMContextE(void) {}";
    let rocm = tempfile::tempdir().unwrap();
    relabelled_llvm(&rocm.path().join("llvm/lib/libLLVM.so.22.0git"), "22.1.99", mark_of_the_fork);

    let server =
        Server::with_variables(["--find-llvm", "22"], &[("ROCM_PATH", rocm.path().as_ref())]);
    fs::write(server.folder().join("k.hip"), SOURCE).unwrap();
    for (compiler, is_rocms) in [(amdclang(&server), true), (CLANG.into(), false)] {
        strictly(&server, &compiler, COMPILE).env("WAVESMITH_REPORTS", "1").run().exited(0);
        let report: serde_json::Value =
            serde_json::from_slice(&take(&server, "k.o.wavesmith.json")).unwrap();
        let llvm = report["jobs"][0]["report"]["compiler"]["llvm"].as_str().unwrap();
        assert_eq!(llvm.starts_with("22.1.99"), is_rocms, "{compiler:?}: {llvm}");
    }
}

#[test]
fn amdclang_gets_the_nearest_engine_of_a_server_without_rocms() {
    let server = with_source("");
    let said = strictly(&server, &amdclang(&server), COMPILE).run().exited(0).stderr;
    assert_eq!(engines(&said), [22, 22], "{said}");

    let refused =
        server.wavesmith(["compile", "--gpu", "gfx942", "--rocm-llvm", "k.hip"]).run().exited(1);
    expect!["error[invalid-option]: this server has no LLVM of ROCm's; it has none"]
        .assert_eq(refused.stderr.lines().next().unwrap());
}
