//! Workers that fail, requests that are stopped, the queue and the sandbox.

mod express;
mod ir_output;
mod recovery;

use std::{fs, time::Duration};

use rustix::process::Signal;
use tonic::Code;
use wavesmith_client::{
    Error, Request,
    proto::{self, CompileRequest, Emit, module::Source},
};

use crate::support::*;

fn lone_worker() -> Server {
    Server::with(["--workers", "1"])
}

/// The timeout lifts any limit on its steps.
fn healthy(number: u32) -> Request {
    let mut request = request(storing_module(number), "gfx942");
    request.options.timeout_ms = 600_000;
    request
}

#[track_caller]
fn assert_costs_one_request(server: &Server, ir: String, code: &str, parts: &[&str]) {
    let worker = server.only_llvm_worker();
    let compiled = server.compile(&request(ir, "gfx942"));
    parts.iter().for_each(|part| _ = compiled.refused(code).assert_says(part));
    worker.wait_until_gone();
    server.compile(&healthy(1)).accepted();
    assert_eq!(server.status().worker_failures, 1);
}

#[test]
fn a_crash_costs_one_request() {
    let ir = format!("@deep = global {}", "{".repeat(4_000_000));
    assert_costs_one_request(&lone_worker(), ir, "llvm-crash", &["llvm_overflowed_stack(), read"]);
}

#[test]
fn a_fatal_error_costs_one_request_and_is_quoted() {
    let ir = assembly_module("s_nop $9");
    assert_costs_one_request(
        &lone_worker(),
        ir,
        "llvm",
        &["llvm_gave_up(), emit", "Invalid $ operand"],
    );
}

#[test]
fn a_hang_costs_one_request() {
    let server = Server::with(["--workers", "1", "--step-time", "0.25"]);
    server.only_llvm_worker().pause();
    assert_costs_one_request(
        &server,
        storing_module(2),
        "time-limit",
        &["step_timed_out(read, 0.25)"],
    );
}

#[test]
fn a_blow_up_costs_one_request() {
    let server = Server::with(["--workers", "1", "--worker-memory", "2GiB", "--step-time", "300"]);
    let ir = assembly_module(&format!(".rept 0x7fffffff\ns_nop 0 ; {}\n.endr", "x".repeat(1000)));
    assert_costs_one_request(&server, ir, "memory-limit", &["worker_memory_limit(2.0 GiB), emit"]);
}

#[test]
fn a_hang_holds_up_no_other_request() {
    let server = Server::with(["--workers", "2", "--step-time", "600"]);
    let hanging = server.begin(&request(hanging_module(), "gfx942"));
    hanging.wait_for_step("emit");
    server.compile(&healthy(1)).accepted();
    assert_eq!(hanging.step().unwrap(), "emit");
}

#[test]
fn a_timeout_stops_the_worker() {
    let server = Server::with(["--workers", "1", "--step-time", "600"]);
    let worker = server.only_llvm_worker();
    let mut request = request(hanging_module(), "gfx942");
    request.options.timeout_ms = 1000;
    server.compile(&request).refused("time-limit").assert_says("timed_out(1, ");
    worker.wait_until_gone();
    server.compile(&healthy(1)).accepted();
}

#[test]
fn a_grpc_deadline_stops_the_worker() {
    let server = Server::with(["--workers", "1", "--step-time", "600"]);
    let worker = server.only_llvm_worker();
    let module =
        proto::Module { source: Some(Source::Data(hanging_module().into())), name: String::new() };
    let message =
        CompileRequest { module: Some(module), target: "gfx942".into(), ..Default::default() };
    let mut call = tonic::Request::new(message);
    call.set_timeout(Duration::from_secs(1));
    let status = block_on(server.stub().compile(call)).unwrap_err();
    assert!(matches!(status.code(), Code::Cancelled | Code::DeadlineExceeded), "{status}");
    worker.wait_until_gone();
    server.compile(&healthy(1)).accepted();
}

