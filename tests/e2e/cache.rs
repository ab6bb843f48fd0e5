//! The caches, identical requests in flight, and the same bytes every time.

use std::{fs, path::PathBuf};

use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};
use wavesmith_client::{
    Compiled, Request,
    proto::{Emit, Report},
};

use crate::support::{volume::SmallVolume, *};

fn storing(number: u32) -> Request {
    request(storing_module(number), "gfx942")
}

/// A server that holds every request in the `read` step until its worker is resumed.
fn held_server() -> (Server, Process) {
    let server = Server::with(["--workers", "1", "--step-time", "600"]);
    let worker = server.only_llvm_worker();
    worker.pause();
    (server, worker)
}

fn entries(server: &Server) -> Vec<PathBuf> {
    let shards = fs::read_dir(server.cache_folder()).unwrap();
    let files = shards.flat_map(|shard| fs::read_dir(shard.unwrap().path()).unwrap());
    let paths = files.map(|file| file.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|suffix| suffix == "entry")).collect()
}

#[track_caller]
fn assert_same(one: &Compiled, other: &Compiled) {
    let facts = |compiled: &Compiled| Report { stats: None, ..compiled.report.clone() };
    assert_eq!(facts(one), facts(other));
    assert!(one.output == other.output, "the code differs");
}

#[test]
fn a_repeat_is_a_hit_whatever_the_file_is_called() {
    let server = Server::start();
    let cold = server.compile(&storing(1)).accepted();
    let renamed = wavesmith_client::Module::new("renamed.ll", storing_module(1));
    let hit = server.compile(&Request::new(renamed, "gfx942"));
    assert!(!cold.is_cached() && hit.is_cached());
    assert_eq!(hit.report.stats.unwrap().units_compiled, 0);
    assert_same(&cold, &hit);
    let status = server.status();
    assert_eq!((status.requests, status.cache_hits, status.units_compiled), (2, 1, 1));
}

#[test]
fn every_setting_is_part_of_the_key() {
    let server = Server::start();
    let changes: &[fn(&mut Request)] = &[
        |_| {},
        |request| request.module = module(storing_module(2)),
        |request| request.target = "gfx1010:xnack-".into(),
        |request| request.emit = Emit::Assembly,
        |request| request.libraries.push(module("define void @spare() { ret void }")),
        |request| request.options.opt_level = Some(1),
        |request| request.options.no_opt = true,
        |request| request.options.strip_debug = true,
        |request| request.options.open_world = true,
        |request| request.options.features.push("+cumode".into()),
        |request| request.options.wavefront_size = 64,
        |request| request.options.code_object_version = 5,
        |request| request.options.math.get_or_insert_default().finite_only = true,
    ];
    for change in changes {
        let mut request = request(storing_module(1), "gfx1010");
        change(&mut request);
        assert!(!server.compile(&request).accepted().is_cached(), "{request:?}");
    }
}

#[test]
fn identical_requests_in_flight_compile_once() {
    let (server, worker) = held_server();
    let calls: Vec<_> = (0..12).map(|_| server.begin(&storing(1))).collect();
    calls.iter().for_each(|call| call.wait_for_step("read"));
    assert_eq!(server.status().requests_in_flight, 1);
    worker.resume();

    let replies: Vec<_> = calls.into_iter().map(|call| call.reply().accepted()).collect();
    replies.iter().for_each(|reply| assert_same(reply, &replies[0]));
    assert_eq!(replies.iter().filter(|reply| !reply.is_cached()).count(), 1);
    assert_eq!(server.status().units_compiled, 1);
}

#[test]
fn the_first_caller_may_cancel() {
    let (server, worker) = held_server();
    let first = server.begin(&storing(1));
    first.wait_for_step("read");
    let second = server.begin(&storing(1));
    second.wait_for_step("read");
    first.cancel();
    worker.resume();
    second.reply().accepted();
    assert_eq!(server.status().worker_failures, 0);
}

