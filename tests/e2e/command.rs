//! The `wavesmith` command, and the local server that it starts.

use std::{fs, process::Command};

use expect_test::expect;
use serde_json::Value;
use tempfile::TempDir;
use wavesmith_client::{Client, proto::GetStatusResponse};

use crate::support::*;

/// A folder with `saxpy.ll` and `broken.ll`, and a local server of its own that is stopped on drop.
pub struct User {
    pub folder: TempDir,
    server: String,
}

impl User {
    pub fn local() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::copy(repository("examples/saxpy.ll"), folder.path().join("saxpy.ll")).unwrap();
        fs::write(folder.path().join("broken.ll"), "\n\ndefine nothing").unwrap();
        Self { folder, server: String::new() }
    }

    pub fn of(server: &Server) -> Self {
        let mut user = Self::local();
        user.server = server.address();
        user
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = wavesmith_in(self.folder.path(), arguments.split_whitespace());
        command.env("WAVESMITH_SERVER", &self.server).env("WAVESMITH_WORKERS", "1");
        command
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> Finished {
        self.command(arguments).run()
    }

    pub fn write(&self, name: &str, text: String) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.folder.path().join(name)).ok()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name).unwrap()).unwrap()
    }

    /// Of the local server, which must be running.
    #[track_caller]
    pub fn status(&self) -> GetStatusResponse {
        status_at(&format!("unix:{}", self.folder.path().join("run/server.sock").display()))
    }
}

#[track_caller]
pub fn status_at(address: &str) -> GetStatusResponse {
    block_on(block_on(Client::connect(&address.parse().unwrap())).unwrap().status()).unwrap()
}

impl Drop for User {
    fn drop(&mut self) {
        if self.server.is_empty() {
            _ = self.command("stop").output();
        }
    }
}

#[test]
fn compiles_the_example_and_reports_on_it() {
    let server = Server::shared();
    let user = User::of(&server);
    let finished = user.run("compile saxpy.ll --gpu gfx942 --report report.json").exited(0);
    assert!(finished.text().contains("saxpy") && finished.stderr.is_empty(), "{}", finished.stderr);
    let summary = finished.text().lines().last().unwrap().to_owned();
    assert!(summary.contains(" gfx942 ") && summary.contains(" LLVM 22,"), "{summary}");
    assert_eq!(exported_symbols(&user.read("saxpy.hsaco").unwrap()), ["saxpy", "saxpy.kd"]);

    let report = user.json("report.json");
    assert_eq!(
        (&report["refused"], &report["diagnostics"]),
        (&false.into(), &Value::Array(vec![]))
    );
    let kernel = &report["kernels"][0];
    assert_eq!(kernel["name"], "saxpy");
    assert_eq!(kernel["occupancy"], 8);
    assert_eq!(kernel["max_work_group_size"], 256);
    for field in ["vgprs", "agprs", "sgprs", "vgpr_spills", "lds_bytes", "scratch_bytes"] {
        assert!(kernel[field].is_u64(), "{field} in {kernel}");
    }
    assert_eq!(report["stats"]["units_total"], 1);
    assert_eq!(report["functions"][0]["name"], "saxpy");
}

#[test]
fn works_in_a_pipe() {
    let server = Server::shared();
    let mut command = server.wavesmith(["compile", "-", "--gpu", "gfx1100", "-o", "-"]);
    let piped = command.run_with_input(storing_module(7)).exited(0);
    assert!(piped.stdout == compile(storing_module(7), "gfx1100").accepted().output);
}

#[test]
fn a_refusal_is_status_1_with_a_report_and_leaves_the_output_alone() {
    let server = Server::shared();
    let user = User::of(&server);
    fs::write(user.folder.path().join("out"), "earlier").unwrap();
    let finished = user.run("compile broken.ll --gpu gfx942 -o out --report report.json").exited(1);
    assert!(finished.stderr.contains("broken.ll:3:8"), "{}", finished.stderr);
    assert!(finished.stdout.is_empty());
    assert_eq!(user.read("out").unwrap(), b"earlier");

    let report = user.json("report.json");
    assert_eq!(report["refused"], true);
    assert_eq!(report["diagnostics"][0]["severity"], "error");
    assert_eq!(report["diagnostics"][0]["code"], "parse-error");
    assert_eq!(report["diagnostics"][0]["location"]["line"], 3);

    user.run("compile saxpy.ll").exited(1);
    user.run("analyze broken.ll --gpu gfx942").exited(1);
    assert_eq!(user.read("saxpy.hsaco"), None);
}

