//! Which of the machine's libLLVMs the server takes, and what `doctor` says of them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tempfile::TempDir;
use wavesmith_client::proto::GetCapabilitiesResponse;

use crate::support::*;

const STABLE: &str = "rustup/toolchains/stable/lib/libLLVM.so.22.1-rust-1.100.0-stable";
const OLDER_STABLE: &str = "rustup/toolchains/1.99/lib/libLLVM.so.22.1-rust-1.99.0-stable";
const NIGHTLY: &str = "rustup/toolchains/nightly/lib/libLLVM.so.22.1-rust-1.102.0-nightly";
const ROCM_22: &str = "rocm/llvm/lib/libLLVM.so.22.0git";
const ROCM_23: &str = "rocm/lib/llvm/lib/libLLVM.so.23.0git";

/// A rustup and a ROCm of the test's own, beside the system's LLVM 22.
struct Machine(TempDir);

impl Machine {
    /// Each library is the system's LLVM 22, but gives this version as its own.
    fn with(libraries: &[(&str, &str)]) -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        for (path, version) in libraries {
            relabelled_llvm(&machine.place(path), version, "");
        }
        machine
    }

    fn place(&self, path: &str) -> PathBuf {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn start(&self, flags: &[&str]) -> (Server, GetCapabilitiesResponse) {
        let (rustup, rocm) = (self.place("rustup"), self.place("rocm"));
        let variables = [
            ("RUSTUP_HOME", rustup.as_os_str()),
            ("ROCM_PATH", rocm.as_os_str()),
            ("HOME", self.0.path().as_os_str()),
            ("XDG_DATA_HOME", self.0.path().as_os_str()),
        ];
        let server = Server::with_variables(flags, &variables);
        let capabilities = block_on(server.client.capabilities()).unwrap();
        (server, capabilities)
    }
}

#[track_caller]
fn assert_unused(capabilities: &GetCapabilitiesResponse, path: &str, reason: &str) {
    let unused = &capabilities.unused_libraries;
    let matching: Vec<_> = unused.iter().filter(|each| each.library.ends_with(path)).collect();
    assert!(matches!(matching[..], [one] if one.reason.contains(reason)), "{path}: {unused:#?}");
}

#[test]
fn the_newest_stable_rust_toolchain_comes_first_and_doctor_says_why() {
    let machine = Machine::with(&[
        (STABLE, "22.1.2"),
        (OLDER_STABLE, "22.1.2"),
        (NIGHTLY, "22.1.4"),
        (ROCM_22, "22.0.0"),
    ]);
    std::os::unix::fs::symlink("1.99", machine.place("rustup/toolchains/zzz")).unwrap();
    let (server, capabilities) = machine.start(&[]);
    assert_eq!(Path::new(&capabilities.engines[0].library), machine.place(STABLE));
    assert_unused(&capabilities, "1.99.0-stable", "later in the search");
    assert_unused(&capabilities, NIGHTLY, "later in the search");
    assert_unused(&capabilities, ROCM_22, "slower");

    let doctor = server.wavesmith(["doctor"]).run().exited(0).text();
    let doctor = doctor.split_whitespace().collect::<Vec<_>>().join(" ");
    for line in [
        format!("ok LLVM 22 22.1.2, the default engine {}", machine.place(STABLE).display()),
        "-stable the Rust toolchain's build is profile-guided".to_owned(),
        format!("unused LLVM 22 {} it comes later", machine.place(NIGHTLY).display()),
        "/libLLVM.so.22.1 it is slower".to_owned(),
        "missing LLVM 23".to_owned(),
    ] {
        assert!(doctor.contains(&line), "{line} is not in {doctor}");
    }
}

#[test]
fn a_library_that_is_too_old_or_does_not_load_gives_way_to_the_next() {
    let mislabelled = "rustup/toolchains/own/lib/libLLVM.so.22.1-rust-dev";
    let machine = Machine::with(&[(OLDER_STABLE, "22.1.1"), (mislabelled, "21.1.8")]);
    shared_library(&machine.place(STABLE), "void LLVMGetVersion(void) {}", &[]);
    fs::write(machine.place(NIGHTLY), "half a download").unwrap();
    let (server, capabilities) = machine.start(&[]);
    assert!(capabilities.engines[0].library.ends_with("/libLLVM.so.22.1"), "{capabilities:?}");
    assert_unused(&capabilities, STABLE, "undefined symbol");
    assert_unused(&capabilities, NIGHTLY, "not a shared library");
    assert_unused(&capabilities, OLDER_STABLE, "22.1.1 is older than 22.1.2");
    assert_unused(&capabilities, mislabelled, "it is LLVM 21.1.8");
    server.compile(&request(storing_module(1), "gfx942")).accepted();
}

#[test]
fn a_named_library_wins_even_if_it_is_old() {
    let machine = Machine::with(&[(STABLE, "22.1.8"), ("named.so", "22.1.0")]);
    let named = machine.place("named.so");
    let (_server, capabilities) = machine.start(&["--llvm-library", named.to_str().unwrap()]);
    let engine = &capabilities.engines[0];
    assert_eq!(Path::new(&engine.library), named);
    assert!(engine.reason.contains("--llvm-library") && engine.reason.contains("22.1.0 is older"));
}

#[test]
fn the_newest_major_version_wins_over_a_faster_build_even_with_an_early_release() {
    for version in ["23.1.0", "23.1.99"] {
        let machine = Machine::with(&[(STABLE, "22.1.2"), (ROCM_23, version)]);
        let (_server, capabilities) = machine.start(&["--find-llvm", "22,23"]);
        let majors: Vec<_> = capabilities.engines.iter().map(|engine| engine.major).collect();
        assert_eq!(majors, [23, 22]);
    }
}

#[test]
fn a_snapshot_does_not_outrank_a_release() {
    let machine = Machine::with(&[(ROCM_23, "23.0.0")]);
    let (_server, capabilities) = machine.start(&["--find-llvm", "22,23"]);
    assert_unused(&capabilities, ROCM_23, "");
    assert!(capabilities.engines.iter().all(|engine| engine.version != "23.0.0"));
}