#[test]
fn the_first_caller_may_time_out() {
    let (server, worker) = held_server();
    let mut impatient = storing(1);
    impatient.options.timeout_ms = 1000;
    let first = server.begin(&impatient);
    wait_until("it runs", || first.step().as_deref() == Some("read") || first.is_finished());
    let second = server.begin(&storing(1));
    first.reply().refused("time-limit");
    worker.resume();
    second.reply().accepted();
}

#[test]
fn a_refusal_is_cached() {
    let server = Server::start();
    for (ir, code) in [("not IR".to_owned(), "parse-error"), (assembly_module("s_nop $9"), "llvm")]
    {
        let [cold, hit] = [(); 2].map(|()| server.compile(&request(&ir, "gfx942")));
        cold.refused(code);
        assert!(!cold.is_cached() && hit.is_cached() && !hit.report.retryable);
        assert_same(&cold, &hit);
    }
    assert_eq!(server.status().worker_failures, 1);
}

#[test]
fn a_refusal_under_an_inherited_limit_is_not_cached() {
    for (resource, most) in [(Resource::Fsize, 512), (Resource::Nofile, 4)] {
        let mut server = Server::start();
        let limit = Rlimit { current: Some(most), maximum: Some(most) };
        // Lowering the server's own would also keep it from writing the cache.
        for linker in server.process().children("wavesmith-link") {
            prlimit(Pid::from_raw(linker.0 as i32), resource, limit).unwrap();
        }
        let mut whole = storing(1);
        whole.options.whole_module = true;
        assert!(server.compile(&whole).report.refused, "{resource:?}");
        server.restart(Signal::TERM);
        server.compile(&whole).accepted();
    }
}

#[test]
fn a_time_out_is_not_cached() {
    let server = Server::with(["--workers", "1", "--step-time", "0.25"]);
    server.only_llvm_worker().pause();
    let mut request = storing(1);
    server.compile(&request).refused("time-limit");
    request.options.timeout_ms = 600_000;
    assert!(!server.compile(&request).accepted().is_cached());
}

#[test]
fn the_disk_cache_survives_a_restart_and_a_kill() {
    for signal in [Signal::TERM, Signal::KILL] {
        // With no memory tier, a hit shows that the entry has reached the disk.
        let mut server = Server::with(["--memory-cache", "0"]);
        let cold = server.compile(&storing(1)).accepted();
        if signal == Signal::KILL {
            wait_until("it is on disk", || server.compile(&storing(1)).is_cached());
        }
        server.restart(signal);
        let hit = server.compile(&storing(1));
        assert!(hit.is_cached() && server.status().units_compiled == 0, "{signal:?}");
        assert_same(&cold, &hit);
    }
}

#[test]
fn a_damaged_entry_is_a_miss_and_is_replaced() {
    let mut server = Server::start();
    let cold = server.compile(&storing(1)).accepted();
    let damages: &[fn(&mut Vec<u8>)] = &[
        |bytes| *bytes.last_mut().unwrap() ^= 1,
        |bytes| bytes[0] ^= 1,
        |bytes| bytes.truncate(bytes.len() / 2),
        Vec::clear,
    ];
    for damage in damages {
        server.stop(Signal::TERM);
        for path in entries(&server) {
            let mut bytes = fs::read(&path).unwrap();
            damage(&mut bytes);
            fs::write(&path, bytes).unwrap();
        }
        server.restart(Signal::TERM);
        let again = server.compile(&storing(1));
        assert!(!again.is_cached() && server.has_logged("disk-cache-bad-entry"));
        assert_same(&cold, &again);
    }
    server.restart(Signal::TERM);
    assert!(server.compile(&storing(1)).is_cached());
}

#[test]
fn a_disk_cache_with_no_room_is_a_miss() {
    let mut server = Server::with(["--disk-cache", "1KiB"]);
    server.compile(&storing(1)).accepted();
    wait_until("it is logged", || server.has_logged("disk-cache-no-room"));
    server.restart(Signal::TERM);
    assert!(!server.compile(&storing(1)).accepted().is_cached());
}

/// Whether a server with no memory tier keeps a new reply.
fn keeps(server: &Server, number: u32) -> bool {
    server.compile(&storing(number)).accepted();
    // A reply waits for the disk only briefly.
    (0..3).any(|_| server.compile(&storing(number)).is_cached())
}

