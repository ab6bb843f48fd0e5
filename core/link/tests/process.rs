//! What linking does to a long-lived process. Each test runs itself again as a child.

mod common;

use std::{env, fs, process::Command, thread};

use common::{compile, kernel, names};
use wavesmith_link::link;
use wavesmith_worker::sandbox::{Limits, Profile, enter};

fn in_child(body: impl FnOnce()) {
    const IN_CHILD: &str = "WAVESMITH_TEST_LINK_CHILD";
    if env::var_os(IN_CHILD).is_some() {
        body();
        std::process::exit(42);
    }
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .env(IN_CHILD, "1")
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(42), "{}", String::from_utf8_lossy(&output.stderr));
}

fn enter_sandbox() {
    enter(Profile::Linker, &Limits { memory_bytes: 4 << 30, file_bytes: 1 << 30 }).unwrap();
}

#[test]
fn links_in_the_sandbox() {
    in_child(|| {
        let small = compile(&kernel("k", ""));
        let large = compile("@v = addrspace(1) constant [99999 x i8] zeroinitializer");
        enter_sandbox();
        assert_eq!(link(&[&small], &names(&["k"]), None).unwrap().kernels.len(), 1);
        assert!(link(&[&small, &large], &names(&["k"]), None).unwrap().code_object.len() > 99999);
    });
}

#[test]
fn a_fatal_error_is_reported_and_ends_linking() {
    in_child(|| {
        let good = compile(&kernel("k", ""));
        let mut bad = good.clone();
        // The symbol table is the last section, and its `sh_info` counts the local symbols.
        let info = bad.len() - 20;
        bad[info..info + 4].fill(0);
        enter_sandbox();
        let failure = link(&[&bad], &names(&["k"]), None).unwrap_err();
        assert!(failure.diagnostics[0].message.to_string().contains("sh_info"), "{failure:?}");
        assert!(!failure.can_run_again);
        assert!(!link(&[&good], &names(&["k"]), None).unwrap_err().can_run_again);
    });
}

#[test]
fn repeated_links_agree_and_leak_nothing() {
    in_child(|| {
        // Many local symbols make a leak in lld's arenas show.
        let labels: String = (0..200).map(|i| format!("module asm \"label{i}:\"\n")).collect();
        let good = compile(&(labels + &kernel("k", "")));
        let bad = compile(&(kernel("k", "call void @f()") + "declare void @f()"));
        let both = || [&good, &bad].map(|object| link(&[object], &names(&["k"]), None));
        let first = both();
        assert!(first[0].is_ok() && first[1].is_err());
        let usage_after = |rounds| {
            (0..rounds).for_each(|_| assert!(both() == first));
            let memory = fs::read_to_string("/proc/self/statm").unwrap();
            let pages: usize = memory.split(' ').nth(1).unwrap().parse().unwrap();
            (fs::read_dir("/proc/self/fd").unwrap().count(), pages)
        };
        let (before, after) = (usage_after(100), usage_after(1000));
        assert_eq!(before.0, after.0);
        assert!(after.1 < before.1 + 1000, "resident pages: {} then {}", before.1, after.1);
    });
}
