//! What an operator sees and relies on: metrics, logs, draining, memory and reproducers.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    os::unix::fs::PermissionsExt,
};

use expect_test::expect;
use rustix::process::Signal;
use tonic::Code;
use wavesmith_client::proto::{self, CompileRequest};

use crate::support::*;

pub const MONITORED: [&str; 2] = ["--metrics-listen", "127.0.0.1:0"];

/// The whole HTTP response.
fn get(server: &Server, path: &str) -> String {
    let address = monitoring_address(&server.log()).unwrap();
    let mut stream = TcpStream::connect(address.strip_prefix("http://").unwrap()).unwrap();
    write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

/// A counter, which is absent until it counts.
pub fn metric(server: &Server, name: &str) -> u64 {
    let (metrics, prefix) = (get(server, "/metrics"), format!("wavesmith_{name} "));
    metrics.lines().find_map(|line| line.strip_prefix(&prefix)).map_or(0, |it| it.parse().unwrap())
}

#[track_caller]
pub fn assert_metrics(server: &Server, lines: &[&str]) {
    let metrics = get(server, "/metrics");
    for line in lines {
        assert!(metrics.contains(&format!("\nwavesmith_{line}\n")), "no {line} in\n{metrics}");
    }
}

fn two_kernels(number: u32) -> wavesmith_client::Request {
    request(kernel("same", "") + &storing_module(number), "gfx942")
}

#[test]
fn metrics_count_steps_and_hits_by_tier() {
    let shared = tempfile::tempdir().unwrap();
    let url = format!("--shared-cache=file://{}", shared.path().display());
    let flags = [MONITORED[0], MONITORED[1], &url];
    let mut server = Server::with(flags);
    [1, 1, 2].into_iter().for_each(|number| _ = server.compile(&two_kernels(number)).accepted());
    assert_metrics(
        &server,
        &[
            r#"cache_hits_total{kind="reply",tier="memory"} 1"#,
            r#"cache_hits_total{kind="unit",tier="memory"} 1"#,
            r#"cache_misses_total{kind="reply"} 2"#,
            r#"cache_misses_total{kind="unit"} 3"#,
            r#"step_seconds_count{step="read"} 2"#,
            r#"step_seconds_count{step="emit"} 2"#,
            r#"request_seconds_count{outcome="cached"} 1"#,
            r#"sandbox{layer="seccomp"} 1"#,
            "queue_wait_seconds_count 2",
            "units_compiled_total 3",
            "shared_cache_up 1",
        ],
    );

    server.restart(Signal::TERM);
    for (server, tier, edit) in [(&server, "disk", 3), (&Server::with(flags), "shared", 4)] {
        [1, edit].into_iter().for_each(|number| _ = server.compile(&two_kernels(number)));
        for kind in ["reply", "unit"] {
            let line = format!(r#"cache_hits_total{{kind="{kind}",tier="{tier}"}} 1"#);
            assert_metrics(server, &[&line]);
        }
    }
}

#[test]
fn metrics_show_the_queue_and_lost_workers() {
    let flags = ["--workers=1", "--queue-length=2", "--step-time=600"];
    let server = Server::with(flags.iter().chain(&MONITORED));
    let hanging = server.begin(&request(hanging_module(), "gfx942"));
    hanging.wait_for_step("emit");
    let waiting = server.begin(&two_kernels(1));
    wait_until("the queue is full", || server.status().requests_in_flight == 2);
    server.begin(&two_kernels(2)).result().unwrap_err();
    assert_metrics(
        &server,
        &["queue_depth 2", "workers_busy 1", r#"rejected_total{reason="queue"} 1"#],
    );
    server.only_llvm_worker().kill();
    waiting.reply().accepted();
    assert_metrics(&server, &["queue_depth 0", "workers_busy 0", "worker_restarts_total 1"]);
}

#[test]
fn the_queues_depth_counts_the_jobs_of_a_batch_until_it_is_dropped() {
    let server = Server::with(["--workers=1", "--step-time=600"].iter().chain(&MONITORED));
    server.only_llvm_worker().pause();
    let modules = (0..10).flat_map(|number| upload(storing_module(number)).module).collect();
    let job = |module| proto::BatchJob { module, target: "gfx942".into(), ..Default::default() };
    let batch = proto::CompileBatchRequest { modules, jobs: (0..10).map(job).collect() };
    let results = block_on(server.stub().compile_batch(batch)).unwrap();
    wait_until("all wait", || get(&server, "/metrics").contains("_queue_depth 10\n"));
    drop(results);
    wait_until("none does", || get(&server, "/metrics").contains("\nwavesmith_queue_depth 0\n"));
}

#[test]
fn json_logs_carry_the_callers_request_id_or_one_that_it_is_told() {
    let server = Server::with(["--log-format", "json"]);
    let send = |id: &str, ir: String| {
        let mut call = tonic::Request::new(upload(ir));
        call.metadata_mut().insert("x-request-id", id.parse().unwrap());
        let response = block_on(server.stub().compile(call)).unwrap();
        response.metadata().get("x-request-id").unwrap().to_str().unwrap().to_owned()
    };
    assert_eq!(send("build-7", storing_module(1)), "build-7");
    let made = send("\"unfit for a log\"", storing_module(1));
    send("build-8", assembly_module("s_nop $9"));

    let log = server.log();
    let lines: Vec<serde_json::Value> =
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let field = |id: &str, name: &str| -> Vec<_> {
        let own = lines.iter().filter(|line| line["span"]["request_id"] == id);
        own.map(|line| line[name].as_str().unwrap_or_default()).collect()
    };
    assert_eq!(field("build-7", "outcome"), ["compiled"]);
    assert_eq!(field(&made, "outcome"), ["cached"]);
    assert_eq!(field("build-8", "event"), ["worker-lost", ""]);
    assert_eq!(field("build-8", "outcome"), ["", "refused"]);
    assert!(!log.contains("unfit"));
}

#[test]
fn sigterm_fails_readiness_while_calls_are_still_taken() {
    let mut server = Server::with(["--drain-delay=600"].iter().chain(&MONITORED));
    assert!(get(&server, "/ready").contains(" 200 "));
    assert!(get(&server, "/ready?draining=404").contains(" 200 "));
    server.process().signal(Signal::TERM);
    wait_until("it is not ready", || get(&server, "/ready").contains(" 503 "));
    assert!(get(&server, "/ready?draining=404").contains(" 404 "));
    assert!(get(&server, "/live").contains(" 200 "));
    let reply = block_on(server.stub().compile(upload(storing_module(1)))).unwrap();
    assert!(!reply.into_inner().output.is_empty());
    assert!(server.stop(Signal::TERM), "a second signal cuts the delay short");
}

#[test]
fn a_request_outlasts_the_drain_delay() {
    let mut server = Server::with(["--workers=1", "--drain-delay=0.05", "--step-time=600"]);
    let worker = server.only_llvm_worker();
    worker.pause();
    let call = server.begin(&two_kernels(1));
    call.wait_for_step("read");
    server.process().signal(Signal::TERM);
    wait_until("the delay is over", || server.has_logged("closed"));
    worker.resume();
    call.reply().accepted();
    server.process().wait_until_gone();
    assert!(server.stop(Signal::KILL));
}

#[test]
fn workers_and_caches_fit_the_memory_limit_and_a_blow_up_costs_one_request() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = own_program(env!("CARGO_BIN_EXE_wavesmithd"));
    command.args(["--listen=127.0.0.1:0", "--idle-exit=0.1", "--memory-limit=1GiB", "--cache-dir"]);
    let log = command.arg(folder.path()).run().exited(0).stderr;
    for setting in ["workers=1", "memory_cache=64.0 MiB", "queue_bytes=128.0 MiB"] {
        assert!(log.contains(setting), "{log}");
    }

    let server = Server::with(["--memory-limit=512MiB", "--step-time=300"]);
    let ir = assembly_module(&format!(".rept 0x7fffffff\ns_nop 0 ; {}\n.endr", "x".repeat(1000)));
    let compiled = server.compile(&request(ir, "gfx942"));
    compiled.refused("memory-limit").assert_says("server_memory_limit(512.0 MiB)");
    server.compile(&two_kernels(1)).accepted();
}

#[test]
fn a_message_that_would_swell_in_memory_is_refused() {
    let server = Server::shared();
    let libraries = vec![proto::Module::default(); 300_000];
    let swelling = CompileRequest { libraries, ..upload(storing_module(1)) };
    let status = block_on(server.stub().compile(swelling)).unwrap_err();
    assert_eq!(status.code(), Code::InvalidArgument);
    expect!["the message has too many fields"].assert_eq(status.message());
}

#[test]
fn a_crash_leaves_one_reproducer_which_replays_it() {
    let server = Server::with(["--reproducers", "crashes"]);
    let callee = "define void @f() { call void asm sideeffect \"s_nop $9\", \"\"()\nret void }";
    let caller = kernel("k", "call void @f()") + "declare void @f()";
    let mut fatal = request(caller, "gfx1100");
    fatal.libraries.push(module(callee));
    fatal.options.no_cache = true;
    let overflow = request(format!("@deep = global {}", "{".repeat(4_000_000)), "gfx942");
    for (request, code) in [(&fatal, "llvm"), (&fatal, "llvm"), (&overflow, "llvm-crash")] {
        server.compile(request).refused(code);
    }
    server.compile(&request("no IR", "gfx942")).refused("parse-error");

    let kept = fs::read_dir(server.folder().join("crashes/anonymous")).unwrap();
    let (mut replays, mut mended) = (Vec::new(), Vec::new());
    for folder in kept.map(|entry| entry.unwrap().path()) {
        assert_eq!(fs::metadata(&folder).unwrap().permissions().mode() & 0o777, 0o700);
        assert!(server.log().contains(folder.file_name().unwrap().to_str().unwrap()));
        let replay =
            || own_program(env!("CARGO_BIN_EXE_wavesmithd")).arg("--replay").arg(&folder).run();
        // What came of it then, and after an empty line what does now.
        let now = |text: String| text.split_once("\n\n").expect(&text).1.to_owned();
        replays.push(now(replay().exited(1).text()));
        fs::write(folder.join("module"), storing_module(1)).unwrap();
        mended.push(replay().exited(0).text().lines().last().unwrap().to_owned());
    }
    replays.sort();
    assert_eq!(replays.len(), 2, "{replays:?}");
    assert!(
        replays[0].contains("overflowed its stack") && replays[1].contains("Invalid $ operand"),
        "{replays:?}"
    );
    expect![[r#"
        It compiles.
        It compiles."#]]
    .assert_eq(&mended.join("\n"));
}
