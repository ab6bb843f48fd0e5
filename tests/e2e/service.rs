//! The gRPC interface.

use expect_test::expect;
use rustix::process::Signal;
use tonic::Code;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};
use wavesmith_client::{
    Bytes, Client, Error, MAX_INPUT_BYTES, Module,
    proto::{self, CompileRequest, CompileResponse, module::Source},
};

use crate::support::*;

#[test]
fn health_covers_the_server_and_the_service() {
    let server = Server::shared();
    let mut health = HealthClient::new(server.channel());
    let mut check =
        |service: &str| block_on(health.check(HealthCheckRequest { service: service.into() }));
    for service in ["", "wavesmith.v1.Compiler"] {
        assert_eq!(check(service).unwrap().into_inner().status(), ServingStatus::Serving);
    }
    assert_eq!(check("wavesmith.v1.Other").unwrap_err().code(), Code::NotFound);
}

#[test]
fn grpcurl_works_by_reflection_needs_conda() {
    let server = Server::shared();
    let grpcurl = |flags: &[&str], arguments: &[&str]| {
        let mut command = std::process::Command::new(conda_tool("grpcurl/bin/grpcurl"));
        command.arg("-plaintext").args(flags).arg(server.address().trim_start_matches("http://"));
        command.args(arguments).run().exited(0)
    };
    let services = grpcurl(&[], &["list"]).text();
    assert!(services.contains("wavesmith.v1.Compiler\n"), "{services}");
    assert_eq!(grpcurl(&[], &["grpc.health.v1.Health/Check"]).json()["status"], "SERVING");
    let described = grpcurl(&[], &["describe", "wavesmith.v1.CompileRequest"]).text();
    assert!(described.contains("// An AMD target ID"), "{described}");

    // "define amdgpu_kernel void @k() { ret void }" in base 64.
    let data = "ZGVmaW5lIGFtZGdwdV9rZXJuZWwgdm9pZCBAaygpIHsgcmV0IHZvaWQgfQ==";
    let body = format!(r#"{{"module": {{"data": "{data}"}}, "target": "gfx1100"}}"#);
    let reply = grpcurl(&["-d", &body], &["wavesmith.v1.Compiler/Compile"]).json();
    assert_eq!(reply["report"]["kernels"][0]["name"], "k");
    assert!(reply["output"].as_str().unwrap().starts_with("f0VMR"), "not ELF: {reply}");
}

#[test]
fn capabilities_give_engines_gpus_and_the_configured_limits() {
    let server =
        Server::with(["--step-time", "7", "--queue-length", "5", "--worker-memory", "3GiB"]);
    let capabilities = block_on(server.client.capabilities()).unwrap();
    assert_eq!(capabilities.version, env!("CARGO_PKG_VERSION"));
    let engine = &capabilities.engines[0];
    assert!(engine.major == 22 && engine.version.starts_with("22."), "{engine:?}");
    assert!(capabilities.device_libraries.is_empty());

    let limits = capabilities.limits.unwrap();
    assert_eq!((limits.step_time_ms, limits.queue_length), (7000, 5));
    assert_eq!((limits.worker_memory_bytes, limits.input_bytes), (3 << 30, 256 << 20));

    let gpu = |name: &str| capabilities.gpus.iter().find(|gpu| gpu.name == name).unwrap();
    assert_eq!(gpu("gfx942").wavefront_sizes, [64]);
    assert_eq!(gpu("gfx942").target_id_features, ["sramecc", "xnack"]);
    assert_eq!(gpu("gfx11-generic").wavefront_sizes, [32, 64]);
    assert_eq!(gpu("gfx950").lds_bytes, 160 << 10);
}

#[test]
fn one_server_answers_on_tcp_and_a_unix_socket() {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("socket");
    let unix = format!("unix:{}", socket.display());
    let mut server = Server::with(["--listen", "127.0.0.1:0", "--listen", &unix]);
    wait_until("it listens on both", || server.log().contains(&unix));
    let request = request(storing_module(1), "gfx942");
    let over_tcp = server.compile(&request).accepted();

    let client = block_on(Client::connect(&unix.parse().unwrap())).unwrap();
    let over_unix = block_on(client.compile(&request)).unwrap();
    assert!(over_unix.is_cached() && over_unix.output == over_tcp.output);

    assert!(server.stop(Signal::TERM));
    assert!(!socket.exists());
}

#[test]
fn the_socket_of_a_killed_server_is_taken_over() {
    let folder = tempfile::tempdir().unwrap();
    let mut server = Server::with(["--listen", &format!("unix:{}/s", folder.path().display())]);
    server.restart(Signal::KILL);
    server.compile(&request(storing_module(1), "gfx942")).accepted();
}

#[test]
fn a_module_is_uploaded_only_on_a_miss() {
    let server = Server::start();
    let module = module(storing_module(1));
    let send = |source, gpu| send(&server, message(source, gpu)).unwrap();
    let digest = || Source::Digest(module.digest().clone());

    let miss = send(digest(), "gfx942");
    assert_eq!((miss.missing, miss.report), (vec![module.digest().clone()], None));
    let uploaded = send(Source::Data(module.data().clone()), "gfx942");
    assert!(!uploaded.output.is_empty() && !is_cached(&uploaded));
    let hit = send(digest(), "gfx942");
    assert!(hit.missing.is_empty() && is_cached(&hit) && hit.output == uploaded.output);

    let other = send(digest(), "gfx1100");
    assert!(other.missing.is_empty() && !is_cached(&other));
    assert_eq!(other.report.unwrap().kernels[0].wavefront_size, 32);
}

#[test]
fn only_the_missing_library_is_asked_for() {
    let server = Server::start();
    let library = module("define void @helper() { ret void }");
    let mut request = upload(storing_module(1));
    request.libraries.push(source(Source::Digest(library.digest().clone())));
    assert_eq!(send(&server, request).unwrap().missing, [library.digest().clone()]);
}

#[test]
fn a_malformed_request_is_an_invalid_argument() {
    let server = Server::shared();
    let valid = || upload(storing_module(1));
    let mut said = String::new();
    for request in [
        CompileRequest { module: None, ..valid() },
        CompileRequest { libraries: vec![Default::default()], ..valid() },
        message(Source::Digest(vec![0; 31].into()), "gfx942"),
        CompileRequest { emit: 99, ..valid() },
        CompileRequest { request_id: "x".repeat(1000), ..valid() },
    ] {
        let status = send(&server, request).unwrap_err();
        assert_eq!(status.code(), Code::InvalidArgument);
        said += &format!("{}\n", status.message());
    }
    expect![[r#"
        a module needs its data or its digest
        a module needs its data or its digest
        a digest is 32 bytes of BLAKE3
        emit is 99, which this server does not know
        request_id is over 128 bytes long
    "#]]
    .assert_eq(&said);
    assert!(!send(&server, valid()).unwrap().output.is_empty());
}

#[test]
fn a_wrong_option_is_a_refusal() {
    let server = Server::shared();
    let refusal = |change: fn(&mut proto::Options)| {
        let mut request = request(storing_module(1), "gfx942");
        change(&mut request.options);
        server.compile(&request)
    };
    refusal(|options| options.opt_level = Some(4)).refused("invalid-option");
    refusal(|options| options.llvm_major = 3).refused("invalid-option");
    refusal(|options| options.wavefront_size = 48).refused("wave-size");
    refusal(|options| options.code_object_version = 3).refused("code-object-version");
}

#[test]
fn the_server_refuses_input_over_the_limit() {
    let server = Server::start();
    let of_size = |size: u64| {
        let data = Bytes::from(vec![0; size as usize]);
        send(&server, message(Source::Data(data), "gfx942"))
    };
    let report = of_size(MAX_INPUT_BYTES + 1).unwrap().report.unwrap();
    assert!(report.refused);
    assert_eq!(report.diagnostics[0].code, "size-limit");
    // This one is turned away by its stated length, before it is read.
    assert_eq!(of_size(MAX_INPUT_BYTES + (8 << 20)).unwrap_err().code(), Code::OutOfRange);
    server.compile(&request(storing_module(1), "gfx942")).accepted();
}

#[test]
fn the_client_refuses_a_module_and_libraries_over_the_limit() {
    let mut request = request(storing_module(1), "gfx942");
    request.libraries = vec![Module::new("big.bc", vec![0; 1 << 20]); 256];
    Server::shared().compile(&request).refused("size-limit");
}

#[test]
fn analyze_lists_functions_and_needs_no_kernel() {
    let server = Server::shared();
    let request = request("define i32 @same(i32 %x) { ret i32 %x }", "gfx942");
    let report = block_on(server.client.analyze(&request)).unwrap();
    assert!(!report.refused && report.kernels.is_empty(), "{report:?}");
    let functions: Vec<_> =
        report.functions.iter().map(|each| (&*each.name, each.kernel)).collect();
    assert_eq!(functions, [("same", false)]);
}

#[test]
fn clients_cannot_stop_a_server_without_idle_exit() {
    let server = Server::start();
    let error = block_on(server.client.shutdown()).unwrap_err();
    assert!(matches!(error, Error::Server { code: Code::PermissionDenied, .. }), "{error}");
    assert!(!error.is_retryable());
    assert_eq!(server.status().pid, server.process().0);
}

#[test]
fn a_stopping_server_finishes_its_requests() {
    let server = Server::with(["--workers", "1"]);
    let worker = server.only_llvm_worker();
    worker.pause();
    let call = server.begin(&request(storing_module(1), "gfx942"));
    call.wait_for_step("read");
    server.process().signal(Signal::TERM);
    wait_until("the server is stopping", || server.has_logged("stopping"));
    worker.resume();
    call.reply().accepted();
    server.process().wait_until_gone();
}

fn send(server: &Server, request: CompileRequest) -> Result<CompileResponse, tonic::Status> {
    block_on(server.stub().compile(request)).map(tonic::Response::into_inner)
}

fn is_cached(response: &CompileResponse) -> bool {
    response.report.as_ref().unwrap().stats.unwrap().cached
}