#[test]
fn a_timeout_or_a_grpc_deadline_raises_the_step_limit_as_far_as_the_server_allows() {
    let server = Server::with(["--step-time", "0.001", "--max-step-time", "1.5"]);
    let limit_in = |report: proto::Report| {
        let message =
            report.diagnostics[0].typed_message.as_ref().unwrap().assert_says("step_timed_out(");
        message.subjects.iter().find(|it| it.role == "seconds").unwrap().is.clone()
    };
    let seconds = |text: &str| Some(proto::subject::Is::Text(text.to_owned()));
    let mut request = request(hanging_module(), "gfx942");
    assert_eq!(limit_in(server.compile(&request).report), seconds("0.001"));
    request.options.timeout_ms = 600_000;
    assert_eq!(limit_in(server.compile(&request).report), seconds("1.5"));

    for (deadline, limit) in [("600000m", "1.5"), ("2H", "1.5"), ("soon", "0.001")] {
        let mut call = tonic::Request::new(upload(hanging_module()));
        call.metadata_mut().insert("grpc-timeout", deadline.parse().unwrap());
        let reply = block_on(server.stub().compile(call)).unwrap().into_inner();
        assert_eq!(limit_in(reply.report.unwrap()), seconds(limit), "{deadline}");
    }
}

#[test]
fn by_default_a_step_has_ten_minutes_unless_the_maximum_is_less() {
    let limits = block_on(Server::shared().client.capabilities()).unwrap().limits.unwrap();
    assert_eq!(limits.step_time_ms, 600_000);
    let server = Server::with(["--max-step-time", "0.25"]);
    let compiled = server.compile(&request(hanging_module(), "gfx942"));
    compiled.refused("time-limit").assert_says("step_timed_out(").assert_says(", 0.25)");
}

#[test]
fn dropping_the_call_stops_the_worker() {
    let server = Server::with(["--workers", "1", "--step-time", "600"]);
    let call = server.begin(&request(hanging_module(), "gfx942"));
    call.wait_for_step("emit");
    let worker = server.only_llvm_worker();
    drop(call);
    worker.wait_until_gone();
    wait_until("the request has left", || server.status().requests_in_flight == 0);
    server.compile(&healthy(1)).accepted();
}

#[test]
fn workers_are_reused() {
    let server = lone_worker();
    let workers = server.workers();
    (0..3).for_each(|number| _ = server.compile(&healthy(number)).accepted());
    assert_eq!(server.workers(), workers);
}

#[test]
fn killing_idle_workers_costs_nothing() {
    let server = lone_worker();
    server.compile(&healthy(1)).accepted();
    let workers = server.workers();
    assert_eq!(workers.len(), 3, "the LLVM worker, the prober and the linker");
    workers.into_iter().for_each(Process::kill);
    assert_eq!(server.compile(&healthy(2)).accepted().messages(), "");
}

#[test]
fn the_refusal_for_a_killed_worker_is_retryable_and_not_cached() {
    let server = Server::with(["--workers", "1", "--step-time", "600"]);
    let request = request(hanging_module(), "gfx942");
    let call = server.begin(&request);
    call.wait_for_step("emit");
    server.only_llvm_worker().kill();
    let compiled = call.reply();
    compiled.refused("worker-killed").assert_says("worker_killed(), emit");
    assert!(compiled.report.retryable);
    server.begin(&request).wait_for_step("emit");
}

#[test]
fn busy_and_idle_workers_die_with_the_server() {
    /// If the test fails, the busy worker must not spin for ever.
    struct Orphans(Vec<Process>);
    impl Drop for Orphans {
        fn drop(&mut self) {
            self.0.iter().filter(|each| each.is_running()).for_each(|each| each.kill());
        }
    }

    let mut server = Server::with(["--workers", "1", "--step-time", "600"]);
    let call = server.begin(&request(hanging_module(), "gfx942"));
    call.wait_for_step("emit");
    let orphans = Orphans(server.workers());
    assert_eq!(orphans.0.len(), 3, "the LLVM worker, the prober and the linker");
    server.stop(Signal::KILL);
    orphans.0.iter().for_each(|worker| worker.wait_until_gone());
    assert!(call.result().unwrap_err().is_retryable());
}

