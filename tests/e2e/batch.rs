//! The batch call.

use std::collections::BTreeMap;

use rustix::process::Signal;
use tonic::Code;
use wavesmith_client::{
    Batch, Compiled, Error, MAX_INPUT_BYTES, Module, Request,
    proto::{
        self, BatchJob, CompileBatchRequest, Emit, Report, compile_batch_response::Outcome,
        module::Source,
    },
};

use crate::support::*;

const GPUS: [&str; 5] = ["gfx803", "gfx90a", "gfx942", "gfx1100", "gfx1201"];

fn storing(number: u32) -> Request {
    request(storing_module(number), "gfx942")
}

fn hanging() -> Request {
    request(hanging_module(), "gfx942")
}

fn patient_server(workers: &str) -> Server {
    Server::with(["--workers", workers, "--step-time", "600"])
}

/// The results that are left, by index. No index may come twice.
#[track_caller]
fn drain(mut batch: Batch) -> BTreeMap<usize, Result<Compiled, Error>> {
    let mut results = BTreeMap::new();
    while let Some((index, result)) = block_on(batch.next()) {
        assert!(results.insert(index, result).is_none(), "job {index} came twice");
    }
    assert!(block_on(batch.next()).is_none());
    results
}

/// A reply for each request, in their order.
#[track_caller]
fn compile_all(server: &Server, requests: &[Request]) -> Vec<Compiled> {
    let results = drain(server.client.compile_batch(requests));
    assert!(results.keys().copied().eq(0..requests.len()), "{:?}", results.keys());
    results.into_values().map(Result::unwrap).collect()
}

/// Sends one message as it is, and gives each job's outcome.
#[track_caller]
fn send(server: &Server, sources: Vec<Source>, jobs: Vec<BatchJob>) -> Vec<Outcome> {
    let count = jobs.len() as u32;
    let module = |source| proto::Module { source: Some(source), ..Default::default() };
    let message = CompileBatchRequest { modules: sources.into_iter().map(module).collect(), jobs };
    let mut stream = block_on(server.stub().compile_batch(message)).unwrap().into_inner();
    let mut replies: Vec<_> = std::iter::from_fn(|| block_on(stream.message()).unwrap()).collect();
    replies.sort_by_key(|reply| reply.job);
    assert!(replies.iter().map(|reply| reply.job).eq(0..count));
    replies.into_iter().map(|reply| reply.outcome.unwrap()).collect()
}

fn job(module: u32, gpu: &str) -> BatchJob {
    BatchJob { module, target: gpu.to_owned(), ..Default::default() }
}

#[track_caller]
fn response(outcome: &Outcome) -> &proto::CompileResponse {
    match outcome {
        Outcome::Response(response) => response,
        Outcome::Error(error) => panic!("{error:?}"),
    }
}

#[test]
fn one_upload_serves_many_gpus() {
    let server = Server::start();
    let upload = Source::Data(storing_module(1).into());
    let outcomes = send(&server, vec![upload], GPUS.map(|gpu| job(0, gpu)).into());
    for (outcome, gpu) in outcomes.iter().zip(GPUS) {
        assert!(readelf("--notes", &response(outcome).output).contains(gpu), "{gpu}");
    }
}

#[test]
fn results_equal_single_compiles() {
    let mut requests = GPUS.map(|gpu| request(storing_module(1), gpu)).to_vec();
    requests[1].emit = Emit::Assembly;
    requests[2].options.opt_level = Some(0);
    let body = "%n = call i32 @number()\nstore i32 %n, ptr addrspace(1) %out";
    for number in [111, 222] {
        let mut linked = request(kernel("k", body) + "declare i32 @number()", "gfx942");
        linked.libraries = vec![module(format!("define i32 @number() {{ ret i32 {number} }}"))];
        requests.push(linked);
    }

    let server = Server::start();
    let batched = compile_all(&server, &requests);
    for (mut request, batched) in requests.into_iter().zip(batched) {
        request.options.no_cache = true;
        let single = server.compile(&request).accepted();
        assert!(batched.output == single.output, "the code differs for {request:?}");
        let facts = |compiled: Compiled| Report { stats: None, ..compiled.report };
        assert_eq!(facts(batched), facts(single));
    }
}

#[test]
fn an_empty_batch_ends_at_once() {
    assert!(compile_all(&Server::shared(), &[]).is_empty());
}

