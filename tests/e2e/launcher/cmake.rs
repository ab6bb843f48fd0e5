//! The example project, under CMake and Ninja.

use std::{fs::File, path::PathBuf, process::Stdio};

use super::*;

/// The runtime's package has no headers. Triton's wheel carries AMD's.
fn hip_headers() -> PathBuf {
    let mut python = Command::new(conda_tool("triton-3.7.1/bin/python"));
    python.args(["-c", "import sysconfig; print(sysconfig.get_path('platlib'), end='')"]);
    Path::new(&python.run().exited(0).text()).join("triton/backends/amd/include")
}

/// A copy of `examples/cmake` in the server's folder, configured for two GPUs.
fn configure(server: &Server) {
    for entry in fs::read_dir(repository("examples/cmake")).unwrap().flatten() {
        fs::copy(entry.path(), server.folder().join(entry.file_name())).unwrap();
    }
    let runtime = conda_tool("hip");
    // The runtime needs the C++ library beside it, even while CMake identifies the compiler.
    let flags = format!(
        "--rocm-path={0} -L{0}/lib -Qunused-arguments --hip-version=6.3.0 -isystem {1} \
         --rocm-device-lib-path={2}",
        runtime.display(),
        hip_headers().display(),
        conda_tool("device-libs/lib/amdgcn/bitcode").display(),
    );
    let mut command = Command::new("cmake");
    command.args(["-S.", "-Bbuild", "-GNinja", "-DCMAKE_BUILD_TYPE=Release"]);
    command.arg("-DCMAKE_HIP_ARCHITECTURES=gfx942;gfx1100");
    command.arg(format!("-DCMAKE_HIP_COMPILER={CLANG}"));
    command.arg(format!("-DCMAKE_HIP_COMPILER_ROCM_ROOT={}", runtime.display()));
    command.arg(format!("-DCMAKE_HIP_FLAGS={flags}"));
    command.arg(format!("-DCMAKE_HIP_COMPILER_LAUNCHER={};cc", env!("CARGO_BIN_EXE_wavesmith")));
    command.current_dir(server.folder()).run().exited(0);
}

fn ninja(server: &Server, strict: &str) -> Command {
    let mut command = Command::new("ninja");
    command.current_dir(server.folder().join("build"));
    command.env("WAVESMITH_SERVER", server.address()).env("WAVESMITH_VERBOSE", "1");
    command.env("WAVESMITH_CACHE_DIR", server.folder().join("cache"));
    command.env("WAVESMITH_STRICT", strict).env_remove("WAVESMITH_CC_TIMEOUT");
    command
}

/// The IDs in the linked program's bundle, with the kernels of each.
fn kernels(server: &Server) -> Vec<(String, Vec<String>)> {
    let program = fs::read(server.folder().join("build/statistics")).unwrap();
    let names = |code: &[u8]| {
        let symbols = if code.is_empty() { Vec::new() } else { exported_symbols(code) };
        symbols.into_iter().filter(|name| name.ends_with(".kd")).collect()
    };
    entries(&program).into_iter().map(|(id, code)| (id, names(&code))).collect()
}

/// One test, because configuring takes longer than all the builds.
#[test]
fn needs_conda_a_cmake_project_is_built_edited_and_outlives_the_server() {
    let mut server = Server::up_to_llvm(23, [""; 0]);
    configure(&server);
    let build = |server: &Server, compiled: u64| {
        let log = ninja(server, "1").run();
        assert_eq!(log.status, 0, "{}", log.text());
        assert_eq!(fall_backs(&log.text()), [""; 0]);
        let jobs = served(&log.text());
        assert_eq!(
            jobs.iter().filter(|job| **job == [compiled, 4, 22]).count(),
            2,
            "{}",
            log.text()
        );
    };
    build(&server, 4);
    let built = kernels(&server);
    assert_eq!(built.len(), 3);
    for (_, names) in built.iter().filter(|(id, _)| id.starts_with("hip")) {
        assert_eq!(names, &["accumulate.kd", "logistic.kd", "scale.kd"]);
    }
    assert!(ninja(&server, "1").run().text().contains("no work to do"));

    let source = server.folder().join("kernels.hip");
    edit(&source, "*= 2.0f", "*= 3.0f");
    build(&server, 1);
    edit(&server.folder().join("kernels.h"), "= 256", "= 128");
    build(&server, 1);

    // Paused workers hold the requests until the server dies. Clang then makes the object.
    edit(&source, "*= 3.0f", "*= 4.0f");
    let workers = server.workers();
    workers.iter().for_each(|worker| worker.pause());
    let log = server.folder().join("ninja.log");
    let mut command = ninja(&server, "0");
    command.stdin(Stdio::null()).stdout(File::create(&log).unwrap());
    let mut running = command.spawn().unwrap();
    wait_until("the server has the job", || server.status().requests_in_flight > 0);
    server.stop(Signal::KILL);
    workers.iter().for_each(|worker| worker.resume());
    assert!(running.wait().unwrap().success());
    assert_ne!(fall_backs(&fs::read_to_string(log).unwrap()), [""; 0]);
    assert_eq!(kernels(&server), built);
}
