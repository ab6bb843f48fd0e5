//! Replicas that get the same new kernels at once.

use std::time::Duration;

use super::*;

pub fn check_each_unit_is_compiled_once(replicas: &[Server]) {
    let compiled = || replicas.iter().map(|replica| replica.status().units_compiled).sum::<u64>();
    let (before, alone) = (compiled(), Server::shared());
    // Each has half of its kernels in common with the next.
    let requests = [100, 120, 140].map(|start| kernels(start..start + 40));
    let begin = |request| replicas.iter().map(move |replica| (request, replica.begin(request)));
    let mut reported = 0;
    for (request, call) in Vec::from_iter(requests.iter().flat_map(begin)) {
        let reply = call.reply().accepted();
        assert!(reply.output == alone.compile(request).output);
        reported += units_compiled(&reply);
    }
    assert_eq!((compiled() - before, reported), (80, 80));
}

#[test]
fn two_replicas_compile_each_unit_once_needs_conda() {
    let (_store, url) = redis(conda_tool("valkey/bin/valkey-server"));
    check_each_unit_is_compiled_once(&[replica(&url), Server::with(["--shared-cache", &url])]);
}

/// One replica holds a unit's lease while its worker is paused, and another has been refused it.
struct Contest {
    holder: Server,
    worker: Process,
    held: Call,
    waiting: Call,
    url: String,
    waiter: Server,
    _store: (Proxy, Service),
}

impl Contest {
    fn begin(waiters_step_time: &str) -> Self {
        let (store, url) = redis("redis-server");
        let (proxy, far) = network::by_proxy(&url);
        let holder = Server::with(["--shared-cache", &far, "--workers=1", "--step-time=600"]);
        let waiter =
            Server::with(["--shared-cache", &url, "--workers=1", "--step-time", waiters_step_time]);
        // This draws out the time between the worker's reading and its compiling.
        proxy.set_round_trip(Duration::from_millis(500));
        let (worker, held) = (holder.only_llvm_worker(), holder.begin(&kernels(0..1)));
        held.wait_for_step("plan");
        worker.pause();
        held.wait_for_step("optimise");
        proxy.set_round_trip(Duration::ZERO);
        let waiting = waiter.begin(&kernels(0..1));
        wait_until("both have claimed the unit", || calls(&url, "set") >= 2);
        Self { holder, worker, held, waiting, url, waiter, _store: (proxy, store) }
    }
}

#[track_caller]
fn assert_compiled(call: Call, units: u32) {
    let reply = call.reply().accepted();
    assert_eq!(units_compiled(&reply), units);
    assert!(reply.output == Server::shared().compile(&kernels(0..1)).output);
}

#[test]
fn a_lease_is_renewed_and_its_waiter_keeps_no_worker() {
    let contest = Contest::begin("600");
    contest.waiter.compile(&kernels(1..2)).accepted();
    wait_until("its first term is over", || calls(&contest.url, "pexpire") >= 4);
    assert!(!contest.waiting.is_finished());
    contest.worker.resume();
    assert_compiled(contest.held, 1);
    assert_compiled(contest.waiting, 0);
}

#[test]
fn a_killed_holder_costs_only_time() {
    let contest = Contest::begin("600");
    contest.holder.process().kill();
    contest.worker.kill();
    assert_compiled(contest.waiting, 1);
}

#[test]
fn a_cancelled_holder_gives_up_its_lease() {
    let contest = Contest::begin("600");
    contest.held.cancel();
    assert_compiled(contest.waiting, 1);
    assert_eq!(calls(&contest.url, "del"), 1);
}

#[test]
fn a_stuck_holder_is_awaited_for_one_steps_limit() {
    let contest = Contest::begin("3");
    assert_compiled(contest.waiting, 1);
    contest.worker.resume();
    assert_compiled(contest.held, 1);
}

#[test]
fn a_lost_lease_costs_only_time() {
    let contest = Contest::begin("600");
    redis_command::<()>(&contest.url, &["FLUSHALL"]);
    assert_compiled(contest.waiting, 1);
    contest.worker.resume();
    assert_compiled(contest.held, 1);
}