#[test]
fn a_full_queue_turns_work_away_but_serves_hits() {
    let server = Server::with(["--workers", "1", "--queue-length", "2"]);
    server.compile(&healthy(0)).accepted();
    let worker = server.only_llvm_worker();
    worker.pause();
    let calls = [1, 2].map(|number| server.begin(&healthy(number)));
    wait_until("the queue is full", || server.status().requests_in_flight == 2);

    let error = server.begin(&healthy(3)).result().unwrap_err();
    assert!(matches!(error, Error::Server { code: Code::ResourceExhausted, .. }), "{error}");
    assert!(error.retry_after().is_some());
    assert!(server.compile(&healthy(0)).is_cached());

    worker.resume();
    calls.into_iter().for_each(|call| _ = call.reply().accepted());
    server.compile(&healthy(3)).accepted();
}

#[test]
fn a_module_cannot_read_the_servers_files() {
    const SECRET: &str = "not-for-clients";
    let server = Server::start();
    let path = server.folder().join("private.s");
    fs::write(&path, format!(".ascii \"{SECRET}\"\n")).unwrap();
    let path = path.to_str().unwrap();

    let mut modules = vec![format!(
        "{}!llvm.dependent-libraries = !{{!0}}\n!0 = !{{!\"{path}\"}}",
        storing_module(1)
    )];
    for file in [path, "private.s"] {
        for directive in [".incbin", ".include"] {
            modules.push(assembly_module(&format!("{directive} \"{file}\"")));
            modules
                .push(format!("module asm \"{directive} \\22{file}\\22\"\n{}", storing_module(1)));
        }
        // No filter on the text would see this one.
        modules.push(assembly_module(&format!(".irp word,bin\n.inc\\5Cword \"{file}\"\n.endr")));
    }
    for ir in modules {
        for emit in [Emit::Hsaco, Emit::Object, Emit::Assembly, Emit::Llvm] {
            let mut request = request(&ir, "gfx942");
            request.emit = emit;
            let compiled = server.compile(&request);
            assert!(compiled.report.refused || emit == Emit::Llvm, "{emit:?} of {ir}");
            let messages = compiled.messages();
            assert!(
                messages.contains("private.s") || messages.contains("llvm.dependent-libraries"),
                "{messages}"
            );
            assert!(!format!("{compiled:?}").contains(SECRET), "{messages}");
        }
    }
    assert!(!server.log().contains(SECRET));
}

/// LLVM's target machine remembers the addresses of what `llvm.used` listed, even once that is freed.
#[test]
fn a_module_with_llvm_used_leaves_no_trace_in_its_worker() {
    let module = |list: &str| {
        let numbers = || 0..200;
        let variable = |n| format!("@v{n} = addrspace(1) global i32 {n}, section \"set\"\n");
        let listed = numbers().step_by(2).map(|n| format!("ptr addrspace(1) @v{n}"));
        let listed = listed.collect::<Vec<_>>().join(", ");
        let list = format!(
            "@{list} = appending global [100 x ptr addrspace(1)] [{listed}], section \"llvm.metadata\"\n"
        );
        let mut request = request(
            numbers().map(variable).collect::<String>() + &list + &storing_module(1),
            "gfx942",
        );
        (request.options.whole_module, request.options.no_cache) = (true, true);
        request
    };
    let server = Server::with(["--workers", "1"]);
    let first = server.compile(&module("llvm.compiler.used")).accepted().output;
    for _ in 0..5 {
        server.compile(&module("llvm.used")).accepted();
        assert!(server.compile(&module("llvm.compiler.used")).output == first);
    }
}
