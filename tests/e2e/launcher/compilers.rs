//! Compilers other than Debian's clang.

use std::os::unix::fs::PermissionsExt;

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
        assert_eq!(said.matches(" units with LLVM 23").count(), 2, "{flags}: {said}");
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
    let objects = [false, false, true].map(|is_precompiled| {
        let said = command.run().exited(0).stderr;
        assert!(said.contains(" units with LLVM 22"), "{said}");
        assert_eq!(said.contains("precompiled"), is_precompiled, "{said}");
        take(&server, "k.o")
    });
    assert!(objects[0] == objects[2]);
}

/// ROCm's compiler differs from Debian's, for the launcher, in its name and its version line.
#[test]
fn amdclang_gets_the_nearest_engine_of_a_server_without_rocms() {
    let server = with_source("");
    let path = server.folder().join("amdclang++");
    let script = format!(
        "#!/bin/bash\nset -o pipefail\n{CLANG} \"$@\" 2>&1 | sed 's/^Debian clang version 22/AMD clang version 20/' >&2\n"
    );
    fs::write(&path, script).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    let said = strictly(&server, &path, COMPILE).run().exited(0).stderr;
    assert_eq!(said.matches(" units with LLVM 22").count(), 2, "{said}");

    let refused =
        server.wavesmith(["compile", "--gpu", "gfx942", "--rocm-llvm", "k.hip"]).run().exited(1);
    assert!(refused.stderr.contains("no LLVM of ROCm's"), "{}", refused.stderr);
}
