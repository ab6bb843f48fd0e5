//! Tenants: what each can learn of another, and the limits on each.

use std::fs;

use expect_test::{Expect, expect};
use tempfile::TempDir;
use tonic::{Code, codec::CompressionEncoding};
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};
use wavesmith_client::{
    Access, Client, Compiled, Error, Request, Retry,
    proto::{self, GetStatusRequest, module::Source},
};

use crate::support::*;

const ALPHA: &str = "alpha-0123456789abcdef";
const ALPHA_SPARE: &str = "alpha-spare-0123456789";
const COMMENT: &str = "#added-in-december";
const BETA: &str = "beta-0123456789abcdef";

/// A server with the tenants alpha and beta.
struct Farm {
    server: Server,
    alpha: Client,
    beta: Client,
    _folder: TempDir,
}

impl Farm {
    fn start(alphas_limits: &str, flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        // As Notepad saves it.
        let tokens = format!("\u{feff}{ALPHA}\r\n\r\n{COMMENT}\r\n{ALPHA_SPARE}\r\n");
        fs::write(folder.path().join("alpha.tokens"), tokens).unwrap();
        let config = format!(
            "[tenants.beta]\ntokens = ['{BETA}']\n\
             [tenants.alpha]\ntoken-file = 'alpha.tokens'\n{alphas_limits}"
        );
        let path = folder.path().join("wavesmith.toml");
        fs::write(&path, config).unwrap();
        let flags = [&["--config", path.to_str().unwrap()], flags].concat();
        let server = Server::with_variables(flags, &[("WAVESMITH_LOG", "trace".as_ref())]);
        Self { alpha: client(&server, ALPHA), beta: client(&server, BETA), server, _folder: folder }
    }

    /// One module many times over, from alpha.
    fn batch(&self, jobs: usize) -> tonic::Streaming<proto::CompileBatchResponse> {
        let job = proto::BatchJob { target: "gfx942".into(), ..Default::default() };
        let modules = upload(storing_module(1)).module.into_iter().collect();
        let batch = proto::CompileBatchRequest { modules, jobs: vec![job; jobs] };
        block_on(self.server.stub().compile_batch(authorised(ALPHA, batch))).unwrap().into_inner()
    }

    /// The reply to a module, or to its digest alone.
    fn send(&self, token: &str, source: Source) -> Result<proto::CompileResponse, tonic::Status> {
        let call = authorised(token, message(source, "gfx942"));
        block_on(self.server.stub().compile(call)).map(tonic::Response::into_inner)
    }
}

fn client(server: &Server, token: &str) -> Client {
    let mut access = Access::default();
    access.token = Some(token.into());
    let client = block_on(Client::connect_with(server.client.address(), &access));
    client.unwrap().with_retry(Retry::NEVER)
}

fn authorised<T>(token: &str, message: T) -> tonic::Request<T> {
    let mut call = tonic::Request::new(message);
    call.metadata_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
    call
}

fn store(client: &Client, number: u32) -> Result<Compiled, Error> {
    block_on(client.compile(&request(storing_module(number), "gfx942")))
}

/// Starts a request that never ends, and waits until the server has it.
fn hang(client: &Client, id: &str, padding: usize) -> impl Drop + use<> {
    struct Abort(tokio::task::JoinHandle<()>);
    impl Drop for Abort {
        fn drop(&mut self) {
            self.0.abort();
        }
    }
    let ir = hanging_module() + &kernel(id, "") + &";".repeat(padding);
    let (mut request, sender) = (request(ir, "gfx942"), client.clone());
    (request.request_id, request.options.whole_module) = (id.to_owned(), true);
    let call = Abort(spawn(async move { _ = sender.compile(&request).await }));
    wait_until("the server has it", || {
        step(client, id).is_some() && block_on(client.status()).unwrap().requests_in_flight > 0
    });
    call
}

fn step(client: &Client, id: &str) -> Option<String> {
    block_on(client.progress(id)).unwrap().map(|progress| progress.step)
}

#[track_caller]
fn assert_turned_away(result: Result<Compiled, Error>, expected: Expect) {
    let error = result.unwrap_err();
    assert!(matches!(error, Error::Server { code: Code::ResourceExhausted, .. }), "{error}");
    assert!(error.retry_after().is_some(), "{error}");
    expected.assert_eq(&steady(&format!("{error}\n")));
}

#[test]
fn every_call_needs_a_token_but_health_does_not() {
    let farm = Farm::start("", &["--idle-exit", "600"]);
    let module = || Source::Data(storing_module(1).into());
    for token in ["", COMMENT, "unknown-0123456789abcdef", &ALPHA[..ALPHA.len() - 1]] {
        assert_eq!(farm.send(token, module()).unwrap_err().code(), Code::Unauthenticated);
    }
    let status = block_on(farm.server.stub().get_status(GetStatusRequest {}));
    assert_eq!(status.unwrap_err().code(), Code::Unauthenticated);
    block_on(HealthClient::new(farm.server.channel()).check(HealthCheckRequest::default()))
        .unwrap();

    assert!(!store(&farm.alpha, 1).unwrap().accepted().is_cached());
    assert!(store(&client(&farm.server, ALPHA_SPARE), 1).unwrap().is_cached());
    let stop = block_on(farm.alpha.shutdown()).unwrap_err();
    assert!(matches!(stop, Error::Server { code: Code::PermissionDenied, .. }), "{stop}");
}