#[test]
fn wrong_usage_is_status_2() {
    let server = Server::shared();
    let user = User::of(&server);
    for arguments in [
        "",
        "compile",
        "compile saxpy.ll --gpu gfx942 --emit pdf",
        "compile saxpy.ll --gpu gfx942 -O7",
        "compile absent.ll --gpu gfx942",
        "compile saxpy.ll --gpu gfx942 --link absent.bc",
        "compile saxpy.ll --gpu gfx942 -o absent/saxpy.hsaco",
        "compile saxpy.ll --gpu gfx942 -o saxpy.ll",
        "compile saxpy.ll --gpu gfx942 --server nonsense",
    ] {
        assert_ne!(user.run(arguments).exited(2).stderr, "");
    }
    assert_eq!(user.read("saxpy.ll"), fs::read(repository("examples/saxpy.ll")).ok());
}

#[test]
fn no_server_is_status_3() {
    let user = User::local();
    let finished = user.run("compile saxpy.ll --gpu gfx942 --server unix:absent.sock").exited(3);
    expect![[r#"
        error: no server at unix:absent.sock: No such file or directory (os error 2)
    "#]]
    .assert_eq(&finished.stderr);
    user.run("status").exited(3);
    user.run("stop").exited(0);
    assert!(!user.folder.path().join("run/server.log").exists(), "a server was started");
}

#[test]
fn control_characters_in_names_do_not_reach_the_terminal() {
    let server = Server::shared();
    for (linkage, status) in [("", 0), ("hidden", 1)] {
        let ir = format!("define {linkage} amdgpu_kernel void @\"red\\1B[31m\"() {{ ret void }}");
        let mut command = server.wavesmith(["compile", "-", "--gpu", "gfx942", "-o", "/dev/null"]);
        let finished = command.run_with_input(ir).exited(status);
        let printed = finished.text() + &finished.stderr;
        assert!(printed.contains("red") && !printed.contains('\x1b'), "{printed:?}");
    }
}

#[test]
fn analyze_and_capabilities_print_tables() {
    let server = Server::shared();
    let user = User::of(&server);
    assert!(user.run("analyze saxpy.ll --gpu gfx942").exited(0).text().contains("saxpy"));
    let capabilities = user.run("capabilities").exited(0).text();
    assert!(
        capabilities.contains("LLVM 22.") && capabilities.contains("gfx1201"),
        "{capabilities}"
    );
}

#[test]
fn the_local_server_starts_on_demand_and_stops_when_told() {
    let user = User::local();
    user.run("compile saxpy.ll --gpu gfx942").exited(0);
    let server = Process(user.status().pid);
    user.run("compile saxpy.ll --gpu gfx942").exited(0);
    let shown = user.run("status").exited(0).text();
    let rows: Vec<_> = shown.split_inclusive('\n').collect();
    assert_eq!(figures(rows[2]), [u64::from(server.0)], "{shown}");
    expect![[r#"
        workers           1
        in flight         0
        requests          2
        cache hits        1
        units compiled    1
        worker failures   0
    "#]]
    .assert_eq(&rows[4..10].concat());

    user.run("stop").exited(0);
    assert!(!server.is_running());
    user.run("status").exited(3);
    let again = user.run("compile saxpy.ll --gpu gfx942 --report -").exited(0);
    assert_eq!(again.json()["stats"]["cached"], true);
}

#[test]
fn commands_that_start_together_share_one_local_server() {
    let user = User::local();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| user.run("compile saxpy.ll --gpu gfx942 -o -").exited(0));
        }
    });
    let status = user.status();
    assert_eq!((status.requests, status.units_compiled), (4, 1));
}

#[test]
fn a_killed_local_server_is_replaced() {
    let user = User::local();
    user.run("capabilities").exited(0);
    Process(user.status().pid).kill();
    user.run("compile saxpy.ll --gpu gfx942").exited(0);
}