#[test]
fn a_refused_job_fails_alone() {
    let huge = Module::new("huge.ll", vec![0; MAX_INPUT_BYTES as usize + 1]);
    let requests =
        [storing(1), request("define nothing", "gfx942"), Request::new(huge, "gfx942"), storing(2)];
    let [first, broken, huge, last] = compile_all(&Server::shared(), &requests).try_into().unwrap();
    broken.refused("parse-error");
    huge.refused("size-limit");
    assert!(first.accepted().output != last.accepted().output);
}

#[test]
fn a_malformed_job_fails_alone() {
    let good = || job(0, "gfx942");
    let jobs = vec![
        job(7, "gfx942"),
        BatchJob { libraries: vec![7], ..good() },
        BatchJob { emit: 99, ..good() },
        good(),
    ];
    let sources = vec![Source::Data(storing_module(1).into())];
    let outcomes = send(&Server::shared(), sources, jobs);
    for outcome in &outcomes[..3] {
        let Outcome::Error(error) = outcome else { panic!("{outcome:?}") };
        assert_eq!((Code::from(error.code), error.retry_after_ms), (Code::InvalidArgument, None));
    }
    assert!(!response(&outcomes[3]).output.is_empty());
}

#[test]
fn digests_go_first_and_only_the_missing_jobs_follow() {
    let server = Server::start();
    let requests = [storing(1), storing(2)];
    let known = server.compile(&requests[0]).accepted();

    let digests = requests.iter().map(|each| Source::Digest(each.module.digest().clone()));
    let outcomes = send(&server, digests.collect(), vec![job(0, "gfx942"), job(1, "gfx942")]);
    assert!(response(&outcomes[0]).output == known.output);
    assert_eq!(response(&outcomes[1]).missing, [requests[1].module.digest().clone()]);

    let before = server.status();
    let [hit, miss] = compile_all(&server, &requests).try_into().unwrap();
    assert!(hit.accepted().is_cached() && !miss.accepted().is_cached());
    let after = server.status();
    assert_eq!((after.requests - before.requests, after.cache_hits - before.cache_hits), (2, 1));
}

#[test]
fn results_arrive_before_a_hanging_job_ends() {
    // Without the cache it hangs in the first message, beside the digests. With it, in the second.
    for no_cache in [false, true] {
        let server = patient_server("2");
        let mut requests = [hanging(), storing(1), storing(2)];
        requests[0].options.no_cache = no_cache;
        let mut batch = server.client.compile_batch(&requests);
        let mut indices = [(); 2].map(|()| {
            let (index, result) = block_on(batch.next()).unwrap();
            result.unwrap().accepted();
            index
        });
        indices.sort();
        assert_eq!(indices, [1, 2]);
        assert!(server.status().requests_in_flight > 0);
    }
}

#[test]
fn dropping_the_stream_stops_the_work() {
    let server = patient_server("2");
    let mut batch = server.client.compile_batch(&[hanging(), storing(1)]);
    assert_eq!(block_on(batch.next()).unwrap().0, 1);
    // A batch's jobs have no progress, but an identical request shares the job's.
    let watcher = server.begin(&hanging());
    watcher.wait_for_step("emit");
    watcher.cancel();
    let workers = server.workers();
    assert_eq!(server.status().worker_failures, 0);

    drop(batch);
    wait_until("the busy worker is gone", || workers.iter().any(|each| !each.is_running()));
    wait_until("the batch has left", || server.status().requests_in_flight == 0);
    server.compile(&storing(2)).accepted();
}

#[test]
fn a_broken_stream_still_answers_every_job() {
    let mut server = patient_server("3");
    let requests = [hanging(), request(hanging_module(), "gfx1100"), storing(1)];
    let mut batch = server.client.compile_batch(&requests);
    assert_eq!(block_on(batch.next()).unwrap().0, 2);
    server.stop(Signal::KILL);

    let cut_off = drain(batch);
    assert!(cut_off.keys().copied().eq(0..2));
    let never_sent = drain(server.client.compile_batch(&requests));
    assert!(never_sent.keys().copied().eq(0..3));
    for result in cut_off.into_values().chain(never_sent.into_values()) {
        let error = result.unwrap_err();
        assert!(error.is_retryable(), "{error}");
    }
}
