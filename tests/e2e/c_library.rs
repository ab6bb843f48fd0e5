//! The C library, installed and used from C and C++ under AddressSanitizer.

use std::{env, fs, os::unix::fs::symlink, process::Command};

use crate::support::*;

const FLAGS: &str = "-fsanitize=address -Wall -Wextra -Wpedantic -Werror";

/// One test, so that the library is installed and linked once.
#[test]
fn programs_use_the_installed_library() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let mut install = Command::new(repository("scripts/install-c-library"));
    // Cargo leaves the libraries beside this program.
    install.arg(path("first")).arg(env::current_exe().unwrap().parent().unwrap()).run().exited(0);
    fs::rename(path("first"), path("prefix")).unwrap();
    let build = format!(
        r#"cmake -G Ninja -S "$0/examples" -B . -DCMAKE_PREFIX_PATH="$PWD/prefix" && cmake --build . &&
        cc -std=c99 {FLAGS} "$0/tests/calls.c" -o calls -pthread -Wl,-rpath,"$PWD/prefix/lib" \
            $(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs wavesmith)"#
    );
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("({build}) >&2")]).arg(repository("client/c"));
    shell.current_dir(&folder).env("CFLAGS", FLAGS).env("CXXFLAGS", FLAGS).run().exited(0);

    let server = Server::start();
    let program = |name: &str| {
        let mut command = own_program(path(name).to_str().unwrap());
        command.env("WAVESMITH_SERVER", server.address());
        command
    };
    let saxpy = fs::read(repository("examples/saxpy.ll")).unwrap();
    let code = program("compile").arg("gfx942").run_with_input(&saxpy).exited(0).stdout;
    assert_eq!(code, server.compile(&request(&saxpy, "gfx942")).output);
    let refusal = program("compile").arg("gfx942").run_with_input("not IR").exited(1);
    assert!(refusal.stderr.contains("error["), "{}", refusal.stderr);

    let sizes = program("specialize").run_with_input(&saxpy).exited(0).text();
    let sizes: Vec<u32> = sizes.lines().map(|line| line.parse().unwrap()).collect();
    assert!(sizes[1] < sizes[0], "{sizes:?}");

    program("calls").args([storing_module(1), hanging_module()]).run().exited(0);
    wait_until("the endless work stops", || server.status().requests_in_flight == 0);

    // Without a server, the library finds the command in its own prefix.
    fs::create_dir(path("prefix/bin")).unwrap();
    symlink(env!("CARGO_BIN_EXE_wavesmith"), path("prefix/bin/wavesmith")).unwrap();
    let mut local = program("compile");
    local.env_remove("WAVESMITH_SERVER").env("WAVESMITH_RUNTIME_DIR", path("run"));
    local.env("WAVESMITH_CACHE_DIR", path("cache")).env("WAVESMITH_IDLE_EXIT", "30");
    assert_eq!(local.arg("gfx942").run_with_input(&saxpy).exited(0).stdout, code);
    wavesmith_in(folder.path(), ["stop"]).run().exited(0);
}
