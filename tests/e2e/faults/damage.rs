//! Damages half of the entries of a cache that is in use.

use std::{fs, path::Path};

use fastrand::Rng;
use redis::Commands;

/// What a replica logs for a flipped, a truncated and a swapped entry.
pub const SYMPTOMS: [&str; 3] = ["fault=Checksum", "fault=Truncated", "fault=Misplaced"];

const HEADER_BYTES: usize = 76;

pub fn in_valkey(url: &str, rng: &mut Rng) {
    let mut valkey = redis::Client::open(url).unwrap().get_connection().unwrap();
    let keys: Vec<String> = valkey.keys("*.entry").unwrap();
    let entries: Vec<Vec<u8>> = valkey.mget(&keys).unwrap();
    let damaged = damage(keys.into_iter().zip(entries).collect(), rng);
    () = valkey.mset(&damaged).unwrap();
}

pub fn on_disk(folder: &Path, rng: &mut Rng) {
    let shards = fs::read_dir(folder).unwrap();
    let files = shards.flat_map(|shard| fs::read_dir(shard.unwrap().path()).unwrap());
    let paths = files.map(|file| file.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|suffix| suffix == "entry"));
    // The replica may remove one that an earlier round has damaged.
    let entries = paths.filter_map(|path| fs::read(&path).ok().map(|entry| (path, entry)));
    for (path, entry) in damage(entries.collect(), rng) {
        fs::write(path, entry).unwrap();
    }
}

/// The entries that are to be overwritten.
fn damage<Name: Ord>(mut entries: Vec<(Name, Vec<u8>)>, rng: &mut Rng) -> Vec<(Name, Vec<u8>)> {
    entries.retain(|(_, entry)| entry.len() > HEADER_BYTES);
    entries.sort();
    rng.shuffle(&mut entries);
    entries.truncate(entries.len() / 2);
    for group in entries.chunks_exact_mut(6) {
        let [anywhere, in_payload, in_header, short, first, second] = group else { unreachable!() };
        for (entry, start) in [(&mut anywhere.1, 0), (&mut in_payload.1, HEADER_BYTES)] {
            let index = rng.usize(start..entry.len());
            entry[index] ^= 1 << rng.u8(..8);
        }
        in_header.1.truncate(rng.usize(..HEADER_BYTES));
        short.1.truncate(rng.usize(HEADER_BYTES..short.1.len()));
        std::mem::swap(&mut first.1, &mut second.1);
    }
    entries
}
