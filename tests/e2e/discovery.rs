//! Which of the machine's libLLVMs the server takes, and what `doctor` says of them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use expect_test::expect;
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

/// A line for each of these libraries.
#[track_caller]
fn why_unused(capabilities: &GetCapabilitiesResponse, paths: &[&str]) -> String {
    let unused = &capabilities.unused_libraries;
    let reason = |path: &&str| {
        let matching: Vec<_> = unused.iter().filter(|each| each.library.ends_with(path)).collect();
        let [one] = matching[..] else { panic!("{path}: {unused:#?}") };
        steady(&one.reason) + "\n"
    };
    paths.iter().map(reason).collect()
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
    expect![[r#"
        it comes later in the search
        it comes later in the search
        it is slower
    "#]]
    .assert_eq(&why_unused(&capabilities, &["1.99.0-stable", NIGHTLY, ROCM_22]));

    let doctor = server.wavesmith(["doctor"]).run().exited(0).text();
    let rows = doctor_rows(&doctor);
    let row =
        |path: &str| steady(rows.iter().find(|row| row.contains(path)).expect(&doctor)) + "\n";
    expect![[r#"
        ok       LLVM 22                22.1.2, the default engine
                                        TMP/rustup/toolchains/stable/lib/libLLVM.so.22.1-rust-1.100.0-stable
                                        the Rust toolchain's build is profile-guided, and the fastest
        unused   LLVM 22                TMP/rustup/toolchains/nightly/lib/libLLVM.so.22.1-rust-1.102.0-nightly
                                        it comes later in the search
    "#]].assert_eq(&[STABLE, NIGHTLY].map(row).concat());
    let system = capabilities
        .unused_libraries
        .iter()
        .find(|it| it.library.ends_with("/libLLVM.so.22.1"))
        .unwrap();
    assert!(row(&system.library).contains(&system.reason), "{doctor}");
    expect![[r#"
        missing  LLVM 23
        it is slower"#]]
    .assert_eq(&(verdicts(&doctor, &["LLVM 23"]) + &system.reason));
}

#[test]
fn a_library_that_is_too_old_or_does_not_load_gives_way_to_the_next() {
    let mislabelled = "rustup/toolchains/own/lib/libLLVM.so.22.1-rust-dev";
    let machine = Machine::with(&[(OLDER_STABLE, "22.1.1"), (mislabelled, "21.1.8")]);
    shared_library(&machine.place(STABLE), "void LLVMGetVersion(void) {}", &[]);
    fs::write(machine.place(NIGHTLY), "half a download").unwrap();
    let (server, capabilities) = machine.start(&[]);
    assert!(capabilities.engines[0].library.ends_with("/libLLVM.so.22.1"), "{capabilities:?}");
    assert!(why_unused(&capabilities, &[STABLE]).contains("undefined symbol"));
    expect![[r#"
        it does not load: TMP/rustup/toolchains/nightly/lib/libLLVM.so.22.1-rust-1.102.0-nightly is not a shared library: Could not read file magic
        22.1.1 is older than 22.1.2, so it may have faults that the errata do not repair
        it is LLVM 21.1.8
    "#]].assert_eq(&why_unused(&capabilities, &[NIGHTLY, OLDER_STABLE, mislabelled]));
    server.compile(&request(storing_module(1), "gfx942")).accepted();
}

#[test]
fn a_named_library_wins_even_if_it_is_old() {
    let machine = Machine::with(&[(STABLE, "22.1.8"), ("named.so", "22.1.0")]);
    let named = machine.place("named.so");
    let (_server, capabilities) = machine.start(&["--llvm-library", named.to_str().unwrap()]);
    let engine = &capabilities.engines[0];
    assert_eq!(Path::new(&engine.library), named);
    expect!["it is named by --llvm-library or WAVESMITH_LLVM_LIBRARY, but 22.1.0 is older than 22.1.2, so it may have faults that the errata do not repair"].assert_eq(&engine.reason);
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
    assert!(why_unused(&capabilities, &[ROCM_23]).contains("23.0.0"));
    assert!(capabilities.engines.iter().all(|engine| engine.version != "23.0.0"));
}