#[test]
fn a_volume_smaller_than_the_limit_keeps_the_newest_entries() {
    let volume = SmallVolume::of(128 << 10);
    let server = volume.server(&["--memory-cache=0", "--disk-cache=1GiB"]);
    assert!((0..30).all(|number| keeps(&server, number)));
    assert!(server.compile(&storing(27)).is_cached() && !server.compile(&storing(0)).is_cached());
    assert!(!server.has_logged("disk-cache"));
}

#[test]
fn the_disk_cache_makes_do_with_the_room_that_other_files_leave() {
    let volume = SmallVolume::of(256 << 10);
    let server = volume.server(&["--memory-cache=0", "--disk-cache=1GiB"]);
    let other_files = volume.fill();
    assert!(!keeps(&server, 0));
    drop(other_files);
    assert!((0..6).all(|number| keeps(&server, number)));
    let _other_files = volume.fill();
    assert!((6..16).all(|number| keeps(&server, number)));
}

/// Permissions do not bind root, so this puts a file where a folder must go.
#[test]
fn an_unwritable_disk_is_a_miss() {
    let mut server = Server::start();
    fs::remove_dir_all(server.cache_folder()).unwrap();
    fs::write(server.cache_folder(), "").unwrap();
    server.compile(&storing(1)).accepted();
    wait_until("it is logged", || server.has_logged("disk-cache-write-failed"));
    assert!(server.compile(&storing(1)).is_cached());

    server.restart(Signal::TERM);
    assert!(server.has_logged("disk-cache-off"));
    assert!(!server.compile(&storing(1)).accepted().is_cached());
}

#[test]
fn no_cache_reads_and_writes_nothing() {
    let mut server = Server::start();
    let mut uncached = storing(1);
    uncached.options.no_cache = true;
    server.compile(&uncached).accepted();
    assert_eq!(server.status().memory_cache_bytes, 0);
    server.restart(Signal::TERM);
    assert_eq!(entries(&server), [] as [PathBuf; 0]);

    server.compile(&uncached).accepted();
    assert!(!server.compile(&storing(1)).is_cached());
    assert!(!server.compile(&uncached).is_cached());
    assert_eq!(server.status().units_compiled, 3);
}

#[test]
fn the_same_request_gives_the_same_bytes() {
    let body = |index| {
        format!(
            "%n = call i32 @mix(i32 {index})
            store volatile i32 %n, ptr addrspace(3) @tile
            store i32 %n, ptr addrspace(1) %out"
        )
    };
    let kernels: String = (0..6).map(|index| kernel(&format!("k{index}"), &body(index))).collect();
    let ir = kernels
        + "@tile = addrspace(3) global [32 x i32] poison
        @count = addrspace(1) global i32 0
        define i32 @mix(i32 %n) noinline {
          %old = atomicrmw add ptr addrspace(1) @count, i32 %n monotonic
          ret i32 %old
        }";
    let mut requests = Vec::new();
    for (gpu, level) in [("gfx942", 3), ("gfx1100", 0), ("gfx1201", 2), ("gfx90a:xnack+", 3)] {
        requests.push(request(&ir, gpu));
        requests.last_mut().unwrap().options.opt_level = Some(level);
    }
    let mut one = Server::with(["--workers", "1"]);
    let cold: Vec<_> = requests.iter().map(|request| one.compile(request).accepted()).collect();

    // All at once and backwards, so that each meets a worker with another history.
    let check = |server: &Server, no_cache| {
        let begin = |request: &Request| {
            let mut request = request.clone();
            request.options.no_cache = no_cache;
            server.begin(&request)
        };
        let calls: Vec<_> = requests.iter().rev().map(begin).collect();
        for (call, cold) in calls.into_iter().zip(cold.iter().rev()) {
            assert_same(&call.reply(), cold);
        }
    };
    check(&one, false);
    check(&one, true);
    check(&Server::with(["--workers", "3"]), false);
    one.restart(Signal::TERM);
    check(&one, false);
    check(&one, true);
}
