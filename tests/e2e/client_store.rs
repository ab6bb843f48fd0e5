//! The client store: who may write, what it takes, where entries live, and leases.

use std::{fs, time::Duration};

use rustix::process::Signal;
use wavesmith_client::{Access, Bytes, Claim, Client, Code, Error, proto::StoreEntry};

use crate::support::*;

const ALLOW: &str = "--allow-client-stores";
const LONG: Duration = Duration::from_secs(300);
const SHORT: Duration = Duration::from_millis(100);

fn key(number: u8) -> Bytes {
    vec![number; 32].into()
}

fn entry(number: u8) -> StoreEntry {
    StoreEntry { key: key(number), code: Bytes::new(), json: format!("[{number}]") }
}

fn fetch(client: &Client, numbers: impl IntoIterator<Item = u8>) -> Vec<StoreEntry> {
    block_on(client.fetch(numbers.into_iter().map(key).collect())).unwrap()
}

fn claim(client: &Client, time: Duration) -> Claim {
    block_on(client.claim(key(1), time)).unwrap()
}

fn refusal(client: &Client, entries: Vec<StoreEntry>) -> Code {
    match block_on(client.store(entries)) {
        Err(Error::Server { code, .. }) => code,
        other => panic!("{other:?}"),
    }
}

#[test]
fn entries_outlive_the_server_and_reach_a_replica_that_takes_none() {
    let shared = tempfile::tempdir().unwrap();
    let sharing = format!("--shared-cache=file://{}", shared.path().display());
    let mut server = Server::with([ALLOW, &sharing]);
    let code = server.compile(&request(storing_module(1), "gfx942")).output;
    let entries = vec![StoreEntry { code, ..entry(1) }, entry(3)];
    block_on(server.client.store(entries.clone())).unwrap();

    let replica = Server::with([&sharing]);
    assert_eq!(fetch(&replica.client, [0, 1, 1, 2, 3]), entries);
    assert_eq!(refusal(&replica.client, vec![entry(2)]), Code::PermissionDenied);
    let denied = block_on(replica.client.claim(key(2), LONG)).unwrap();
    assert!(denied.lease.is_none() && !denied.may_store);

    server.stop(Signal::TERM);
    drop((replica, shared));
    server.restart(Signal::KILL);
    assert_eq!(fetch(&server.client, 0..5), entries);
}

#[test]
fn only_gpu_code_and_json_are_taken() {
    let server = Server::with([ALLOW]);
    let host_library = fs::read("/bin/sh").unwrap().into();
    for bad in [
        StoreEntry { code: host_library, ..entry(2) },
        StoreEntry { code: b"\x80\x04K\x01."[..].into(), ..entry(2) },
        StoreEntry { json: "[".repeat(1 << 20), ..entry(2) },
        StoreEntry { json: format!("\"{}\"", "x".repeat(16 << 20)), ..entry(2) },
        StoreEntry { key: key(2).slice(1..), ..entry(2) },
    ] {
        assert_eq!(refusal(&server.client, vec![entry(1), bad]), Code::InvalidArgument);
    }
    assert_eq!(refusal(&server.client, vec![entry(1); 1025]), Code::InvalidArgument);
    assert_eq!(fetch(&server.client, [1, 2]), []);
}

#[test]
fn it_shares_neither_keys_nor_room_with_compiles() {
    let mut server = Server::with([ALLOW, "--client-store=1MiB", "--memory-cache=1MiB"]);
    let request = request(storing_module(1), "gfx942");
    let right = server.compile(&request).output;
    let shards = fs::read_dir(server.cache_folder()).unwrap().map(|shard| shard.unwrap().path());
    let files = shards.flat_map(|shard| fs::read_dir(shard).unwrap());
    let names = files.map(|file| file.unwrap().path().file_stem().unwrap().to_owned());
    let keys = names.filter_map(|name| blake3::Hash::from_hex(name.as_encoded_bytes()).ok());
    let keys: Vec<Bytes> = keys.map(|key| key.as_bytes().to_vec().into()).collect();
    assert!(!keys.is_empty() && block_on(server.client.fetch(keys.clone())).unwrap().is_empty());

    let forged = keys.into_iter().map(|key| StoreEntry { key, ..entry(0) });
    block_on(server.client.store(forged.collect())).unwrap();
    for number in 0..40 {
        let large = StoreEntry { json: format!("\"{}\"", "x".repeat(100_000)), ..entry(number) };
        block_on(server.client.store(vec![large])).unwrap();
    }
    server.stop(Signal::TERM);
    server.restart(Signal::KILL);
    let again = server.compile(&request);
    assert!(again.output == right && again.report.stats.unwrap().cached);
    assert!((1..=10).contains(&fetch(&server.client, 0..40).len()));
}

#[test]
fn a_tenant_writes_only_with_its_own_right_and_only_for_itself() {
    let config = tempfile::NamedTempFile::new().unwrap();
    let text = "[tenants.writer]\ntokens = ['writer-0123456789']\nallow-client-stores = true\n\
                [tenants.reader]\ntokens = ['reader-0123456789']\n";
    fs::write(&config, text).unwrap();
    let server = Server::with([ALLOW, "--config", config.path().to_str().unwrap()]);
    let [writer, reader] = ["writer-0123456789", "reader-0123456789"].map(|token| {
        let mut access = Access::default();
        access.token = Some(token.into());
        block_on(Client::connect_with(server.client.address(), &access)).unwrap()
    });
    let held = claim(&writer, LONG);
    assert!(held.lease.is_some() && claim(&reader, LONG).lease.is_none());
    block_on(writer.store(vec![entry(1)])).unwrap();
    assert_eq!((fetch(&writer, [1]), fetch(&reader, [1])), (vec![entry(1)], vec![]));
    assert_eq!(refusal(&reader, vec![entry(1)]), Code::PermissionDenied);
}

#[test]
fn of_eight_claims_at_once_one_makes_the_entry() {
    let server = Server::with([ALLOW]);
    let ranks = (0..8).map(|_| async {
        let claim = server.client.claim(key(1), LONG).await.unwrap();
        if claim.lease.is_some() {
            tokio::time::sleep(SHORT).await;
            server.client.store(vec![entry(1)]).await.unwrap();
        }
        claim.entry
    });
    let found = block_on(futures::future::join_all(ranks));
    assert_eq!(found.into_iter().flatten().collect::<Vec<_>>(), vec![entry(1); 7]);
    let status = server.status();
    assert_eq!((status.store_hits, status.store_misses, status.store_writes), (7, 1, 1));
}

#[test]
fn a_lease_ends_with_its_holder_its_time_or_the_server() {
    let mut server = Server::with([ALLOW]);
    let first = claim(&server.client, LONG);
    let impatient = claim(&server.client, SHORT);
    assert!(first.lease.is_some() && impatient.lease.is_none() && impatient.may_store);
    drop(first);
    wait_until("the lease is free", || claim(&server.client, SHORT).lease.is_some());

    let brief = claim(&server.client, 10 * SHORT);
    let next = claim(&server.client, LONG);
    assert!(brief.lease.is_some() && next.lease.is_some());
    assert!(server.stop(Signal::TERM));
}