#[test]
fn a_tenant_gets_the_answers_of_an_empty_server_whatever_another_has_sent() {
    let shared = tempfile::tempdir().unwrap();
    let url = format!("file://{}", shared.path().display());
    let ir = storing_module(1) + &kernel("second", "store i32 2, ptr addrspace(1) %out");
    let digest = || Source::Digest(blake3::hash(ir.as_bytes()).as_bytes().to_vec().into());
    let data = || Source::Data(ir.clone().into());

    let farm = Farm::start("", &["--shared-cache", &url]);
    let unknown = farm.send(ALPHA, digest()).unwrap();
    let cold = farm.send(ALPHA, data()).unwrap();
    assert_eq!(cold.report.as_ref().unwrap().stats.unwrap().units_compiled, 2);
    let replica = Farm::start("", &["--shared-cache", &url]);
    for each in [&farm, &replica] {
        assert_eq!(each.send(ALPHA, digest()).unwrap().output, cold.output);
        assert_eq!(each.send(BETA, digest()).unwrap(), unknown);
    }

    let status = block_on(farm.beta.status()).unwrap();
    let figures = [status.requests, status.units_compiled, status.memory_cache_bytes];
    assert_eq!(figures, [0; 3]);
    assert_eq!(block_on(farm.alpha.status()).unwrap().units_compiled, 2);
    // The report's counts of units compiled and functions solved are the same too.
    assert_eq!(farm.send(BETA, data()).unwrap(), cold);
}

#[test]
fn tenants_share_no_worker() {
    let farm = Farm::start("", &["--workers", "1"]);
    store(&farm.alpha, 1).unwrap().accepted();
    let alphas = farm.server.workers();
    alphas.iter().for_each(|worker| worker.pause());
    // The prober has had no job yet, and would be anyone's; this module needs none.
    store(&farm.beta, 1).unwrap().accepted();
    alphas.iter().for_each(|worker| worker.resume());

    let both = farm.server.workers();
    assert_eq!(both.len(), alphas.len() + 2, "an LLVM worker and a linker more");
    for client in [&farm.alpha, &farm.beta] {
        store(client, 2).unwrap().accepted();
    }
    assert_eq!(farm.server.workers(), both);
}

#[test]
fn the_express_worker_counts_against_a_tenants_limit() {
    let farm = Farm::start("workers = 1", &["--workers", "1", "--express-workers", "1"]);
    let _running = hang(&farm.alpha, "first", 0);
    wait_until("it hangs", || step(&farm.alpha, "first").unwrap() == "emit");
    let _waiting = hang(&farm.alpha, "second", 0);
    wait_until("both are in", || block_on(farm.alpha.status()).unwrap().requests_in_flight == 2);
    store(&farm.beta, 1).unwrap().accepted();
    assert_eq!(step(&farm.alpha, "second").unwrap(), "queue");
}

