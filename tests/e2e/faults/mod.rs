//! A service under load, while every part of it but the proxy and the clients fails in turn.
//!
//! The clients never pause. Each fault waits for a count of answered requests, and lasts until the
//! replicas show that it has struck them, so a slow machine changes the totals and not the test.
//! `WAVESMITH_SEED=N` picks other modules and other damage, and `WAVESMITH_REQUESTS=N` stretches
//! the test to that many.

mod damage;
mod replica;
mod traffic;
mod workload;

use std::{collections::BTreeMap, time::Duration};

use fastrand::Rng;
use futures::{StreamExt, stream};
use rustix::process::Signal;

use crate::support::{
    proxy::Proxy,
    services::{Service, reserved_address},
    *,
};
use replica::{Replica, Store};
use traffic::{Answer, CLIENTS, Traffic};

const MIN_REQUESTS: usize = 2000;
/// Far more than the replicas' queues take.
const WIDE_BUILD: usize = 200;
/// For each replica, each time that workers are killed.
const MIN_WORKERS_LOST: usize = 2;

const WORKER_LOST: &str = "worker-lost";
const BAD_IN_STORE: &str = "shared-cache-bad-entry";
const BAD_ON_DISK: &str = "disk-cache-bad-entry";

#[test]
fn every_request_ends_with_the_bytes_of_a_cold_compile_needs_conda() {
    let seed = std::env::var("WAVESMITH_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut rng = Rng::with_seed(seed);
    let (program, store_address) = (conda_tool("valkey/bin/valkey-server"), reserved_address());
    let start_valkey = || Service::redis(&program, store_address, &[]).unwrap();
    let (valkey, store_url) = (start_valkey(), format!("redis://{store_address}"));
    let store_link = Proxy::to(store_address);
    let mut replicas = [(); 2].map(|()| Replica::start(&format!("redis://{}", store_link.address)));
    let proxy_address = reserved_address();
    let addresses = replicas.each_ref().map(|replica| replica.address);
    let _proxy = Service::haproxy(proxy_address, &addresses).unwrap();
    let requests = std::env::var("WAVESMITH_REQUESTS").map_or(MIN_REQUESTS, |n| n.parse().unwrap());
    let traffic = Traffic::start(proxy_address, rng.fork(), requests.div_ceil(MIN_REQUESTS));

    traffic.pass(200, "workers are killed");
    kill_workers(&traffic, &replicas);

    traffic.pass(100, "Valkey is paused");
    switch_store(&traffic, &replicas, Store::Down, || Process(valkey.id()).pause());
    traffic.pass(100, "a replica is killed while Valkey is paused");
    replicas[0].kill(&traffic);
    traffic.pass(100, "the replica is started");
    replicas[0].start_again(&traffic);
    traffic.until("it has found Valkey paused", || replicas[0].store() == Store::Down);
    traffic.pass(50, "Valkey goes on");
    switch_store(&traffic, &replicas, Store::Up, || Process(valkey.id()).resume());

    traffic.pass(200, "entries are damaged");
    damage_entries(&traffic, &replicas, &store_url, &mut rng);

    for replica in &mut replicas {
        traffic.pass(100, "a replica is restarted");
        replica.terminate(&traffic);
        replica.start_again(&traffic);
    }

    traffic.pass(100, "Valkey is stopped");
    switch_store(&traffic, &replicas, Store::Down, || {
        Process(valkey.id()).signal(Signal::TERM);
        Process(valkey.id()).wait_until_gone();
    });
    traffic.pass(50, "workers are killed while Valkey is stopped");
    kill_workers(&traffic, &replicas);
    traffic.pass(50, "Valkey is started, empty");
    let mut successor = None;
    switch_store(&traffic, &replicas, Store::Up, || successor = Some(start_valkey()));

    traffic.pass(50, "Valkey is far away, and loses connections");
    store_link.set_round_trip(Duration::from_millis(80));
    store_link.set_drop_chance(0.02);
    traffic.pass(100, "Valkey is near, and the disks are full");
    store_link.set_round_trip(Duration::ZERO);
    store_link.set_drop_chance(0.0);
    let fillers = replicas.each_ref().map(Replica::fill_disk);
    traffic.pass(100, "the disks have room, and the logs are not read");
    drop(fillers);

    let readers = replicas.each_ref().map(Replica::stall_log);
    replicas.iter().for_each(|replica| replica.kill_workers(&traffic));
    traffic.pass(100, "the logs are read, and a wide build begins");
    readers.into_iter().for_each(Process::resume);
    traffic.build(WIDE_BUILD);

    traffic.pass(50, "a replica is frozen");
    replicas[0].freeze_until_left(&traffic);

    traffic.pass(100, "the clients stop");
    traffic.until("there have been enough requests", || traffic.answered() >= requests);
    let answers = traffic.finish();
    assert!(answers.len() >= requests);
    check_coverage(&answers, &replicas);
    check_against_cold_compiles(&answers);
}

/// Between two rounds, those whom the first has hit are answered: clients rightly give up on a
/// request that seems to kill every worker.
fn kill_workers(traffic: &Traffic, replicas: &[Replica]) {
    let goals: Vec<_> =
        replicas.iter().map(|each| (each, each.logged(WORKER_LOST) + MIN_WORKERS_LOST)).collect();
    let behind = || goals.iter().filter(|(replica, goal)| replica.logged(WORKER_LOST) < *goal);
    traffic.until("workers have died in mid-step", || {
        behind().for_each(|(replica, _)| replica.kill_workers(traffic));
        traffic.wait_for_those_under_way();
        behind().next().is_none()
    });
}

/// Goes on until each kind of damage has been read from each kind of store.
fn damage_entries(traffic: &Traffic, replicas: &[Replica], store_url: &str, rng: &mut Rng) {
    let was_read = |tier: &str, symptom: &str| {
        let is_it = |line: &&str| line.contains(symptom);
        replicas.iter().any(|replica| events(&replica.log(), tier).iter().any(is_it))
    };
    traffic.until("every kind of damage has been read", || {
        damage::in_valkey(store_url, rng);
        replicas.iter().for_each(|replica| damage::on_disk(&replica.cache_folder(), rng));
        traffic.pass(200, "the damage is looked for");
        let symptoms = damage::SYMPTOMS;
        symptoms.iter().all(|each| was_read(BAD_IN_STORE, each) && was_read(BAD_ON_DISK, each))
    });
}

/// Makes Valkey come or go, and waits until every replica has noticed.
fn switch_store(traffic: &Traffic, replicas: &[Replica], to: Store, switch: impl FnOnce()) {
    // On a busy machine, a replica may have taken a healthy store for a slow one.
    traffic.until("the replicas agree about Valkey", || {
        replicas.iter().all(|replica| replica.store() != to)
    });
    switch();
    traffic.until(&format!("Valkey is seen as {to:?}"), || {
        replicas.iter().all(|replica| replica.store() == to)
    });
}

/// The answers must have come by every way that there is.
fn check_coverage(answers: &[Answer], replicas: &[Replica]) {
    let count = |is_it: fn(u32, u32) -> bool| {
        let compiled = answers.iter().map(|answer| answer.stats).filter(|stats| !stats.cached);
        compiled.filter(|stats| is_it(stats.units_compiled, stats.units_total)).count()
    };
    let in_full = count(|compiled, total| compiled == total);
    let in_part = count(|compiled, total| 0 < compiled && compiled < total);
    println!("{} answers: {in_full} compiled in full, {in_part} in part", answers.len());
    assert!(in_full >= 50 && in_part >= 50);

    let mut hits = BTreeMap::<_, u64>::new();
    for (series, count) in replicas.iter().flat_map(Replica::hits) {
        *hits.entry(series).or_default() += count;
    }
    println!("hits: {hits:#?}");
    for kind in ["reply", "unit"] {
        for tier in ["memory", "disk", "shared"] {
            let is_it = |series: &str| series.contains(kind) && series.contains(tier);
            let has_hits = hits.iter().any(|(series, &count)| is_it(series) && count > 0);
            assert!(has_hits, "no {kind} came from the {tier} tier");
        }
    }
    for event in [WORKER_LOST, BAD_IN_STORE, BAD_ON_DISK] {
        println!("{event}: {}", replicas.iter().map(|each| each.logged(event)).sum::<usize>());
    }
    assert!(
        replicas
            .iter()
            .all(|replica| replica.logged("panic") == 0 && !replica.log().contains("panicked"))
    );
}

fn check_against_cold_compiles(answers: &[Answer]) {
    let mut by_module = BTreeMap::<_, Vec<_>>::new();
    for answer in answers {
        by_module.entry(&answer.module).or_default().push(answer);
    }
    println!("{} distinct modules, from {CLIENTS} clients", by_module.len());
    let reference = Server::with(["--disk-cache", "0"]);
    let check = async |(module, answers): (&workload::Version, Vec<&Answer>)| {
        let mut request = module.request();
        request.options.no_cache = true;
        let cold = reference.client.compile(&request).await.unwrap().accepted();
        let stats = cold.report.stats.unwrap();
        assert!(!stats.cached && stats.units_compiled == stats.units_total);
        for answer in answers {
            let Answer { number, stats, .. } = answer;
            assert!(answer.output == cold.output, "request {number}: {module:?}, {stats:?}");
        }
    };
    let mut checks = stream::iter(by_module).map(check).buffer_unordered(4);
    while block_on(checks.next()).is_some() {}
}
