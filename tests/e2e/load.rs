//! A server under a wide build, and short of memory, descriptors or a reader for its log.

use std::{fs, io::Write, net::TcpStream, thread::sleep, time::Duration};

use futures::future::join_all;
use prost::Message;
use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};
use tonic::transport::Endpoint;
use tower::ServiceExt;
use wavesmith_client::{
    Bytes,
    proto::{compiler_client::CompilerClient, module::Source},
};

use crate::{
    operation::{MONITORED, metric},
    support::*,
};

#[test]
fn a_wide_build_is_read_only_as_fast_as_it_is_finished() {
    let server = Server::with(["--memory-limit=512MiB", "--queue-bytes=256MiB"]);
    // Five or six of these fill the budget.
    let padding = format!("; {}\n", "x".repeat(3 << 20));
    let module = |number: u32| {
        let store = |at| format!("store i32 {}, ptr addrspace(1) %out", number * 8 + at);
        String::from_iter((0..8).map(|at| kernel(&format!("k{at}"), &store(at)))) + &padding
    };
    let paused = server.workers();
    paused.iter().for_each(|worker| worker.pause());
    let calls = Vec::from_iter((0..40).map(|at| server.begin(&request(module(at), "gfx942"))));
    wait_until("most have arrived", || {
        let status = server.status();
        u64::from(status.requests_in_flight) + status.requests == 40
    });
    paused.iter().for_each(|worker| worker.resume());

    let mut most = 0;
    wait_until("all are answered", || {
        // One that was under way at both looks was so in between, with all the others.
        let has_started = |call: &&Call| call.step().is_some_and(|step| step != "queue");
        let started = Vec::from_iter(calls.iter().filter(has_started));
        most = most.max(started.into_iter().filter(has_started).count());
        calls.iter().all(Call::is_finished)
    });
    assert!((1..=6).contains(&most), "{most} were under way at once");
    calls.into_iter().for_each(|call| drop(call.reply().accepted()));
    assert_eq!(server.status().worker_failures, 0);
}

#[test]
fn many_compressed_uploads_stay_under_half_the_memory_limit() {
    let server = Server::with(["--memory-limit=512MiB"]);
    let plain = message(Source::Data(vec![b' '; 30 << 20].into()), "no-such-gpu").encode_to_vec();
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(24).unwrap();
    encoder.write_all(&plain).unwrap();
    let packed = encoder.finish().unwrap();
    let framed = Bytes::from([&[1][..], &(packed.len() as u32).to_be_bytes(), &packed].concat());
    let channel = server.channel();
    let send = |_| {
        let call = http::Request::post("/wavesmith.v1.Compiler/Compile")
            .header("content-type", "application/grpc")
            .header("grpc-encoding", "zstd")
            .body(tonic::body::Body::new(http_body_util::Full::new(framed.clone())));
        channel.clone().oneshot(call.unwrap())
    };
    let replies = block_on(join_all((0..64).map(send)));
    let statuses = Vec::from_iter(
        replies.into_iter().map(|reply| reply.unwrap().headers().get("grpc-status").cloned()),
    );
    assert!(statuses.contains(&None), "none was answered: {statuses:?}");
    assert!(statuses.iter().flatten().all(|status| status == "8"), "{statuses:?}");
    let status = procfs::process::Process::new(server.process().0 as i32).unwrap().status();
    let peak = status.unwrap().vmhwm.unwrap() >> 10;
    assert!(peak < 256, "{peak} MiB");
}

#[test]
fn a_stalled_log_costs_lines_and_nothing_else() {
    let flags = [&MONITORED[..], &["--log-format=json"]].concat();
    let mut server = Server::with_log_reader(flags, &[("WAVESMITH_LOG", "trace".as_ref())]);
    let hit = request(storing_module(1), "gfx942");
    server.compile(&hit).accepted();
    let _reader = server.stall_log();
    while metric(&server, "log_lines_dropped_total") == 0 {
        block_on(join_all((0..500).map(|_| server.client.compile(&hit))));
    }
    server.compile(&request(storing_module(2), "gfx942")).accepted();
    assert!(server.stop(Signal::TERM));
}

#[test]
fn without_descriptors_it_warns_once_and_recovers() {
    let server = Server::start();
    let (pid, address) = (server.process().0, server.address().replace("http://", ""));
    let most = Some(fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count() as u64 + 20);
    let limit = Rlimit { current: most, maximum: most };
    prlimit(Pid::from_raw(pid as i32), Resource::Nofile, limit).unwrap();
    let crowd = Vec::from_iter((0..60).map(|_| TcpStream::connect(&address).unwrap()));
    wait_until("it runs out", || server.has_logged("accept-failed"));
    let logged = server.log().len();
    sleep(Duration::from_millis(500));
    assert_eq!(server.log().len(), logged);
    drop(crowd);
    block_on(server.stub().compile(upload(storing_module(1)))).unwrap();
}

#[test]
fn sigterm_waits_for_a_reply_that_is_read_slowly() {
    let mut server = Server::with(["--workers=1"]);
    let data = "@big = addrspace(1) global {i8, [33554432 x i8]} {i8 1, [33554432 x i8] zeroinitializer}\n";
    let ir = data.to_owned() + &kernel("k", "store ptr addrspace(1) @big, ptr addrspace(1) %out");
    // This client reads only while the test runs its runtime.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let channel = runtime.block_on(Endpoint::from_shared(server.address()).unwrap().connect());
    let mut stub = CompilerClient::new(channel.unwrap()).max_decoding_message_size(usize::MAX);
    let worker = server.only_llvm_worker();
    worker.pause();
    let call = runtime.spawn(async move { stub.compile(upload(ir)).await });
    wait_until("it has arrived", || {
        runtime.block_on(async { tokio::time::sleep(Duration::from_millis(5)).await });
        server.status().requests_in_flight == 1
    });
    worker.resume();
    wait_until("it is answered", || server.status().requests == 1);
    server.process().signal(Signal::TERM);
    sleep(Duration::from_secs(3));
    assert!(runtime.block_on(call).unwrap().unwrap().get_ref().encoded_len() > 32 << 20);
    drop(runtime);
    server.process().wait_until_gone();
    assert!(server.stop(Signal::TERM));
}