#[test]
fn the_local_server_exits_when_idle() {
    let user = User::local();
    // Asking an idle server for its id would race with its exit. The lock needs no asking.
    user.command("compile saxpy.ll --gpu gfx942").env("WAVESMITH_IDLE_EXIT", "1").run().exited(0);
    let lock = fs::File::open(user.folder.path().join("run/server.lock")).unwrap();
    let operation = rustix::fs::FlockOperation::NonBlockingLockExclusive;
    wait_until("the server has exited", || rustix::fs::flock(&lock, operation).is_ok());
    let log = String::from_utf8(user.read("run/server.log").unwrap()).unwrap();
    assert_eq!(events(&log, "stopping").len(), 1, "{log}");
    user.run("status").exited(3);
}

#[test]
fn start_prints_only_the_local_servers_address() {
    let user = User::local();
    let address = format!("unix:{}\n", user.folder.path().join("run/server.sock").display());
    assert_eq!(user.run("start").exited(0).text(), address);
    let pid = user.status().pid;
    assert_eq!(user.run("start").exited(0).text(), address);
    assert_eq!(user.status().pid, pid);
}

#[test]
fn fusion_and_llvm_flags_reach_the_code_generator() {
    let server = Server::shared();
    let user = User::of(&server);
    let body = "%x = load float, ptr addrspace(1) %out\n%y = fmul float %x, %x\n\
                %z = fadd float %y, %x\nstore float %z, ptr addrspace(1) %out";
    user.write("k.ll", kernel("k", body));
    let run = |flags| user.run(&format!("compile k.ll --gpu gfx942 --emit asm -o - {flags}"));
    assert!(!run("").exited(0).text().contains("v_fma"));
    assert!(run("--fuse-fp").exited(0).text().contains("v_fma"));
    run("--llvm-flag=-amdgpu-sched-strategy=max-ilp").exited(0);
    assert!(run("--llvm-flag=-no-such-flag").exited(1).stderr.contains("no-such-flag"));
}

#[test]
fn bash_completes_flags_and_their_values() {
    let user = User::local();
    let script = user.run("completions bash").exited(0).text()
        + "COMP_WORDS=(wavesmith compile --emit bu); COMP_CWORD=3
           _wavesmith wavesmith bu --emit; echo ${COMPREPLY[*]}";
    assert_eq!(Command::new("bash").run_with_input(script).exited(0).text(), "bundle\n");
    assert!(user.run("completions zsh").exited(0).text().contains("--llvm-flag"));
    user.run("completions nonsense").exited(2);
}

#[test]
fn doctor_succeeds_only_if_compiling_works() {
    let user = User::local();
    let broken = user.command("doctor").env("WAVESMITH_LLVM_LIBRARY", "/absent.so").run().exited(3);
    expect![[r#"
        ok       wavesmithd
        missing  server
        Compiling does not work."#]]
    .assert_eq(
        &(verdicts(&broken.text(), &["wavesmithd", "/absent.so"])
            + broken.text().lines().last().unwrap()),
    );
    let absent = doctor_rows(&user.run("doctor --server unix:absent.sock").exited(3).text());
    expect![[r#"
        missing  server                 no server at unix:absent.sock: No such file or directory (os error 2)
                                        to fix: check the address and your credentials, see that server's log, or unset WAVESMITH_SERVER and --server to use a local one"#]].assert_eq(absent.iter().find(|row| row.contains("absent.sock")).unwrap());

    let healthy = user.run("doctor").exited(0).text();
    let cache = user.folder.path().join("cache").display().to_string();
    expect![[r#"
        ok       wavesmith-link-worker
        ok       seccomp
        ok       LLVM 22
        ok       cache folder
        ok       trial compile
        ok       offload bundler
    "#]]
    .assert_eq(&verdicts(
        &healthy,
        &["wavesmith-link-worker", "seccomp", "LLVM 22", &cache, "gfx942", "clang-offload-bundler"],
    ));
    assert!(healthy.contains("Landlock") && healthy.contains("LLVM 23"), "{healthy}");
    let mut bare = user.command("doctor");
    bare.env("PATH", "").env("WAVESMITH_CACHE_DIR", user.folder.path().join("saxpy.ll/cache"));
    let bare = bare.run().exited(0).text();
    expect![[r#"
        missing  clang
        missing  cache folder
    "#]]
    .assert_eq(&verdicts(&bare, &["`wavesmith cc`", "saxpy.ll/cache"]));
}