#[test]
fn a_tenants_full_queue_and_busy_workers_hold_up_no_other() {
    let farm = Farm::start("queue-length = 2\nworkers = 1", &["--step-time", "600"]);
    let _running = hang(&farm.alpha, "first", 0);
    wait_until("it hangs", || step(&farm.alpha, "first").unwrap() == "emit");
    let _waiting = hang(&farm.alpha, "second", 0);
    wait_until("both are in", || block_on(farm.alpha.status()).unwrap().requests_in_flight == 2);
    assert_turned_away(
        store(&farm.alpha, 1),
        expect![[r#"
            the server could not do the work (ResourceExhausted): this tenant's share of the queue is full; retry later (request ID)
        "#]],
    );

    store(&farm.beta, 1).unwrap().accepted();
    assert_eq!(step(&farm.alpha, "second").unwrap(), "queue");
    assert_eq!(step(&farm.beta, "first"), None);
    assert_eq!(block_on(farm.beta.status()).unwrap().requests_in_flight, 0);
}

#[test]
fn uploads_count_against_a_tenants_bytes_at_their_full_size() {
    let farm = Farm::start("queue-bytes = '1MiB'", &["--step-time", "600"]);
    let padded = |bytes| Source::Data((storing_module(1) + &";".repeat(bytes)).into());
    let error = farm.send(ALPHA, padded(2 << 20)).unwrap_err();
    assert!(error.code() == Code::OutOfRange && error.message().contains("queue-bytes"), "{error}");
    let mut stub = farm.server.stub().send_compressed(CompressionEncoding::Zstd);
    let compressed = block_on(stub.compile(authorised(ALPHA, message(padded(2 << 20), "gfx942"))));
    assert_eq!(compressed.unwrap_err().code(), Code::OutOfRange);

    // Even a hit needs room while it is being received.
    farm.send(ALPHA, padded(600_000)).unwrap();
    let holder = hang(&farm.alpha, "large", 600_000);
    assert_eq!(farm.send(ALPHA, padded(600_000)).unwrap_err().code(), Code::ResourceExhausted);
    assert!(!farm.send(BETA, padded(2 << 20)).unwrap().output.is_empty());
    drop(holder);
    wait_until("there is room again", || farm.send(ALPHA, padded(600_000)).is_ok());
}

#[test]
fn a_tenant_over_its_rate_is_told_when_to_return() {
    let farm = Farm::start("requests-per-second = 0.001\nburst = 2", &[]);
    let module = || Source::Data(storing_module(1).into());
    (0..2).for_each(|_| _ = farm.send(ALPHA, module()).unwrap());
    let refused = store(&client(&farm.server, ALPHA_SPARE), 1);
    assert!(refused.as_ref().unwrap_err().retry_after().unwrap().as_secs() > 600);
    assert_turned_away(
        refused,
        expect![[r#"
            the server could not do the work (ResourceExhausted): this tenant is over its rate of requests; retry later (request ID)
        "#]],
    );
    (0..3).for_each(|_| _ = farm.send(BETA, module()).unwrap());
    assert_eq!(block_on(farm.alpha.status()).unwrap().requests, 2);
}

#[test]
fn a_batch_is_no_way_round_the_rate() {
    let farm = Farm::start("requests-per-second = 0.001\nburst = 3", &[]);
    let mut results = farm.batch(10);
    (0..3).for_each(|_| _ = block_on(results.message()).unwrap().unwrap());
    // The rest would be hits, and so long done by the end of another tenant's compile.
    store(&farm.beta, 2).unwrap().accepted();
    assert_eq!(block_on(farm.alpha.status()).unwrap().requests, 3);
}

#[test]
fn a_draining_server_finishes_a_batch_that_waits_for_its_rate() {
    let mut farm = Farm::start("requests-per-second = 0.3\nburst = 1", &[]);
    let mut results = farm.batch(2);
    block_on(results.message()).unwrap().unwrap();
    farm.server.process().signal(rustix::process::Signal::TERM);
    block_on(results.message()).unwrap().unwrap();
    assert!(farm.server.stop(rustix::process::Signal::TERM));
}

#[test]
fn no_token_and_nothing_of_a_module_reaches_the_log() {
    let farm = Farm::start("", &[]);
    let modules = [
        kernel("confidential", "store i32 1, ptr addrspace(1) %out"),
        "confidential is no IR".to_owned(),
        kernel("k", "call void @confidential()") + "declare void @confidential()",
        assembly_module("confidential $9"),
    ];
    for ir in modules {
        let mut request = Request::new(wavesmith_client::Module::new("confidential", ir), "gfx942");
        request.request_id = "confidential".into();
        block_on(farm.alpha.compile(&request)).unwrap();
        request.target = "confidential".into();
        block_on(farm.alpha.analyze(&request)).unwrap();
    }
    farm.send("confidential-0123456789", Source::Data("".into())).unwrap_err();
    let log = farm.server.log();
    assert!(log.contains("DEBUG") && farm.server.has_logged("worker-lost"), "{log}");
    assert!(log.contains("tenant=\"alpha\"") && log.contains("unauthenticated"), "{log}");
    assert!(!log.contains("confidential") && !log.contains("0123456789"), "{log}");
}

#[test]
fn no_tenant_learns_why_another_missed() {
    let farm = Farm::start("", &[]);
    let reasons = |client: &Client, ir: String| {
        let mut request = request(ir, "gfx942");
        request.options.why = true;
        let report = block_on(client.compile(&request)).unwrap().report;
        let reasons = report.misses.into_iter().flat_map(|miss| miss.reasons);
        Vec::from_iter(reasons.map(|reason| format!("{} {}", reason.kind, reason.subject)))
    };
    let secret = "define internal i32 @secret() { ret i32 1 }\n".to_owned()
        + &kernel("store", "%v = call i32 @secret()\nstore i32 %v, ptr addrspace(1) %out");
    assert_eq!(reasons(&farm.alpha, secret), ["no-record "]);
    assert_eq!(reasons(&farm.beta, storing_module(1)), ["no-record "]);
    assert_eq!(reasons(&farm.alpha, storing_module(1)), ["function store", "removed secret"]);
    let counts = |client: &Client| {
        let counts = block_on(client.status()).unwrap().misses.into_iter();
        Vec::from_iter(counts.map(|count| format!("{} {}", count.kernels, count.kind)))
    };
    assert_eq!(counts(&farm.alpha), ["1 no-record", "1 function"]);
    assert_eq!(counts(&farm.beta), ["1 no-record"]);
    assert!(!farm.server.log().contains("secret"));
}
